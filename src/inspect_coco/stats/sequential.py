"""The `--target` rule: run until the pass rate is shown to be above or below the target.

Outcomes are given in epoch order, never in finishing order, because failures often finish first.
True is a pass, False a failure, None an unresolved error and PENDING an epoch still running.
"""

from __future__ import annotations

import enum
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Final, Literal, NamedTuple

from inspect_coco.stats.boundaries import boundary, futile_counts, lowest_rate, next_pass_chance
from inspect_coco.stats.rates import Interval

DEFAULT_CAP = 40
MAX_CAP = 10_000
# An epoch starts early when it has at least this chance of being needed.
_LIKELY_NEEDED = 0.8
# The median distance of a normal variable from its centre, in standard errors.
_TYPICAL_ERROR = 0.6745


class Pending(enum.Enum):
    PENDING = enum.auto()


PENDING: Final = Pending.PENDING
Outcome = bool | Pending | None
Verdict = Literal["reliable", "unreliable", "undecided"]


@dataclass(frozen=True)
class Decision:
    """Where a task stands.

    `verdict` is None while it should keep going. It rests on the first `used` outcomes, errors
    included, and later ones are ignored. `interval` holds the true rate 95% of the time wherever
    the run stops. It starts at the target when reliable, ends there when unreliable, and holds it
    otherwise. `runs_needed` estimates the further runs that would settle an undecided task; it is
    None when there is no scored epoch to go by, or MAX_CAP would not be enough.
    """

    verdict: Verdict | None
    used: int
    runs_needed: int | None
    interval: Interval


class _Progress(NamedTuple):
    """The counts so far, and where the rule stopped on each way of reading the errors."""

    used: int = 0
    scored: int = 0
    passed: int = 0
    errors_passed: Verdict | None = None
    errors_failed: Verdict | None = None


class StoppingRule:
    """Each wrong call has at most a 5% chance, for any target, cap and true rate.

    `cap` counts epochs, errors included. It only decides when to give up, so stored outcomes may
    be replayed under a larger cap any number of times. Targets of 0 and 1 are refused: no number
    of runs can show a rate to be below 0 or above 1.
    """

    def __init__(self, target: float, cap: int = DEFAULT_CAP) -> None:
        if not 0 < target < 1:
            raise ValueError(f"the target must be above 0 and below 1, not {target}")
        if not 1 <= cap <= MAX_CAP:
            raise ValueError(f"the cap must be from 1 to {MAX_CAP}, not {cap}")
        self.target = target
        self.cap = cap
        self._passes_needed = boundary(target, cap).needed
        self._failures_needed = boundary(1 - target, cap).needed
        self._futile = futile_counts(target, cap)

    @cached_property
    def fewest_runs(self) -> int:
        """How many epochs run whatever their outcomes, so that stopping cannot bias them."""
        return next(
            total
            for total in range(1, self.cap + 1)
            if total == self.cap or any(self._stop_at(k, total) for k in range(total + 1))
        )

    @property
    def can_show_reliable(self) -> bool:
        return self._passes_needed[self.cap] <= self.cap

    def decide(self, outcomes: Sequence[Outcome]) -> Decision:
        """Read the outcomes up to the first stop, or the first that is pending.

        Errors are left out of the rate, and a verdict must hold whatever they would have been:
        `reliable` with them as failures, `unreliable` with them as passes. So retrying them on
        a resume is no second chance at a wrong call.
        """
        progress = self._replay(outcomes)
        verdict = self._verdict(progress)
        passed, scored, target = progress.passed, progress.scored, self.target
        low = target if verdict == "reliable" else lowest_rate(passed, scored, target)
        high = max(target, 1 - lowest_rate(scored - passed, scored, 1 - target))
        interval = Interval(low, target if verdict == "unreliable" else high)
        needed = self._runs_needed(passed, scored) if verdict == "undecided" and scored else None
        return Decision(verdict, progress.used, needed, interval)

    def worth_starting(self, outcomes: Sequence[Outcome]) -> bool:
        """Whether the epoch after `outcomes` should start now.

        False means wait for a pending epoch and ask again, unless `decide` has a verdict. With
        nothing pending it is True exactly when there is no verdict, so a task cannot stall.
        """
        start = self._replay(outcomes)
        if self._verdict(start):
            return False
        later = outcomes[start.used :]
        finished = sum(isinstance(outcome, bool) for outcome in later)
        # Each way that the pending epochs could end without a stop, with its chance. The forecast
        # for one of them uses every other outcome, even those after it.
        futures = {start: 1.0}
        passes_ahead = later.count(True)
        for outcome in later:
            following: defaultdict[_Progress, float] = defaultdict(float)
            for progress, chance in futures.items():
                if outcome is PENDING:
                    up = next_pass_chance(
                        progress.passed + passes_ahead, progress.scored + finished
                    )
                    following[self._step(progress, True)] += chance * up
                    following[self._step(progress, False)] += chance * (1 - up)
                else:
                    following[self._step(progress, outcome)] += chance
            finished -= isinstance(outcome, bool)
            passes_ahead -= outcome is True
            futures = {key: chance for key, chance in following.items() if not self._verdict(key)}
        return sum(futures.values()) >= _LIKELY_NEEDED

    def _replay(self, outcomes: Sequence[Outcome]) -> _Progress:
        progress = _Progress()
        for outcome in outcomes:
            if outcome is PENDING or self._verdict(progress):
                break
            progress = self._step(progress, outcome)
        return progress

    def _step(self, before: _Progress, outcome: bool | None) -> _Progress:
        used = before.used + 1
        scored = before.scored + (outcome is not None)
        passed = before.passed + bool(outcome)
        return _Progress(
            used,
            scored,
            passed,
            before.errors_passed or self._stop_at(passed + used - scored, used),
            before.errors_failed or self._stop_at(passed, used),
        )

    def _stop_at(self, passed: int, total: int) -> Verdict | None:
        if passed >= self._passes_needed[total]:
            return "reliable"
        if total - passed >= self._failures_needed[total]:
            return "unreliable"
        return "undecided" if passed in self._futile[total] else None

    def _verdict(self, progress: _Progress) -> Verdict | None:
        if progress.errors_passed == "unreliable":
            return "unreliable"
        if progress.errors_failed == "reliable":
            return "reliable"
        if progress.used == self.cap or (progress.errors_passed and progress.errors_failed):
            return "undecided"
        return None

    def _runs_needed(self, passed: int, total: int) -> int | None:
        """Carry the observed rate forward until it meets a boundary."""
        above = passed / total >= self.target
        count, target = (passed, self.target) if above else (total - passed, 1 - self.target)
        # A rate that happens to equal the target is probably not exactly on it.
        typical = _TYPICAL_ERROR * math.sqrt(target * (1 - target) / total)
        rate = min(1.0, max(count / total, target + typical))
        for length in (MAX_CAP // 10, MAX_CAP):
            needed = boundary(target, length).needed
            for n in range(total + 1, length + 1):
                if count + rate * (n - total) >= needed[n]:
                    return n - total
        return None
