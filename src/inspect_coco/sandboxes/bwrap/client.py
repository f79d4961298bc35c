"""The harness's end of a sandbox."""

from __future__ import annotations

import fcntl
import json
import os
import select
import socket
import subprocess
import sys
import termios
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import anyio
from inspect_ai.util import SandboxUnavailableError

from inspect_coco.sandboxes.base import Command, Output
from inspect_coco.sandboxes.bwrap.supervisor import wire

START_SECONDS = 120
END_SECONDS = 30
# Copying more input than this would hold up the other epochs.
_INLINE_BYTES = 1 << 20


def _helper(module: str) -> list[str]:
    """The command for a module of `supervisor`, loaded without the packages around it."""
    code = (
        f"import sys; sys.path.append({str(Path(__file__).parent)!r}); "
        f"from supervisor.{module} import main; main()"
    )
    return [sys.executable, "-I", "-S", "-X", "utf8", "-c", code]


class _Launcher:
    """Started on first use, and again if it was killed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def channel(self) -> socket.socket:
        with self._lock:
            if self._running is None or self._running[0].poll() is not None:
                ours, theirs = wire.pair()
                ours.setblocking(False)
                with theirs:
                    # In a session of its own it has no terminal, and Ctrl-C does not reach it.
                    process = subprocess.Popen(
                        _helper("launcher"),
                        stdin=theirs.fileno(),
                        stdout=subprocess.DEVNULL,
                        stderr=subprocess.DEVNULL,
                        cwd="/",
                        env={k: v for k, v in os.environ.items() if k == "LD_LIBRARY_PATH"},
                        start_new_session=True,
                    )
                self._running = process, ours
            return self._running[1]


_launcher = _Launcher()


class Session:
    """One sandbox. It ends when our sockets close, even if that is because we were killed."""

    def __init__(self, plan: wire.Plan, control: socket.socket, lifeline: socket.socket) -> None:
        self._plan = plan
        # Straight to process 1, since a child stopped at birth leaves the supervisor waiting.
        self._lifeline = lifeline
        self._control = control
        self._address: dict[str, Any] = {}
        self._last_word: dict[str, Any] | None = None

    @classmethod
    async def start(cls, plan: wire.Plan) -> Session:
        try:
            with ExitStack() as on_failure:
                with anyio.fail_after(START_SECONDS):
                    with ExitStack() as sent:
                        fds: list[int] = []
                        control = _offer_socket(fds, on_failure, sent)
                        lifeline = _offer_socket(fds, on_failure, sent)
                        fds.append(_closing(sent, wire.pack(plan)))
                        await _send(_launcher.channel(), fds)
                    await anyio.wait_readable(control)
                session = cls(plan, control, lifeline)
                session._address = wire.hear(control)
                if "init" not in session._address:
                    raise _unavailable(session._address)
                on_failure.pop_all()
                return session
        except OSError as error:
            raise _unavailable({"lost": f"it could not start: {error!r}"}) from error

    async def run(self, command: Command) -> int:
        if self._last_word is None:
            try:
                if (code := await self._run(command)) is not None:
                    return code
            except ConnectionError:
                pass
            except OSError as error:
                raise _unavailable({"lost": f"the host refused a command: {error}"}) from error
        last_word = await self._hear_last_word()
        if "wrecked" not in last_word:
            raise _unavailable(last_word)
        command.stderr.write(f"{last_word['wrecked']}\n".encode())
        return 137

    async def close(self) -> None:
        """Return when every process inside is dead."""
        if self._control.fileno() < 0:
            return
        with self._control, anyio.move_on_after(END_SECONDS, shield=True):
            self._lifeline.close()
            self._control.shutdown(socket.SHUT_WR)
            await self._hear_last_word()
        self._last_word = {"lost": "it was closed"}

    def shell_command(self) -> list[str]:
        if self._last_word is not None:
            raise ConnectionError("The sandbox is no longer running.")
        return [*_helper("shell"), json.dumps(self._address | {"entry": self._plan["entry"]})]

    async def _run(self, command: Command) -> int | None:
        """None if the sandbox ended first. Closing `reply` early kills the command."""
        with ExitStack() as kept:
            with ExitStack() as sent:
                fds: list[int] = []
                reply = _offer_socket(fds, kept, sent)
                request = {"argv": command.argv, "cwd": command.cwd, "env": dict(command.env)}
                fds.append(_closing(sent, wire.pack(request)))
                if len(command.stdin) > _INLINE_BYTES:
                    stdin = await anyio.to_thread.run_sync(wire.sealed, command.stdin)
                else:
                    stdin = wire.sealed(command.stdin)
                fds.append(_closing(sent, stdin))
                outputs = {}
                for output in (command.stdout, command.stderr):
                    source, sink = os.pipe()
                    outputs[_closing(kept, source)] = output
                    fds.append(_closing(sent, sink))
                    os.set_blocking(source, False)
                    # /dev/stdout opens the pipe anew, perhaps as another user than ours.
                    os.fchmod(sink, 0o622)
                await _send(self._control, [*fds, *outputs])
            await _collect(reply, outputs)
            code: int | None = wire.hear(reply).get("code")
            return code

    async def _hear_last_word(self) -> dict[str, Any]:
        # Several commands may be waiting, and a descriptor takes only one waiter.
        if self._last_word is None:
            with self._control.dup() as control:
                while self._last_word is None:
                    await anyio.wait_readable(control)
                    with suppress(BlockingIOError):
                        if self._last_word is None:
                            self._last_word = wire.hear(control)
        return self._last_word


async def _collect(reply: socket.socket, outputs: dict[int, Output]) -> None:
    """Read until there is a reply. What the command wrote is in the pipes by then."""
    with select.epoll() as events:
        for fd in (reply.fileno(), *outputs):
            events.register(fd, select.EPOLLIN)
        while True:
            await anyio.wait_readable(events.fileno())
            ready = dict(events.poll(0))
            answered = reply.fileno() in ready
            for fd, output in outputs.items():
                waiting = int.from_bytes(fcntl.ioctl(fd, termios.FIONREAD, bytes(4)), sys.byteorder)
                if waiting:
                    with suppress(BlockingIOError):
                        output.write(os.read(fd, waiting))
                elif ready.get(fd, 0) & select.EPOLLHUP:
                    events.unregister(fd)
            if answered:
                return


async def _send(channel: socket.socket, fds: list[int]) -> None:
    while True:
        try:
            socket.send_fds(channel, [b"!"], fds)
            return
        except BlockingIOError:
            with channel.dup() as own:
                await anyio.wait_writable(own)


def _offer_socket(fds: list[int], kept: ExitStack, sent: ExitStack) -> socket.socket:
    """Our end of a new socket. The other end joins the descriptors to send."""
    ours, theirs = wire.pair()
    kept.enter_context(ours).setblocking(False)
    fds.append(sent.enter_context(theirs).fileno())
    return ours


def _closing(stack: ExitStack, fd: int) -> int:
    stack.callback(os.close, fd)
    return fd


def _unavailable(last_word: dict[str, Any]) -> SandboxUnavailableError:
    reason = last_word.get("lost", "it was killed from the host")
    return SandboxUnavailableError(f"The bwrap sandbox is unavailable: {reason}")
