"""The supervisor of one sandbox: start it, run its commands, end it."""

from __future__ import annotations

import errno
import os
import select
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from . import cgroups, memory, wire
from .start import StartError, start


def child_alarm() -> int:
    """A descriptor that becomes readable when a child ends."""
    alarm, bell = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(bell, warn_on_full_buffer=False)
    return alarm


def supervise(
    control: socket.socket, lifeline: socket.socket, plan: wire.Plan, folders: list[str]
) -> None:
    try:
        supervisor = _Supervisor(control, lifeline, plan, folders)
    except (OSError, StartError) as error:
        wire.tell(control, lost=f"it could not start: {error}")
        return
    supervisor.serve()


class _Lost(Exception):
    """The sandbox has ended, for a reason that lies outside it."""


def _killed() -> None:
    raise _Lost("it was killed from the host")


class _Supervisor:
    def __init__(
        self, control: socket.socket, lifeline: socket.socket, plan: wire.Plan, folders: list[str]
    ) -> None:
        self.control = control
        self.lifeline = lifeline
        self.plan = plan
        self.sandbox = start(plan, lifeline)
        # Joined only now, so that no cap can hit process 1 or the network.
        for folder, cgroup in zip(folders, plan["cgroups"], strict=True):
            cgroups.create(folder, cgroup)
            cgroups.join(folder)
        self.counters = cgroups.Counters(folders)
        self.oom_score = os.open("/proc/self/oom_score_adj", os.O_RDWR)
        self.own_oom_score = os.read(self.oom_score, 16)
        identity = os.fstat(self.sandbox.namespaces.fds["pid"]).st_ino
        self.sandbox.namespaces.enter(plan["entry"], plan["writable"])
        # The agent may close the root folder to its own user, who we now are.
        os.chdir("/proc")
        self.init_command_line = os.open("1/cmdline", os.O_RDONLY)

        self.running: dict[socket.socket, subprocess.Popen[bytes]] = {}
        self.poll = select.poll()
        self.handlers: dict[int, Callable[[], None]] = {}
        alarm = child_alarm()
        self._watch(alarm, partial(self._report_exits, alarm))
        self._watch(control.fileno(), self._accept)
        for link in self.sandbox.links:
            self._watch(link.fileno(), _killed)
        wire.tell(control, init=self.sandbox.init, identity=identity, cgroups=folders)

    def serve(self) -> None:
        limit = self.plan["watched_memory"]
        next_look = time.monotonic() + memory.INTERVAL
        try:
            while True:
                for fd, _ in self.poll.poll(memory.INTERVAL * 1000 if limit else None):
                    self.handlers[fd]()
                if limit and time.monotonic() >= next_look:
                    memory.enforce(limit)
                    next_look = time.monotonic() + memory.INTERVAL
        except _Lost as reason:
            self._end()
            wire.tell(self.control, lost=str(reason))
        except (OSError, MemoryError):
            # If the agent left us no memory, the launcher will say so.
            if self.counters.out_of_memory() != "sandbox":
                raise

    def _end(self) -> None:
        """Return once every process inside is dead. The kernel's slow clean-up comes after."""
        self.lifeline.shutdown(socket.SHUT_RD)
        with suppress(ChildProcessError):
            # Process 1 cannot finish until we have reaped our own children among its processes.
            while os.wait()[0] != self.sandbox.bwrap:
                pass

    def _watch(self, fd: int, handler: Callable[[], None]) -> None:
        self.handlers[fd] = handler
        self.poll.register(fd, select.POLLIN)

    def _check_alive(self) -> None:
        """Process 1 loses its command line before it takes the others with it."""
        with suppress(ProcessLookupError):
            if os.pread(self.init_command_line, 1, 0):
                return
        _killed()

    def _accept(self) -> None:
        fds = wire.receive(self.control)
        if not fds:
            raise _Lost("it was closed")
        reply_fd, request_fd, stdin, stdout, stderr, *outputs = fds
        reply = socket.socket(fileno=reply_fd)
        self._watch(reply_fd, partial(self._release, reply, outputs))
        request = wire.unpack(request_fd)
        entry = self.plan["entry"]
        try:
            # Commands inherit the score, so the kernel kills them for memory before it kills us.
            os.pwrite(self.oom_score, b"1000", 0)
            self.running[reply] = subprocess.Popen(
                request["argv"],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=os.path.join(entry["workdir"], request["cwd"] or ""),
                env=entry["env"] | request["env"],
                start_new_session=True,
            )
        except (OSError, TypeError, ValueError) as error:
            self._check_alive()
            number = getattr(error, "errno", None)
            no_fork = number == errno.EAGAIN and self.counters.below_process_cap()
            if no_fork or number == errno.ENFILE:
                raise _Lost(f"the host ran out of resources: {error}") from error
            os.write(stderr, f"cannot run the command: {error}\n".encode(errors="replace")[:4096])
            wire.tell(reply, code=127 if number == errno.ENOENT else 126)
        finally:
            os.pwrite(self.oom_score, self.own_oom_score, 0)
            for fd in (stdin, stdout, stderr):
                os.close(fd)

    def _report_exits(self, alarm: int) -> None:
        os.read(alarm, 4096)
        for reply, process in list(self.running.items()):
            if (code := process.poll()) is None:
                continue
            if code != 0:
                # A command that died with its sandbox has no exit code of its own.
                self._check_alive()
                if self.counters.out_of_memory() == "host":
                    raise _Lost("the host ran out of memory")
            del self.running[reply]
            if reply.fileno() >= 0:
                wire.tell(reply, code=code if code >= 0 else 128 - code)

    def _release(self, reply: socket.socket, outputs: list[int]) -> None:
        """The harness has its answer, or has stopped waiting for one."""
        self.poll.unregister(reply)
        reply.close()
        if process := self.running.get(reply):
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        # A server left in the background would die of a closed pipe, and stall on a full one.
        for fd in outputs:
            self._watch(fd, partial(self._discard, fd))

    def _discard(self, fd: int) -> None:
        with suppress(BlockingIOError):
            if not os.read(fd, 1 << 16):
                self.poll.unregister(fd)
                os.close(fd)
