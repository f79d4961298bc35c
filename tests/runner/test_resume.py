"""No finished epoch is lost, and none is reused once it no longer describes the task."""

import json
import os
import signal
import subprocess
import sys
import time
import uuid

import psutil
import pytest
from inspect_ai.log import read_eval_log, read_eval_log_sample_summaries

from support.agent_clis import isolated
from support.cli import COMMAND, OBEY, SOLVE, coco, finish, make_task, run, start, write

SKILL = "---\nname: greet\ndescription: Greets.\n---\nSay hello."


def reused(result, name):
    return [epoch["reused"] for epoch in result.tasks[name]["epochs"]]


def ids(result, name):
    return [epoch["id"] for epoch in result.tasks[name]["epochs"]]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def sleepers(name):
    return [p for p in psutil.process_iter(["cmdline"]) if (p.info["cmdline"] or [""])[0] == name]


def stalling_task(folder, **files):
    """Epochs 1 and 2 finish, and epoch 3 hangs until its sleeper is killed."""
    name = f"stall-{uuid.uuid4().hex}"
    agent = f"(( INSPECT_COCO_EPOCH == 3 )) && (exec -a {name} sleep 600); {SOLVE}"
    make_task(folder / "slow", agent, files=files)
    return name


def test_tops_up_and_reruns_only_what_changed(embedded, tmp_path):
    for name in ("same", "edited"):
        make_task(tmp_path / name, f"echo working; (( INSPECT_COCO_EPOCH == 2 )) || {SOLVE}")
    write(tmp_path, {"greet/SKILL.md": SKILL})
    flags = [".", *embedded, *OBEY, "--no-check", "--resume", "--skill", "greet"]
    first = run(*flags, cwd=tmp_path)
    write(tmp_path, {"edited/starter/new.txt": "new"})
    second = run(*flags, "--epochs", 5, cwd=tmp_path)
    assert reused(second, "same") == [True, True, True, False, False]
    assert ids(second, "same")[:3] == ids(first, "same")
    assert second.outcomes("same") == ["pass", "fail", "pass", "pass", "pass"]
    assert reused(second, "edited") == [False] * 5

    log = read_eval_log(tmp_path / second.tasks["same"]["log"], resolve_attachments=True)
    assert log.results.scores[0].metrics["passed"].value == 4
    assert [sample.messages[-1].text for sample in log.samples] == ["working\n"] * 5

    for change in (["--env", "MODE=other"], ["--model", "other"]):
        assert not any(reused(run(*flags, *change, "--task", "same", cwd=tmp_path), "same"))
    write(tmp_path, {"greet/SKILL.md": SKILL + " Twice."})
    assert not any(reused(run(*flags, "--task", "same", cwd=tmp_path), "same"))


def test_ctrl_c_prints_results_tears_down_and_leaves_nothing(sandbox, tmp_path):
    teardown = '(( INSPECT_COCO_EPOCH != 3 )) || { echo "tore down $INSPECT_COCO_RUN_ID"; exit 1; }'
    name = stalling_task(tmp_path, **{"teardown.sh": teardown})
    make_task(tmp_path / "zlater", toml="[metadata]\nepochs = 50")
    flags = [".", *sandbox, *OBEY, "--no-check", "--jobs", 1, "--format", "json"]
    process = start("run", *flags, cwd=tmp_path, start_new_session=True)
    until(lambda: sleepers(name))
    os.killpg(process.pid, signal.SIGINT)
    result = finish(process)
    assert result.code == 3
    assert result.outcomes("slow") == ["pass", "pass"]
    assert result.tasks["slow"]["diagnosis"] != "healthy"
    assert "tore down R" in result.err and "--resume" in result.err
    assert not sleepers(name)


def test_a_killed_run_loses_nothing_and_spares_its_neighbour(sandbox, tmp_path):
    killed, spared = tmp_path / "killed", tmp_path / "spared"
    names = [stalling_task(folder) for folder in (killed, spared)]
    flags = [".", *sandbox, *OBEY, "--no-check", "--jobs", 1, "--format", "json"]
    victim, neighbour = (start("run", *flags, cwd=folder) for folder in (killed, spared))
    try:
        until(lambda: all(map(sleepers, names)))
        (log,) = killed.glob("logs/*.eval")
        until(lambda: len(read_eval_log_sample_summaries(log)) == 2)
        victim.kill()
        finish(victim)
        coco("doctor", cwd=tmp_path, env=isolated(tmp_path / "user"))
        until(lambda: not sleepers(names[0]))
        sleepers(names[1])[0].kill()
        assert finish(neighbour).outcomes("slow") == ["pass"] * 3
    finally:
        victim.kill()
        neighbour.kill()

    resumed = start("run", *flags, "--resume", cwd=killed)
    until(lambda: sleepers(names[0]))
    sleepers(names[0])[0].kill()
    assert reused(finish(resumed), "slow") == [True, True, False]


def test_a_killed_large_run_gets_its_buffered_epochs_back(embedded, tmp_path):
    name = stalling_task(tmp_path)
    flags = [".", *embedded, *OBEY, "--no-check", "--jobs", 1]
    victim = start("run", *flags, "--epochs", 400, cwd=tmp_path)
    until(lambda: sleepers(name))
    time.sleep(0.5)
    victim.kill()
    finish(victim)
    assert reused(run(*flags, "--epochs", 2, "--resume", cwd=tmp_path), "slow") == [True, True]


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="mounts a small disk")
def test_a_full_disk_stops_the_spending_and_loses_nothing(embedded, tmp_path):
    make_task(tmp_path / "big", f"head -c 30000 /dev/urandom | base64; {SOLVE}")
    (tmp_path / "logs").mkdir()
    script = """
        mount -t tmpfs -o size=1500k small logs
        "$@" > first.json 2> first.err
        mount -o remount,size=100m logs
        "$@" --resume > second.json
    """
    flags = [
        ".",
        *embedded,
        *OBEY,
        "--no-check",
        "--epochs",
        "40",
        "--jobs",
        "2",
        "--format",
        "json",
    ]
    private = ["unshare", "--mount", "--propagation", "private", "bash", "-c", script, "bash"]
    subprocess.run([*private, *COMMAND, "run", *flags], cwd=tmp_path, check=True)
    said = (tmp_path / "first.err").read_text()
    paid = said.count(": pass")
    assert 0 < paid < 40 and "--resume" in said and "Traceback" not in said, said
    epochs = json.loads((tmp_path / "second.json").read_text())["tasks"][0]["epochs"]
    assert (len(epochs), sum(epoch["reused"] for epoch in epochs)) == (40, paid)
