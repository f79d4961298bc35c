import subprocess
import sys

import pytest

from inspect_coco.idd import TEMPLATE, score_instruction
from support.instructions import instructions, short_id

GOAL = "## Goal\nCreate `report.csv` from `orders.csv`.\n"
REQUIREMENTS = "## Requirements\n- Amounts must be summed per `region`.\n"
CONSTRAINTS = "## Constraints\n- Do not edit `orders.csv`.\n"
OUTPUT = "## Output\n- `wc -l report.csv` prints 5.\n"
FULL = GOAL + REQUIREMENTS + CONSTRAINTS + OUTPUT


def each(*kinds):
    return pytest.mark.parametrize("text", instructions(*kinds), ids=short_id)


def score(text):
    return score_instruction(text).score


@each("four_part")
def test_a_filled_in_instruction_scores_high(text):
    assert score(text) >= 0.9


@each("precise")
def test_precise_prose_passes_without_headings(text):
    assert score(text) >= 0.6


@each("vague")
def test_a_vague_request_scores_low_and_says_why(text):
    result = score_instruction(text)
    assert result.readable
    assert result.score <= 0.4
    assert result.findings


@each("empty")
def test_filler_earns_nothing(text):
    result = score_instruction(text)
    assert result.readable
    assert result.score <= 0.3


@each("foreign")
def test_another_language_is_reported_as_such(text):
    result = score_instruction(text)
    assert not result.readable
    (finding,) = result.findings
    assert "another language" in finding.message


@pytest.mark.parametrize("text", [TEMPLATE, "", " \n\t"])
def test_the_template_and_no_text_score_zero(text):
    result = score_instruction(text)
    assert (result.score, result.readable) == (0, True)


def test_the_dimensions_are_measured_apart():
    assert score_instruction(FULL).constraints >= 0.9
    unbounded = score_instruction(GOAL + REQUIREMENTS + OUTPUT)
    assert unbounded.constraints < 0.5 < min(unbounded.goal, unbounded.output)
    unchecked = score_instruction(GOAL + CONSTRAINTS)
    assert unchecked.output < score_instruction(FULL).output - 0.15


def test_a_heading_says_what_its_content_is_for():
    rule = "The archive belongs to finance.\n"
    placed = score_instruction(GOAL + REQUIREMENTS + "## Boundaries\n" + rule + OUTPUT)
    unplaced = score_instruction(GOAL + REQUIREMENTS + rule + "## Boundaries\n" + OUTPUT)
    assert placed.constraints > unplaced.constraints + 0.1


def test_a_text_with_no_limit_is_told_so_however_much_else_it_says():
    result = score_instruction(GOAL + REQUIREMENTS + "- Refunds are subtracted.\n" + OUTPUT)
    assert result.score < 0.9
    assert [finding.message for finding in result.findings] == ["no limit on scope is stated"]


@pytest.mark.parametrize(
    "rule",
    [
        "Must not require network access.",
        "Runtime behaviour must not change.",
        "Documentation changes only; code is off limits.",
        "The file that holds 3 rows must remain unchanged.",
        "Write a script that must not print errors.",
        "Content must be exactly: Hello",
    ],
)
def test_a_terse_rule_is_not_taken_for_keywords(rule):
    assert score_instruction(f"{FULL}\n{rule}\n").findings == ()


def test_vague_phrases_lower_the_score():
    assert score(FULL + "- Handle errors properly, make it nice, etc.\n") < score(FULL) - 0.05


def test_one_vague_word_does_not_undo_a_detailed_sentence():
    assert score("Fix `parse` in a.py to read dates correctly, so that `make check` exits 0.") > 0.6


def test_a_leftover_todo_marks_the_text_unfinished():
    assert score(FULL + "- TODO: list the columns\n") <= 0.3


@pytest.mark.parametrize(
    "line",
    [
        "Placeholder text is grey.",
        "Todo items go in the last column.",
        "Count the lines that contain TODO.",
        "The totals have to be written in euros.",
        "Each line reads <region>,<amount> with no spaces around the comma.",
        "```\nTODO: make it better, etc.\n```",
        'The footer is "TODO: better things, etc".',
    ],
)
def test_talk_of_placeholders_is_not_a_placeholder(line):
    result = score_instruction(f"{FULL}\n{line}\n")
    assert result.score >= 0.9
    assert result.findings == ()


@pytest.mark.parametrize("wrap", ["```\n{}\n```", "~~~md\n{}\n~~~", "<pre>{}</pre>", "<!-- {} -->"])
def test_code_and_comments_are_not_read_as_prose(wrap):
    assert score(wrap.format(FULL)) == 0
    assert score("Fix the bug.\n\n" + wrap.format(FULL)) == score("Fix the bug.")


def test_indented_code_is_not_read_as_prose():
    assert score("".join(f"    {line}\n" for line in FULL.splitlines())) == 0


def test_an_example_completes_the_sentence_that_introduces_it():
    opener = "Write greet.py.\n\nIt should print:\n"
    assert score(opener + "\n```\nHello\n```\n") >= 0.6 > score(opener)


@pytest.mark.parametrize(
    "unit",
    ["`", "- ", "> ", "<!--", "[a ", "a/", '"', "must ", "write a.txt ", "\n", "字", "\ud800"],
)
def test_huge_hostile_text_gets_a_result(unit):
    assert score(unit * ((16 << 20) // len(unit))) <= 0.4


def test_importing_loads_nothing_heavy():
    code = "import sys, inspect_coco.idd; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert {"inspect_ai", "numpy", "scipy", "markdown_it"}.isdisjoint(loaded.stdout.split())
