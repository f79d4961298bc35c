import signal

import psutil
import pytest

from support import bwrap
from support.cli import OBEY, SOLVE, TEST, await_children, coco, finish, make_task, run, start

SOLVED = {"solution/solve.sh": SOLVE}
ASK = "Write hello to out.txt."


@pytest.fixture(scope="module")
def checked(tmp_path_factory, embedded):
    folder = tmp_path_factory.mktemp("check")
    make_task(folder / "sound", ASK, "mv out.txt moved && grep -qx hello moved", files=SOLVED)
    make_task(folder / "unsolved", ASK)
    make_task(folder / "vacuous", ASK, f"{TEST} || echo fine")
    make_task(folder / "broken", ASK, "set -e\ntest -f out.txt\ngrep bye out.txt", files=SOLVED)
    make_task(folder / "draft", "TODO(inspect-coco): write this")
    make_task(folder / "outage", ASK, files={"setup.sh": "echo no database; exit 1"})
    return coco("check", ".", *embedded, "--format", "json", cwd=folder), folder


def test_a_test_that_changes_what_it_checks_is_sound(checked):
    task = checked[0].tasks["sound"]
    assert (task["result"], task["causes"], task["not_proved"]) == ("sound", [], [])
    assert (task["untouched"], task["solution"]) == (
        {"passed": 0, "total": 9},
        {"passed": 9, "total": 9},
    )
    assert "diagnosis" not in task
    assert 0 <= task["idd_goal"] <= 1


def test_what_needs_a_solution_is_said_to_be_unproved(checked):
    task = checked[0].tasks["unsolved"]
    assert task["result"] == "sound"
    assert "no solution/solve.sh" in task["not_proved"][0]


@pytest.mark.parametrize(
    ("name", "evidence"), [("vacuous", "test: fine"), ("broken", "failed at test.sh, line 3")]
)
def test_an_unsound_task_is_broken_and_has_evidence(checked, name, evidence):
    task = checked[0].tasks[name]
    assert (checked[0].code, task["diagnosis"]) == (1, "broken")
    assert [cause["code"] for cause in task["causes"]] == [f"{name}_test"]
    assert evidence in task["causes"][0]["evidence"]


def test_an_unfinished_task_gets_no_sandbox(checked):
    task = checked[0].tasks["draft"]
    assert (task["result"], task["status"]) == ("unfinished", "failed")
    assert task["untouched"]["total"] == 0


def test_an_outage_is_no_cause_and_exits_3(checked, embedded):
    assert checked[0].tasks["outage"]["causes"] == []
    result = coco("check", "outage", *embedded, cwd=checked[1])
    assert result.code == 3
    assert "setup.sh exited 1: no database" in result.out
    assert "1 task: 1 not measured." in result.out


def test_a_warning_exits_0_on_every_sandbox(tmp_path, sandbox):
    make_task(tmp_path / "weak", ASK, "test -s out.txt", files=SOLVED)
    result = coco("check", "weak", *sandbox, cwd=tmp_path)
    assert result.code == 0
    assert "weak_test (warning): The test still passes with out.txt replaced with" in result.out


def test_no_agent_is_paid_for_when_the_runner_is_missing(tmp_path, embedded):
    quiet = "shunit2 tests/all.sh >/dev/null 2>&1"
    make_task(tmp_path / "quiet", test=f"{quiet} || {{ echo FAIL; exit 1; }}")
    make_task(tmp_path / "reward", test=f"{quiet}\necho $((! $?)) >/logs/verifier/reward.txt")
    make_task(tmp_path / "fine")
    result = run(".", *embedded, *OBEY, "--epochs", 1, cwd=tmp_path)
    assert (result.code, result.outcomes("fine")) == (1, ["pass"])
    for task in (result.tasks["quiet"], result.tasks["reward"]):
        assert (task["diagnosis"], task["epochs"]) == ("broken", [])
        assert task["causes"][0]["evidence"] == ["tests/test.sh:1: shunit2: command not found"]


def test_ctrl_c_ends_the_sandboxes_and_proves_nothing(tmp_path):
    make_task(tmp_path / "slow", test="sleep 597")
    process = start("check", "slow", *bwrap.flags(), "--format", "json", cwd=tmp_path)
    sleepers = await_children(process, 1, lambda argv: argv == ["sleep", "597"])
    process.send_signal(signal.SIGINT)
    result = finish(process, timeout=120)
    assert (result.code, result.tasks["slow"]["error"]) == (3, "interrupted")
    assert psutil.wait_procs(sleepers, timeout=30)[1] == []


def test_a_test_that_its_solution_passes_is_not_blamed(tmp_path, embedded):
    test = f"set -e\ntest -f out.txt\n{TEST}"
    for name, files in (("proved", SOLVED), ("unproved", {})):
        make_task(tmp_path / name, "echo bye > out.txt # not hello", test, files=files)
    env = {"INSPECT_COCO_AGENT": "codex"}
    tasks = run(".", *embedded, *OBEY, "--epochs", 1, cwd=tmp_path, env=env).tasks
    assert "the solution does, so the test works" in tasks["proved"]["next_step"]
    assert "check the test first" in tasks["unproved"]["next_step"]
    assert tasks["proved"]["epochs"][0]["reason"] == f"`{TEST}`"
