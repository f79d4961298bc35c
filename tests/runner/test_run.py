"""The main job, through the command line, on each sandbox."""

import json
import subprocess
import sys

import pytest

from support.cli import OBEY, SOLVE, coco, make_task, run, start, write
from support.instructions import instructions

CLEAR = instructions("four_part")[0]
ODD_EPOCHS = f"(( INSPECT_COCO_EPOCH % 2 )) && {SOLVE}; echo done"


def dump(folder, task):
    command = [sys.executable, "-m", "inspect_ai._cli.main", "log", "dump", task["log"]]
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)


def metrics(log):
    return {
        score["name"]: {name: metric["value"] for name, metric in score["metrics"].items()}
        for score in log["results"]["scores"]
    }


def test_two_passes_in_three_epochs(sandbox, tmp_path):
    make_task(tmp_path / "hello", CLEAR, "echo 'no greeting'; grep -qx hello out.txt")
    result = run("hello", *sandbox, "--agent-cmd", ODD_EPOCHS, cwd=tmp_path)
    task = result.tasks["hello"]
    assert result.code == 1
    assert (task["passed"], task["total"], task["errors"]) == (2, 3, 0)
    assert result.outcomes("hello") == ["pass", "fail", "pass"]
    assert task["diagnosis"] == "agent_issue"

    log = dump(tmp_path, task)
    assert metrics(log) == {
        "verification": {"passed": 2, "total": 3},
        "idd_quality": {"idd_score": task["idd_score"]},
    }
    assert f"sandbox:{sandbox[1]}" in log["eval"]["tags"]
    failed = next(sample for sample in log["samples"] if sample["epoch"] == 2)
    assert "no greeting" in failed["scores"]["verification"]["explanation"]
    assert failed["scores"]["idd_quality"]["metadata"]["idd_goal"] == task["idd_goal"]
    assert [message["role"] for message in failed["messages"]] == ["user", "assistant"]


@pytest.fixture(scope="module")
def mixed(embedded, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    outage = "(( INSPECT_COCO_EPOCH != 2 && INSPECT_COCO_EPOCH != 4 ))"
    make_task(folder / "outage", toml="[metadata]\nepochs = 5", files={"setup.sh": outage})
    make_task(folder / "down", "exit 75")
    make_task(folder / "fine", toml='[metadata]\nname = "all/fine <b>"')
    make_task(folder / "gpu", toml="[verifier]\n[environment]\ngpus = 1")
    make_task(
        folder / "elsewhere",
        "pwd > /workspace/where",
        '[ "$(cat /workspace/where)" = /workspace/app -a "$PWD" = /workspace/app ]',
        '[agent]\nworkdir = "/workspace/app"',
    )
    return run(".", *embedded, *OBEY, "--no-check", "--retries", 1, cwd=folder), folder


def test_errors_are_shown_and_exit_3(mixed):
    result, _ = mixed
    task = result.tasks["outage"]
    assert (task["passed"], task["total"], task["errors"]) == (3, 3, 2)
    assert task["diagnosis"] == "passing"
    assert result.code == 3
    assert result.outcomes("all/fine <b>") == result.outcomes("elsewhere") == ["pass"] * 3


@pytest.mark.parametrize("name", ["down", "gpu"])
def test_a_task_with_no_scored_epoch_still_logs_its_idd_score(mixed, name):
    result, folder = mixed
    task = result.tasks[name]
    assert (task["total"], task["diagnosis"]) == (0, "not_measured")
    assert metrics(dump(folder, task))["idd_quality"] == {"idd_score": task["idd_score"]}


def test_the_gate_and_the_idd_threshold(embedded, tmp_path):
    make_task(tmp_path / "vague", "Make it better.")
    flags = [*embedded, "--agent-cmd", ODD_EPOCHS, "--no-check", "--min-pass-rate", 0.6]
    result = run(".", *flags, cwd=tmp_path)
    assert result.code == 0
    assert result.tasks["vague"]["diagnosis"] == "instruction_issue"
    assert "below the threshold" in result.err

    write(tmp_path, {"suite.yaml": "defaults: {idd_strict: true}"})
    result = run(".", *flags, cwd=tmp_path)
    assert (result.code, result.outcomes("vague")) == (1, [])


def test_epochs_overlap_across_tasks_unless_told_not_to(embedded, tmp_path):
    agent = f"date +%s%N > from; sleep 1; date +%s%N > to; {SOLVE}"
    for name, toml in (("a", ""), ("b", ""), ("serial", "[metadata]\nmax_parallel = 1")):
        make_task(tmp_path / name, agent, "cat from to; false", toml)
    result = run(".", *embedded, *OBEY, "--no-check", "--epochs", 2, "--jobs", 6, cwd=tmp_path)
    spans = {
        name: sorted(tuple(map(int, e["detail"]["test_output"].split())) for e in task["epochs"])
        for name, task in result.tasks.items()
    }
    assert spans["serial"][0][1] < spans["serial"][1][0]
    assert spans["a"][0][0] < spans["b"][0][1] and spans["b"][0][0] < spans["a"][0][1]


def test_a_missing_program_stops_the_run(embedded, tmp_path):
    make_task(tmp_path / "hello")
    flags = ["--agent-cmd", "no-such-agent -p", "--no-check", "--epochs", 20, "--jobs", 1]
    result = run(".", *embedded, *flags, cwd=tmp_path)
    assert (result.code, result.outcomes("hello")) == (3, ["error"])
    assert "no-such-agent was not found" in result.err


@pytest.mark.parametrize("line", ["./my agent.sh", "bash 'my agent.sh'"])
def test_a_script_on_the_host_can_be_the_agent(sandbox, tmp_path, line):
    make_task(tmp_path / "hello")
    write(tmp_path, {"my agent.sh": f"#!/bin/sh\n{SOLVE}"})
    (tmp_path / "my agent.sh").chmod(0o755)
    command = line.replace("./my agent.sh", "'./my agent.sh'")
    result = run(".", *sandbox, "--agent-cmd", command, "--no-check", "--epochs", 1, cwd=tmp_path)
    assert result.code == 0


@pytest.mark.parametrize(
    ("script", "mode", "code", "said"),
    [
        (b"#!/bin/sh\n", 0o644, 2, "chmod"),
        (b"#!/bin/sh\r\n", 0o755, 2, "Windows line ends"),
        (b"#!/no/such/python\n", 0o755, 3, "cannot start"),
        (b"#!/usr/bin/env no-such-language\n", 0o755, 3, "cannot start"),
    ],
)
def test_an_agent_that_cannot_start_is_never_a_failure(
    embedded, tmp_path, script, mode, code, said
):
    make_task(tmp_path / "hello")
    (write(tmp_path, {"agent": script}) / "agent").chmod(mode)
    flags = ["--agent-cmd", "./agent", "--no-check", "--epochs", 1]
    result = coco("run", ".", *embedded, *flags, cwd=tmp_path)
    assert (result.code, said in result.err) == (code, True), result.err


def test_a_closed_pipe_does_not_fail_the_gate(embedded, tmp_path):
    make_task(tmp_path / "hello")
    process = start("run", ".", *embedded, *OBEY, "--no-check", "--epochs", 1, cwd=tmp_path)
    process.stdout.close()
    process.stderr.close()
    assert process.wait() == 0


def test_oracle_and_nop(embedded, tmp_path):
    make_task(tmp_path / "hello", files={"solution/solve.sh": 'bash "${0%/*}/more.sh"'})
    write(tmp_path, {"hello/solution/more.sh": SOLVE})
    for agent, outcome in (("oracle", "pass"), ("nop", "fail")):
        result = run(".", *embedded, "--agent", agent, "--epochs", 1, "--no-check", cwd=tmp_path)
        assert result.outcomes("hello") == [outcome]


@pytest.mark.parametrize(
    ("flags", "code", "said"),
    [
        (["--sandbox", "local"], 2, "no sandbox"),
        (["--sandbox", "dokcer"], 2, "did you mean 'docker'"),
        (["--sandbox", "bwrap", "--env", "NOT_SET_ANYWHERE"], 2, "NOT_SET_ANYWHERE is not set"),
        (["--lift"], 2, "needs a skill"),
        (["--target", "1"], 2, "--target"),
        (["--min-pass-rate", "nan"], 2, "not a number"),
        (["--task", "helo"], 2, "did you mean 'hello'"),
        (["--shard", "3/2"], 2, "I/N"),
    ],
)
def test_bad_flags_are_refused_before_anything_runs(tmp_path, flags, code, said):
    make_task(tmp_path / "hello")
    result = coco("run", ".", "--agent", "nop", *flags, cwd=tmp_path)
    assert (result.code, said in result.err) == (code, True), result.err
    assert not list(tmp_path.glob("logs/*"))


def test_no_task_is_exit_1(tmp_path):
    assert coco("run", ".", cwd=tmp_path).code == 1
