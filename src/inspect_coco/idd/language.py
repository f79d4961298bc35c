"""Tell English from other languages, one sentence at a time."""

from __future__ import annotations

import re
from collections.abc import Sequence

from inspect_coco.idd import words

# English words that are common in other languages too, or that their programmers borrow.
_SHARED = words.word_set(
    """a i in is an as at to do no on so for me of or us we was am by be per via also all may her my
    had have under over up out off data file files test tests script code bug bugs app input output
    format status system program project problem text start stop set tag port run list commit push
    merge import export filter patch update build deploy query report error errors server python
    download upload backup log design document note notes description instructions validation will
    die end plot sort place debug clone dump exit not scan render open"""
)
_ENGLISH = (words.VOCABULARY - _SHARED) | words.word_set(
    """better clean good help hello world improve optimize optimise refactor enhance handle fast
    faster nice new old first last next line lines row rows column columns name number numbers
    table library standard-library network access time size user users look take try just more
    less very well now here empty word words key keys third-party performance quality thanks"""
)
_KNOWN = _ENGLISH | _SHARED | words.TECHNOLOGIES
_SHARED_GLUE = _SHARED & (words.GLUE | words.LIMITERS)
_SHARED_ENDINGS = ("tion", "tions", "ment", "ments", "ance", "ence", "ures")
_ENGLISH_SPELLING = re.compile(r"(?:[a-z]{3}(?:ing|[^aeiou]ly|ness|[tsrnlz]ed|ful|ity|ous)|ght)$")
# Short, frequent words of other languages in the Latin alphabet that English does not have.
_OTHER = words.word_set(
    """der das dem den ein eine einen einer und nicht mit von zu ist sind werden wird soll muss auf
    nur keine datei sie es im aus oder le la les un une des du de et est dans pour pas qui que avec
    sur ne doit fichier ce au el los las una del con por para se debe archivo y en lo su al il di
    che della gli sono deve uno nel e o os um uma da dos das em na com arquivo ao het een niet dat
    te voor zijn moet bestand met naar och att som inte ska og ikke skal til av af det ett fil med
    nie jest plik się z w oraz je ze za od soubor sa si cu pe nu să az egy nem és hogy ja ei että
    ve bir bu ile için dosya yang dan untuk dengan tidak ini dari ke ng ang mga ya wa kwa ir ar
    van wat bilan uchun va ed ad fra"""
)


def is_foreign(kinds: Sequence[str]) -> bool:
    """Whether a sentence's plain words are in another language."""
    plain = _plain(kinds)
    english = sum(word in _ENGLISH or _is_spelled_as_english(word) for word in plain)
    other = sum(_weight(word) for word in plain if word in _OTHER or not word.isascii())
    if other:
        shared = sum(word in _SHARED for word in plain)
        return other > english + min(english, shared)
    # A language that is not listed shows as words of which hardly any is English.
    unknown = sum(word not in _KNOWN for word in plain)
    english_looking = sum(word in _SHARED_GLUE or word.endswith(_SHARED_ENDINGS) for word in plain)
    return unknown >= 3 and 8 * english + 4 * english_looking < unknown


def length(kinds: Sequence[str]) -> int:
    """How many plain words a sentence has."""
    return sum(map(_weight, _plain(kinds)))


def english_length(kinds: Sequence[str]) -> int:
    """The same, or 0 if no word shows the language: "`total()` liefert 3" could be in any."""
    return 0 if _ENGLISH.isdisjoint(kinds) and _SHARED_GLUE.isdisjoint(kinds) else length(kinds)


def _plain(kinds: Sequence[str]) -> list[str]:
    return [kind for kind in kinds if kind[0].isalpha() and not (kind.isascii() and kind.isupper())]


def _is_spelled_as_english(word: str) -> bool:
    return word.isascii() and _ENGLISH_SPELLING.search(word) is not None


def _weight(word: str) -> int:
    """Chinese, Japanese and Thai put no spaces between words, so a long run counts as several."""
    return 1 if word.isascii() else max(1, sum(letter >= "\u0e00" for letter in word) // 2)
