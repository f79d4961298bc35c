"""Run commands in a container. An exec is slow to start, so our own scripts share one."""

from __future__ import annotations

import secrets
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import anyio

from inspect_coco.box.box import LOADER
from inspect_coco.sandboxes.base import Command
from inspect_coco.sandboxes.docker.channel import STDERR, STDOUT, Channel
from inspect_coco.sandboxes.docker.engine import Engine, EngineError
from inspect_coco.sandboxes.docker.supervisor import NAME, MarkedStream, supervised

_KILL_TIMEOUT = 5
_WAKE_SECONDS = 2
# For each user. Model calls are relayed two at a time.
_MOST_KEPT = 2


@dataclass
class _Shell:
    exec_id: str
    channel: Channel
    frames: AsyncIterator[tuple[int, bytes]]
    # The process group, once the shell has spoken.
    group: int | None = None
    key: bytes = b""


class Executor:
    def __init__(self, engine: Engine, container: str) -> None:
        self._engine = engine
        self._container = container
        self._kept: defaultdict[str | None, list[_Shell]] = defaultdict(list)

    async def execute(self, command: Command, cwd: str) -> int | None:
        """The exit code. None when the command did not start, or the engine knows of no end."""
        argv, greeting, streams = supervised(command, cwd)
        # Any other command may read its input to the end, and that ends the exec's.
        may_keep = tuple(command.argv) == LOADER and not command.env and greeting != b"\n"
        shell = await self._wake(command.user) if may_keep and cwd == "/" else None
        if shell is None:
            env = [f"{name}={value}" for name, value in command.env.items()]
            exec_id, channel = await open_exec(
                self._engine, self._container, argv, command.user, env
            )
            shell = _Shell(exec_id, channel, channel.frames())
        if may_keep:
            shell.key = secrets.token_hex(16).encode()
            greeting = b"%s %s\n" % (greeting.removesuffix(b"\n"), shell.key)
        kept = self._kept[command.user]
        try:
            await _converse(shell, greeting, command.stdin, streams)
            if may_keep and streams[STDERR].code == 0 and len(kept) < _MOST_KEPT:
                kept.append(shell)
        except anyio.get_cancelled_exc_class():
            if shell.group is not None and streams[STDOUT].code is None:
                await _kill(self._engine, self._container, shell.group)
            raise
        finally:
            for marked in streams.values():
                marked.close()
            if shell not in kept:
                await shell.channel.close()
        if shell.group is None or streams[STDOUT].code is not None:
            return streams[STDOUT].code
        return await _reported_code(self._engine, shell.exec_id)

    async def close(self) -> None:
        for shell in [shell for kept in self._kept.values() for shell in kept]:
            await shell.channel.close()
        self._kept.clear()

    async def _wake(self, user: str | None) -> _Shell | None:
        """A kept shell, if it answers as it should. The agent may have done anything to it."""
        if not self._kept[user]:
            return None
        shell, is_sound = self._kept[user].pop(), False
        try:
            with anyio.move_on_after(_WAKE_SECONDS):
                await shell.channel.send(shell.key + b"\n", last=False)
                answer = await anext(shell.frames, None)
                is_sound = answer == (STDOUT, f"{NAME} {shell.group}\n".encode())
        finally:
            if not is_sound:
                await shell.channel.close()
        return shell if is_sound else None


async def open_exec(
    engine: Engine, container: str, argv: list[str], user: str | None, env: list[str]
) -> tuple[str, Channel]:
    settings = {"Cmd": argv, "Env": env, "User": user or "", "WorkingDir": "/"}
    streams = {"AttachStdin": True, "AttachStdout": True, "AttachStderr": True}
    created = await engine.acall("POST", f"/containers/{container}/exec", json=settings | streams)
    return created["Id"], await Channel.open(engine, f"/exec/{created['Id']}/start", json={})


async def _converse(
    shell: _Shell, greeting: bytes, stdin: bytes, streams: dict[int, MarkedStream]
) -> None:
    send = partial(shell.channel.send, greeting, stdin, last=not shell.key)
    async with anyio.create_task_group() as tasks:
        if shell.group is not None:
            tasks.start_soon(send)
        async for stream, data in shell.frames:
            if shell.group is None and data.startswith(NAME.encode()):
                shell.group = int(data.split()[1])
                tasks.start_soon(send)
                continue
            # Until the shell has spoken, the words are the engine's: why it cannot start.
            streams[STDERR if shell.group is None else stream].write(data)
            if all(marked.code is not None for marked in streams.values()):
                break
        tasks.cancel_scope.cancel()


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
