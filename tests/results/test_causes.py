import random

import pytest

from inspect_coco.results.arms import ArmResult
from inspect_coco.results.records import Cause, EpochRecord, Idd, LogInfo
from inspect_coco.results.summary import TaskResult

IDD = Idd(score=0.9, goal=0.9, requirements=0.9, constraints=0.9, output=0.9)
HIDDEN, WEAK = (
    Cause(code=code, message="", next_step=code, warning=True)
    for code in ("hidden_requirement", "weak_test")
)


def epochs(count, outcome, **fields):
    return [{"outcome": outcome, **fields}] * count


def arm(records, **info):
    names = ("run_id", "started", "fingerprint", "task_digest", "key", "name", "agent", "sandbox")
    info = LogInfo(**dict.fromkeys(names, "x") | info, idd=IDD, epochs=len(records))
    made = (EpochRecord(id=f"R{n}", epoch=n, **fields) for n, fields in enumerate(records, 1))
    return ArmResult(info, "", tuple(made), {})


def result(records, baseline=None, **info):
    others = {"baseline": arm(baseline)} if baseline else {}
    return TaskResult({"skill": arm(records, **info), **others})


def codes(*arguments, **info):
    return [cause.code for cause in result(*arguments, **info).causes]


def test_a_healthy_task_has_only_its_warnings():
    slow = epochs(3, "pass", labels=["timed_out"], skill_loaded="no")
    assert codes(slow) == []
    assert codes(slow, causes=[HIDDEN, WEAK]) == ["hidden_requirement", "weak_test"]


def test_failures_are_grouped_by_check():
    task = result(
        epochs(1, "fail", failed_checks=["test_sum, line 9"])
        + epochs(4, "fail", failed_checks=["test_dates, line 31"])
        + epochs(2, "pass")
    )
    assert task.causes[0].message == "4 of 5 failures: test_dates, line 31"
    assert task.causes[0].evidence[0] == "test_dates, line 31: epochs 2, 3, 4, 5"
    assert task.next_step == task.causes[0].next_step


@pytest.mark.parametrize(
    ("code", "passing", "failing"),
    [
        ("skill_not_loaded", {"skill_loaded": "yes"}, {"skill_loaded": "no"}),
        ("skill_harmful", {"skill_loaded": "no"}, {"skill_loaded": "yes"}),
        ("failing_command", {}, {"failed_commands": ["snow"]}),
        ("files_differ", {"files_written": ["out.csv"]}, {}),
        ("files_differ", {}, {"files_written": ["Out.csv"]}),
    ],
)
def test_a_difference_is_claimed_only_when_the_counts_support_it(code, passing, failing):
    assert codes(epochs(6, "pass", **passing) + epochs(6, "fail", **failing)) == [code]
    assert codes(epochs(2, "pass", **passing) + epochs(2, "fail", **failing)) == []


def test_unknown_loading_is_not_unloaded():
    assert codes(epochs(9, "pass", skill_loaded="yes") + epochs(9, "fail")) == []
    assert codes(epochs(3, "fail", skill_loaded="no")) == ["skill_not_loaded"]


def test_chance_alone_is_seldom_given_a_cause():
    rng = random.Random(1)

    def epoch():
        return {
            "outcome": rng.choice(["pass", "fail"]),
            "skill_loaded": rng.choice(["yes", "no"]),
            "failed_commands": rng.sample("abcdef", 2),
            "files_written": rng.sample("abcdefghij", 4),
        }

    assert sum(bool(codes([epoch() for _ in range(30)])) for _ in range(200)) <= 10


def test_a_timeout_leads_only_if_it_explains_most_failures():
    wrong = epochs(2, "fail", failed_checks=["test.sh, line 2"])
    late = epochs(1, "fail", failed_checks=["test.sh, line 2"], labels=["timed_out"])
    assert codes(wrong + late * 3, causes=[HIDDEN])[:2] == ["timeout", "hidden_requirement"]
    assert codes(wrong + late) == ["failing_check", "timeout"]
    assert codes(late * 3 + epochs(3, "pass", labels=["timed_out"])) == ["failing_check"]


def test_errors_come_with_their_fix_and_tampering_outranks_a_few():
    limited = epochs(2, "error", error_code="rate_limit", reason="429")
    task = result(limited + epochs(3, "pass"))
    assert task.causes[0].evidence == ("epochs 1, 2: 429",)
    assert "--jobs" in task.next_step
    assert codes(limited + epochs(3, "fail", labels=["tampering"])) == ["tampering", "rate_limit"]


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        ({"work_digest": "a", "files_written": ["out"]}, ["flaky_test"]),
        ({"work_digest": "a"}, []),
        ({"files_written": ["out"]}, []),
    ],
)
def test_the_same_files_passing_and_failing_point_at_the_test(work, expected):
    assert codes(epochs(1, "pass", **work) + epochs(1, "fail", **work)) == expected


def test_a_failed_teardown_names_the_run_id_once():
    stored = Cause(code="teardown_failed", message="", next_step="", warning=True)
    (cause,) = result(epochs(1, "pass", teardown_failed=True), causes=[stored]).causes
    assert cause.evidence == ("epoch 1: INSPECT_COCO_RUN_ID R1",)


@pytest.mark.parametrize(
    ("outcome", "without", "count", "expected"),
    [
        ("pass", "fail", 8, []),
        ("fail", "pass", 8, ["skill_harmful"]),
        ("fail", "fail", 15, ["skill_ineffective"]),
        ("pass", "pass", 15, ["skill_unneeded"]),
        ("pass", "fail", 2, ["lift_undecided"]),
    ],
)
def test_lift_verdicts(outcome, without, count, expected):
    assert codes(epochs(count, outcome, skill_loaded="yes"), epochs(count, without)) == expected


def test_undecided_says_how_many_more_epochs():
    task = result(epochs(2, "pass", skill_loaded="yes"), epochs(2, "fail"))
    assert f"--epochs {2 + task.lift.effect.more_epochs}." in task.next_step


def test_ten_thousand_epochs_give_a_short_answer():
    records = [
        {
            "outcome": "pass" if n % 3 else "fail",
            "failed_checks": [] if n % 3 else [f"test_{n % 50}"],
            "files_written": [f"scratch{n // 2}", "out" if n % 3 else "output"],
        }
        for n in range(10_000)
    ]
    causes = result(records).causes
    assert [cause.code for cause in causes] == ["files_differ", "failing_check"]
    assert all(len(cause.model_dump_json()) < 1000 for cause in causes)
