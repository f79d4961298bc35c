"""Split Markdown into prose and code, and drop headings however they are written."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from inspect_coco.idd import words

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MAX_CHARACTERS = 100_000
MAX_LINES = 5_000

_NARROWEST_MARGIN = 55
_OPEN_ENDED = (words.GLUE | words.MODALS | {"not"}) - {"it", "them", "else", "out", "up"}

_TYPOGRAPHY = str.maketrans(
    {"’": "'", "‘": "'", "“": '"', "”": '"', "„": '"', "\xa0": " ", "\ufeff": "", "\u200b": ""}
)
# Comments, HTML code blocks and front matter. Each search ends at the next opener, to stay linear.
_HIDDEN = re.compile(
    r"(?<!`)<!--(?:(?!<!--).)*?-->|<pre>(?:(?!<pre>).)*?</pre>|\A---\n(?=[\w-]+:).*?\n---$",
    re.DOTALL | re.MULTILINE,
)
_HTML_HEADING = re.compile(r"<h[1-6]>[^<\n]*</h[1-6]>")
_HTML_TAG = re.compile(r"</?(?:b|br|details|div|em|i|li|ol|p|strong|summary|ul) ?/?>")
_CHECKBOX = re.compile(r"\[[ x]\] |[•◦▪] ?")
_LABEL = re.compile(r"[\W\d_]{0,12}([a-z][a-z &/'-]{0,40}?)[*_=\]#> ]{0,8}(?::[*_]{0,3}| [-–—] |$)")
_EMPHASISED_LINE = re.compile(r"(\*\*|__)[a-z &/-]{1,40}:?\1:?|#{1,6}[a-z ]{1,40}")
_LABEL_NOUNS = words.META | words.word_set(
    "output outputs result results input inputs test tests checks what why how must"
)
_LABEL_WORDS = _LABEL_NOUNS | words.word_set(
    "and do not of out the your when to check format have hold non-functional technical final key"
)


@dataclass(frozen=True)
class Block:
    """A paragraph, list item, table row or code block, in lower case."""

    line: int
    text: str
    is_code: bool = False
    is_item: bool = False
    is_quote: bool = False


@dataclass(frozen=True)
class Document:
    blocks: tuple[Block, ...]
    headings: tuple[tuple[int, str], ...]
    cut_at_line: int | None


def parse(text: str) -> Document:
    # Twice the limit, because CRLF is one character once the line ends are made alike.
    head = text[: 2 * MAX_CHARACTERS + 2].replace("\r\n", "\n").replace("\r", "\n")
    lines = head[:MAX_CHARACTERS].split("\n")[:MAX_LINES]
    source = "\n".join(lines)
    cut_at_line = len(lines) if head[len(source) :].strip() else None
    source = source.translate(_TYPOGRAPHY).casefold()
    source = _HIDDEN.sub(lambda match: "\n" * match[0].count("\n"), source)

    blocks: list[Block] = []
    headings: list[tuple[int, str]] = []
    inside = {"heading": 0, "list_item": 0, "blockquote": 0}
    for token in _parser().parse(source):
        kind = token.type.rpartition("_")[0]
        line = token.map[0] + 1 if token.map else 0
        if kind in inside:
            inside[kind] += token.nesting
        elif token.type in ("fence", "code_block"):
            blocks.append(Block(line, token.content, is_code=True))
        elif token.type == "inline":
            rows = token.content.split("\n")
            if inside["heading"]:
                rows[-1] = _heading_content(rows[-1], line, headings)
            in_list, in_quote = inside["list_item"] > 0, inside["blockquote"] > 0
            for start, prose in _passages(rows, line, headings):
                # Markdown also counts the unindented lines that follow an item as part of it.
                is_item = (in_list and start == line) or prose.startswith("|")
                blocks.append(Block(start, prose, is_item=is_item, is_quote=in_quote))
    return Document(tuple(blocks), tuple(headings), cut_at_line)


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    # Blocks only: `tokens` reads the inline marks, and must see `<name>` and `__init__` as typed.
    return MarkdownIt("commonmark", {"html": False}).disable(["inline", "reference"])


def _heading_content(title: str, line: int, headings: list[tuple[int, str]]) -> str:
    """A heading says nothing, unless it is `Goal: ...` or a whole sentence."""
    if _label(title) or title.count(" ") >= (4 if title.endswith(".") else 9):
        return title
    headings.append((line, title))
    return ""


def _label(row: str) -> re.Match[str] | None:
    match = _LABEL.match(row)
    names = set(re.split("[ &/]+", match[1].strip())) if match else set()
    return match if names & _LABEL_NOUNS and names <= _LABEL_WORDS else None


def _passages(
    rows: list[str], first: int, headings: list[tuple[int, str]]
) -> list[tuple[int, str]]:
    """Runs of lines that read on. A label, a table row or a typed bullet starts a new one."""
    passages: list[tuple[int, list[str]]] = []
    reads_on = False
    for line, raw in enumerate(rows, first):
        headings += [(line, title) for title in _HTML_HEADING.findall(raw)]
        row = _HTML_TAG.sub(" ", _HTML_HEADING.sub("", raw)).strip()
        if bullet := _CHECKBOX.match(row):
            row, reads_on = row[bullet.end() :], False
        label = _label(row) or _EMPHASISED_LINE.fullmatch(row)
        # "results" or "tests" alone may be the end of a wrapped sentence.
        if label and not (reads_on and row.endswith(".") and ":" not in row):
            headings.append((line, label[0]))
            row, reads_on = row[label.end() :].strip(), False
        if row and reads_on and _is_wrapped(passages[-1][1][-1], row):
            passages[-1][1].append(row)
        elif row:
            passages.append((line, [row]))
        reads_on = bool(row)
    return [(line, "\n".join(parts)) for line, parts in passages]


def _is_wrapped(row: str, next_row: str) -> bool:
    """Whether the line break falls inside running text, and not between two short notes."""
    if row.startswith("|") or next_row.startswith("|"):
        return False
    last, first = row.split()[-1], next_row.split()[0]
    if len(row) + len(first) >= _NARROWEST_MARGIN or row.count("`") % 2 or row.count('"') % 2:
        return True
    return last in _OPEN_ENDED or last.endswith(",") or first in words.PREPOSITIONS
