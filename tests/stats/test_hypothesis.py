import random

import pytest
from scipy.stats import spearmanr

from inspect_coco.stats.hypothesis import weigh_hypothesis


def history(tasks, rate_at, rng):
    scores = [round(rng.random(), 1) for _ in range(tasks)]
    return [(s, sum(rng.random() < rate_at(s) for _ in range(5)), 5) for s in scores]


def test_bands():
    evidence = weigh_hypothesis(
        [(0.49, 1, 2), (0.1, 100, 100), (0.5, 1, 1), (0.1 + 0.7000000000000002, 0, 1), (0.9, 0, 0)]
    )
    assert [(b.tasks, b.pass_rate, b.flaky) for b in evidence.bands] == [
        (2, 0.75, 0.5),
        (2, 0.5, None),
        (0, None, None),
    ]
    assert (evidence.tasks, evidence.verdict) == (4, "too little data")


def test_correlation_matches_scipy_with_ties():
    versions = history(40, lambda score: score, random.Random(0))
    scores, passes, _ = zip(*versions, strict=True)
    evidence = weigh_hypothesis(versions)
    assert evidence.correlation == pytest.approx(spearmanr(scores, passes).statistic)
    assert evidence.correlation in evidence.interval
    assert evidence.verdict == "supported"


@pytest.mark.parametrize(
    ("versions", "verdict"),
    [
        ([], "too little data"),
        ([(0.9, 3, 3), (0.2, 0, 3)] * 2, "too little data"),
        ([(0.9, 3, 3), (0.2, 0, 3)] * 5, "supported"),
        ([(0.9, 0, 3), (0.2, 3, 3)] * 5, "not supported"),
        ([(0.9, 3, 3), (0.2, 3, 3)] * 5, "too little data"),
        ([(0.9, 3, 3), (0.2, 3, 3)] * 25, "not supported"),
        ([(0.9, 3, 3), (0.85, 0, 3)] * 50, "too little data"),
    ],
)
def test_verdicts(versions, verdict):
    assert weigh_hypothesis(versions).verdict == verdict


def test_a_perfect_ordering_is_no_certainty():
    interval = weigh_hypothesis([(n / 4, n, 4) for n in range(5)]).interval
    assert interval.low < 0.5
    assert interval.high == pytest.approx(1)


@pytest.mark.parametrize("tasks", [15, 88])
def test_unrelated_scores_are_rarely_supported(tasks):
    rng = random.Random(0)
    verdicts = [weigh_hypothesis(history(tasks, lambda _: 0.6, rng)).verdict for _ in range(500)]
    assert verdicts.count("supported") <= 25
    assert "not supported" in verdicts
