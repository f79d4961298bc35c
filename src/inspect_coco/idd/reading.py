"""Sort a document's sentences into statements, which can earn credit, and everything else."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from inspect_coco.idd import filler, language, words
from inspect_coco.idd.markdown import Block, Document
from inspect_coco.idd.tokens import (
    BLANK,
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
# A number or a tool's name pins less down than a path, a name or literal text, which weigh 1.
NUMBER_WEIGHT = 0.75
TOOL_WEIGHT = 0.3
IMPLIED_NAME_WEIGHT = 0.9

# A line of code or of a terminal session that was pasted without a fence.
_CODE_LINE = re.compile(
    r"\$ |(?:in|out) ?\[\d+\]|def \w+\(|class \w+[(:]|import [\w.]+(?:$| as )|from [\w.]+ import "
    r"|[\w.\[\]]+ = \S|[\w.]+\(.*\)[;:]?$|file \".*\", line \d|traceback \("
)
_POINTS_TO_EXAMPLE = re.compile(r" :$|\b(?:following|below|follows|example|like this|like so)\b")
_LEAD_IN = re.compile(r"\b(?:must|should|shall|not|never|avoid)(?: to)? :$")
# With only general words, a sentence still says something as "the tests pass" or "never edit tests".
_GENERIC = words.any_of(words.GENERIC)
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
_NAME_IN_CODE = re.compile(r"\w{3,}")
_SYNTAX = re.compile(r"\w[(\[]|\S ?= ?\S|^\s*(?:\$|>>>) |[{};]$|\": ")
_NUMBERED = words.word_set("requirement constraint goal step item criterion rule output")


@dataclass
class Statement:
    line: int
    # The words, with each specific replaced by its kind: "write NUMBER rows to PATH ."
    shape: str
    specifics: dict[str, float]
    topics: frozenset[str]
    is_vague: bool
    is_counted: bool = False


@dataclass
class Reading:
    statements: list[Statement] = field(default_factory=list)
    vague: list[tuple[int, str, str]] = field(default_factory=list)
    placeholders: list[tuple[int, str]] = field(default_factory=list)
    has_todo: bool = False
    keyword_lists: list[int] = field(default_factory=list)
    repeats: list[tuple[int, int]] = field(default_factory=list)
    # Line and length of each sentence in another language, and the length of the English ones.
    foreign: list[tuple[int, int]] = field(default_factory=list)
    english_length: int = 0
    # Distinct lines of code that the prose speaks of.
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
        self.code: list[str] = []
        # The last sentence outside a list: it may introduce the items or the code that follow.
        self.lead_in: list[str] = []
        self.introduction: Statement | None = None
        # Inside foreign text that an English sentence introduced.
        self.is_quoting = False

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
        spoken_of = {
            name
            for statement in self.reading.statements
            for subject in (*statement.specifics, *(() if statement.is_vague else statement.topics))
            for name in _NAME_IN_CODE.findall(subject)
        }
        examples: set[str] = set()
        for text in self.code:
            rows = {row.strip() for row in text.split("\n") if _SYNTAX.search(row)}
            if any(spoken_of.intersection(_NAME_IN_CODE.findall(row)) for row in rows):
                examples |= rows
        self.reading.example_lines = len(examples)
        return self.reading

    def _read_code(self, text: str) -> None:
        """Code is never read as prose. It only makes the prose that refers to it concrete."""
        self.code.append(text)
        if self.introduction and text.strip():
            self._complete(self.introduction, [EXAMPLE], {" ".join(text.split()): 1.0})
        self.introduction = None

    def _complete(self, opener: Statement, kinds: list[str], specifics: dict[str, float]) -> None:
        """An opener such as "It prints:" says nothing until its example or its list arrives."""
        if specifics and not opener.is_counted:
            self.reading.statements.append(opener)
            opener.is_counted = True
        opener.shape = " ".join([opener.shape, *kinds])
        opener.specifics |= specifics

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
                self.reading.has_todo = True
                stops = [index for index in range(marker) if kinds[index] == STOP]
                kept += row[: stops[-1] + 1] if stops else []
                # A long note that stops short of its full stop was wrapped onto the next line.
                in_todo = len(row) - marker > 6 and kinds[-1] != STOP
            elif in_todo:
                in_todo = kinds[-1] != STOP
            elif BLANK in kinds and {BLANK, *MARKS}.issuperset(kinds):
                self.reading.placeholders.append((line, row[0].text))
            elif STOP not in kinds[:-1] and filler.is_keyword_list(kinds):
                self.reading.keyword_lists.append(line)
                self.reading.vague += filler.vague_phrases(row)
            elif filler.is_fragment(kinds) and not (kept and _ends_sentence(kinds)):
                # Judged alone, so that it cannot lend its words to a neighbour.
                stop = Token(STOP, STOP, line)
                kept += [stop, *row] if kinds[-1] == COLON else [stop, *row, stop]
            elif texts not in rows or len(row) < 3:
                rows.add(texts)
                kept += _without_echo(row)
        return kept

    def _read_sentence(self, tokens: list[Token], block: Block) -> None:
        reading, line = self.reading, tokens[0].line
        kinds = [token.kind for token in tokens]
        if filler.is_placeholder(tokens):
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
            self.is_quoting |= bool(self.introduction and self.introduction.is_counted)
            if block.is_quote or self.is_quoting:
                self._read_code(" ".join(key))
            else:
                reading.foreign.append((line, language.length(kinds)))
            return

        self.is_quoting = False
        statement = _statement(tokens, self.lead_in if block.is_item else [], is_vague=bool(vague))
        points_on = _POINTS_TO_EXAMPLE.search(statement.shape) is not None
        if _says_something(statement, kinds):
            reading.statements.append(statement)
            statement.is_counted = True
            reading.english_length += language.length(kinds)
        elif self.introduction and block.is_item:
            # A bare item such as "- `id`" completes the sentence that opened the list.
            named = [kind for kind in kinds if kind in SPECIFICS]
            self._complete(self.introduction, named, statement.specifics if named else {})
        if points_on or not block.is_item:
            self.introduction = statement if points_on else None
        if not block.is_item:
            self.lead_in = kinds[:-1][-8:] if _LEAD_IN.search(statement.shape) else []


def _ends_sentence(kinds: list[str]) -> bool:
    return len(kinds) < 7 and kinds[-1] in MARKS and MARKS.isdisjoint(kinds[:-1])


def _without_echo(row: list[Token]) -> list[Token]:
    """One copy of a line that says the same words over and over."""
    text = "".join(f"{token.text}\0" for token in row)
    period = (text + text).find(text, 1)
    return row[: len(row) * period // len(text)]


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
    return Statement(tokens[0].line, shape, specifics, topics, is_vague)


def _says_something(statement: Statement, kinds: list[str]) -> bool:
    said = [kind for kind in kinds if kind not in MARKS and kind != BLANK]
    if len(said) < 2 or SPECIFICS.issuperset(said) or _EMPTY_ANSWER.fullmatch(statement.shape):
        return False
    if not words.TECHNOLOGIES.issuperset(statement.topics | statement.specifics.keys()):
        return True
    if statement.specifics and _TOOL_RULE.search(statement.shape):
        return True
    return _GENERAL_STATEMENT.search(statement.shape) is not None
