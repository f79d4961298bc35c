"""What the checks showed about one task."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from inspect_coco.results.records import Cause, SkipReason
from inspect_coco.results.summary import Status

Soundness = Literal["sound", "unsound", "unfinished", "idd_strict", "unsupported", "not_measured"]


@dataclass(frozen=True)
class Proof:
    # In order of rank.
    causes: tuple[Cause, ...] = ()
    # What could not be proved, and why.
    notes: tuple[str, ...] = ()
    # What kept the checks from finishing. It says nothing about the task.
    error: str | None = None
    refused: SkipReason | None = None
    # Passes and trials, with nothing done and with the reference solution.
    untouched: tuple[int, int] = (0, 0)
    solved: tuple[int, int] = (0, 0)

    @property
    def soundness(self) -> Soundness:
        if self.refused:
            return self.refused
        if any(not cause.warning for cause in self.causes):
            return "unsound"
        return "not_measured" if self.error else "sound"

    @property
    def status(self) -> Status:
        if self.soundness in ("unsupported", "not_measured"):
            return "unmeasured"
        return "ok" if self.soundness == "sound" else "failed"
