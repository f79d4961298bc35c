"""The tables behind the stopping rule: when a count is enough, and when going on is futile.

Everything here is one-sided, about showing that a rate is above some value. The other side is
the same question about failures.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

from inspect_coco.stats.rates import ALPHA, log_choose

# Half of the error budget is spent by this many runs, unless no verdict could come so soon.
_HALF_SPENT = 8
# How sharply spending is centred there. A lower value keeps more for long runs.
_STEEPNESS = 1.5
# Runs are futile once a verdict by the cap has less than this chance.
_FUTILE = 0.1
# Forecasts start from Jeffreys' prior, which adds half a pass and half a failure.
_PRIOR = 0.5
# Paths this unlikely are charged to the budget and dropped, to keep the arrays short.
_NEGLIGIBLE = 1e-30
# How much of a boundary is summed exactly for an interval; the remainder is bounded.
_SUMMED = 200


@dataclass(frozen=True)
class Boundary:
    """`needed[n]` successes in n runs show a rate above the one asked about.

    `spent[n]` is the chance of first getting there at run n when the true rate is that rate.
    """

    needed: tuple[int, ...]
    spent: tuple[float, ...]


@lru_cache(maxsize=64)
def boundary(rate: float, length: int) -> Boundary:
    """The lowest boundary that stays within the budget at every run up to `length`.

    The budget depends on the run's number alone and never reaches ALPHA, so a longer boundary
    extends a shorter one, and the chance of ever crossing it by luck is below ALPHA.
    """
    import numpy as np

    soonest = math.log(ALPHA) / math.log(rate) if rate < 1 else math.inf
    half = max(_HALF_SPENT, soonest)
    # chances[i] is the chance of `least + i` successes with no crossing so far.
    chances, least, total = np.ones(1), 0, 0.0
    needed, spent = [1], [0.0]
    for n in range(1, length + 1):
        chances = np.convolve(chances, (1 - rate, rate))
        budget = ALPHA / (1 + (half / n) ** _STEEPNESS)
        crossing = float(chances[-1])
        # Lowering the boundary further would let a failure be the run that crosses it.
        if total + crossing <= budget:
            chances = chances[:-1]
        else:
            crossing = 0.0
        total += crossing
        needed.append(least + len(chances))
        spent.append(crossing)
        if chances[0] < _NEGLIGIBLE:
            total += float(chances[0])
            chances, least = chances[1:], least + 1
    return Boundary(tuple(needed), tuple(spent))


def next_pass_chance(passed: int, total: int) -> float:
    """A forecast. It steers how much is run, and no verdict rests on it."""
    return (passed + _PRIOR) / (total + 2 * _PRIOR)


@lru_cache(maxsize=64)
def futile_counts(target: float, cap: int) -> tuple[range, ...]:
    """For each number of runs, the pass counts from which a verdict by `cap` is unlikely."""
    import numpy as np

    passes, failures = boundary(target, cap).needed, boundary(1 - target, cap).needed
    futile: list[range] = [range(0)] * (cap + 1)
    futile[cap] = range(cap - failures[cap] + 1, passes[cap])
    # chance[k] is the chance of a verdict from k passes, worked backwards from the cap.
    chance = np.ones(cap + 1)
    chance[futile[cap].start : futile[cap].stop] = 0
    for n in range(cap - 1, 0, -1):
        low, high = n - failures[n] + 1, passes[n]
        up = (np.arange(low, high) + _PRIOR) / (n + 2 * _PRIOR)
        band = up * chance[low + 1 : high + 1] + (1 - up) * chance[low:high]
        chance[:] = 1
        chance[low:high] = band
        unlikely = np.flatnonzero(band < _FUTILE)
        if len(unlikely):
            futile[n] = range(low + int(unlikely[0]), low + int(unlikely[-1]) + 1)
    return tuple(futile)


@lru_cache(maxsize=4096)
def lowest_rate(successes: int, total: int, target: float) -> float:
    """The interval's low end, at most `target`, when the rate was not shown to be above that.

    A true rate below the target is missed in two ways: by a wrong verdict, or by Robbins'
    martingale ruling it out. The martingale gets the share of ALPHA that the verdict leaves.
    """
    low, high = 0.0, min(target, successes / total) if total else 0.0
    while high - low > 1e-6:
        rate = (low + high) / 2
        log_chance = (
            log_choose(total, successes)
            + successes * math.log(rate)
            + (total - successes) * math.log1p(-rate)
        )
        if (total + 1) * math.exp(log_chance) <= ALPHA - _wrong_call_chance(rate, target):
            low = rate
        else:
            high = rate
    return low


def _wrong_call_chance(rate: float, target: float) -> float:
    """An upper bound on ever crossing the target's boundary, at a true rate below the target."""
    if target >= 1:
        return 0.0
    line = boundary(target, _SUMMED)
    success, failure = math.log(rate / target), math.log((1 - rate) / (1 - target))
    early = sum(
        spent * math.exp(needed * success + (n - needed) * failure)
        for n, (needed, spent) in enumerate(zip(line.needed, line.spent, strict=True))
        if spent
    )
    # A later crossing has at least the target's share of successes, which bounds its weight.
    late_weight = math.exp(_SUMMED * (target * success + (1 - target) * failure))
    return early + (ALPHA - sum(line.spent)) * late_weight
