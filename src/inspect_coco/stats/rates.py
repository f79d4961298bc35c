"""One pass rate: its interval, pass@k and pass^k. Every run imports this, so it stays light."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

# The most that any one claim made in this package may be wrong.
ALPHA = 0.05
Z95 = NormalDist().inv_cdf(1 - ALPHA / 2)


@dataclass(frozen=True)
class Interval:
    """A 95% confidence interval, ends included."""

    low: float
    high: float

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high


@dataclass(frozen=True)
class Counts:
    """Epochs passed, of those scored."""

    passed: int
    total: int

    def __post_init__(self) -> None:
        if not 0 <= self.passed <= self.total:
            raise ValueError(f"{self.passed} of {self.total} is not a possible count")

    @property
    def failed(self) -> int:
        return self.total - self.passed

    @property
    def rate(self) -> float:
        """Needs at least one scored epoch."""
        return self.passed / self.total


def rate_interval(passed: int, total: int) -> Interval | None:
    """Wilson's interval, or None with nothing scored.

    It is for a count fixed in advance. After a `--target` run, show `Decision.interval`.
    """
    return _wilson(passed, Counts(passed, total).failed)


def mean_rate_interval(rates: Sequence[float]) -> Interval | None:
    """For the mean of several cases' rates, when repeats of one case tend to agree.

    Each case counts as one trial, since a rate varies no more than a single pass or fail does.
    """
    return _wilson(sum(rates), sum(1 - rate for rate in rates))


def _wilson(passed: float, failed: float) -> Interval | None:
    if not (total := passed + failed):
        return None
    centre = (passed + Z95**2 / 2) / (total + Z95**2)
    half = Z95 * math.sqrt(passed / total * failed + Z95**2 / 4) / (total + Z95**2)
    return Interval(centre - half if passed else 0.0, centre + half if failed else 1.0)


def pass_at_k(passed: int, total: int, k: int) -> float | None:
    """The chance that at least one of k runs passes. Unbiased; None when k exceeds `total`."""
    all_fail = pass_all_k(Counts(passed, total).failed, total, k)
    return None if all_fail is None else 1 - all_fail


def pass_all_k(passed: int, total: int, k: int) -> float | None:
    """pass^k, the chance that all of k runs pass. Unbiased; None when k exceeds `total`."""
    counts = Counts(passed, total)
    if k < 1:
        raise ValueError(f"k must be at least 1, not {k}")
    if k > total:
        return None
    if k > passed:
        return 0.0
    if not counts.failed:
        return 1.0
    return math.exp(log_choose(passed, k) - log_choose(total, k))


def log_choose(n: int, k: int) -> float:
    """The log of a binomial coefficient, at a cost that does not grow with n."""
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
