"""Combine the statements of an instruction into its score.

Credit comes from distinct statements alone, wherever they stand. Headings, placeholders, keyword
lists and repeats are not statements. A heading can only say what the content under it is for, and
all of them together move a score by less than 0.05.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from inspect_coco.idd import dimensions, findings, markdown, words
from inspect_coco.idd.reading import Reading, read
from inspect_coco.idd.result import IddScore
from inspect_coco.idd.sections import Sections
from inspect_coco.idd.statement import Statement

THRESHOLD = 0.6
UNFINISHED_SCORE = 0.25
# The part of its credit that a statement keeps when it leans on a vague phrase.
VAGUE_WEIGHT = 0.3
VAGUE_BUT_DETAILED_WEIGHT = 0.85
BACKGROUND_WEIGHT = 0.5
OPEN_QUESTION_COST = 0.05
# After the best statement for a dimension, a few more each close this share of the gap to 1.
FURTHER_STATEMENTS = 3
FURTHER_SHARE = 0.3
# The part of its credit that a text keeps when it names nothing at all.
UNGROUNDED = 0.35
# Two specifics ground a short text. Past 50 words, it needs another in every 12 for full credit.
ENOUGH_SPECIFICS = 1.75
SHORT_TEXT_WORDS = 50
WORDS_PER_SPECIFIC = 12
# What content is worth to the dimension that its heading names, and the most that this may add to
# the sum of the four.
SECTION_CREDIT = 0.9
SECTION_BUDGET = 0.19


def score_instruction(text: str) -> IddScore:
    """Score the first 100,000 characters or 5,000 lines; a finding says if there were more."""
    document = markdown.parse(text)
    reading = read(document)
    specifics = _specifics(reading)
    values = _dimensions(reading, specifics)
    grounding = _grounding(reading, specifics)
    scale = (UNGROUNDED + (1 - UNGROUNDED) * grounding) * _clarity(reading, specifics)
    if dimensions.asks_only_vaguely(reading.statements):
        scale *= BACKGROUND_WEIGHT
    mean = scale * sum(values.values()) / 4

    # English that passes by itself is an English instruction, however much it quotes.
    stands_alone = mean >= THRESHOLD and reading.english_length > 2
    if not stands_alone and sum(size for _, size in reading.foreign) > reading.english_length:
        return IddScore(0.0, 0.0, 0.0, 0.0, 0.0, False, (findings.unreadable(reading),))
    # A template's ready-made parts must not carry it while the success check is still to write.
    has_blanks = len(reading.placeholders) > 1 and values["output"] < 0.9
    if not (reading.has_todo or has_blanks):
        values = _with_sections(values, reading, Sections(document.headings))
    elif mean > UNFINISHED_SCORE:
        scale *= UNFINISHED_SCORE / mean

    goal, requirements, constraints, output = (round(scale * x, 3) for x in values.values())
    score = round((goal + requirements + constraints + output) / 4, 5)
    found = findings.explain(document, reading, values, is_grounded=grounding > 0.8)
    return IddScore(score, goal, requirements, constraints, output, True, found)


def _dimensions(reading: Reading, specifics: float) -> dict[str, float]:
    values = {name: _combine(reading, credit) for name, credit in dimensions.DIMENSIONS.items()}
    # A worked example can be run, and shows which code is concerned.
    example = _saturate(reading.example_lines)
    values["output"] += (1 - values["output"]) * (0.85 if reading.assertions else 0.5 * example)
    if any(map(dimensions.names_a_place, reading.statements)):
        implied_scope = 0.1 + 0.7 * _saturate(specifics / 2) + 0.15 * example
        values["constraints"] += (1 - values["constraints"]) * implied_scope
    # Three statements can fill the other dimensions. A fourth narrows the task, however worded.
    if reading.clear_statements > 3:
        values["constraints"] += (1 - values["constraints"]) * 0.45
    return values


def _with_sections(
    values: dict[str, float], reading: Reading, sections: Sections
) -> dict[str, float]:
    """Take the author's word for what a statement, or a sample of the output, is there for."""
    filled = {sections.at(s.line) for s in reading.statements if not s.is_vague}
    filled |= {"output"} & set(map(sections.at, reading.code_blocks))
    gains = {name: max(SECTION_CREDIT - values[name], 0.0) for name in values if name in filled}
    share = SECTION_BUDGET / max(sum(gains.values()), SECTION_BUDGET)
    return {name: value + share * gains.get(name, 0.0) for name, value in values.items()}


def _combine(reading: Reading, credit: Callable[[Statement], float]) -> float:
    """The best statement sets the value, and a few more raise it if they say something new."""
    ranked = sorted(
        ((credit(statement) * _weight(statement), statement) for statement in reading.statements),
        key=lambda pair: (-pair[0], pair[1].shape),
    )
    if not ranked:
        return 0.0
    value, best = ranked[0]
    said = {*best.topics, *best.specifics}
    further = 0
    for amount, statement in ranked[1:]:
        content = {*statement.topics, *statement.specifics}
        if further < FURTHER_STATEMENTS and not content <= said:
            value += (1 - value) * amount * FURTHER_SHARE
            said |= content
            further += 1
    return value


def _weight(statement: Statement) -> float:
    if not statement.is_vague:
        return 1.0
    return VAGUE_BUT_DETAILED_WEIGHT if statement.is_detailed else VAGUE_WEIGHT


def _specifics(reading: Reading) -> float:
    """How many distinct paths, names and values the statements give."""
    weights: dict[str, float] = {}
    for statement in reading.statements:
        for name, weight in statement.specifics.items():
            weights[name] = max(weights.get(name, 0.0), weight * _weight(statement))
    tools = sum(weights.pop(tool) for tool in sorted(words.TECHNOLOGIES.intersection(weights)))
    return sum(weights.values()) + min(tools, 0.6)


def _grounding(reading: Reading, specifics: float) -> float:
    """From 0 to 1: two specifics ground a short text, and a long one needs more."""
    evidence = specifics + min(reading.example_lines + reading.assertions, 6) / 2
    enough = min(evidence / ENOUGH_SPECIFICS, 1.0) ** 2
    needed = max(reading.english_length - SHORT_TEXT_WORDS, 1) / WORDS_PER_SPECIFIC
    shortfall = max(1 - evidence / needed, 0.0)
    return enough * (1 - 0.6 * math.pow(shortfall, 1.5))


def _clarity(reading: Reading, specifics: float) -> float:
    """Doubt costs a little. So does each vague phrase, and more where specifics are few."""
    vague = len({phrase for _, phrase, _ in reading.vague})
    share = vague / (vague + specifics) if vague else 0.0
    doubt = OPEN_QUESTION_COST if reading.open_questions else 0.0
    return (1 - 0.05 * share - 0.45 * share**2) * (1 - doubt)


def _saturate(count: float) -> float:
    return count / (count + 4)
