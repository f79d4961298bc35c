"""Does a higher IDD score go with passing more often, in one agent's own history?"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import correlation, fmean
from typing import Literal

from inspect_coco.stats.rates import Z95, Counts, Interval

Verdict = Literal["supported", "not supported", "too little data"]
BANDS = ("below 0.5", "0.5 to 0.8", "above 0.8")
# A verdict needs this many tasks in each of two bands.
FEWEST_IN_BAND = 5
# A correlation shown to be weaker than this predicts too little to act on.
USEFUL_CORRELATION = 0.3


@dataclass(frozen=True)
class Band:
    """`pass_rate` is the mean over the band's tasks, each counting once.

    `flaky` is the share that both passed and failed, of the `repeated` tasks with two or more
    epochs. Either is None with no task to go by.
    """

    name: str
    tasks: int
    pass_rate: float | None
    repeated: int
    flaky: float | None


@dataclass(frozen=True)
class Evidence:
    """`correlation` is Spearman's: None with under four tasks, or if either value never varies."""

    verdict: Verdict
    tasks: int
    bands: tuple[Band, ...]
    correlation: float | None
    interval: Interval | None


def weigh_hypothesis(versions: Sequence[tuple[float, int, int]]) -> Evidence:
    """Weigh (idd_score, passed, total), given once for each version of a task.

    All must come from one agent and model. Versions with no scored epoch are left out.
    """
    rows = [(score, Counts(passed, total)) for score, passed, total in versions if total]
    bands = tuple(
        _band(name, [counts for score, counts in rows if _band_name(score) == name])
        for name in BANDS
    )
    scores, rates = [score for score, _ in rows], [counts.rate for _, counts in rows]
    rho = interval = None
    if len(rows) > 3 and len(set(scores)) > 1 and len(set(rates)) > 1:
        rho = max(-1.0, min(1.0, correlation(_ranks(scores), _ranks(rates))))
        interval = _interval(rho, len(rows))

    verdict: Verdict = "too little data"
    if sum(band.tasks >= FEWEST_IN_BAND for band in bands) >= 2:
        # Rates that never vary are no more related to the score than a correlation of 0 is.
        bounds = interval or _interval(0.0, len(rows))
        if bounds.high < USEFUL_CORRELATION:
            verdict = "not supported"
        elif bounds.low > 0:
            verdict = "supported"
    return Evidence(verdict, len(rows), bands, rho, interval)


def _band_name(score: float) -> str:
    # The score is a mean of four parts, so 0.8 may arrive as 0.8000000000000002.
    score = round(score, 9)
    return BANDS[(score >= 0.5) + (score > 0.8)]


def _band(name: str, tasks: Sequence[Counts]) -> Band:
    flaky = [0 < task.passed < task.total for task in tasks if task.total > 1]
    pass_rate = fmean(task.rate for task in tasks) if tasks else None
    return Band(name, len(tasks), pass_rate, len(flaky), fmean(flaky) if flaky else None)


def _ranks(values: Sequence[float]) -> list[float]:
    """Equal values share the mean of their ranks."""
    ordered = sorted(values)
    return [(bisect_left(ordered, value) + bisect_right(ordered, value)) / 2 for value in values]


def _interval(rho: float, tasks: int) -> Interval:
    """Fisher's transformation, with Bonett and Wright's variance for a rank correlation."""
    # A perfect ordering of a few tasks is no certainty: treat it as one swap short of perfect.
    limit = 1 - 12 / (tasks**3 - tasks)
    centre = math.atanh(max(-limit, min(limit, rho)))
    half = Z95 * math.sqrt((1 + rho**2 / 2) / (tasks - 3))
    return Interval(min(rho, math.tanh(centre - half)), max(rho, math.tanh(centre + half)))
