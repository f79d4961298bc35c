"""Numbers and outcomes in words, the same in every format."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from inspect_coco.results.arms import ArmResult
from inspect_coco.results.records import EpochRecord, Idd
from inspect_coco.stats.rates import Interval
from inspect_coco.text import printable

_MOST_MARKS = 10
_MARKS = {"pass": "P", "fail": "F", "error": "E"}
MISSING_MARK = "."
LEGEND = {
    "P": "P pass",
    "F": "F fail",
    "E": "E error (not scored)",
    "p": "p reused pass",
    "f": "f reused fail",
    MISSING_MARK: ". never finished",
}


def one_line(text: str, limit: int = 400) -> str:
    return shorten(" ".join(printable(text).split()), limit)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def last_lines(text: str, count: int) -> tuple[str, ...]:
    lines = [line.rstrip() for line in printable(text).split("\n") if line.strip()]
    return tuple(shorten(line.expandtabs(4), 300) for line in lines[-count:])


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(items: Iterable[object], most: int = 5) -> str:
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def epoch_numbers(epochs: Sequence[EpochRecord]) -> str:
    return f"epoch{'s' if len(epochs) > 1 else ''} {some(epoch.epoch for epoch in epochs)}"


def percent(rate: float | None) -> str:
    """Only certainty reads as 0% or 100%."""
    if rate is None:
        return "-"
    if 0 < rate < 0.005 or 0.995 <= rate < 1:
        return f"{min(max(rate, 0.001), 0.999):.1%}"
    return f"{rate:.0%}"


def span(interval: Interval | None) -> str:
    return f"{percent(interval.low)[:-1]}-{percent(interval.high)}" if interval else "-"


def signed(value: float) -> str:
    """In hundredths. A small value keeps its sign, which may be all that a verdict rests on."""
    hundredths = round(value * 100, 6)
    return f"{hundredths:+.{int(abs(hundredths) < 1)}f}" if hundredths else "0"


def change(estimate: float, interval: Interval | None, unit: str = " points") -> str:
    ends = f" ({signed(interval.low)} to {signed(interval.high)})" if interval else ""
    return signed(estimate) + unit + ends


def amount(tokens: float) -> str:
    """No tokens means that the agent reports none."""
    if tokens >= 1e6:
        return f"{tokens / 1e6:,.1f}M"
    return f"{tokens / 1e3:.1f}k" if tokens >= 1e3 else f"{tokens:.0f}" if tokens else "-"


def duration(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:,.1f} h"
    return f"{seconds / 60:.0f} min" if seconds >= 600 else f"{seconds:.1f} s"


def moment(started: str) -> str:
    return f"{started[:10]} {started[11:16]} UTC"


def passed(arm: ArmResult) -> str:
    counts = f"{arm.counts.passed}/{arm.counts.total}" if arm.counts.total else "-"
    return f"{counts} +{arm.errors}E" if arm.errors else counts


def idd(score: Idd) -> str:
    return f"{score.score:.2f}" if score.readable else "n/a"


def epoch_marks(arm: ArmResult) -> list[str]:
    """One letter for each epoch. Letters read alike in a pipe, a log and any encoding."""
    marks = {
        epoch.epoch: _MARKS[epoch.outcome].lower() if epoch.reused else _MARKS[epoch.outcome]
        for epoch in arm.epochs
    }
    last = max(len(marks) + arm.missing, max(marks, default=0))
    return [marks.get(number, MISSING_MARK) for number in range(1, last + 1)]


def marks(arm: ArmResult) -> str:
    """Too many to show are counted by kind, so that no failure hides past the edge."""
    letters = epoch_marks(arm)
    if len(letters) <= _MOST_MARKS:
        return "".join(letters) or "-"
    return " ".join(f"{letters.count(mark)}{mark}" for mark in LEGEND if mark in letters)


def legend(arms: Iterable[ArmResult]) -> str:
    used = {mark for arm in arms for mark in epoch_marks(arm)}
    return ", ".join(meaning for mark, meaning in LEGEND.items() if mark in used)
