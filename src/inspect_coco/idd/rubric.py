"""Combine the statements of an instruction into its score.

Credit comes from distinct statements alone, wherever they stand. Headings, placeholders, keyword
lists and repeats are not statements, so adding them cannot raise a score.
"""

from __future__ import annotations

from collections.abc import Callable

from inspect_coco.idd import dimensions, findings, markdown
from inspect_coco.idd.reading import Reading, Statement, read
from inspect_coco.idd.result import IddScore

VAGUE_SHARE = 0.3
FURTHER_SHARE = 0.3
FURTHER_STATEMENTS = 3
IMPLIED_SCOPE = 0.3
UNFINISHED_CEILING = 0.3


def score_instruction(text: str) -> IddScore:
    """Score the first 100,000 characters or 5,000 lines; a finding says if there were more."""
    document = markdown.parse(text)
    reading = read(document)
    values = {name: _dimension(reading, credit) for name, credit in dimensions.DIMENSIONS.items()}
    if any(map(dimensions.names_a_place, reading.statements)):
        values["constraints"] = max(values["constraints"], IMPLIED_SCOPE)
    specifics = _specifics(reading)
    scale = _grounding(specifics) * _clarity(reading, specifics)
    mean = scale * sum(values.values()) / 4

    if sum(length for _, length in reading.foreign) > reading.english_length and mean < 0.6:
        return IddScore(0.0, 0.0, 0.0, 0.0, 0.0, False, (findings.unreadable(reading),))
    if reading.placeholders and values["output"] < 0.9 and mean > UNFINISHED_CEILING:
        scale *= (UNFINISHED_CEILING - 0.01) / mean
    goal, requirements, constraints, output = (round(scale * x, 3) for x in values.values())
    found = findings.explain(document, reading, values, is_grounded=specifics >= 1.75)
    score = round((goal + requirements + constraints + output) / 4, 5)
    return IddScore(score, goal, requirements, constraints, output, True, found)


def _weight(statement: Statement) -> float:
    if statement.is_vague:
        return 0.7 if len(statement.specifics) > 2 else VAGUE_SHARE
    return 1.0


def _dimension(reading: Reading, credit: Callable[[Statement], float]) -> float:
    """The best statement sets the value, and a few more close part of the gap if they add news."""
    ranked = sorted(
        ((credit(s) * _weight(s), s) for s in reading.statements),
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


def _specifics(reading: Reading) -> float:
    weights: dict[str, float] = {}
    for statement in reading.statements:
        for name, weight in statement.specifics.items():
            weights[name] = max(weights.get(name, 0.0), weight * _weight(statement))
    return sum(weights.values())


def _grounding(specifics: float) -> float:
    return min(0.35 + 0.35 * specifics, 1.0)


def _clarity(reading: Reading, specifics: float) -> float:
    vague = len({phrase for _, phrase, _ in reading.vague})
    return 1 - 0.25 * vague / (vague + specifics + 2)
