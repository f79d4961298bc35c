"""What the rubric returns."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """One thing to improve, at a line counted from 1.

    `dimension` is `goal`, `requirements`, `constraints` or `output`, or `instruction` for a
    finding about the text as a whole.
    """

    line: int
    dimension: str
    message: str
    suggestion: str


@dataclass(frozen=True)
class IddScore:
    """Four dimensions from 0 to 1, and `score`, their mean.

    When `readable` is false the text is not in English: the numbers are 0 and mean nothing.
    """

    score: float
    goal: float
    requirements: float
    constraints: float
    output: float
    readable: bool
    findings: tuple[Finding, ...]
