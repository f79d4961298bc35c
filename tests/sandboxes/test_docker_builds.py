"""A suite's images, on a real engine."""

import secrets
import signal
import time

import psutil
import pytest

from support import docker
from support.cli import OBEY, SOLVE, finish, run, start, write
from support.harbor_tasks import SOLVED, rewarding

pytestmark = pytest.mark.docker
FLAGS = ("--sandbox=docker", *OBEY, "--epochs=1", "--no-check", "--jobs=8")


def with_image(folder, step):
    files = {
        "task.toml": "",
        "instruction.md": SOLVE,
        "environment/Dockerfile": f"FROM {docker.image()}\nWORKDIR /app\nRUN {step}\n",
        "tests/test.sh": f"#!/bin/bash\n{rewarding(SOLVED)}\n",
    }
    write(folder, files)


def test_a_shared_image_is_tried_once_and_its_failure_stops_no_other_task(tmp_path):
    mark = secrets.token_hex(8)
    for name in "abc":
        with_image(tmp_path / name, f"echo {mark} went wrong; false")
    with_image(tmp_path / "sound", f"echo {mark}")
    result = run(".", *FLAGS, cwd=tmp_path)
    assert (result.code, result.outcomes("sound")) == (3, ["pass"])
    assert all("went wrong" in result.tasks[name]["epochs"][0]["reason"] for name in "abc")
    assert result.err.count("Building ") == 2


def test_four_builds_run_at_once_and_ctrl_c_ends_them(tmp_path):
    for number in range(6):
        with_image(tmp_path / str(number), f"sleep 100 # {secrets.token_hex(8)}")
    process = start("run", ".", *FLAGS, cwd=tmp_path)
    builds = []
    while len(builds) < 4 and process.poll() is None:
        time.sleep(0.2)
        children = psutil.Process(process.pid).children()
        builds = [c for c in children if "build" in (c.as_dict(["cmdline"])["cmdline"] or ())]
    everything = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.SIGINT)
    result = finish(process, timeout=60)
    assert (result.code, result.err.count("Building ")) == (3, 4)
    _, alive = psutil.wait_procs(everything, timeout=20)
    assert [p for p in alive if p.status() != psutil.STATUS_ZOMBIE] == []
