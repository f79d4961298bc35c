"""The page's charts as numbers. Both axes run from 0 to 1, and the template draws them."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median_low

from inspect_coco.reports import words
from inspect_coco.results.history import PastRun
from inspect_coco.results.summary import TaskResult
from inspect_coco.stats.rates import pass_all_k, pass_at_k

_MOST_K = 10


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    label: str
    size: float = 1


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Point]
    joined: bool = True


@dataclass(frozen=True)
class Chart:
    series: Sequence[Series]
    ticks: Sequence[tuple[float, str]]
    axis: str
    caption: str


def pass_curves(tasks: Sequence[TaskResult]) -> Chart | None:
    """Every k averages the same tasks, or the curves would bend with who drops out."""
    counts = [task.main.counts for task in tasks if task.main.counts.total]
    if not counts:
        return None
    most = min(_MOST_K, median_low(one.total for one in counts))
    counts = [one for one in counts if one.total >= most]
    places = dict(enumerate(_spread(most), 1))
    series = []
    for name, estimate in (("pass@k", pass_at_k), ("pass^k", pass_all_k)):
        rates = {k: fmean(estimate(c.passed, c.total, k) or 0 for c in counts) for k in places}
        label = name.replace("k", "{}: {}")
        points = [Point(places[k], y, label.format(k, words.percent(y))) for k, y in rates.items()]
        series.append(Series(name, points))
    caption = "The chance that at least one of k runs passes (pass@k), and that all do (pass^k). "
    caption += f"Mean of {words.plural(len(counts), 'task')} with {most} or more scored epochs."
    if any(task.verdict for task in tasks):
        caption += " Stopping early makes these lean towards each verdict."
    return Chart(series, [(x, str(k)) for k, x in places.items()], "k", caption)


def idd_against_rate(tasks: Sequence[tuple[str, TaskResult]]) -> Chart | None:
    names = defaultdict(list)
    for name, task in tasks:
        if task.main.counts.total and task.info.idd.readable:
            names[round(task.info.idd.score, 2), round(task.main.counts.rate, 2)].append(name)
    if not names:
        return None
    points = [
        Point(x, y, f"{words.some(same)}: IDD {x:.2f}, {y:.0%}", min(3, math.sqrt(len(same))))
        for (x, y), same in names.items()
    ]
    ticks = [(step / 5, f"{step / 5:g}") for step in range(6)]
    caption = "A dot for each task. report --hypothesis tests whether the two go together."
    return Chart([Series("tasks", points, joined=False)], ticks, "IDD score", caption)


def over_runs(history: Sequence[PastRun]) -> Chart | None:
    runs = [run for run in history if run.counts]
    if len(runs) < 2:
        return None
    points = []
    for x, run in zip(_spread(len(runs)), runs, strict=True):
        rate, info = fmean(counts.rate for counts in run.counts.values()), run.info
        label = f"{words.percent(rate)} over {words.plural(len(run.counts), 'task')}: run "
        label += f"{info.run_id}, {words.moment(info.started)}, {info.agent} {info.model or ''}"
        points.append(Point(x, rate, label.rstrip()))
    first, last = runs[0].info.started, runs[-1].info.started
    part = slice(11, 16) if first[:10] == last[:10] else slice(5, 10)
    ticks = [(0.0, first[part]), (1.0, last[part])]
    caption = "Mean pass rate of these tasks in each stored run. compare tests a change."
    if len({(run.info.agent, run.info.model, frozenset(run.counts)) for run in runs}) > 1:
        caption += " The runs differ in agent, model or tasks: point at a dot to see how."
    return Chart([Series("runs", points)], ticks, "runs, oldest first", caption)


def _spread(count: int) -> list[float]:
    return [index / (count - 1) for index in range(count)] if count > 1 else [0.5]
