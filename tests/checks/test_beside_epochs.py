"""A run checks its later tasks while the epochs of earlier ones are under way."""

import signal

import pytest

from support import bwrap
from support.cli import OBEY, SOLVE, TEST, finish, make_task, run, start
from support.store import ask, run_beside_store, wait_for

pytestmark = bwrap.MARKS[1]

LIMITS = "[agent]\ntimeout_sec = 60\n[environment]\ntest_timeout = 60"
# With a set-up, a task's trials run one at a time.
SOLVED = {"solution/solve.sh": SOLVE, "setup.sh": ":"}
NUMBER_THIS_TRIAL = f"n=1; while {ask('has', 'n$n')}; do ((n++)); done; {ask('put', 'n$n')}"


def beside_a_busy_epoch(folder, test):
    """The first task's epoch lasts from before the second's first trial until after its tenth."""
    busy = f"{ask('put', 'busy')}; {ask('put', 'began')}; {wait_for('n10')}; {ask('drop', 'busy')}"
    make_task(folder / "first", f"{busy}; {SOLVE}", toml=LIMITS)
    test = f"{wait_for('began')}\n{test}; code=$?\n{NUMBER_THIS_TRIAL}\nexit $code"
    make_task(folder / "second", SOLVE, test, LIMITS, SOLVED)
    seen = run_beside_store(".", *OBEY, "--epochs", 1, "--jobs", 2, cwd=folder)
    first, second = seen["run"]["tasks"]
    assert (first["passed"], first["epochs"][0]["labels"]) == (1, [])
    return second


def test_a_test_that_fails_only_under_load_is_run_with_a_warning(tmp_path):
    task = beside_a_busy_epoch(tmp_path, f"! {ask('has', 'busy')} && {TEST}")
    assert (task["passed"], task["total"]) == (1, 1)
    (cause,) = task["causes"]
    assert cause["code"] == "flaky_test"
    assert "failed the test in all 9 trials" in cause["evidence"][0]


def test_a_test_that_also_fails_on_a_quiet_machine_gets_no_agent(tmp_path):
    task = beside_a_busy_epoch(tmp_path, "grep bye out.txt")
    assert (task["diagnosis"], task["epochs"]) == ("broken", [])
    assert [cause["code"] for cause in task["causes"]] == ["broken_test"]


def test_with_one_job_nothing_overlaps(tmp_path):
    make_task(tmp_path / "quick")
    make_task(tmp_path / "slow", test=f"sleep 0.5; {TEST}")
    result = run(".", *bwrap.flags(), *OBEY, "--jobs", 1, cwd=tmp_path)
    assert result.code == 0
    assert result.err.index("Checked slow") < result.err.index("quick epoch")


@pytest.mark.parametrize("agent", [SOLVE, f"((INSPECT_COCO_EPOCH == 1)) || sleep 597; {SOLVE}"])
def test_ctrl_c_during_a_check_keeps_the_epochs_and_logs_every_task(tmp_path, agent):
    make_task(tmp_path / "first", agent)
    make_task(tmp_path / "second", test="sleep 597")
    flags = (*bwrap.flags(), *OBEY, "--epochs=2", "--jobs=2", "--format=json")
    process = start("run", ".", *flags, cwd=tmp_path)
    assert any("first epoch 1: pass" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    result = finish(process, timeout=120)
    assert (result.code, result.outcomes("first")[0]) == (3, "pass")
    assert result.tasks["second"]["diagnosis"] == "not_measured"


def test_a_doubted_task_holds_back_no_epoch_while_others_are_checked(tmp_path):
    """The last task's check ends only once the third's epoch has run."""
    make_task(tmp_path / "1-first", f"{ask('put', 'began')}; {SOLVE}")
    doubted = f"{wait_for('began')}; {NUMBER_THIS_TRIAL}; grep bye out.txt"
    make_task(tmp_path / "2-doubted", SOLVE, doubted, LIMITS, SOLVED)
    third = f"{wait_for('n10')}; sleep 0.5; {TEST}"
    make_task(
        tmp_path / "3-third", f"{ask('put', 'ran')}; {SOLVE}", third, LIMITS, {"setup.sh": ":"}
    )
    last = f"{wait_for('ran')}; {ask('put', 'saw')}; {TEST}"
    make_task(tmp_path / "4-last", SOLVE, last, LIMITS, {"setup.sh": ":"})
    seen = run_beside_store(".", *OBEY, "--epochs", 1, "--jobs", 2, cwd=tmp_path)
    assert [task["passed"] for task in seen["run"]["tasks"]] == [1, 0, 1, 1]
    assert seen["history"].count(["put", "saw"]) == 3
