"""A suite's images, on a real engine."""

import secrets
import signal
import subprocess
import sys
import tempfile

import psutil
import pytest

from inspect_coco.sandboxes.docker import ownership
from support import docker
from support.cli import OBEY, SOLVE, await_children, finish, run, start, write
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
    assert all(f"{name}: could not build the image\n" in result.err for name in "abc")
    assert "Dockerfile" in result.tasks["a"]["next_step"]


def test_only_a_dead_runs_build_folder_is_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    killed = f"import os, {ownership.__name__} as o\nwith o.scratch_folder(): os._exit(0)"
    subprocess.run([sys.executable, "-c", killed], env={"TMPDIR": tmp_path}, check=True)
    with ownership.scratch_folder() as alive:
        assert len(ownership.remove_dead_scratch()) == 1
        assert [*map(str, tmp_path.iterdir())] == [alive]


def test_four_builds_run_at_once_and_ctrl_c_ends_them(tmp_path):
    for number in range(6):
        with_image(tmp_path / str(number), f"sleep 100 # {secrets.token_hex(8)}")
    process = start("run", ".", *FLAGS, cwd=tmp_path)
    await_children(process, 4, lambda argv: argv[1:2] == ["build"] and argv[0].endswith("docker"))
    everything = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.SIGINT)
    result = finish(process, timeout=60)
    assert (result.code, result.err.count("Building ")) == (3, 4)
    _, alive = psutil.wait_procs(everything, timeout=20)
    assert [p for p in alive if p.status() != psutil.STATUS_ZOMBIE] == []
