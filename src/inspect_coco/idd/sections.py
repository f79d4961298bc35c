"""Which dimension a heading announces."""

from __future__ import annotations

import re
from bisect import bisect_right

_TITLE = re.compile(
    r"(?P<constraints>constraint|limit|scope|restriction|rule|boundar|guardrail|non-goal|avoid"
    r"|\bnot\b|don't)"
    r"|(?P<goal>goal|objective|purpose|intent|\baim|task)"
    r"|(?P<output>output|success|accept|deliverable|verif|result|done|check)"
    r"|(?P<requirements>requirement|spec|behavio|detail|must(?! not))"
)


class Sections:
    """A section runs from a heading that names a dimension to the next such heading."""

    def __init__(self, headings: tuple[tuple[int, str], ...]) -> None:
        self._starts = [
            (line, match.lastgroup) for line, title in headings if (match := _TITLE.search(title))
        ]

    def at(self, line: int) -> str | None:
        index = bisect_right(self._starts, line, key=lambda start: start[0])
        return self._starts[index - 1][1] if index else None

    def lines_of(self, dimension: str) -> list[int]:
        return [line for line, name in self._starts if name == dimension]
