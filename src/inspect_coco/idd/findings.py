"""Say what to change, and where."""

from __future__ import annotations

from inspect_coco.idd import dimensions
from inspect_coco.idd.markdown import MAX_CHARACTERS, MAX_LINES, Document
from inspect_coco.idd.reading import Reading
from inspect_coco.idd.result import Finding
from inspect_coco.idd.sections import Sections
from inspect_coco.text import printable

WHOLE = "instruction"
MAX_PER_KIND = 20
_STRONG = 0.8
_TRACE = 0.2

# For each dimension: what is missing, what is weak, and how to mend either.
_ADVICE = {
    "goal": (
        "no goal is stated",
        "the goal does not say what will exist or work",
        'State the end result in one sentence, such as "Create `report.csv` with sales by region."',
    ),
    "requirements": (
        "nothing says what must hold",
        "the requirements name no input, value or format",
        'State a property with its values, such as "Each row of `orders.csv` is counted once."',
    ),
    "constraints": (
        "no limit on scope is stated",
        "the limits are not specific",
        'Say what must be left alone or not used, such as "Do not change files outside `src/`."',
    ),
    "output": (
        "nothing says how success is checked",
        "the success check has no exact result",
        'Name what the test looks at and expects, such as "`python total.py` prints `42`."',
    ),
}


def unreadable(reading: Reading) -> Finding:
    return Finding(
        reading.foreign[0][0],
        WHOLE,
        "the rubric reads only English, and this text appears to be in another language",
        "Check by eye that it states a goal, requirements, constraints and a checkable output.",
    )


def explain(
    document: Document, reading: Reading, values: dict[str, float], *, is_grounded: bool
) -> tuple[Finding, ...]:
    sections = Sections(document.headings)
    remarks = (
        [(line, "an open question", "State the answer.") for line in reading.open_questions],
        [
            (line, f'unfilled placeholder "{_excerpt(text)}"', "Replace it with the real content.")
            for line, text in reading.placeholders
        ],
        [
            (line, f'vague phrase "{_excerpt(text)}"', advice)
            for line, text, advice in reading.vague
        ],
        [
            (line, "a list of keywords, not a sentence", "Write what must be true, in a sentence.")
            for line in reading.keyword_lists
        ],
        [(line, f"repeats line {first}", "Delete the repeat.") for line, first in reading.repeats],
        [
            (line, "not read: this does not appear to be English", "Put literal text in quotes.")
            for line, length in reading.foreign
            if length > 5
        ],
    )
    found = [
        Finding(line, sections.at(line) or WHOLE, message, suggestion)
        for kind in remarks
        for line, message, suggestion in list(dict.fromkeys(kind))[:MAX_PER_KIND]
    ]
    found += [_weak(name, reading, sections) for name, value in values.items() if value < _STRONG]
    if reading.statements and not is_grounded:
        message = "too few specifics: files, names, commands or exact values"
        suggestion = "Name the inputs and the result, such as `orders.csv` and `total.txt`."
        found.append(Finding(reading.statements[0].line, WHOLE, message, suggestion))
    if document.cut_at_line:
        message = f"not read past the limit of {MAX_CHARACTERS:,} characters or {MAX_LINES:,} lines"
        suggestion = "Move bulky data into a file under starter/, and name that file."
        found.append(Finding(document.cut_at_line, WHOLE, message, suggestion))
    return tuple(sorted(found, key=lambda finding: finding.line))


def _weak(name: str, reading: Reading, sections: Sections) -> Finding:
    """Point at the dimension's heading, else at its best sentence, else at the top."""
    missing, weak, suggestion = _ADVICE[name]
    credit = dimensions.DIMENSIONS[name]
    present = [s for s in reading.statements if credit(s) > _TRACE or sections.at(s.line) == name]
    lines = [*sections.lines_of(name), max(present, key=credit).line if present else 1]
    return Finding(lines[0], name, weak if present else missing, suggestion)


def _excerpt(text: str) -> str:
    return printable(" ".join(text.split())[:60])
