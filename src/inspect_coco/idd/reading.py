"""Sort a document's sentences into statements, which can earn credit, and everything else."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from inspect_coco.idd import filler, language, words
from inspect_coco.idd.markdown import Block, Document
from inspect_coco.idd.statement import EXAMPLE, Statement, make_statement, says_something
from inspect_coco.idd.tokens import (
    BLANK,
    COLON,
    MARKS,
    SPECIFICS,
    STOP,
    Token,
    has_blank,
    tokenize,
)

# A line of code or of a terminal session that was pasted without a fence.
_CODE_LINE = re.compile(
    r"\$ |(?:in|out) ?\[\d+\]|def \w+\(|class \w+[(:]|import [\w.]+(?:$| as )|from [\w.]+ import "
    r"|[\w.\[\]]+ = \S|[\w.]+\(.*\)[;:]?$|file \".*\", line \d|traceback \("
)
_POINTS_TO_EXAMPLE = re.compile(r" :$|\b(?:following|below|follows|example|like this|like so)\b")
_LEAD_IN = re.compile(r"\b(?:must|should|shall|not|never|avoid)(?: to)? :$")
_SIGNS_OF_PROSE = words.MODALS | {"the", "not"}
_NAME_IN_CODE = re.compile(r"[^\W_]{3,}")
_SYNTAX = re.compile(r"\w[(\[]|\S ?= ?\S|^\s*(?:\$|>>>) |[{};]$|\": ")


@dataclass
class Reading:
    statements: list[Statement] = field(default_factory=list)
    vague: list[tuple[int, str, str]] = field(default_factory=list)
    placeholders: list[tuple[int, str]] = field(default_factory=list)
    open_questions: list[int] = field(default_factory=list)
    has_todo: bool = False
    keyword_lists: list[int] = field(default_factory=list)
    repeats: list[tuple[int, int]] = field(default_factory=list)
    # Line and length of each sentence in another language, and the length of the English ones.
    foreign: list[tuple[int, int]] = field(default_factory=list)
    english_length: int = 0
    # Distinct lines of code that the prose speaks of.
    example_lines: int = 0
    # Those of them that are assertions.
    assertions: int = 0
    # Where each code block that holds more than filler starts.
    code_blocks: list[int] = field(default_factory=list)

    @property
    def clear_statements(self) -> int:
        """How many statements are about different things, with no vague phrase."""
        subjects = {s.topics.union(s.specifics) for s in self.statements if not s.is_vague}
        return len(subjects - {frozenset()})


def read(document: Document) -> Reading:
    reader = _Reader()
    for block in document.blocks:
        reader.read_block(block)
    return reader.finish()


class _Reader:
    def __init__(self) -> None:
        self.reading = Reading()
        self.first_seen: dict[tuple[str, ...], int] = {}
        self.first_rows: dict[tuple[str, ...], int] = {}
        self.code: list[str] = []
        self.exhibits: list[Statement] = []
        # The last sentence outside a list: it may introduce the items or the code that follow.
        self.lead_in: list[str] = []
        self.introduction: Statement | None = None
        # Inside foreign text that an English sentence introduced.
        self.is_quoting = False

    def read_block(self, block: Block) -> None:
        if block.is_code:
            self._read_sample(block)
            self._read_code(block.text)
            return
        rows = block.text.split("\n")
        pasted = {row for row in rows if not block.is_item and _CODE_LINE.match(row[:200])}
        prose = "\n".join("" if row in pasted else row for row in rows)
        for sentence in _sentences(self._without_filler(tokenize(prose, block.line))):
            self._read_sentence(sentence, block)
        if pasted:
            self._read_code("\n".join(sorted(pasted)))

    def finish(self) -> Reading:
        # An exhibit is a deliverable only once the prose has said what to deliver.
        is_concrete = any(statement.specifics for statement in self.reading.statements)
        if is_concrete and self.reading.clear_statements > 2:
            self.reading.statements += self.exhibits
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
        self.reading.assertions = sum(row.startswith(("assert", "expect(")) for row in examples)
        return self.reading

    def _read_sample(self, block: Block) -> None:
        tokens = tokenize(block.text[:400], block.line)
        if filler.is_filler_code(tokens):
            return
        self.reading.code_blocks.append(block.line)
        kinds = {token.kind for token in tokens}
        # After a report of how things are, code shows the problem and not the result.
        opening = self.reading.statements[:1]
        is_request = any(s.shape.partition(" ")[0] in words.ACTIONS for s in opening)
        is_data = kinds & SPECIFICS and kinds.isdisjoint(_SIGNS_OF_PROSE)
        if is_request and is_data and not self.introduction:
            # However many samples there are, they weigh as one specific.
            sample = Statement(block.line, EXAMPLE, {EXAMPLE: 1.0}, frozenset(), False, False)
            self.exhibits.append(sample)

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
        in_todo = False
        for line, group in groupby(tokens, lambda token: token.line):
            row = list(group)
            kinds = [token.kind for token in row]
            texts = tuple(token.text for token in row)
            if (marker := filler.marker_at(row)) is not None:
                self.reading.placeholders.append((line, row[marker].text.partition("(")[0]))
                self.reading.has_todo = True
                stops = [index for index in range(marker) if kinds[index] == STOP]
                kept += row[: stops[-1] + 1] if stops else []
                # A long note that stops short of its full stop was wrapped onto the next line.
                in_todo = len(row) - marker > 6 and kinds[-1] != STOP
            elif in_todo:
                in_todo = kinds[-1] != STOP
            elif BLANK in kinds and STOP not in kinds[:-1] and filler.is_placeholder(row):
                self.reading.placeholders.append((line, row[kinds.index(BLANK)].text))
            elif STOP not in kinds[:-1] and filler.is_keyword_list(kinds):
                self.reading.keyword_lists.append(line)
                self.reading.vague += filler.vague_phrases(row)
            elif filler.is_fragment(kinds) and not (kept and _ends_sentence(kinds)):
                # Judged alone, so that it cannot lend its words to a neighbour.
                stop = Token(STOP, STOP, line)
                kept += [stop, *row] if kinds[-1] == COLON else [stop, *row, stop]
            elif len(row) > 2 and self.first_rows.setdefault(texts, line) != line:
                self.reading.repeats.append((line, self.first_rows[texts]))
            else:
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
        if filler.is_open_question(tokens):
            reading.open_questions.append(line)
        if filler.is_keyword_list(kinds):
            reading.keyword_lists.append(line)
            return
        if len(span := filler.without_stray_keywords(kinds)) < len(kinds):
            reading.keyword_lists.append(line)
            tokens, kinds = tokens[span.start : span.stop], kinds[span.start : span.stop]
        if language.is_foreign(kinds):
            self.is_quoting |= bool(self.introduction and self.introduction.is_counted)
            if block.is_quote or self.is_quoting:
                self._read_code(" ".join(key))
            else:
                reading.foreign.append((line, language.length(kinds)))
            return

        self.is_quoting = False
        is_item = block.is_item and line == block.line
        lead_in = self.lead_in if is_item else []
        statement = make_statement(tokens, lead_in, is_vague=bool(vague), is_item=is_item)
        points_on = _POINTS_TO_EXAMPLE.search(statement.shape) is not None
        if says_something(statement, kinds):
            reading.statements.append(statement)
            statement.is_counted = True
            reading.english_length += language.english_length(kinds)
        elif self.introduction and block.is_item:
            # A bare item such as "- `id`" completes the sentence that opened the list.
            named = [kind for kind in kinds if kind in SPECIFICS]
            self._complete(self.introduction, named, statement.specifics if named else {})
        elif statement.is_exhibit and not has_blank(tokens[0]):
            self.exhibits.append(statement)
        if points_on or not block.is_item:
            self.introduction = statement if points_on else None
        if not block.is_item:
            self.lead_in = kinds[:-1][-8:] if _LEAD_IN.search(statement.shape) else []


def _ends_sentence(kinds: list[str]) -> bool:
    return len(kinds) < 7 and kinds[-1] == STOP and MARKS.isdisjoint(kinds[:-1])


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
