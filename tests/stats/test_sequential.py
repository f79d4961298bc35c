import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspect_coco.stats.rates import Interval
from inspect_coco.stats.sequential import MAX_CAP, PENDING, StoppingRule
from support.stats import benchmark, seeded

stopping = benchmark("stopping")
RULE = StoppingRule(0.8)
rules = st.builds(StoppingRule, st.sampled_from([0.1, 0.5, 0.8, 0.9]), st.integers(1, 60))
with_errors = st.lists(st.sampled_from([True] * 8 + [False, None]), min_size=60, max_size=60) | (
    st.lists(st.sampled_from([True, False, None]), min_size=60, max_size=60)
)


def test_real_agents_are_mostly_decided_in_few_runs():
    verdicts, runs = stopping.exact(RULE, stopping.real_agent)
    assert sum(verdicts.values()) == pytest.approx(1)
    assert verdicts["reliable"] + verdicts["unreliable"] >= 0.84
    assert runs <= 10


def test_steady_agents_stop_early():
    always, never = RULE.decide([True] * 40), RULE.decide([False] * 40)
    assert (always.verdict, always.interval) == ("reliable", Interval(0.8, 1.0))
    assert (never.verdict, never.interval) == ("unreliable", Interval(0.0, 0.8))
    assert always.used <= 18
    assert never.used <= 4


@pytest.mark.parametrize("target", [0.02, 0.3, 0.5, 0.8, 0.95])
@pytest.mark.parametrize("cap", [1, 7, 40, 70])
def test_wrong_calls_and_missed_intervals_are_at_most_5_percent_at_any_rate(target, cap):
    # With fair coins, an ending's chance times 2**runs is the number of orders that reach it.
    rule, endings = StoppingRule(target, cap), []
    for (decision, chance), (_, tilted) in zip(
        stopping.endings(rule, lambda *_: 0.5),
        stopping.endings(rule, lambda *_: 2 / 3),
        strict=True,
    ):
        orders = chance * 2**decision.used
        passed = round(math.log2(tilted * 3**decision.used / orders))
        endings.append((decision, orders, passed))

    for rate in [n / 200 for n in range(201)] + [target - 1e-6, target, target + 1e-6]:
        chances = [(d, n * rate**k * (1 - rate) ** (d.used - k)) for d, n, k in endings]
        assert sum(chance for _, chance in chances) == pytest.approx(1)
        if rate <= target:
            assert sum(chance for d, chance in chances if d.verdict == "reliable") <= 0.05
        if rate >= target:
            assert sum(chance for d, chance in chances if d.verdict == "unreliable") <= 0.05
        assert sum(chance for d, chance in chances if rate not in d.interval) <= 0.05


@seeded
@given(rules, with_errors)
def test_a_decision_is_final_and_its_interval_agrees(rule, outcomes):
    decision = rule.decide(outcomes)
    assert rule.fewest_runs <= decision.used <= rule.cap
    assert rule.decide(outcomes[: decision.used]) == decision
    assert rule.decide(outcomes[: decision.used - 1]).verdict is None
    assert rule.target in decision.interval
    if decision.verdict == "reliable":
        assert decision.interval.low == rule.target
    if decision.verdict == "unreliable":
        assert decision.interval.high == rule.target


@seeded
@given(rules, with_errors)
def test_a_larger_cap_keeps_a_verdict_and_never_stops_sooner(rule, outcomes):
    first, resumed = rule.decide(outcomes), StoppingRule(rule.target, 200).decide(outcomes)
    assert resumed.used >= first.used
    if first.verdict != "undecided":
        assert resumed == first


@seeded
@given(rules, with_errors)
def test_errors_neither_flatter_nor_accuse(rule, outcomes):
    verdict = rule.decide(outcomes).verdict
    if verdict == "reliable":
        assert rule.decide([bool(outcome) for outcome in outcomes]).verdict == "reliable"
    if verdict == "unreliable":
        assert rule.decide([outcome is not False for outcome in outcomes]).verdict == "unreliable"


@seeded
@given(rules, with_errors, st.randoms(use_true_random=False))
def test_a_verdict_stands_however_the_errors_are_resolved(rule, outcomes, rng):
    verdict = rule.decide(outcomes).verdict
    retried = [rng.random() < 0.5 if outcome is None else outcome for outcome in outcomes]
    if verdict != "undecided":
        assert StoppingRule(rule.target, 1000).decide(retried).verdict == verdict


def test_errors_in_practice():
    assert RULE.decide([None] + [True] * 39).verdict == "reliable"
    assert RULE.decide([True, None] * 20).verdict == "undecided"
    assert RULE.decide([None, False] * 20).verdict == "unreliable"
    nothing = RULE.decide([None] * 40)
    assert (nothing.verdict, nothing.runs_needed) == ("undecided", None)
    assert nothing.interval == Interval(0, 1)


def test_failures_that_finish_first_decide_nothing():
    decision = RULE.decide([PENDING, False, False, False, False])
    assert (decision.verdict, decision.used) == (None, 0)


def test_a_rate_on_the_target_is_given_up_before_the_cap():
    decision = RULE.decide([True, True, False, True, True] * 8)
    assert decision.verdict == "undecided"
    assert decision.used < 40
    assert decision.runs_needed > 40


@pytest.mark.parametrize(
    ("target", "cap", "pattern"),
    [(0.8, 5, [True]), (0.99, 40, [True]), (0.8, 40, [False] + [True] * 9)],
)
def test_topping_up_by_the_estimate_settles_it(target, cap, pattern):
    outcomes = pattern * 1000
    first = StoppingRule(target, cap).decide(outcomes)
    estimate = first.used + first.runs_needed
    resumed = StoppingRule(target, estimate).decide(outcomes)
    assert (first.verdict, resumed.verdict) == ("undecided", "reliable")
    assert estimate / 3 <= resumed.used <= estimate


@seeded
@given(rules, with_errors, st.integers(0, 60))
def test_with_nothing_pending_a_task_runs_until_it_has_a_verdict(rule, outcomes, length):
    outcomes = outcomes[:length]
    assert rule.worth_starting(outcomes) == (rule.decide(outcomes).verdict is None)


def test_no_epoch_starts_past_the_cap_or_a_certain_stop():
    assert not StoppingRule(0.8, 2).worth_starting([PENDING] * 2)
    assert not RULE.worth_starting([PENDING] + [False] * 6)


def test_a_lone_passing_task_runs_in_parallel_without_waste():
    verdicts, started, time = stopping.run_suite(RULE, [1.0], random.Random(0))
    assert (verdicts, started) == (["reliable"], RULE.decide([True] * 40).used)
    assert time < started / 3


def test_a_parallel_suite_wastes_little():
    rng = random.Random(0)
    verdicts, runs = stopping.parallel(
        RULE, lambda: rng.betavariate(*stopping.REAL_AGENTS), 20, 50, rng
    )
    assert verdicts["reliable"] + verdicts["unreliable"] >= 0.84
    assert runs <= 10


@pytest.mark.parametrize(
    ("target", "verdict"),
    [(1e-300, "reliable"), (1e-9, "reliable"), (0.5, "undecided"), (1 - 1e-12, "unreliable")],
)
def test_extreme_targets_at_the_largest_cap(target, verdict):
    decision = StoppingRule(target, MAX_CAP).decide([True, False] * (MAX_CAP // 2))
    assert decision.verdict == verdict
    assert 0.5 in decision.interval


@pytest.mark.parametrize(
    ("target", "cap"), [(0, 40), (1, 40), (80, 40), (math.nan, 40), (0.8, 0), (0.8, MAX_CAP + 1)]
)
def test_impossible_rules_are_refused(target, cap):
    with pytest.raises(ValueError, match="must be"):
        StoppingRule(target, cap)
