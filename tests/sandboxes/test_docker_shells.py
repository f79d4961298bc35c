"""Our scripts share an exec, and an agent gains nothing by that."""

import anyio
import pytest

from inspect_coco.box.box import CONTROL, Box, Command
from inspect_coco.secrets import Secrets
from support.docker import prepare, running

pytestmark = [pytest.mark.docker, pytest.mark.anyio]


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def box(tmp_path):
    async with running(prepare(tmp_path)) as sandbox:
        box = Box(sandbox, Secrets())
        await box.script(f"mkdir -m 777 {CONTROL}")
        box.workdir = "/workspace"
        yield box


async def shell_of(box, **options):
    """The supervisor's process id, from a script that must also get its payload whole."""
    payload = bytes(range(256)) * 1000
    body = "section shell; printf $PPID; section size; payload | wc -c"
    found = await box.script(body, payload=payload, **options)
    assert int(found["size"]) == len(payload)
    return int(found["shell"])


async def test_one_shell_serves_each_user(box):
    users = (None, "nobody") * 2
    root, nobody, *again = [await shell_of(box, user=user) for user in users]
    assert [root, nobody] == again and root != nobody


@pytest.mark.parametrize(
    "meddling",
    [
        "kill -KILL {}",
        "kill -STOP {}",
        "kill -TERM {}",
        "echo >/proc/{}/fd/0",
        "printf 'a\\nb c\\n10 0\\ntouch /ran' >/proc/{}/fd/0",
        "echo noise >/proc/{}/fd/1",
    ],
)
async def test_a_shell_that_was_meddled_with_is_replaced(box, meddling):
    first = await shell_of(box)
    assert (await box.sandbox.exec(["bash", "-c", meddling.format(first)])).success
    assert await shell_of(box) != first
    assert "ran" not in await box.script("[[ ! -e /ran ]] || section ran")


@pytest.mark.parametrize("unread", [b"x", b"a\nb\n", bytes(5 << 20)], ids=len)
async def test_a_payload_that_was_not_read_does_not_reach_the_next_script(box, unread):
    await box.script("", payload=unread)
    await shell_of(box)


async def test_a_command_cannot_read_the_shells_input(box):
    line = "cat; ls -l /proc/$$/fd | grep -c pipe:"
    finished, output = await box.run_for_output(Command("agent", line, 20))
    assert (finished.timed_out, output.strip()) == (False, "0")


async def test_an_agent_is_killed_whichever_shell_ran_it(box):
    """The second shell is there already when the sandbox's own processes are noted."""
    async with anyio.create_task_group() as tasks:
        for own, other in ("ab", "ba"):
            meet = f"touch /{own}; until [[ -e /{other} ]]; do sleep 0.02; done"
            tasks.start_soon(box.script, meet)
    await box.note_processes()
    # Ending with an error lets the first one go.
    await box.script("section end; exit 1")
    assert (await box.run(Command("agent", "exec sleep 987", 1))).timed_out
    assert not (await box.sandbox.exec(["pgrep", "-x", "sleep"])).success
