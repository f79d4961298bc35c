"""Run one command in a container.

The engine alone will not do. When a background child holds the command's outputs, it keeps the
exit code back for two seconds and then closes the pipes, which kills the child at its next write.
So a small shell runs the command, reports the exit code in the stream, and stays if it must.
"""

from __future__ import annotations

import re
import secrets
from contextlib import suppress

import anyio

from inspect_coco.sandboxes.base import Command, Output
from inspect_coco.sandboxes.docker.channel import STDERR, STDOUT, Channel
from inspect_coco.sandboxes.docker.engine import Engine, EngineError

_KILL_TIMEOUT = 5
_MARK_BYTES = 32
_CODE_BYTES = 3
_SCRIPT_BYTES = 1 << 18

# The mark comes on stdin, where no other process sees it, and only once we know the shell's
# process group: a command that has started can always be killed. The command's standard error is
# kept apart from the shell's own, which would add "Killed". A later process that we may not look
# into could hold the outputs too, unless it is a zombie or another exec (its parent is 0).
_SUPERVISOR = r"""
printf '%s %s\n' "$0" $$
read -r coco_mark || exit
[ "$coco_mark" ] || { cd -- "$1" || exit 126; shift; exec "$@"; }
trap : HUP INT QUIT TERM USR1 USR2
exec 9>&2 2>/dev/null
(exec 2>&9 9>&-; cd -- "$1" || exit 126; shift; exec "$@")
set -- $?
printf '%s%03d' "$coco_mark" "$1"
printf '%s%03d' "$coco_mark" "$1" >&9
for p in /proc/[0-9]*; do
  read -r line <"$p/stat" || continue
  case $line in "$$ "* | *") Z "* | *") "?" 0 "*) continue ;; esac
  [ "${p#/proc/}" -gt $$ ] && [ ! -e "$p/root" ] && [ -e "$p" ] && kill -STOP $$
  for f in "$p"/fd/*; do
    if [ "$f" -ef /proc/$$/fd/1 ] || [ "$f" -ef /proc/$$/fd/9 ]; then kill -STOP $$; fi
  done
done
exit "$1"
"""
_NAME = "inspect-coco"
# `kill -9 -1` spares only its caller. Such a command takes the shell's place (it gets no mark),
# since its exit code would otherwise be lost.
_KILLS_ALL = re.compile(rb"\bkill (-s )?-?(9|KILL|SIGKILL) (-- )?-1\b")


class MarkedStream:
    """Passes a stream on up to the mark, and reads the exit code that follows it."""

    def __init__(self, mark: bytes, output: Output) -> None:
        self._mark = mark
        self._output = output
        self._held = b""
        self.code: int | None = None

    def write(self, data: bytes) -> None:
        if self.code is not None:
            return
        data = self._held + data
        start = data.find(self._mark)
        if start < 0:
            # The mark's first byte is in it only once, so this is the one place it may begin.
            start = data.rfind(self._mark[:1], -len(self._mark))
            if start < 0 or not self._mark.startswith(data[start:]):
                start = len(data)
        self._output.write(data[:start])
        self._held = data[start:]
        code = self._held[len(self._mark) :][:_CODE_BYTES]
        if len(code) == _CODE_BYTES:
            self.code, self._held = int(code), b""

    def close(self) -> None:
        if not self._held.startswith(self._mark):
            self._output.write(self._held)


async def open_exec(
    engine: Engine, container: str, argv: list[str], user: str | None, env: list[str]
) -> tuple[str, Channel]:
    settings = {"Cmd": argv, "Env": env, "User": user or "", "WorkingDir": "/"}
    streams = {"AttachStdin": True, "AttachStdout": True, "AttachStderr": True}
    created = await engine.acall("POST", f"/containers/{container}/exec", json=settings | streams)
    return created["Id"], await Channel.open(engine, f"/exec/{created['Id']}/start", json={})


def supervised(command: Command, cwd: str) -> tuple[list[str], bytes, dict[int, MarkedStream]]:
    """What to start, the line to send once it has named its process group, and its outputs."""
    mark = b"\x1e" + secrets.token_hex(_MARK_BYTES // 2).encode()
    argv = ["/bin/sh", "-c", _SUPERVISOR, _NAME, cwd, *command.argv]
    streams = {
        STDOUT: MarkedStream(mark, command.stdout),
        STDERR: MarkedStream(mark, command.stderr),
    }
    texts = [" ".join(command.argv).encode(errors="replace"), command.stdin[:_SCRIPT_BYTES]]
    return argv, b"\n" if any(map(_KILLS_ALL.search, texts)) else mark + b"\n", streams


async def execute(engine: Engine, container: str, command: Command, cwd: str) -> int | None:
    """The exit code. None when the command did not start, or the engine knows of no end."""
    argv, greeting, streams = supervised(command, cwd)
    env = [f"{name}={value}" for name, value in command.env.items()]
    exec_id, channel = await open_exec(engine, container, argv, command.user, env)
    group = None
    try:
        async with anyio.create_task_group() as tasks:
            async for stream, data in channel.frames():
                if group is None and data.startswith(_NAME.encode()):
                    group = int(data.split()[1])
                    tasks.start_soon(channel.send_all, greeting, command.stdin)
                    continue
                # Until the shell has spoken, the words are the engine's: why it cannot start.
                streams[STDERR if group is None else stream].write(data)
                if all(marked.code is not None for marked in streams.values()):
                    break
            tasks.cancel_scope.cancel()
    except anyio.get_cancelled_exc_class():
        if group is not None and streams[STDOUT].code is None:
            await _kill(engine, container, group)
        raise
    finally:
        for marked in streams.values():
            marked.close()
        await channel.close()
    if group is None or streams[STDOUT].code is not None:
        return streams[STDOUT].code
    return await _reported_code(engine, exec_id)


async def _reported_code(engine: Engine, exec_id: str) -> int | None:
    # The stream can end just before the engine records why.
    for pause in (0, 0.01, 0.05, 0.2, 1, 2):
        await anyio.sleep(pause)
        state = await engine.acall("GET", f"/exec/{exec_id}/json")
        if not state["Running"]:
            code: int | None = state["ExitCode"]
            return code
    raise EngineError("the connection to the Docker engine broke while a command ran")


async def _kill(engine: Engine, container: str, group: int) -> None:
    argv = ["/bin/sh", "-c", f"kill -s KILL -- -{group} || kill -9 -{group}"]
    with anyio.move_on_after(_KILL_TIMEOUT, shield=True), suppress(EngineError):
        _, channel = await open_exec(engine, container, argv, "0", [])
        try:
            async for _ in channel.frames():
                pass
        finally:
            await channel.close()
