"""One English sentence, reduced to what the dimensions look at."""

from __future__ import annotations

import re
from dataclasses import dataclass

from inspect_coco.idd import filler, words
from inspect_coco.idd.tokens import (
    BLANK,
    MARKS,
    NAME,
    NUMBER,
    PATH,
    SPECIFICS,
    TEXT,
    Token,
    implied_names,
    is_topic,
)

EXAMPLE = "EXAMPLE"

# A number or a tool's name pins less down than a path, a name or literal text, which weigh 1.
NUMBER_WEIGHT = 0.75
TOOL_WEIGHT = 0.3
IMPLIED_NAME_WEIGHT = 0.9

_GENERIC = words.any_of(words.GENERIC)
# General words still say something in "the tests pass" or "never edit tests".
_GENERAL_STATEMENT = re.compile(
    rf"\b(?:the|any|other|all|every|each|its|your|a|an|(?<!so )that|this) (?:\S+ )?{_GENERIC}\b"
    r"|\b(?:anything|nothing|everything) else\b|\bnot \S+ anything\b"
    rf"|^(?:do not|never) {words.any_of(words.ACTIONS)} {_GENERIC}(?<=s)(?: \.)?$"
)
_TOOL = words.any_of(words.TECHNOLOGIES)
_TOOL_RULE = re.compile(
    rf"^(?:(?:no|use|use only|only use|avoid|do not use) {_TOOL}|{_TOOL} (?:only|passes))(?: \.)?$"
    rf"|\b(?:is|be|are|in|as|with|a|the) (?:valid )?{_TOOL}\b"
)
_EMPTY_ANSWER = re.compile(
    r"(?:not applicable|no (?:response|preference|idea)|nothing (?:special|in particular)"
    r"|no (?:\S+ )?(?:constraints|requirements|limits|restrictions))(?: \.)?"
)
_NUMBERED = words.word_set("requirement constraint goal step item criterion rule output")


@dataclass
class Statement:
    line: int
    # The words, with each specific replaced by its kind: "write NUMBER rows to PATH ."
    shape: str
    specifics: dict[str, float]
    topics: frozenset[str]
    is_vague: bool
    is_item: bool
    is_counted: bool = False

    @property
    def is_detailed(self) -> bool:
        """Exact enough that one vague word does not undo it."""
        return len(self.specifics) > 2

    @property
    def is_exhibit(self) -> bool:
        """A file name or a sample with no sentence around it: how people show what to deliver."""
        return self.shape in (PATH, f"{PATH} .", EXAMPLE)


def make_statement(
    tokens: list[Token], lead_in: list[str], *, is_vague: bool, is_item: bool
) -> Statement:
    """`lead_in` holds the words that opened the list, such as "do not"."""
    kinds = [token.kind for token in tokens]
    specifics = dict.fromkeys(words.TECHNOLOGIES.intersection(kinds), TOOL_WEIGHT)
    for index, token in enumerate(tokens):
        if token.kind not in SPECIFICS:
            continue
        # "Requirement 2" only counts requirements, and "good" in quotes is still not a value.
        is_numbering = token.kind == NUMBER and index > 0 and kinds[index - 1] in _NUMBERED
        if is_numbering or (token.kind == TEXT and filler.is_vague(token.text)):
            kinds[index] = "it"
        else:
            specifics[token.text] = NUMBER_WEIGHT if token.kind == NUMBER else 1.0
    topics = frozenset(filter(is_topic, kinds))
    for index in implied_names(tokens):
        specifics.setdefault(kinds[index], IMPLIED_NAME_WEIGHT)
        kinds[index] = NAME
    shape = " ".join(kind for kind in lead_in + kinds if kind != BLANK)
    return Statement(tokens[0].line, shape, specifics, topics, is_vague, is_item)


def says_something(statement: Statement, kinds: list[str]) -> bool:
    """Whether the sentence is about anything, beyond the words that every instruction has."""
    said = [kind for kind in kinds if kind not in MARKS and kind != BLANK]
    if len(said) < 2 or SPECIFICS.issuperset(said) or _EMPTY_ANSWER.fullmatch(statement.shape):
        return False
    if not words.TECHNOLOGIES.issuperset(statement.topics | statement.specifics.keys()):
        return True
    if statement.specifics and _TOOL_RULE.search(statement.shape):
        return True
    return _GENERAL_STATEMENT.search(statement.shape) is not None
