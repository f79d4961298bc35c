"""Sort a document's sentences into statements, which can earn credit, and everything else."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from inspect_coco.idd import filler, language, words
from inspect_coco.idd.markdown import Block, Document
from inspect_coco.idd.tokens import (
    COLON,
    MARKS,
    NAME,
    NUMBER,
    SPECIFICS,
    STOP,
    TEXT,
    Token,
    implied_names,
    is_topic,
    tokenize,
)

EXAMPLE = "EXAMPLE"

# A line of code or of a terminal session that was pasted without a fence.
_CODE_LINE = re.compile(
    r"\$ |(?:in|out) ?\[\d+\]|def \w+\(|class \w+[(:]|import [\w.]+(?:$| as )|from [\w.]+ import "
    r"|[\w.\[\]]+ = \S|[\w.]+\(.*\)[;:]?$|file \".*\", line \d|traceback \("
)
_POINTS_TO_EXAMPLE = re.compile(r" :$|\b(?:following|below|follows|example|like this|like so)\b")
_LEAD_IN = re.compile(r"\b(?:must|should|shall|not|never|avoid)(?: to)? :$")
# With only general words, a sentence still says something as "the tests pass" or "never edit tests".
_GENERAL_STATEMENT = re.compile(
    rf"\b(?:the|any|other|all|every|its|your|a|no|(?:not|never) {words.any_of(words.ACTIONS)}) "
    rf"(?:{words.any_of(words.GENERIC)}|anything|else)\b|\b(?:anything|nothing|everything) else\b"
)
_NAME_IN_CODE = re.compile(r"\w{3,}")
_SYMBOL = re.compile(r"[=(){}\[\]<>/$*,]|\d")


@dataclass
class Statement:
    line: int
    # The words, with each specific replaced by its kind: "write NUMBER rows to PATH ."
    shape: str
    specifics: dict[str, float]
    topics: frozenset[str]
    is_vague: bool
    is_question: bool


@dataclass
class Reading:
    statements: list[Statement] = field(default_factory=list)
    vague: list[tuple[int, str, str]] = field(default_factory=list)
    placeholders: list[tuple[int, str]] = field(default_factory=list)
    keyword_lists: list[int] = field(default_factory=list)
    repeats: list[tuple[int, int]] = field(default_factory=list)
    # Line and length of each sentence in another language, and the length of the English ones.
    foreign: list[tuple[int, int]] = field(default_factory=list)
    english_length: int = 0
    # Distinct lines of code that the prose introduces or speaks of.
    example_lines: int = 0


def read(document: Document) -> Reading:
    reader = _Reader()
    for block in document.blocks:
        reader.read_block(block)
    return reader.finish()


class _Reader:
    def __init__(self) -> None:
        self.reading = Reading()
        self.first_seen: dict[tuple[str, ...], int] = {}
        self.code: list[tuple[str, bool]] = []
        # The last sentence outside a list: it may introduce the items or the code that follow.
        self.lead_in: list[str] = []
        self.introduction: Statement | None = None

    def read_block(self, block: Block) -> None:
        if block.is_code:
            self._read_code(block.text)
            return
        rows = block.text.split("\n")
        pasted = [row for row in rows if not block.is_item and _CODE_LINE.match(row[:200])]
        prose = "\n".join("" if row in pasted else row for row in rows) if pasted else block.text
        for sentence in _sentences(self._without_filler(tokenize(prose, block.line))):
            self._read_sentence(sentence, block)
        if pasted:
            self._read_code("\n".join(pasted))

    def finish(self) -> Reading:
        named = {
            name
            for statement in self.reading.statements
            for specific in statement.specifics
            for name in _NAME_IN_CODE.findall(specific)
        }
        examples = {
            row.strip()
            for text, introduced in self.code
            if introduced or not named.isdisjoint(_NAME_IN_CODE.findall(text))
            for row in text.split("\n")
            if _SYMBOL.search(row)
        }
        self.reading.example_lines = len(examples)
        return self.reading

    def _read_code(self, text: str) -> None:
        """Code is never read as prose. It only makes the sentence that introduces it concrete."""
        self.code.append((text, self.introduction is not None))
        if self.introduction and text.strip():
            self.introduction.shape += f" {EXAMPLE}"
            self.introduction.specifics[" ".join(text.split())] = 1.0
        self.introduction = None

    def _without_filler(self, tokens: list[Token]) -> list[Token]:
        """Drop filler line by line, before it can run on into a sentence on the next line."""
        kept: list[Token] = []
        rows: set[tuple[str, ...]] = set()
        in_todo = False
        for line, group in groupby(tokens, lambda token: token.line):
            row = list(group)
            kinds = [token.kind for token in row]
            texts = tuple(token.text for token in row)
            if (marker := filler.marker_at(row)) is not None:
                self.reading.placeholders.append((line, row[marker].text))
                stops = [index for index in range(marker) if kinds[index] == STOP]
                kept += row[: stops[-1] + 1] if stops else []
                # A long note that stops short of its full stop was wrapped onto the next line.
                in_todo = len(row) - marker > 6 and kinds[-1] != STOP
            elif in_todo:
                in_todo = kinds[-1] != STOP
            elif STOP not in kinds[:-1] and filler.is_keyword_list(kinds):
                self.reading.keyword_lists.append(line)
                self.reading.vague += filler.vague_phrases(row)
            elif texts not in rows or len(row) < 3:
                rows.add(texts)
                kept += row
        return kept

    def _read_sentence(self, tokens: list[Token], block: Block) -> None:
        reading, line = self.reading, tokens[0].line
        kinds = [token.kind for token in tokens]
        if filler.is_placeholder(kinds):
            reading.placeholders.append((line, " ".join(token.text for token in tokens[:8])))
            return
        key = tuple(token.text for token in tokens if token.kind not in MARKS)
        if key in self.first_seen:
            if len(key) > 3:
                reading.repeats.append((line, self.first_seen[key]))
            return
        self.first_seen[key] = line
        vague = filler.vague_phrases(tokens)
        reading.vague += vague
        if filler.is_keyword_list(kinds):
            reading.keyword_lists.append(line)
            return
        if language.is_foreign(kinds):
            if block.is_quote or (self.introduction and not block.is_item):
                self._read_code(" ".join(key))
            else:
                reading.foreign.append((line, language.length(kinds)))
            return

        statement = _statement(tokens, self.lead_in if block.is_item else [], is_vague=bool(vague))
        points_on = _POINTS_TO_EXAMPLE.search(statement.shape) is not None
        if _says_something(statement, kinds):
            reading.statements.append(statement)
            reading.english_length += language.length(kinds)
        elif self.introduction and block.is_item:
            # A bare item such as "- `id`" completes the sentence that opened the list.
            self.introduction.specifics |= statement.specifics
            self.introduction.shape += "".join(f" {kind}" for kind in kinds if kind in SPECIFICS)
        if points_on or not block.is_item:
            self.introduction = statement if points_on else None
        if not block.is_item:
            self.lead_in = kinds[:-1][-8:] if _LEAD_IN.search(statement.shape) else []


def _sentences(tokens: list[Token]) -> Iterator[list[Token]]:
    sentence: list[Token] = []
    for token in tokens:
        if sentence or token.kind not in MARKS:
            sentence.append(token)
        if sentence and token.kind == STOP:
            yield sentence
            sentence = []
    if sentence:
        yield sentence


def _statement(tokens: list[Token], lead_in: list[str], *, is_vague: bool) -> Statement:
    kinds = [token.kind for token in tokens]
    specifics = {word: 0.5 for word in kinds if word in words.TECHNOLOGIES}
    for index, token in enumerate(tokens):
        # "Requirement 2" counts requirements, and a quoted "good" is still not a value.
        numbering = token.kind == NUMBER and index > 0 and kinds[index - 1] in _NUMBERED
        hollow = (
            token.kind == TEXT and filler.vague_phrases([token._replace(kind=token.text)][:1])
            if " " not in token.text and token.text
            else False
        )
        if token.kind in SPECIFICS and not numbering and not hollow:
            specifics[token.text] = 1.0
        elif token.kind in SPECIFICS:
            kinds[index] = "it"
    topics = frozenset(filter(is_topic, kinds))
    for index in implied_names(tokens):
        specifics.setdefault(kinds[index], 0.75)
        kinds[index] = NAME
    shape = " ".join(lead_in + kinds)
    return Statement(tokens[0].line, shape, specifics, topics, is_vague, tokens[-1].text == "?")


_NUMBERED = words.word_set("requirement constraint goal step item criterion rule output")


def _says_something(statement: Statement, kinds: list[str]) -> bool:
    said = [kind for kind in kinds if kind not in MARKS]
    if len(said) < 2 or SPECIFICS.issuperset(said):
        return False
    if statement.topics or statement.specifics:
        return True
    return kinds[-1] == COLON or _GENERAL_STATEMENT.search(statement.shape) is not None
