"""The epochs of one log, and their counts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from inspect_coco.results.records import EpochDetail, EpochRecord, LogInfo
from inspect_coco.stats.rates import Counts
from inspect_coco.stats.sequential import (
    DEFAULT_CAP,
    MAX_CAP,
    PENDING,
    Decision,
    Outcome,
    StoppingRule,
)


@dataclass(frozen=True)
class ArmResult:
    info: LogInfo
    log: str
    # In epoch order.
    epochs: tuple[EpochRecord, ...]
    # By epoch number, for those that `shown_epochs` chose.
    details: Mapping[int, EpochDetail]

    @cached_property
    def scored(self) -> tuple[EpochRecord, ...]:
        return tuple(epoch for epoch in self.epochs if epoch.outcome != "error")

    @cached_property
    def counts(self) -> Counts:
        return Counts(sum(epoch.outcome == "pass" for epoch in self.scored), len(self.scored))

    @property
    def errors(self) -> int:
        return len(self.epochs) - len(self.scored)

    @cached_property
    def decision(self) -> Decision | None:
        """Where the stopping rule stands, under a target. Its verdict is None if cut short."""
        if self.info.target is None or self.info.skipped:
            return None
        return StoppingRule(self.info.target, self.info.epochs).decide(self._outcomes)

    @cached_property
    def cap_to_go_on(self) -> int | None:
        """For an undecided task, a cap under which `--resume` runs more epochs."""
        decision, target = self.decision, self.info.target
        if not (target and decision and decision.verdict == "undecided" and decision.runs_needed):
            return None
        cap = max(DEFAULT_CAP, decision.used + decision.runs_needed)
        while cap <= MAX_CAP and StoppingRule(target, cap).decide(self._outcomes).verdict:
            cap *= 2
        return cap if cap <= MAX_CAP else None

    @property
    def _outcomes(self) -> list[Outcome]:
        by_number: dict[int, Outcome] = {epoch.epoch: epoch.passed for epoch in self.epochs}
        return [by_number.get(n, PENDING) for n in range(1, max(by_number, default=0) + 1)]

    @property
    def missing(self) -> int:
        """Epochs that were asked for and never finished, as after Ctrl-C."""
        if self.info.target is not None or self.info.skipped:
            return 0
        return self.info.epochs - len(self.epochs)


def shown_epochs(epochs: Sequence[EpochRecord], failures: int) -> list[int]:
    """The failures worth reading, each kind before any repeat, and one pass to set beside them."""
    first_of_kind: dict[object, int] = {}
    failed = [epoch for epoch in epochs if epoch.outcome == "fail"]
    for epoch in failed:
        first_of_kind.setdefault((epoch.failed_checks, epoch.labels), epoch.epoch)
    chosen = list(dict.fromkeys([*first_of_kind.values(), *(e.epoch for e in failed)]))[:failures]
    if chosen:
        chosen += [epoch.epoch for epoch in epochs if epoch.outcome == "pass"][:1]
    chosen += [epoch.epoch for epoch in epochs if epoch.teardown_failed][: min(failures, 1)]
    return sorted(set(chosen))
