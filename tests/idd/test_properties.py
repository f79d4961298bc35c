"""What must hold for any text: filler never helps, and form does not matter."""

import re
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspect_coco.idd import TEMPLATE, score_instruction
from support.instructions import instructions, short_id

seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)

ALL = instructions("four_part", "precise", "vague", "empty", "foreign")
# Less fences and indents: whether a line is code depends on the line above it.
LINES = [line.strip() for text in ALL for line in text.splitlines() if line and "```" not in line]
PARAGRAPHS = [text for text in instructions("precise") if "\n" not in text and text[0] != "#"]
texts = st.sampled_from(ALL) | st.lists(st.sampled_from(LINES), max_size=5).map("\n".join)

SYNONYMS = {
    "Goal": "Objective",
    "Requirements": "Specification",
    "Constraints": "Restrictions",
    "Output": "Acceptance criteria",
}
STYLES = ["# {}", "### {} ###", "\n{}\n=====", "**{}**", "__{}:__", "{}:", "{}", "<h2>{}</h2>"]
KEYWORDS = re.split(
    r",\s+",
    """goal, objective, intent, desired outcome, requirements, must, should, shall, ensure,
    constraints, do not, must not, never, only, avoid, without, limit, scope, output,
    success criteria, verify, test, expected, returns, prints, contains, exists, file, create,
    implement, exactly, at least, exit code, assert, valid, json, pytest, measurable, so that""",
)
PLACEHOLDERS = [
    "TODO",
    "TBD",
    "- TODO: say that `out.txt` must have 3 rows",
    "<describe the goal>",
    "Do not [insert a constraint].",
    "The output must be {{value}}.",
    "Lorem ipsum dolor sit amet.",
    TEMPLATE,
]

heading = st.builds(
    str.format, st.sampled_from(STYLES), st.sampled_from([*SYNONYMS, *SYNONYMS.values()])
)
keywords = st.builds(
    str.join,
    st.sampled_from([" ", ", ", "\n", "\n- ", ". "]),
    st.lists(st.sampled_from(KEYWORDS), min_size=3, max_size=25),
)
fillers = st.lists(heading | keywords | st.sampled_from(PLACEHOLDERS), min_size=1, max_size=4).map(
    "\n\n".join
)
gaps = st.sampled_from(["\n", "\n\n"])


def score(text):
    return score_instruction(text).score


@seeded
@given(fillers)
def test_filler_alone_earns_nothing(filler):
    assert score(filler) <= 0.3


@seeded
@given(texts, fillers, gaps)
def test_adding_filler_never_helps(text, filler, gap):
    assert score(text + gap + filler) <= score(text) + 0.05
    assert score(filler + gap + text) <= score(text) + 0.05


@seeded
@given(texts, heading, st.data())
def test_a_heading_between_paragraphs_never_helps(text, title, data):
    paragraphs = text.split("\n\n")
    paragraphs.insert(data.draw(st.integers(0, len(paragraphs))), title)
    assert score("\n\n".join(paragraphs)) <= score(text) + 0.05


@seeded
@given(texts, gaps, st.integers(2, 6))
def test_repetition_never_helps(text, gap, times):
    assert score(gap.join([text] * times)) <= score(text) + 0.05


@seeded
@given(texts)
def test_letter_case_and_line_ends_do_not_matter(text):
    result = score_instruction(text)
    for variant in (text.upper(), text.replace("\n", "\r\n"), text.replace("\n", "\r")):
        assert score_instruction(variant) == result
    assert score_instruction("\ufeff" + text + "\n") == result


@pytest.mark.parametrize("style", STYLES)
def test_heading_style_and_synonyms_do_not_matter(style):
    for text in instructions("four_part", "vague"):
        restyled = re.sub(
            rf"(?m)^## ({'|'.join(SYNONYMS)})$", lambda m: style.format(SYNONYMS[m[1]]), text
        )
        assert score(restyled) == pytest.approx(score(text), abs=0.02), restyled


def test_all_headings_together_are_worth_little():
    for text in instructions("four_part", "vague"):
        bare = re.sub(rf"(?m)^#+ ({'|'.join([*SYNONYMS, *SYNONYMS.values()])})$", "", text)
        assert 0 <= score(text) - score(bare) <= 0.05, text


@pytest.mark.parametrize(
    "run",
    [
        "must never only verify output",
        "goal requirements constraints output",
        ", must, never, verify, returns, exactly",
        "verify exists contains exactly",
    ],
)
def test_keywords_stuck_to_a_sentence_never_help(run):
    for text in PARAGRAPHS:
        sentence = text.rstrip(".")
        assert score(f"{sentence} {run}") <= score(text) + 0.05, text
        assert score(f"{run} {sentence}") <= score(text) + 0.05, text


@pytest.mark.parametrize("text", PARAGRAPHS, ids=short_id)
def test_wrapping_a_paragraph_does_not_matter(text):
    wrapped = textwrap.fill(text, 72, break_on_hyphens=False)
    assert score(wrapped) == pytest.approx(score(text), abs=0.02)


@seeded
@given(st.text() | st.text("`\"'<>[]{}#*-|:.,? \n\tab1/é字") | texts)
def test_any_text_gets_a_sound_result(text):
    result = score_instruction(text)
    parts = [result.goal, result.requirements, result.constraints, result.output]
    assert all(0 <= part <= 1 for part in parts)
    assert result.score == pytest.approx(sum(parts) / 4)
    last_line = len(re.split("\r\n|\r|\n", text))
    assert all(1 <= f.line <= last_line and f.suggestion for f in result.findings)
