"""What a skill's body says about its use: whether it only routes, and when to load it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt

_ROUTER_HEADING = re.compile(r"\W*(route|routing table)\b", re.IGNORECASE)
# "When to load" heads a leaf's table of reference pages, and "Bulk load" is about data.
_ROUTER_COLUMN = re.compile(r"\W*((?!when\b)\w[\w -]* to )?load\W*", re.IGNORECASE)
_USE_HEADING = re.compile(r"\W*when to (load|use)\b", re.IGNORECASE)
_MAX_BODY = 1 << 18


@dataclass(frozen=True)
class Outline:
    is_router: bool
    occasions: tuple[str, ...]


def read_outline(body: str) -> Outline:
    """`occasions` is the first list under "When to Load" or "When to Use"."""
    tokens = MarkdownIt().enable("table").parse(body[:_MAX_BODY])
    is_router = collecting = False
    occasions: list[str] = []
    for opener, token in pairwise(tokens):
        if opener.type == "heading_open":
            is_router |= opener.tag != "h1" and bool(_ROUTER_HEADING.match(token.content))
            collecting = not occasions and bool(_USE_HEADING.match(token.content))
        elif opener.type == "th_open":
            is_router |= bool(_ROUTER_COLUMN.fullmatch(token.content))
        elif collecting and opener.type == "paragraph_open" and opener.level == 2:
            occasions.append(" ".join(token.content.split()))
        elif token.type.endswith("_list_close") and token.level == 0:
            collecting = False
    return Outline(is_router, tuple(occasions))
