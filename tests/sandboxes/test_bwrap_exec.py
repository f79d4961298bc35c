"""What a caller of `exec` can rely on."""

# ruff: noqa: F401, F811 (fixtures are imported)

import os
import pty
import subprocess
import uuid

import anyio
import psutil
import pytest
from inspect_ai.util import SandboxTimeoutError, override_sandbox_output_limit

from support.bwrap import MARKS, anyio_backend, bash, box, named, output, sandbox, until

pytestmark = MARKS

SERVE = "mkdir site; echo {text} >site/x; cd site; python -m http.server 80 &"
FETCH = """
until exec 3<>/dev/tcp/127.0.0.1/80; do sleep 0.05; done 2>/dev/null
printf 'GET /x HTTP/1.0\r\n\r\n' >&3; tail -n 1 <&3
"""


async def test_servers_outlive_their_commands_and_share_a_port():
    async with sandbox() as first, sandbox() as second:
        await output(first, SERVE.format(text="one"))
        await output(second, SERVE.format(text="two"))
        assert [await output(first, FETCH), await output(second, FETCH)] == ["one", "two"]


async def test_background_output_neither_blocks_nor_breaks(box):
    script = "mkfifo go done; (read <go; head -c 5000000 /dev/zero; echo $? >done) & echo early"
    assert await output(box, script) == "early"
    assert await output(box, "echo >go; cat done") == "0"


async def test_exec_returns_while_a_child_floods_its_output(box):
    assert (await bash(box, "yes & exit 7")).returncode == 7


async def test_background_processes_are_dead_when_the_sandbox_has_closed():
    name = uuid.uuid4().hex
    async with sandbox() as environment:
        await output(environment, f"setsid bash -c 'exec -a {name} sleep 600' &")
        await until(lambda: named(name))
    assert not named(name)


async def test_a_timeout_keeps_the_output_and_runs_nothing_twice(box):
    with pytest.raises(SandboxTimeoutError) as raised:
        await bash(box, "echo ran | tee -a log; sleep 600", timeout=1)
    assert raised.value.truncated_output == "ran\n"
    assert await box.read_file("log") == "ran\n"


async def test_cancelling_kills_the_command_and_its_children(box):
    name = uuid.uuid4().hex
    async with anyio.create_task_group() as group:
        group.start_soon(bash, box, f"trap '' TERM; (exec -a {name} sleep 600) & wait")
        await until(lambda: named(name))
        group.cancel_scope.cancel()
    await until(lambda: not named(name))
    assert await output(box, "echo fine") == "fine"


async def test_long_output_keeps_its_end_and_bad_bytes_are_replaced(box):
    with override_sandbox_output_limit(1000):
        result = await bash(box, r"head -c 12000000 /dev/zero; printf '\377end'")
    assert result.stdout == "\0" * 996 + "\ufffdend"


async def test_streams_can_be_opened_by_name(box):
    result = await bash(box, "cat /dev/stdin >/dev/stdout; echo b >/dev/stderr", input="a")
    assert (result.stdout, result.stderr) == ("a", "b\n")


@pytest.mark.parametrize(
    ("argv", "cwd", "code"),
    [(["no-such"], None, 127), (["true"], "no-such", 127), (["echo", "\0"], None, 126)],
)
async def test_a_command_that_cannot_start_fails(box, argv, cwd, code):
    result = await box.exec(argv, cwd=cwd)
    assert result.returncode == code
    assert "cannot run the command" in result.stderr


async def test_a_script_that_exits_126_is_a_result(box):
    assert (await bash(box, "/etc/passwd")).returncode == 126


async def test_variables_are_on_no_command_line(box):
    name, secret = uuid.uuid4().hex, uuid.uuid4().hex
    script = f"(exec -a {name} sleep 600) & echo $KEY"
    assert await output(box, script, env={"KEY": secret}) == secret
    await until(lambda: named(name))
    assert secret not in str([p.info for p in psutil.process_iter(["cmdline"])])
    assert await output(box, "echo ${KEY-unset}") == "unset"


async def test_commands_see_each_other_and_orphans_are_reaped(box):
    pid = await output(box, "sleep 600 & echo $!")
    assert await output(box, f"cut -d' ' -f4 /proc/{pid}/stat") == "1"
    await output(box, f"kill {pid}; while [ -e /proc/{pid} ]; do sleep 0.01; done")


@pytest.mark.parametrize(
    "script",
    [
        "kill -9 -1",
        "kill -9 0",
        "pkill python; pkill sleep; pkill -9 slirp4netns; pkill -9 bwrap; pkill bash",
        "for signal in {1..64}; do kill -$signal 1; done",
        "prlimit --pid 1 --cpu=0 --nofile=0",
    ],
)
async def test_killing_from_within_does_not_end_the_sandbox(script):
    async with sandbox(network=True) as environment:
        assert await output(environment, "uname -n") == "sandbox"
        await bash(environment, script)
        assert await output(environment, "grep -c 'cpu time *unlimited' /proc/1/limits") == "1"


TAKE_OVER = """
import ctypes, os, sys
for pid in (int(sys.argv[1]), 1):
    print("traced" if ctypes.CDLL(None).ptrace(0x4206, pid, 0, 0) == 0 else "refused")
    for name in ("mem", "fd/0"):
        try:
            with open(f"/proc/{pid}/{name}", "r+b", 0) as file:
                name == "mem" or file.write(b"exit 0\\n")
            print("written")
        except OSError:
            print("refused")
"""


async def test_one_command_cannot_take_over_another(box):
    await output(box, "mkfifo pid go")
    results = []

    async def victim():
        results.append(await box.exec(["bash"], input="echo $$ >pid; read <go\nexit 3\n"))

    async with anyio.create_task_group() as group:
        group.start_soon(victim)
        said = await output(box, "python - $(cat pid); echo >go", input=TAKE_OVER)
    assert said.split() == ["refused"] * 6
    assert results[0].returncode == 3


async def test_many_sandboxes_and_commands_at_once_keep_their_own_results():
    results = {}

    async def command(environment, number, code):
        result = await bash(environment, f"cat mine; exit {code}")
        results[number, code] = result.stdout, result.returncode

    async def epoch(number):
        async with sandbox(network=True) as environment:
            await environment.write_file("mine", str(number))
            async with anyio.create_task_group() as commands:
                for code in range(3):
                    commands.start_soon(command, environment, number, code)
            await until(lambda: len(results) == 180)

    async with sandbox(network=True):
        pass
    before = psutil.Process().num_fds()
    async with anyio.create_task_group() as group:
        for number in range(60):
            group.start_soon(epoch, number)
    assert results == {(n, code): (str(n), code) for n in range(60) for code in range(3)}
    assert psutil.Process().num_fds() <= before


async def test_the_connection_is_a_shell_with_a_terminal_of_its_own(box):
    await box.write_file("note", "inside")
    command = (await box.connection()).command
    keyboard, terminal = pty.openpty()
    probe = "stat -Lc %d /proc/$$/fd/* >devices; [[ $- = *i* ]] && cat note - <<<$USER >seen"
    os.write(keyboard, b"\n")
    shell = subprocess.Popen(command, shell=True, stdin=terminal, stdout=terminal)
    screen = b""
    while b"$ " not in screen:
        screen += os.read(keyboard, 4096)
    os.write(keyboard, f"{probe}; exit 5\n".encode())
    assert shell.wait(60) == 5
    assert await box.read_file("seen") == "insideagent\n"
    assert str(os.fstat(terminal).st_dev) not in (await box.read_file("devices")).split()
    os.close(keyboard)
    os.close(terminal)


async def test_the_connection_takes_piped_input_and_ends_with_the_sandbox():
    async with sandbox() as environment:
        command = (await environment.connection()).command
        options = {"shell": True, "capture_output": True, "text": True, "timeout": 60}
        assert (
            "42" in subprocess.run(command, input="sleep 600 & echo $((6 * 7))\n", **options).stdout
        )
    assert "no longer running" in subprocess.run(command, input="", **options).stderr
    with pytest.raises(ConnectionError):
        await environment.connection()
