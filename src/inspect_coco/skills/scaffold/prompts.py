"""Draft trigger cases from what a skill says about itself."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from inspect_coco.skills.bundle import safe_name
from inspect_coco.skills.scaffold.choose import Found
from inspect_coco.skills.triggers import TriggerCase
from inspect_coco.text import printable

_PER_SIDE = 8
_MAX_DESCRIPTION = 4096
_UNRELATED = ("What is 17 times 23?", "Which planet is closest to the sun?")

_REFUSAL = re.compile(
    r"\b(?:(?:do not|don['’]t|never|not) (?:be )?(?:use|load|trigger|invoke)\w*|not for)\b"
    r"(?: this skill| this| it)?(?: (?:for|when|if|on|to)\b)?:?",
    re.IGNORECASE,
)
_CUE = re.compile(
    r"\b(?:use(?: this skill| this| it)? (?:when(?:ever)?|for)"
    r"|triggers?(?: on| include|(?=:)))\b:?",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"""["“]([^"“”]{3,200})["”]|(?<!\w)'([^']{3,200})'(?!\w)""")
_ASKER = re.compile(
    r"^(?:when )?(?:(?:the |a )?users?|someone|you) (?:wants?|needs?|asks?)(?: you)? to "
    r"|^asked to ",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")


def draft_triggers(skill: Found, neighbours: Iterable[Found]) -> list[TriggerCase]:
    """What belongs to a neighbouring skill makes the nearest miss for this one."""
    wanted, refused = _phrases(skill)
    borrowed = (_phrases(other)[0][0] for other in neighbours if other is not skill)
    taken = {query.casefold() for query in wanted}
    misses = [*refused, *islice(borrowed, _PER_SIDE), *_UNRELATED]
    misses = [query for query in dict.fromkeys(misses) if query.casefold() not in taken]
    return [TriggerCase(query, True) for query in wanted[:_PER_SIDE]] + [
        TriggerCase(query, False) for query in misses[:_PER_SIDE]
    ]


def _phrases(skill: Found) -> tuple[list[str], list[str]]:
    """Requests that the skill claims, of which there is at least one, and those it turns down."""
    description = " ".join(skill.document.description[:_MAX_DESCRIPTION].split())
    sentences = _SENTENCE_END.split(description)
    wanted: list[str] = []
    refused: list[str] = []
    for sentence in sentences:
        claim, *refusals = _REFUSAL.split(sentence)
        wanted += _requests(_CUE.split(claim)[1:])
        # "Not for charts; use the plot skill" points at another skill, which is no request.
        refused += _requests(re.split(r"[;(—]| - ", refusal)[0] for refusal in refusals)
    wanted += _requests(item for item in skill.outline.occasions if not _REFUSAL.search(item))
    wanted = wanted or list(_requests(_REFUSAL.split(sentences[0])[:1]))
    return list(dict.fromkeys(wanted)) or [f"Help me with {safe_name(skill.names[0])}"], refused


def _requests(clauses: Iterable[str]) -> Iterator[str]:
    for clause in clauses:
        quoted = ["".join(groups) for groups in _QUOTED.findall(clause)]
        for phrase in quoted or [_ASKER.sub("I want to ", clause.strip())]:
            request = " ".join(printable(phrase[:_MAX_DESCRIPTION]).split()).strip(" .,;:")
            if re.search(r"\w", request):
                yield request
