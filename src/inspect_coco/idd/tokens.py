"""Cut prose into words, and recognise the specifics: paths, names, literal text and numbers.

Letter case is gone by now, so a name is known by its shape or by the words around it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from inspect_coco.idd import words

# Upper case cannot clash with the lower-cased text, so patterns can mix these with words.
PATH, NAME, TEXT, NUMBER, BLANK = "PATH", "NAME", "TEXT", "NUMBER", "BLANK"
SPECIFICS = frozenset({PATH, NAME, TEXT, NUMBER})
STOP, COMMA, COLON = ".", ",", ":"
MARKS = frozenset({STOP, COMMA, COLON, ";"})

_SLOT_WORD = "goal|task|file|filename|path|name|value|input|output|command|description"
_SLOT = (
    r"<[a-z][a-z\d _.,:'/-]{0,100}>|\{\{[^{}]{0,100}\}\}"
    rf"|\[(?:[a-z]+[ ][^\[\]]{{1,160}}|\.\.\.|{_SLOT_WORD})\](?![(\[])"
)
_PIECE = re.compile(
    rf"""(?P<fence>`{{1,3}})(?P<code>[^`]{{1,400}})(?P=fence)
    | ["«「](?P<quote>[^"«»「」]{{1,400}})["»」]
    | (?<!\w)'(?P<single>[^'\n]{{1,80}})'(?!\w)
    | (?<!\w)(?P<slot>{_SLOT})
    | (?P<bare>(?:[^\s`"«「,;|。，]|(?<=\d),(?=\d))+)
    | (?P<mark>[,;|。，\n])""",
    re.X,
)
_ANY_SLOT = re.compile(_SLOT)
_ONLY_SLOT = re.compile(rf"{_SLOT}|\.\.\.|…|_{{3,}}|\?{{2,}}|x{{3,}}|\S*\bpath/to/\S*")
_FILE = re.compile(r"[\w*.~${}/-]*[\w*]\.[a-z][a-z\d]{0,7}|[~.]{0,2}/[\w.*]\S*|\S*\w/|\S+/\S+/\S+")
_IDENTIFIER = re.compile(r"[^\W_][_.=][^\W_]|\w[(\[]|__|^--?[a-z]|^[$@.][a-z]|[a-z]\d|::")
_CONTRACTION = re.compile(r"(\w+?)(?:(n't)|'(?:s|re|ll|ve|d|m))")
_IRREGULAR = {"ca": "can", "wo": "will", "sha": "shall"}
_NO_APOSTROPHE = {"cannot": "can't", "dont": "don't", "doesnt": "doesn't"}
_ABBREVIATIONS = words.word_set("e.g i.e vs cf approx n/a and/or")
_ARROWS = words.word_set("→ -> => ⇒")
_MARK_KINDS = {",": COMMA, "，": COMMA, "|": COMMA, ";": ";", "。": STOP}

# After these comes the thing's own name: "a table called pets", "the word hello".
_NAMING = words.word_set("called named titled")
_KINDS = words.word_set(
    """branch class column columns database field fields flag function header heading headings
    key keys method module package role schema section sections stage table tag user variable view
    warehouse"""
)
_QUOTING = words.word_set(
    """contain containing contains echoes exactly message phrase print prints reads says string
    text word"""
)


class Token(NamedTuple):
    kind: str  # The word itself, a mark, or one of the upper-case kinds above.
    text: str
    line: int


def tokenize(prose: str, line: int) -> list[Token]:
    tokens: list[Token] = []
    for match in _PIECE.finditer(prose):
        piece, group = match[0], match.lastgroup or ""
        if group == "bare":
            tokens += _bare(piece, line)
        elif group == "mark":
            if piece != "\n":
                tokens.append(Token(_MARK_KINDS[piece], piece, line))
        elif group == "slot" or _ONLY_SLOT.fullmatch(match[group]):
            tokens.append(Token(BLANK, piece, line))
        else:
            content = " ".join(match[group].split())
            kind = PATH if _FILE.fullmatch(content[:120]) else NAME if group == "code" else TEXT
            tokens.append(Token(kind, content, line))
        line += piece.count("\n")
    return tokens


def has_blank(token: Token) -> bool:
    return token.kind == BLANK or _ANY_SLOT.search(token.text) is not None


def is_topic(word: str) -> bool:
    """Whether the word is about this task, rather than about tasks in general."""
    return word not in words.VOCABULARY and word not in MARKS and not word.isupper()


def implied_names(tokens: list[Token]) -> Iterator[int]:
    """Positions of plain words that the sentence uses as names or as literal text."""
    kinds = ["", "", *(token.kind for token in tokens), ""]
    for index in range(len(tokens)):
        second_last, last, word, following = kinds[index : index + 4]
        cue = second_last if last == COLON else last
        if cue in _NAMING:
            found = word.islower() and word not in words.GLUE
        else:
            # "tables containing", "user wants": a verb form after the noun is not its name.
            found = is_topic(word) and not word.endswith(("ing", "ed", "ly"))
            before_kind = following in _KINDS and last == "the"
            found &= cue in _KINDS or cue in _QUOTING or before_kind
        if found:
            yield index


def _bare(piece: str, line: int) -> list[Token]:
    if piece.isalpha() and piece not in _NO_APOSTROPHE:
        return [Token(_word_kind(piece), piece, line)]
    if _ONLY_SLOT.fullmatch(piece[:120]):
        return [Token(BLANK, piece, line)]
    core = piece.rstrip(".!?:)]*_~'>…")
    ending = piece[len(core) :]
    core = core.lstrip("([*_'<¿¡")[:120].partition("](")[0]
    core = _NO_APOSTROPHE.get(core, core)
    tokens = []
    if core in _ABBREVIATIONS:
        return [Token(COMMA, core, line)]
    if contraction := _CONTRACTION.fullmatch(core):
        stem, negation = contraction.groups()
        tokens.append(Token(_IRREGULAR.get(stem, stem) if negation else stem, stem, line))
        if negation:
            tokens.append(Token("not", "not", line))
    elif any(map(str.isalnum, core)):
        tokens.append(Token(_shape_kind(core), core, line))
    elif piece in _ARROWS:
        tokens.append(Token("gives", piece, line))
    if stops := [mark for mark in "?.!" if mark in ending]:
        tokens.append(Token(STOP, stops[0], line))
    elif ":" in ending:
        tokens.append(Token(COLON, ":", line))
    return tokens


def _word_kind(word: str) -> str:
    return NUMBER if word in words.NUMBERS else PATH if word in words.BARE_FILE_NAMES else word


def _shape_kind(core: str) -> str:
    if core.lstrip("$€£#+-~≤≥=")[:1].isdigit() and not _FILE.fullmatch(core):
        return NUMBER
    if _FILE.fullmatch(core):
        return PATH
    if _IDENTIFIER.search(core):
        return NAME
    return NUMBER if core.partition("-")[0] in words.NUMBERS else _word_kind(core)
