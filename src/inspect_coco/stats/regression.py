"""The gate behind `compare OLD NEW`: did anything get worse, by more than luck explains?

Half of the 5% false-alarm budget goes to the suite as a whole, which sees a small drop
everywhere. The other half is shared by the tasks, and sees one task collapse.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

from inspect_coco.stats.difference import (
    ONE_SIDE,
    Difference,
    Pair,
    by_luck,
    difference,
    suite_difference,
)
from inspect_coco.stats.rates import Z95, Counts, Interval, rate_interval
from inspect_coco.stats.sequential import StoppingRule

POWER = 0.8
# A run that may stop at many points gets small p-values up to about three times too often.
_PEEKING_PENALTY = 5
Verdict = Literal["regressed", "improved", "undecided"]
# A task's outcomes in epoch order: True, False, or None for an error.
Outcomes = Sequence[bool | None]


@dataclass(frozen=True)
class Change:
    """The new pass rate minus the old.

    A task's interval is for that task alone, while its verdict allows for how many tasks were
    looked at: an interval can exclude 0 and still be undecided. `detectable_drop` estimates the
    smallest true drop that would be flagged 80% of the time; None when not even a fall to 0 would.
    """

    estimate: float
    interval: Interval
    verdict: Verdict
    detectable_drop: float | None


@dataclass(frozen=True)
class Comparison:
    """`tasks` follows the order given, with None where a side has no scored epoch.

    `suite` is None when no task could be compared. `regressed` is the gate.
    """

    tasks: tuple[Change | None, ...]
    suite: Change | None
    regressed: bool


@dataclass(frozen=True)
class _Side:
    """One task in one run. `unbiased` counts the epochs that no stopping rule could have cut.

    `penalty` is how much smaller a p-value must be, for the way that the run stopped.
    """

    counts: Counts
    unbiased: Counts
    interval: Interval
    penalty: int


def compare(
    tasks: Sequence[tuple[Outcomes, Outcomes]],
    *,
    old_rule: StoppingRule | None,
    new_rule: StoppingRule | None,
) -> Comparison:
    """Compare each task's (old, new) outcomes. False alarms are at most 5% in all.

    Each rule is the one its run stopped by, or None for a fixed number of epochs. Stopping early
    biases every rate a little, and over many tasks that adds up to a false alarm. So for such a
    run the suite's change uses only the epochs that the rule always runs.
    """
    sides: dict[int, tuple[_Side, _Side]] = {}
    for index, (old_outcomes, new_outcomes) in enumerate(tasks):
        old, new = _side(old_outcomes, old_rule), _side(new_outcomes, new_rule)
        if old and new:
            sides[index] = old, new
    if not sides:
        return Comparison((None,) * len(tasks), None, regressed=False)

    pairs = [(old.counts, new.counts) for old, new in sides.values()]
    fall_level, spare_level = _task_levels(pairs)
    rise_level, _ = _task_levels([(new, old) for old, new in pairs])
    changes: dict[int, Change] = {}
    for index, (old, new) in sides.items():
        found = difference(old.counts, new.counts, (old.interval, new.interval))
        # A task that collapsed would be stopped early, so those are the epochs to count on.
        drop = _task_drop(old.counts, new.unbiased.total, spare_level / old.penalty)
        penalty = max(old.penalty, new.penalty)
        changes[index] = _change(found, fall_level / penalty, rise_level / penalty, drop)

    unbiased = [(old.unbiased, new.unbiased) for old, new in sides.values()]
    # With few epochs the approximation sees nothing, though a task's exact test would.
    drops = (change.detectable_drop for change in changes.values())
    drop = _suite_drop(unbiased) or min(filter(None, drops), default=None)
    suite = _change(suite_difference(unbiased), ONE_SIDE, ONE_SIDE, drop)
    regressed = any(change.verdict == "regressed" for change in (suite, *changes.values()))
    return Comparison(tuple(changes.get(index) for index in range(len(tasks))), suite, regressed)


def _side(outcomes: Outcomes, rule: StoppingRule | None) -> _Side | None:
    decision = rule.decide(outcomes) if rule else None
    used = outcomes[: decision.used] if decision else outcomes
    scored = [outcome for outcome in used if outcome is not None]
    counts = Counts(sum(scored), len(scored))
    wilson = rate_interval(counts.passed, counts.total)
    if wilson is None:
        return None
    certain = used[: rule.fewest_runs] if rule else used
    first = [outcome for outcome in certain if outcome is not None] or scored[:1]
    # An unbroken streak can stop at one length only, so it is as good as a fixed count.
    penalty = _PEEKING_PENALTY if rule and counts.passed and counts.failed else 1
    interval = decision.interval if decision else wilson
    return _Side(counts, Counts(sum(first), len(first)), interval, penalty)


def _change(found: Difference, fall_level: float, rise_level: float, drop: float | None) -> Change:
    verdict: Verdict = "undecided"
    if found.lower and found.p_lower <= fall_level:
        verdict = "regressed"
    elif found.higher and found.p_higher <= rise_level:
        verdict = "improved"
    return Change(found.estimate, found.interval, verdict, drop)


def _task_levels(pairs: Sequence[Pair]) -> tuple[float, float]:
    """The p-value that flags a task, and the one that would if one more task were in play.

    This is Bonferroni's correction, charging each task only the chance that it really has of so
    small a p-value. A task that always passes, or has few epochs, costs the others nothing.
    """
    import numpy as np

    lucks = [by_luck(*pair).of for pair in pairs]
    p_values = np.concatenate([np.cumsum(luck) for luck in lucks])
    order = np.argsort(p_values)
    # Just under each attainable p-value, so that tasks with equal counts get equal verdicts.
    levels = p_values[order] * (1 - 1e-9)
    spent_below = np.concatenate(([0.0], np.cumsum(np.concatenate(lucks)[order])[:-1]))
    return (
        min(ONE_SIDE, float(levels[spent_below <= ONE_SIDE].max())),
        float(np.minimum(levels, ONE_SIDE - spent_below).max()),
    )


def _task_drop(old: Counts, epochs: int, level: float) -> float | None:
    """How far below the old count the true rate must be for `epochs` new runs to show it."""
    from scipy.special import bdtri

    def unremarkable(passed: int) -> bool:
        return by_luck(old, Counts(passed, epochs)).at_most(passed) > level

    most_flagged = bisect_left(range(epochs + 1), True, key=unremarkable) - 1
    return None if most_flagged < 0 else old.rate - float(bdtri(most_flagged, epochs, POWER))


def _suite_drop(pairs: Sequence[Pair]) -> float | None:
    """The drop in the mean, when every task loses the same share of its passes.

    It uses the normal approximation to the suite's test, with a continuity correction.
    """
    import numpy as np

    old_n, new_n = np.array([(old.total, new.total) for old, new in pairs], dtype=float).T
    rates = np.array([old.rate for old, _ in pairs])
    # Observed rates look steadier than they are: 3 of 3 shows no variance at all.
    pooled = np.array([old.passed + new.passed for old, new in pairs]) / (old_n + new_n)
    spread = pooled * (1 - pooled) * (old_n + new_n) / (old_n + new_n - 1)
    half_step = float(np.mean(1 / old_n + 1 / new_n)) / 2
    z_power = NormalDist().inv_cdf(POWER)
    steps = 1000

    def seen(step: int) -> bool:
        lost = step / steps
        new_spread = (1 - lost) ** 2 * spread + lost * (1 - lost) * rates
        variance = spread / old_n + new_spread / new_n
        # The test takes the gap itself for noise, as it assumes that both rates are the same.
        gap = lost**2 * np.maximum(0, rates - spread)
        mixed = spread * (old_n - 1) + new_spread * (new_n - 1)
        mixed += (gap + variance) * old_n * new_n / (old_n + new_n)
        assumed = mixed / (old_n + new_n - 1) * (1 / old_n + 1 / new_n)
        needed = Z95 * math.sqrt(assumed.sum()) + z_power * math.sqrt(variance.sum()) + half_step
        return bool(lost * rates.sum() >= needed)

    step = bisect_left(range(steps + 1), True, key=seen)
    return None if step > steps else step / steps * float(rates.mean())
