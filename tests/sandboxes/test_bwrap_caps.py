"""Caps, each met with a bounded load."""

# ruff: noqa: F401, F811 (fixtures are imported)

import os
import subprocess
from pathlib import Path

import anyio
import pytest
from inspect_ai.util import SandboxUnavailableError

from inspect_coco.sandboxes.bwrap import caps, plan
from inspect_coco.sandboxes.bwrap.client import Session
from inspect_coco.sandboxes.bwrap.config import BwrapConfig
from inspect_coco.sandboxes.bwrap.provider import BwrapSandbox
from inspect_coco.sandboxes.bwrap.supervisor import cgroups
from support.bwrap import MARKS, anyio_backend, bash, box, output, prepare, sandbox, until

pytestmark = MARKS

FILL_PROCESSES = """
import os
started = 0
try:
    while started < {limit}:
        os.posix_spawn("/bin/sleep", ["sleep", "600"], {{}})
        started += 1
except BlockingIOError:
    pass
print(started)
"""


def needs_cgroup(fact, **settings):
    if "cgroup" not in prepare(**settings).facts[fact]:
        pytest.skip("no writable cgroup")


async def test_disk():
    async with sandbox(storage_mb=8) as environment:
        for folder in ("/dev/shm", "/tmp", "/workspace"):
            result = await bash(environment, f"head -c 20M /dev/zero >{folder}/big")
            assert "No space left" in result.stderr
            await output(environment, f"rm {folder}/big")
    assert prepare(storage_mb=8).facts["disk"] == "8 MB (tmpfs)"


async def test_memory_kills_the_glutton_and_spares_the_sandbox():
    async with sandbox(memory_mb=64) as environment:
        hold = "python -c 'import time; data = b\"x\" * ({} << 20); time.sleep({})'"
        assert (await bash(environment, hold.format(300, 20))).returncode == 137
        await output(environment, hold.format(20, 0.3))


async def test_address_space_and_shared_pages_are_not_counted():
    code = """
import mmap, os, time
space = mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE)
data = b"x" * (30 << 20)
children = [os.fork() or (time.sleep(0.5), os._exit(0)) for _ in range(4)]
assert not any(os.wait()[1] for _ in children)
"""
    async with sandbox(memory_mb=64) as environment:
        await output(environment, "python", input=code)


async def test_memory_filled_with_files_fails_and_is_no_outage():
    needs_cgroup("memory")
    async with sandbox(memory_mb=32) as environment:
        assert not (await bash(environment, "head -c 200M /dev/zero >big")).success
        for _ in range(3):
            assert not (await bash(environment, "python -c 'b\"x\" * (20 << 20)'")).success


async def test_processes(box):
    script = FILL_PROCESSES.format(limit=caps.MAX_PROCESSES + 100)
    assert 1000 < int(await output(box, "python", input=script)) < caps.MAX_PROCESSES
    # One place is free, so a command can still clear the rest away.
    await output(box, "kill -9 -1")
    assert await output(box, "echo fine | cat") == "fine"


async def test_a_sandbox_at_its_process_cap_fails_and_is_no_outage(box):
    script = FILL_PROCESSES.format(limit=caps.MAX_PROCESSES + 100)
    await box.write_file("fill.py", f"{script}\nopen('full', 'w')\nos.wait()")
    async with anyio.create_task_group() as group:
        group.start_soon(box.exec, ["python", "fill.py"])
        init = box._session._address["init"]
        await until(Path(f"/proc/{init}/root/workspace/full").exists)
        result = await bash(box, "true")
        group.cancel_scope.cancel()
    assert result.returncode == 126
    assert "temporarily unavailable" in result.stderr


async def test_memory_that_the_host_lacks_is_an_outage():
    needs_cgroup("memory")
    good = plan.make(BwrapConfig(network=False))[0]
    cgroup = next(c for c in good["cgroups"] if "memory" in str(c["settings"]))
    # A cgroup around the sandbox's stands for a host with little memory.
    host = Path(cgroup["parent"], f"inspect-coco-{os.getpid()}-host")
    settings = {
        name: "0" if cap == "0" else str(48 << 20) for name, cap in cgroup["settings"].items()
    }
    settings.pop("pids.max", None)
    cgroups.create(str(host), {"settings": settings})
    if (host / "cgroup.subtree_control").exists():
        (host / "cgroup.subtree_control").write_text("+memory +pids")
    session = await Session.start(good | {"cgroups": [cgroup | {"parent": str(host)}]})
    try:
        with pytest.raises(SandboxUnavailableError, match="host ran out of memory"):
            await bash(BwrapSandbox(session), "python -c 'b\"x\" * (200 << 20)'")
    finally:
        await session.close()
        await until(lambda: cgroups.remove(str(host)))


async def test_cpus_are_set_in_the_cgroup():
    needs_cgroup("cpus", cpus=0.5)
    async with sandbox(cpus=0.5) as environment:
        folders = map(Path, environment._session._address["cgroups"])
        files = [f / name for f in folders for name in ("cpu.max", "cpu.cfs_quota_us")]
        assert [file.read_text().split()[0] for file in files if file.exists()] == ["50000"]


async def test_only_a_dead_runs_cgroups_are_leftovers():
    needs_cgroup("memory")
    with subprocess.Popen(["true"]) as ended:
        pass
    parent = caps.choose(None, None, None).cgroups[0]["parent"]
    dead, alive = (Path(parent, f"inspect-coco-{pid}-0") for pid in (ended.pid, os.getpid()))
    dead.mkdir()
    alive.mkdir()
    try:
        caps.remove_dead_cgroups()
        assert (dead.exists(), alive.exists()) == (False, True)
    finally:
        alive.rmdir()


def test_version_2_cgroups_go_beside_our_own(tmp_path):
    for folder, enabled in (("app.slice", "memory pids io"), ("app.slice/terminal.scope", "")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "cgroup.procs").touch()
        (tmp_path / folder / "cgroup.subtree_control").write_text(enabled)
    home = (tmp_path / "app.slice", 2)
    found = caps.find_homes("0::/app.slice/terminal.scope\n", tmp_path)
    assert found == {"memory": home, "pids": home}
    assert caps.find_homes("0::/elsewhere/x\n4:memory:/x\n", tmp_path) == {}
