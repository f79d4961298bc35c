import itertools
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, fisher_exact, hypergeom

from inspect_coco.stats.difference import difference, differs, suite_difference
from inspect_coco.stats.rates import Counts
from support.stats import counts, seeded

any_counts = counts() | counts(10_000)


def table(a, b):
    return [[a.passed, a.failed], [b.passed, b.failed]]


def test_larger_counts_give_about_newcombes_published_example():
    interval = difference(Counts(48, 80), Counts(56, 70)).interval
    assert (interval.low, interval.high) == pytest.approx((0.0524, 0.3339), abs=5e-3)


@seeded
@given(any_counts, any_counts)
def test_p_values_match_scipy(before, after):
    found = difference(before, after)
    assert found.p_lower == pytest.approx(fisher_exact(table(after, before), "less").pvalue)
    assert found.p_higher == pytest.approx(fisher_exact(table(after, before), "greater").pvalue)
    assert found.estimate in found.interval


@seeded
@given(counts(), counts(), st.integers(1, 20))
def test_differs_is_fishers_test_shared_among_the_comparisons(a, b, comparisons):
    expected = fisher_exact(table(a, b)).pvalue * comparisons <= 0.05
    assert differs(a.passed, a.total, b.passed, b.total, comparisons) == expected


def test_differs_needs_enough_epochs():
    assert not differs(2, 2, 0, 1)
    assert not differs(0, 0, 10, 10)
    assert differs(5, 5, 0, 5, comparisons=5)
    assert not differs(5, 5, 0, 5, comparisons=50)
    assert differs(10_000, 10_000, 0, 10_000)


@pytest.mark.parametrize(("n", "m"), [(3, 3), (10, 10), (3, 20)])
def test_one_tasks_interval_covers(n, m):
    found = {
        (a, b): difference(Counts(a, n), Counts(b, m)).interval
        for a, b in itertools.product(range(n + 1), range(m + 1))
    }
    coverage = []
    for p, q in itertools.product(np.linspace(0.01, 0.99, 25), repeat=2):
        chances = np.outer(binom.pmf(range(n + 1), n, p), binom.pmf(range(m + 1), m, q))
        coverage.append(sum(chances[key] for key, interval in found.items() if q - p in interval))
    assert 0.95 <= np.mean(coverage) <= 0.99
    assert min(coverage) >= 0.92


def test_suite_p_value_matches_enumeration():
    pairs = [
        (Counts(3, 4), Counts(1, 3)),
        (Counts(2, 2), Counts(3, 5)),
        (Counts(1, 6), Counts(0, 2)),
    ]
    laws = [hypergeom(a.total + b.total, a.passed + b.passed, b.total) for a, b in pairs]
    expected = sum(
        np.prod([law.pmf(k) for law, k in zip(laws, passes, strict=True)])
        for passes in itertools.product(range(5), repeat=3)
        if sum(passes) <= 4
    )
    assert suite_difference(pairs).p_lower == pytest.approx(expected)


def test_moving_epochs_to_a_hard_task_is_no_change():
    found = suite_difference([(Counts(90, 100), Counts(9, 10)), (Counts(1, 10), Counts(10, 100))])
    assert found.estimate == pytest.approx(0)
    assert not found.lower
    assert not found.higher


@pytest.mark.parametrize(("tasks", "epochs"), [(2, 3), (5, 10), (30, 1), (30, 3)])
@pytest.mark.parametrize("kept", [1.0, 0.6])
def test_suite_interval_covers(tasks, epochs, kept):
    rng, covered, trials = random.Random(0), 0, 300

    def run(rate):
        return Counts(sum(rng.random() < rate for _ in range(epochs)), epochs)

    for _ in range(trials):
        rates = [rng.betavariate(0.5, 0.5) for _ in range(tasks)]
        found = suite_difference([(run(rate), run(rate * kept)) for rate in rates])
        covered += (kept - 1) * np.mean(rates) in found.interval
    assert covered / trials >= 0.93


def test_a_side_with_no_epochs_is_refused():
    with pytest.raises(ValueError, match="scored epoch"):
        difference(Counts(0, 0), Counts(1, 1))
