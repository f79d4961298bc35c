"""Kills, outages and other runs."""

# ruff: noqa: F401, F811 (fixtures are imported)

import json
import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import anyio
import psutil
import pytest
from inspect_ai.util import SandboxUnavailableError

from inspect_coco.sandboxes import bwrap
from inspect_coco.sandboxes.bwrap import client, plan
from inspect_coco.sandboxes.bwrap.config import BwrapConfig
from support.bwrap import (
    MARKS,
    anyio_backend,
    bash,
    box,
    harness,
    is_gone,
    named,
    output,
    sandbox,
    until,
)

pytestmark = MARKS


def processes(environment):
    init = psutil.Process(environment._session._address["init"])
    supervisor = init.parent().parent()
    slirp = next(child for child in supervisor.children() if child.name() == "slirp4netns")
    return {"init": init, "bwrap": init.parent(), "supervisor": supervisor, "slirp": slirp}


@pytest.mark.parametrize("victim", ["init", "bwrap", "supervisor", "slirp"])
async def test_a_kill_from_the_host_is_an_outage(victim):
    name = uuid.uuid4().hex

    async def wait_for_outage():
        with pytest.raises(SandboxUnavailableError, match="killed from the host"):
            await bash(environment, f"exec -a {name} sleep 600")

    async with sandbox(network=True) as environment:
        ours = processes(environment)
        async with anyio.create_task_group() as group:
            group.start_soon(wait_for_outage)
            group.start_soon(wait_for_outage)
            await until(lambda: len(named(name)) == 2)
            ours[victim].kill()
        await wait_for_outage()
    await until(lambda: all(map(is_gone, ours.values())) and not named(name))


async def test_sandboxes_outlive_the_launcher_and_new_ones_still_start():
    async with sandbox(network=True) as old:
        launcher = processes(old)["supervisor"].parent()
        launcher.kill()
        await until(lambda: is_gone(launcher))
        async with sandbox() as new:
            assert [await output(old, "echo a"), await output(new, "echo b")] == ["a", "b"]
    folders = old._session._address["cgroups"]
    await until(lambda: bwrap.remove_leftovers() is None or not any(map(os.path.exists, folders)))


async def test_a_sandbox_that_cannot_start_says_why():
    good = plan.make(BwrapConfig(network=False))[0]
    with pytest.raises(SandboxUnavailableError, match=r"could not start.*/no/such/folder"):
        await client.Session.start(good | {"seal": ["--ro-bind", "/no/such/folder", "/x"]})


async def test_a_start_that_is_cancelled_leaves_nothing(box):
    launcher = psutil.Process(box._session._address["init"]).parent().parent().parent()
    before = set(launcher.children(recursive=True))
    for delay in (0, 0.002, 0.005, 0.01, 0.015):
        with anyio.move_on_after(delay):
            await (await client.Session.start(plan.make(BwrapConfig())[0])).close()
    await until(lambda: set(launcher.children(recursive=True)) <= before)


async def test_deleting_everything_is_a_failure_and_no_outage():
    async with sandbox() as environment:
        await output(environment, "cd /; rm -rf /workspace /tmp /home")
        assert not (await bash(environment, "ls /workspace")).success
        assert await output(environment, "echo fine", cwd="/") == "fine"


async def test_closing_the_root_folder_is_a_failure_and_no_outage(box):
    await bash(box, "chmod 0 /")
    # Long enough for the memory to be polled.
    await anyio.sleep(0.3)
    assert not (await bash(box, "true")).success


async def test_a_loop_that_stops_every_process_ends_with_the_sandbox():
    name = uuid.uuid4().hex
    async with sandbox() as environment:
        loop = f"exec -a {name} bash -c 'while :; do kill -STOP -1; done'"
        with anyio.move_on_after(1):
            await bash(environment, f"({loop}) &>/dev/null &")
        await until(lambda: named(name))
        for _ in range(5):
            with anyio.move_on_after(0.1):
                await bash(environment, "true")
    assert not named(name)


OTHER_RUN = """
import json, signal
signal.signal(signal.SIGINT, lambda *_: None)
async with sandbox(network=True) as box:
    await output(box, "setsid sleep 600 & sleep 600 &")
    await output(box, "until [ $(pgrep -c sleep) = 2 ]; do :; done; pkill -STOP -n sleep")
    print(json.dumps(box._session._address["cgroups"]))
    input()
    print(await output(box, "pgrep -c sleep"))
    await bash(box, "sleep 600")
"""


async def test_ctrl_c_spares_a_runs_sandboxes_and_sigkill_takes_only_its_own(box):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(harness(OTHER_RUN), start_new_session=True, **pipes) as other:
        try:
            cgroups = json.loads(other.stdout.readline())
            os.killpg(other.pid, signal.SIGINT)
            bwrap.remove_leftovers()
            other.stdin.write("\n")
            assert other.stdout.readline() == "2\n"
            family = psutil.Process(other.pid).children(recursive=True)
        finally:
            other.kill()
    assert len(family) >= 7
    await until(lambda: all(map(is_gone, family)))
    assert not any(map(os.path.exists, cgroups))
    assert await output(box, "echo fine") == "fine"


TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.solver import solver
from inspect_ai.util import sandbox

@solver
def look():
    async def solve(state, generate):
        result = await sandbox().exec(["sh", "-c", "cat given made; whoami"])
        open("seen", "w").write(result.stdout)
        return state
    return solve

@task
def plain():
    sample = Sample(input="x", files={"given": "one "}, setup="#!/bin/sh\\nprintf 'two ' >made")
    return Task(dataset=[sample], solver=look())
"""


def test_plain_inspect_eval(tmp_path):
    (tmp_path / "plain.py").write_text(TASK)
    inspect = Path(sys.executable).with_name("inspect")
    argv = [inspect, "eval", "plain.py", "--sandbox", "bwrap", "--model", "none"]
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    result = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (tmp_path / "seen").exists(), result.stdout + result.stderr
    assert (tmp_path / "seen").read_text() == "one two agent\n"
