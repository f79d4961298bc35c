import itertools
import random

import pytest
from hypothesis import given
from scipy.stats import binom

from inspect_coco.stats.lift import Arms, lift, often_unloaded, relative_change
from inspect_coco.stats.rates import Counts, Interval
from support.stats import counts, seeded


def arms(with_skill, without, loaded=None, forced=None, n=10, unknown=0):
    loaded = n - unknown if loaded is None else loaded
    forced = None if forced is None else Counts(forced, n)
    return Arms(Counts(with_skill, n), Counts(without, n), loaded, n - loaded - unknown, forced)


@pytest.mark.parametrize(
    ("task", "verdict"),
    [
        (arms(10, 0), "skill_helps"),
        (arms(10, 0, unknown=10), "skill_helps"),
        (arms(0, 10), "skill_harmful"),
        (arms(10, 10), "skill_unneeded"),
        (arms(10, 10, loaded=0, forced=10), "skill_unneeded"),
        (arms(0, 0), "skill_ineffective"),
        (arms(50, 50, n=100), "skill_ineffective"),
        (arms(0, 0, loaded=0, forced=0), "skill_ineffective"),
        (arms(0, 0, loaded=0, forced=10), "skill_not_loaded"),
        (arms(5, 0, loaded=5, forced=10), "skill_not_loaded"),
        (arms(7, 0, loaded=7, forced=7), "skill_helps"),
        (arms(0, 0, loaded=0), "skill_not_loaded"),
        (arms(10, 10, loaded=0, forced=0), "skill_harmful"),
        (arms(0, 0, loaded=0, forced=2), "undecided"),
        (arms(0, 0, loaded=5), "undecided"),
        (arms(5, 5), "undecided"),
        (arms(3, 2, n=3), "undecided"),
        (arms(3, 3, n=3), "undecided"),
        (arms(0, 0, n=3), "undecided"),
    ],
)
def test_verdicts(task, verdict):
    assert lift([task]).verdict == verdict
    if verdict != "undecided":
        assert lift([task] * 4).verdict == verdict


def test_the_body_is_not_blamed_when_nobody_knows_that_it_was_read():
    result = lift([arms(0, 0, unknown=10)])
    assert (result.verdict, result.more_epochs) == ("undecided", None)


def test_more_epochs_is_what_it_takes():
    more = lift([arms(3, 0, n=3)]).more_epochs
    assert lift([arms(3 + more, 0, n=3 + more)]).verdict == "skill_helps"
    assert more == 1
    assert 3 + lift([arms(3, 3, n=3)]).more_epochs <= 10
    assert 5 < lift([arms(3, 2, n=3)]).more_epochs < 30


@seeded
@given(counts(30), counts(30))
def test_a_verdict_agrees_with_the_interval(with_skill, without):
    result = lift([Arms(with_skill, without, with_skill.total, 0)])
    assert result.gain.estimate == pytest.approx(with_skill.rate - without.rate)
    assert (result.verdict == "undecided") == (result.more_epochs is not None)
    if result.verdict == "skill_helps":
        assert result.gain.interval.low > 0
    if result.verdict == "skill_harmful":
        assert result.gain.interval.high < 0


@pytest.mark.parametrize("n", [10, 25])
def test_exact_chances_of_a_wrong_verdict(n):
    grid = list(itertools.product(range(n + 1), repeat=2))
    verdicts = {key: lift([arms(*key, n=n)]).verdict for key in grid}

    def chance(wrong, p, q):
        a, b = binom.pmf(range(n + 1), n, p), binom.pmf(range(n + 1), n, q)
        return sum(a[i] * b[j] for i, j in grid if verdicts[i, j] in wrong)

    for rate in (0.0, 0.1, 0.35, 0.5, 0.7):
        assert chance({"skill_helps", "skill_harmful"}, rate, rate) <= 0.05
        assert chance({"skill_unneeded", "skill_ineffective"}, rate + 0.3, rate) <= 0.05


def test_a_suite_decides_what_its_tasks_cannot():
    task = arms(3, 1, n=3)
    assert (lift([task]).verdict, lift([task] * 10).verdict) == ("undecided", "skill_helps")


def test_one_unloaded_task_does_not_speak_for_the_suite():
    assert lift([arms(0, 0, loaded=0, forced=10)] + [arms(10, 0)] * 9).verdict == "skill_helps"


def test_effects_that_cancel_are_not_called_no_effect():
    assert lift([arms(10, 0), arms(0, 10)]).verdict == "undecided"


def test_arms_lost_to_errors_are_left_out():
    lost = Arms(Counts(0, 0), Counts(3, 3), 0, 0)
    assert (lift([lost]).verdict, lift([lost]).gain) == ("undecided", None)
    assert lift([lost, arms(10, 0)]) == lift([arms(10, 0)])
    assert lift([Arms(Counts(0, 10), Counts(0, 10), 0, 10, Counts(0, 0))]).forced_gain is None


def test_impossible_load_counts_are_refused():
    with pytest.raises(ValueError, match="loaded"):
        Arms(Counts(1, 3), Counts(1, 3), loaded=2, not_loaded=2)


def test_often_unloaded():
    assert often_unloaded(2, 1)
    assert not often_unloaded(9, 1)
    assert not often_unloaded(0, 0)


def test_relative_change_compares_one_run_of_each_task():
    change = relative_change([([100] * 9, [150] * 2), ([300] * 2, [350] * 9), ([], [5])])
    assert (change.estimate, change.interval) == (0.25, Interval(0.25, 0.25))


def test_relative_change_with_too_little():
    assert relative_change([]) is None
    assert relative_change([([0, 0], [1, 2])]) is None
    assert relative_change([([10], [20, 21])]).interval is None


@pytest.mark.parametrize(("tasks", "epochs"), [(1, 3), (1, 10), (10, 3)])
def test_relative_change_interval_covers(tasks, epochs):
    rng = random.Random(0)

    def costs(scale):
        return [scale * rng.lognormvariate(0, 0.4) for _ in range(epochs)]

    covered = sum(
        0.5
        in relative_change([(costs(n + 1), costs(1.5 * (n + 1))) for n in range(tasks)]).interval
        for _ in range(1000)
    )
    assert 930 <= covered <= 985
