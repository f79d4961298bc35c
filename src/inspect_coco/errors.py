"""The ways things go wrong, named for who has to act.

CocoError
├── BadInput      the user's files or flags: exit 2, nothing was run
├── NotReady      this machine or a login lacks something: the whole run stops, exit 3
└── EpochError    the agent did not get a fair chance in one epoch: never a pass or a fail
"""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


class CocoError(Exception):
    """Shown as its message alone, with no traceback."""


@dataclass(frozen=True)
class Problem:
    """One fault in the user's input: the file or flag, the cause, and the key or line."""

    source: Path | str
    cause: str
    place: str = ""

    def __str__(self) -> str:
        source = self.source
        if isinstance(source, Path) and source.is_relative_to(Path.cwd()):
            source = source.relative_to(Path.cwd())
        return ": ".join(part for part in (str(source), self.place, self.cause) if part)


class BadInput(CocoError):
    def __init__(self, *problems: Problem) -> None:
        self.problems = tuple(dict.fromkeys(problems))
        super().__init__("\n".join(map(str, self.problems)))


class NotReady(CocoError):
    """The message says what is missing and how to get it."""


class EpochError(CocoError):
    """`code` is a stable word for reports, such as `sandbox`, `setup` or `rate_limit`."""

    def __init__(self, code: str, message: str, *, transient: bool = False) -> None:
        super().__init__(message)
        self.code = code
        self.transient = transient


@contextmanager
def collect(problems: list[Problem]) -> Iterator[None]:
    """Note bad input and carry on, so that one report can hold every problem."""
    try:
        yield
    except BadInput as error:
        problems.extend(error.problems)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A suffix for an error message, or nothing when no known word is close."""
    close = difflib.get_close_matches(word.lower(), list(known), n=1)
    return f"; did you mean {close[0]!r}?" if close else ""
