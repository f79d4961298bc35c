"""The difference between two pass rates, for one task or a suite of paired tasks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING

from inspect_coco.stats.rates import ALPHA, Z95, Counts, Interval, rate_interval

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# One task's counts before and after a change, each with at least one scored epoch.
Pair = tuple[Counts, Counts]
ONE_SIDE = ALPHA / 2
# Chances below this are dropped from the tails of a sum, to keep it short.
_NEGLIGIBLE = 1e-18


@dataclass(frozen=True)
class Difference:
    """The later rate minus the earlier, from -1 to 1, with exact one-sided p-values."""

    estimate: float
    interval: Interval
    p_lower: float
    p_higher: float

    @property
    def lower(self) -> bool:
        """Whether a fall is shown. The interval must agree, so a report never contradicts it."""
        return self.p_lower <= ONE_SIDE and self.interval.high < 0

    @property
    def higher(self) -> bool:
        return self.p_higher <= ONE_SIDE and self.interval.low > 0


@dataclass(frozen=True)
class Chances:
    """What luck alone gives: `of[i]` is the chance of `least + i` passes."""

    least: int
    of: NDArray[np.float64]

    def at_most(self, passed: int) -> float:
        return min(1.0, float(self.of[: max(0, passed - self.least + 1)].sum()))

    def at_least(self, passed: int) -> float:
        return min(1.0, float(self.of[max(0, passed - self.least) :].sum()))


def difference(
    before: Counts, after: Counts, intervals: tuple[Interval, Interval] | None = None
) -> Difference:
    """One task: Fisher's test, and Newcombe's interval widened to hold the adjusted Wald one.

    `intervals` replaces the two rates' Wilson intervals, for runs that stopped early.
    """
    old, new = intervals or (_wilson(before), _wilson(after))
    estimate = after.rate - before.rate
    low = estimate - math.hypot(after.rate - new.low, old.high - before.rate)
    high = estimate + math.hypot(new.high - after.rate, before.rate - old.low)
    # With few epochs, Newcombe's interval alone is too short for a difference near -1 or 1.
    wald = _adjusted_wald([(before, after)], estimate)
    interval = Interval(max(-1.0, min(low, wald.low)), min(1.0, max(high, wald.high)))
    luck = by_luck(before, after)
    return Difference(estimate, interval, luck.at_most(after.passed), luck.at_least(after.passed))


def suite_difference(pairs: Sequence[Pair]) -> Difference:
    """The mean difference over these very tasks, each counting once. Needs at least one.

    Epochs are compared only within their task, so a hard task with many epochs on one side
    cannot pass for a change. The p-values are those of the exact stratified test.
    """
    import numpy as np

    if len(pairs) == 1:
        return difference(*pairs[0])
    estimate = fmean(after.rate - before.rate for before, after in pairs)
    least, chances = 0, np.ones(1)
    for pair in pairs:
        task = by_luck(*pair)
        chances = np.convolve(chances, task.of)
        kept = np.flatnonzero(chances > _NEGLIGIBLE)
        least += task.least + int(kept[0])
        chances = chances[kept[0] : kept[-1] + 1]
    luck, passed = Chances(least, chances), sum(after.passed for _, after in pairs)
    interval = _adjusted_wald(pairs, estimate)
    return Difference(estimate, interval, luck.at_most(passed), luck.at_least(passed))


def differs(a_yes: int, a_n: int, b_yes: int, b_n: int, comparisons: int = 1) -> bool:
    """Whether a feature is more common in one group of epochs than in the other.

    `comparisons` is the number of features looked at. The chance of any false claim among them
    is at most 5% (Fisher's two-sided test, with Bonferroni's correction).
    """
    if comparisons < 1:
        raise ValueError(f"comparisons must be at least 1, not {comparisons}")
    a, b = Counts(a_yes, a_n), Counts(b_yes, b_n)
    if not a_n or not b_n:
        return False
    luck = by_luck(a, b)
    index = b_yes - luck.least
    seen = luck.of[index] if 0 <= index < len(luck.of) else 0.0
    # Rounding must not split outcomes that are equally likely.
    return float(luck.of[luck.of <= seen * (1 + 1e-9)].sum()) <= ALPHA / comparisons


def by_luck(before: Counts, after: Counts) -> Chances:
    """How many of the pair's passes would fall to `after`, were the two rates the same."""
    import numpy as np

    passed, total = before.passed + after.passed, before.total + after.total
    mean = passed * after.total / total
    # By Bernstein's inequality, what lies beyond this reach is negligible.
    reach = 10 * math.sqrt(mean * (1 - passed / total)) + 30
    least = max(0, passed - before.total, math.floor(mean - reach))
    most = min(passed, after.total, math.ceil(mean + reach))
    k = np.arange(least, most, dtype=float)
    steps = np.log((passed - k) * (after.total - k) / ((k + 1) * (before.total - passed + k + 1)))
    logs = np.concatenate(([0.0], np.cumsum(steps)))
    chances = np.exp(logs - logs.max())
    return Chances(least, chances / chances.sum())


def _wilson(counts: Counts) -> Interval:
    interval = rate_interval(counts.passed, counts.total)
    if interval is None:
        raise ValueError("a difference needs a scored epoch on each side")
    return interval


def _adjusted_wald(pairs: Sequence[Pair], estimate: float) -> Interval:
    """A Wald interval with two passes and two failures spread over the whole suite.

    They keep it from shrinking to a point when every task always passes or always fails.
    """
    extra = 1 / len(pairs)
    centre = variance = 0.0
    for before, after in pairs:
        for sign, counts in ((-1, before), (1, after)):
            total = counts.total + 2 * extra
            rate = (counts.passed + extra) / total
            centre += sign * rate
            variance += rate * (1 - rate) / max(1, total - 1)
        if min(before.total, after.total) == 1:
            # One epoch shows no spread. On average the squared difference is at least as large.
            variance += (after.rate - before.rate) ** 2
    centre /= len(pairs)
    half = Z95 * math.sqrt(variance) / len(pairs)
    return Interval(max(-1.0, min(estimate, centre - half)), min(1.0, max(estimate, centre + half)))
