"""How often a skill loads when it should, and when it should not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from inspect_coco.results.records import Answer
from inspect_coco.results.summary import Status, exit_code
from inspect_coco.skills import TriggerCase
from inspect_coco.stats.rates import Interval, mean_rate_interval


@dataclass(frozen=True)
class TriggerRun:
    loaded: Answer
    # The other skills that the agent loaded, in order.
    others: tuple[str, ...] = ()
    # A "no" that was reached at the limit on turns or time, not at the agent's own end.
    bounded: bool = False
    # Why the answer is unknown.
    reason: str = ""
    model: str | None = None
    tokens: int = 0


@dataclass(frozen=True)
class QueryResult:
    case: TriggerCase
    runs: tuple[TriggerRun, ...]

    def count(self, answer: Answer) -> int:
        return sum(run.loaded == answer for run in self.runs)

    @property
    def known(self) -> int:
        return len(self.runs) - self.count("unknown")

    @property
    def won_instead(self) -> Counter[str]:
        """The first skill of each run that did without ours."""
        return Counter(run.others[0] for run in self.runs if run.loaded == "no" and run.others)

    def status(self, min_pass_rate: float) -> Status:
        right = self.count("yes" if self.case.should_trigger else "no")
        if self.known and right / self.known < min_pass_rate:
            return "failed"
        return "ok" if self.known == len(self.runs) else "unmeasured"


@dataclass(frozen=True)
class LoadRate:
    """Each query weighs the same, however many of its runs gave an answer."""

    rate: float | None
    interval: Interval | None
    queries: int
    loaded: int
    runs: int


@dataclass(frozen=True)
class TriggerResults:
    # The names under test. To load any of them counts.
    skills: Sequence[str]
    queries: Sequence[QueryResult]
    agent: str
    sandbox: str
    max_turns: int | None
    timeout_sec: float
    min_pass_rate: float
    # Why not every run took place.
    stopped: str | None = None

    @property
    def recall(self) -> LoadRate:
        return self._rate(should_trigger=True)

    @property
    def false_triggers(self) -> LoadRate:
        return self._rate(should_trigger=False)

    @property
    def won_instead(self) -> Counter[str]:
        missed = (query.won_instead for query in self.queries if query.case.should_trigger)
        return sum(missed, Counter())

    @property
    def exit_code(self) -> int:
        return exit_code([query.status(self.min_pass_rate) for query in self.queries])

    def _rate(self, *, should_trigger: bool) -> LoadRate:
        known = [q for q in self.queries if q.known and q.case.should_trigger == should_trigger]
        rates = [query.count("yes") / query.known for query in known]
        return LoadRate(
            fmean(rates) if rates else None,
            mean_rate_interval(rates),
            len(known),
            sum(query.count("yes") for query in known),
            sum(query.known for query in known),
        )
