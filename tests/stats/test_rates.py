import subprocess
import sys

import pytest
from hypothesis import given
from scipy.stats import binom, binomtest

from inspect_coco.stats.rates import pass_all_k, pass_at_k, rate_interval
from support.stats import counts, seeded


def test_three_of_three_is_weak_evidence():
    interval = rate_interval(3, 3)
    assert (round(interval.low, 2), interval.high) == (0.44, 1.0)


def test_no_scored_epoch_has_no_rate():
    assert rate_interval(0, 0) is None
    assert pass_at_k(0, 0, 1) is None


@seeded
@given(counts(10_000))
def test_interval_matches_scipy(count):
    expected = binomtest(count.passed, count.total).proportion_ci(method="wilson")
    interval = rate_interval(count.passed, count.total)
    assert (interval.low, interval.high) == pytest.approx(expected)
    assert count.rate in interval


@pytest.mark.parametrize("rate", [0.05, 0.5, 0.9])
@pytest.mark.parametrize(("total", "k"), [(1, 1), (5, 2), (5, 5), (40, 7)])
def test_estimators_are_unbiased(rate, total, k):
    def mean(estimator):
        return sum(binom.pmf(n, total, rate) * estimator(n, total, k) for n in range(total + 1))

    assert mean(pass_all_k) == pytest.approx(rate**k)
    assert mean(pass_at_k) == pytest.approx(1 - (1 - rate) ** k)


def test_estimators_at_the_ends():
    assert pass_all_k(10_000, 10_000, 5_000) == 1
    assert pass_all_k(9_999, 10_000, 5_000) == pytest.approx(0.5)
    assert pass_at_k(0, 10_000, 5_000) == 0
    assert pass_all_k(3, 3, 4) is None


@pytest.mark.parametrize("arguments", [(4, 3, 1), (-1, 3, 1), (1, 3, 0)])
def test_impossible_arguments_are_refused(arguments):
    with pytest.raises(ValueError):
        pass_at_k(*arguments)


def test_importing_loads_no_heavy_library():
    script = (
        "import sys\n"
        "from inspect_coco.stats import hypothesis, lift, rates, regression, sequential\n"
        "rates.rate_interval(2, 3)\n"
        "print({'numpy', 'scipy', 'inspect_ai'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
