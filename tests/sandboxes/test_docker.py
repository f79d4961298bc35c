"""Single containers, on a real engine."""

import os
import secrets
import shlex
import subprocess
import sys
from pathlib import Path

import anyio
import pytest
from inspect_ai.util import SandboxUnavailableError

from inspect_coco.box.box import CONTROL, Box, Command
from inspect_coco.errors import EpochError
from inspect_coco.sandboxes import docker
from inspect_coco.sandboxes.docker.ownership import OWNER, owner
from inspect_coco.sandboxes.request import PROGRAMS_DIR, Program
from inspect_coco.secrets import Secrets
from support.docker import cli, image, labelled, prepare, running

pytestmark = [pytest.mark.docker, pytest.mark.anyio]


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def sandbox(tmp_path):
    async with running(prepare(tmp_path)) as started:
        yield started


async def bash(sandbox, script, **options):
    return await sandbox.exec(["bash", "-c", script], **{"timeout": 60, **options})


def built(folder, lines, **settings):
    (folder / "Dockerfile").write_text(f"FROM {image()}\n{lines}\n")
    return prepare(folder, image=None, build_context=folder, **settings)


async def test_a_child_that_holds_the_outputs_lives_on_and_can_write(sandbox):
    child = "until [ -e go ]; do sleep 0.05; done; seq 300000 && seq 300000 >&2 && touch wrote"
    result = await bash(sandbox, f"({child}) & echo started; exit 3")
    assert (result.returncode, result.stdout, result.stderr) == (3, "started\n", "")
    # Past the two seconds after which the engine closes an exec's pipes.
    await anyio.sleep(2.5)
    assert (await bash(sandbox, "touch go; until [ -e wrote ]; do sleep 0.05; done")).success


async def test_orphans_are_reaped_and_commands_leave_nothing(sandbox):
    await bash(sandbox, "for i in 1 2 3; do (true &) ; done >/dev/null 2>&1; sleep 0.2")
    states = (await bash(sandbox, "sleep 0.2; ps -eo stat=")).stdout.split()
    assert states and not [state for state in states if state[0] in "ZT"]


async def test_killing_everything_ends_neither_the_sandbox_nor_the_caller(sandbox):
    for script in ("pkill sleep", "pkill tail", "pkill bash", "pkill -INT bash", "pkill -9 sh"):
        await bash(sandbox, script)
    result = await bash(sandbox, "kill -9 -1; echo alive; exit 4")
    assert (result.returncode, result.stdout) == (4, "alive\n")
    assert (await bash(sandbox, "true")).success


async def test_output_keeps_its_end_and_replaces_bad_bytes(sandbox):
    result = await bash(sandbox, r"head -c 12M /dev/zero; printf '\377end'")
    assert result.stdout.endswith("\ufffdend") and len(result.stdout) <= 10 << 20


async def test_input_need_not_be_read(sandbox):
    result = await bash(sandbox, "echo done", input=bytes(16 << 20))
    assert (result.returncode, result.stdout) == (0, "done\n")


async def test_a_cancelled_command_is_killed_and_ran_once(sandbox):
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(bash, sandbox, "echo ran >>runs; sleep 987 & sleep 987")
        await bash(sandbox, "until [ -e runs ]; do sleep 0.02; done")
        tasks.cancel_scope.cancel()
    assert (await bash(sandbox, "cat runs; pgrep -x sleep")).stdout == "ran\n"


async def test_a_variable_is_on_no_command_line(sandbox):
    value = secrets.token_hex(12)
    result = await bash(sandbox, "echo $KEY; cat /proc/*/cmdline", env={"KEY": value})
    assert result.stdout.count(value) == 1
    assert value not in cli("inspect", sandbox.name)


async def test_a_sandbox_wrecked_from_within_gives_a_failure(sandbox):
    await bash(sandbox, "rm -rf /usr/bin /bin")
    assert not (await bash(sandbox, "true")).success


async def test_the_memory_cap_holds(tmp_path):
    prepared = prepare(tmp_path, memory_mb=64, storage_mb=5)
    assert prepared.facts["memory"] == "64 MiB"
    async with running(prepared) as sandbox:
        assert (await bash(sandbox, "python -c 'b\"x\" * (200 << 20)'")).returncode == 137
        assert not (await bash(sandbox, "head -c 8M /dev/zero >big")).success
        limit = await bash(sandbox, "cat /sys/fs/cgroup/{,pids/}pids.max")
        assert limit.stdout.strip() == prepared.facts["processes"]


@pytest.mark.parametrize("action", [["rm", "--force"], ["stop"]])
async def test_an_end_from_outside_is_no_failure(sandbox, action):
    async def interfere():
        await bash(sandbox, "until [ -e started ]; do sleep 0.02; done")
        await anyio.to_thread.run_sync(cli, *action, sandbox.name)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(interfere)
        with pytest.raises(SandboxUnavailableError):
            await bash(sandbox, "touch started; sleep 50")
    with pytest.raises(SandboxUnavailableError):
        await bash(sandbox, "true")


async def test_no_network_leaves_only_loopback(tmp_path):
    async with running(prepare(tmp_path, network=False)) as sandbox:
        routes = await bash(sandbox, "tail -n +2 /proc/net/route; getent hosts localhost >&2")
        assert routes.success and routes.stdout == ""


async def test_two_epochs_cannot_reach_each_other(sandbox, tmp_path):
    await bash(sandbox, "python -m http.server 8000 &>/dev/null &")
    address = (await bash(sandbox, "hostname -i")).stdout.strip()
    fetch = f"curl -sf -m 1 {address}:8000"
    assert (await bash(sandbox, f"until {fetch}; do sleep 0.05; done")).success
    async with running(prepare(tmp_path)) as other:
        assert not (await bash(other, fetch)).success


async def test_only_what_a_command_left_counts_as_a_stray(tmp_path):
    lines = "HEALTHCHECK --interval=10ms CMD [ ! -e /busy ] || { sleep 60; true; }"
    async with running(built(tmp_path, lines, service="main")) as sandbox:
        box = Box(sandbox, Secrets())
        await box.note_processes()
        await box.script(f"mkdir {CONTROL}; touch /busy; until pgrep -x sleep; do sleep 0.02; done")

        async def strays(user=None):
            body = 'find_strays; section names; for p in "${strays[@]}"; do cat /proc/$p/comm; done'
            return (await box.script(body, user=user))["names"].split()

        for user in (None, "nobody") * 3:
            assert await strays(user) == []
        # It holds the outputs, so the command's shell stays too.
        await box.script("tail -f /dev/null &")
        assert await strays() == ["tail"]
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(box.run, Command("agent", "touch /began; exec tail -f /began", 60))
            await bash(sandbox, "until [ -e /began ]; do sleep 0.02; done")
            assert (await strays()).count("tail") == 2
            tasks.cancel_scope.cancel()
        await box.kill_strays()
        left = (await bash(sandbox, "ps -eo comm=")).stdout.split()
        assert "sleep" in left and "tail" not in left


async def test_an_image_with_its_own_user_and_entrypoint(tmp_path):
    lines = 'USER nobody\nWORKDIR /srv/app\nENTRYPOINT ["false"]'
    for workdir, expected in (("/workspace", "/workspace"), (None, "/srv/app")):
        async with running(built(tmp_path, lines, workdir=workdir)) as sandbox:
            result = await bash(sandbox, "touch file && whoami && pwd")
            assert result.stdout.split() == ["nobody", expected]


async def test_a_harbor_entrypoint_finishes_first(tmp_path):
    lines = """ENTRYPOINT ["sh", "-c", "sleep 0.3; touch /ready; exec \\"$@\\"", "sh"]"""
    async with running(built(tmp_path, lines, service="main")) as sandbox:
        assert (await bash(sandbox, "test -e /ready")).success


async def test_builds_are_keyed_by_content_and_hold_no_tests(tmp_path):
    results = []
    for name, text in (("a", "same"), ("b", "same"), ("c", "other")):
        (tmp_path / name / "tests").mkdir(parents=True)
        (tmp_path / name / "tests/test.sh").write_text(name)
        (tmp_path / name / "data").write_text(text)
        results.append(built(tmp_path / name, "COPY . /app"))
    assert results[0].identity == results[1].identity != results[2].identity
    async with running(results[0]) as sandbox:
        assert (await bash(sandbox, "ls /app")).stdout.split() == ["Dockerfile", "data"]


def test_a_failed_build_shows_its_output(tmp_path):
    with pytest.raises(EpochError, match="went wrong"):
        built(tmp_path, "RUN echo went wrong; false")


@pytest.mark.parametrize("copied", [False, True])
async def test_programs_appear_and_the_host_keeps_its_files(tmp_path, copied):
    (tmp_path / "tool/logs").mkdir(parents=True)
    (tmp_path / "tool/run").write_text("folder ")
    (tmp_path / "single").write_text("file")
    programs = (Program("a", tmp_path / "tool"), Program("b", tmp_path / "single"))
    hidden = (tmp_path / "tool/logs",) if copied else ()
    async with running(prepare(tmp_path, programs=programs, hidden=hidden)) as sandbox:
        result = await bash(sandbox, "cat a/run b/single; echo x >a/run", cwd=PROGRAMS_DIR)
        assert result.stdout == "folder file"
        assert (await bash(sandbox, f"test -e {PROGRAMS_DIR}/a/logs")).success != copied
    assert (tmp_path / "tool/run").read_text() == "folder "


async def test_the_connection_command_opens_a_shell(sandbox):
    command = shlex.split((await sandbox.connection()).command.replace("-it", "-i"))
    assert (await anyio.run_process(command, input=b"pwd")).stdout == b"/workspace\n"


async def test_a_start_cancelled_at_any_point_leaves_nothing(tmp_path):
    prepared = prepare(tmp_path)
    for delay in (0, 0.005, 0.02, 0.08):
        with anyio.move_on_after(delay):
            async with running(prepared):
                await anyio.sleep_forever()
    assert labelled(f"{OWNER}={owner()}") == []


HARNESS = """
import anyio, pathlib
from support.docker import prepare, running
async def main():
    async with running(prepare(pathlib.Path.cwd())) as sandbox:
        print(sandbox.name, flush=True)
        await sandbox.exec(["sleep", "100"])
anyio.run(main)
"""


async def test_a_killed_run_stops_its_agent_and_only_its_leftovers_go(sandbox):
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, "-c", HARNESS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as harness:
        name = harness.stdout.readline().strip()
        harness.kill()
    with anyio.fail_after(30):
        while cli("ps", "-qf", f"name={name}"):
            await anyio.sleep(0.1)
    docker.remove_leftovers()
    assert name and not cli("ps", "-aqf", f"name={name}")
    assert (await bash(sandbox, "true")).success
