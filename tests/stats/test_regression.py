import itertools
import random
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from inspect_coco.stats.regression import compare
from support.stats import benchmark, counts, seeded

gate = benchmark("false_alarms")
TARGET = gate.TARGET


def runs(passed, total):
    return [True] * passed + [False] * (total - passed)


def fixed(*tasks):
    return compare([(runs(*old), runs(*new)) for old, new in tasks], old_rule=None, new_rule=None)


def test_three_of_three_against_two_of_three_is_undecided():
    result = fixed(((3, 3), (2, 3)))
    assert not result.regressed
    for change in (result.suite, *result.tasks):
        assert (change.verdict, change.detectable_drop) == ("undecided", None)
        assert change.estimate == pytest.approx(-1 / 3)
        assert 0 in change.interval


@pytest.mark.parametrize("others", [49, 499])
def test_one_collapse_is_found_among_noisy_tasks(others):
    result = fixed(((10, 10), (0, 10)), *[((5, 10), (5, 10))] * others)
    assert result.regressed
    assert [task.verdict for task in result.tasks] == ["regressed"] + ["undecided"] * others


def test_a_collapse_is_not_excused_by_gains_elsewhere():
    result = fixed(((10, 10), (0, 10)), *[((0, 10), (10, 10))] * 5)
    assert (result.regressed, result.suite.verdict) == (True, "improved")


def test_a_small_drop_everywhere_is_found():
    result = fixed(*[((8, 10), (7, 10))] * 50)
    assert (result.regressed, result.suite.verdict) == (True, "regressed")
    assert {task.verdict for task in result.tasks} == {"undecided"}


def test_steady_tasks_do_not_raise_the_bar_for_the_others():
    assert fixed(((5, 5), (0, 5)), *[((5, 5), (5, 5))] * 499).tasks[0].verdict == "regressed"


def test_errors_are_left_out():
    tasks = [([True] * 10, [None] * 10), ([True] * 10, [True] + [None] * 9)]
    result = compare(tasks, old_rule=None, new_rule=None)
    assert (result.tasks[0], result.tasks[1].estimate, result.regressed) == (None, 0, False)
    assert compare(tasks[:1], old_rule=None, new_rule=None).suite is None
    assert compare([], old_rule=None, new_rule=None).tasks == ()


@seeded
@given(st.lists(st.tuples(counts(20), counts(20)), min_size=1, max_size=6))
def test_swapping_the_runs_mirrors_every_verdict(pairs):
    tasks = [((a.passed, a.total), (b.passed, b.total)) for a, b in pairs]
    forward, back = fixed(*tasks), fixed(*(task[::-1] for task in tasks))
    mirror = {"regressed": "improved", "improved": "regressed", "undecided": "undecided"}
    for a, b in zip((forward.suite, *forward.tasks), (back.suite, *back.tasks), strict=True):
        assert b.verdict == mirror[a.verdict]
        assert a.estimate in a.interval
        assert a.verdict == "undecided" or 0 not in a.interval
        assert a.detectable_drop is None or 0 < a.detectable_drop <= 1


def test_exact_false_alarm_rate_of_one_task():
    flagged = [
        (a, b)
        for a, b in itertools.product(range(21), range(13))
        if fixed(((a, 20), (b, 12))).regressed
    ]
    for rate in (0.1, 0.3, 0.5, 0.7, 0.9):
        assert 0 < sum(binom.pmf(a, 20, rate) * binom.pmf(b, 12, rate) for a, b in flagged) <= 0.05


@pytest.mark.parametrize(
    ("trials", "case"),
    [
        (1000, (1, gate.all_at(0.7), 3, 3)),
        (300, (50, gate.all_at(0.7), 3, 3)),
        (300, (10, gate.real_agents, range(1, 21), range(1, 21))),
        (200, (5, gate.all_at(0.7), TARGET, TARGET)),
        (1000, (5, gate.all_at(0.8), 100, TARGET)),
    ],
)
def test_an_unchanged_suite_is_rarely_flagged(trials, case):
    assert gate.flagged(trials, *case) <= 0.05


def test_the_bias_of_stopping_early_is_no_regression():
    rng = random.Random(0)
    old = [gate.run(0.5, 10, rng) for _ in range(500)]
    new = [gate.run(0.5, TARGET, rng) for _ in range(500)]
    tasks = [(a, b[: TARGET.decide(b).used]) for a, b in zip(old, new, strict=True)]
    assert compare(tasks, old_rule=None, new_rule=None).regressed
    result = compare(tasks, old_rule=None, new_rule=TARGET)
    assert not result.regressed
    assert 0 in result.suite.interval


def test_a_collapse_is_found_between_runs_that_stopped_early():
    tasks = [(runs(40, 40), runs(0, 40))] + [(runs(40, 40), runs(40, 40))] * 49
    assert compare(tasks, old_rule=TARGET, new_rule=TARGET).tasks[0].verdict == "regressed"


def test_a_tasks_detectable_drop_is_flagged_four_times_in_five():
    rate = 0.9 - fixed(((18, 20), (18, 20))).tasks[0].detectable_drop
    power = sum(binom.pmf(k, 20, rate) for k in range(21) if fixed(((18, 20), (k, 20))).regressed)
    assert power == pytest.approx(0.8)


@pytest.mark.parametrize(("rate", "epochs"), [(0.7, 10), (1.0, 3)])
def test_the_suites_detectable_drop_is_flagged_about_four_times_in_five(rate, epochs):
    case = (20, gate.all_at(rate), epochs, epochs)
    drop = statistics.mean(c.suite.detectable_drop for c in gate.comparisons(20, *case))
    assert 0.75 <= gate.flagged(200, *case, gate.all_lose(drop / rate)) <= 0.95
