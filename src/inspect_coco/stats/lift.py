"""What a skill adds: the gain in pass rate, a verdict on the skill, and its cost."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from inspect_coco.stats.difference import ONE_SIDE, Difference, difference, suite_difference
from inspect_coco.stats.rates import Counts, Interval, rate_interval

Verdict = Literal[
    "skill_helps",
    "skill_not_loaded",
    "skill_ineffective",
    "skill_harmful",
    "skill_unneeded",
    "undecided",
]
# "No effect" needs the rates this close, and the interval to rule out an effect this large.
_SAME_RATE = 0.05
_LARGE_EFFECT = 0.3
# From this pass rate without the skill, no effect means unneeded rather than ineffective.
_PASSES_ANYWAY = 0.9
_OFTEN = 0.25
_MOST_MORE_EPOCHS = 1000


@dataclass(frozen=True)
class Arms:
    """One task's counts, each from a number of epochs fixed in advance.

    Of the scored with-skill epochs, `loaded` loaded the skill and `not_loaded` are known not to
    have. For the rest it is unknown. `forced` is the arm that is told to load it.
    """

    with_skill: Counts
    without_skill: Counts
    loaded: int
    not_loaded: int
    forced: Counts | None = None

    def __post_init__(self) -> None:
        known = self.loaded + self.not_loaded
        if min(self.loaded, self.not_loaded) < 0 or known > self.with_skill.total:
            raise ValueError("loaded and not_loaded must count scored with-skill epochs")


@dataclass(frozen=True)
class Lift:
    """`gain` and `forced_gain` are over the arm without the skill; None with nothing to compare.

    `more_epochs`, when undecided, estimates the further epochs per task and arm that would settle
    it. It is None when more of the same would not: nobody knows whether the skill was loaded, an
    arm has no scored epoch, or a suite's tasks gain and lose in equal measure.
    """

    verdict: Verdict
    gain: Difference | None
    forced_gain: Difference | None
    more_epochs: int | None


@dataclass(frozen=True)
class RelativeChange:
    """0.25 means 25% more with the skill. There is no interval while an arm has a single value."""

    estimate: float
    interval: Interval | None


def often_unloaded(loaded: int, not_loaded: int) -> bool:
    """Whether to add the forced arm: the skill went unloaded in a quarter of the known epochs."""
    return not_loaded > 0 and not_loaded >= _OFTEN * (loaded + not_loaded)


def lift(tasks: Sequence[Arms]) -> Lift:
    """The lift of one task, or of a suite. Tasks with no scored epoch in an arm are left out."""
    tasks = [task for task in tasks if task.with_skill.total and task.without_skill.total]
    if not tasks:
        return Lift("undecided", None, None, None)
    verdict, gain, forced_gain = _judge(tasks)
    if verdict in ("skill_unneeded", "skill_ineffective") and _tasks_differ(tasks):
        return Lift("undecided", gain, forced_gain, None)
    more = _more_epochs(tasks) if verdict == "undecided" else None
    return Lift(verdict, gain, forced_gain, more)


def relative_change(
    tasks: Sequence[tuple[Sequence[float], Sequence[float]]],
) -> RelativeChange | None:
    """The change in tokens or time, from each task's per-epoch (without, with) values.

    It compares the cost of running each task once, with Welch's interval on the log of the ratio.
    None when an arm has no values, or only zeros.
    """
    from scipy.special import stdtrit

    arms = list(zip(*(task for task in tasks if task[0] and task[1]), strict=True))
    costs = [sum(map(fmean, arm)) for arm in arms]
    if not costs or min(costs) <= 0:
        return None
    ratio = costs[1] / costs[0]
    if any(len(values) < 2 for arm in arms for values in arm):
        return RelativeChange(ratio - 1, None)
    parts = [
        (_variance_of_mean(values) / cost**2, len(values) - 1)
        for arm, cost in zip(arms, costs, strict=True)
        for values in arm
    ]
    variance = sum(part for part, _ in parts)
    factor = 1.0
    if variance:
        freedom = 1 / sum((part / variance) ** 2 / degrees for part, degrees in parts)
        factor = math.exp(stdtrit(freedom, 1 - ONE_SIDE) * math.sqrt(variance))
    return RelativeChange(ratio - 1, Interval(ratio / factor - 1, ratio * factor - 1))


def _variance_of_mean(values: Sequence[float]) -> float:
    mean = fmean(values)
    return sum((value - mean) ** 2 for value in values) / (len(values) - 1) / len(values)


def _judge(tasks: Sequence[Arms]) -> tuple[Verdict, Difference, Difference | None]:
    gain = suite_difference([(task.without_skill, task.with_skill) for task in tasks])
    forced = [(task, task.forced) for task in tasks if task.forced and task.forced.total]
    forced_gain = None
    loading_helps = loading_unused = False
    if forced:
        forced_gain = suite_difference([(task.without_skill, arm) for task, arm in forced])
        over_unforced = suite_difference([(task.with_skill, arm) for task, arm in forced])
        loading_helps = _often_unloaded(tasks) and over_unforced.higher and forced_gain.estimate > 0
        loading_unused = _often_unloaded([task for task, _ in forced]) and forced_gain.higher

    verdict: Verdict
    if gain.lower:
        verdict = "skill_harmful"
    elif loading_helps:
        verdict = "skill_not_loaded"
    elif gain.higher:
        verdict = "skill_helps"
    elif forced_gain and forced_gain.lower:
        verdict = "skill_harmful"
    elif loading_unused:
        verdict = "skill_not_loaded"
    else:
        verdict = _without_a_difference(tasks, gain, any_forced=bool(forced))
    return verdict, gain, forced_gain


def _without_a_difference(tasks: Sequence[Arms], gain: Difference, *, any_forced: bool) -> Verdict:
    """Failing to show a difference proves nothing, so each of these needs evidence of its own."""
    if fmean(task.without_skill.rate for task in tasks) >= _PASSES_ANYWAY:
        return "skill_unneeded" if _no_effect(gain) else "undecided"

    # The body can be blamed only on epochs that read it.
    pairs, loaded = [], 0
    for task in tasks:
        forced = task.forced if task.forced and task.forced.total else None
        pairs.append((task.without_skill, forced or task.with_skill))
        loaded += forced.total if forced else task.loaded
    epochs = sum(arm.total for _, arm in pairs)
    if loaded > (1 - _OFTEN) * epochs:
        effect = suite_difference(pairs) if any_forced else gain
        return "skill_ineffective" if _no_effect(effect) else "undecided"
    if any_forced:
        return "undecided"
    unloaded = rate_interval(sum(task.not_loaded for task in tasks), epochs)
    return "skill_not_loaded" if unloaded and unloaded.low > 0.5 else "undecided"


def _often_unloaded(tasks: Sequence[Arms]) -> bool:
    return often_unloaded(sum(t.loaded for t in tasks), sum(t.not_loaded for t in tasks))


def _no_effect(gain: Difference) -> bool:
    return (
        round(abs(gain.estimate), 9) <= _SAME_RATE
        and max(-gain.interval.low, gain.interval.high) < _LARGE_EFFECT
    )


def _tasks_differ(tasks: Sequence[Arms]) -> bool:
    """Whether some task shows an effect that the suite's mean hides."""
    gains = (difference(task.without_skill, task.with_skill) for task in tasks)
    level = ONE_SIDE / len(tasks)
    return len(tasks) > 1 and any(min(gain.p_lower, gain.p_higher) <= level for gain in gains)


def _more_epochs(tasks: Sequence[Arms]) -> int | None:
    """The epochs to add for a verdict, if the rates stayed as they are."""

    def settled(more: int) -> bool:
        return _judge([_extended(task, more) for task in tasks])[0] != "undecided"

    enough = 1
    while not settled(enough):
        enough *= 2
        if enough > _MOST_MORE_EPOCHS:
            return None
    return bisect_left(range(enough), True, lo=enough // 2 + 1, key=settled)


def _extended(task: Arms, more: int) -> Arms:
    def grown(counts: Counts) -> Counts:
        return Counts(counts.passed + round(counts.rate * more), counts.total + more)

    growth = 1 + more / task.with_skill.total
    return Arms(
        grown(task.with_skill),
        grown(task.without_skill),
        math.floor(task.loaded * growth + 1e-9),
        math.floor(task.not_loaded * growth + 1e-9),
        grown(task.forced) if task.forced and task.forced.total else None,
    )
