"""Fork a supervisor for each request on standard input, and clean up after each."""

from __future__ import annotations

import gc
import itertools
import os
import resource
import select
import signal
import socket
import time
from contextlib import suppress

from . import cgroups, wire
from .serve import child_alarm, supervise

# How often, and at the end for how long, we try to remove cgroups whose processes are still dying.
_RETRY_SECONDS = 0.02
_PATIENCE_SECONDS = 30


def main() -> None:
    harness = socket.socket(fileno=os.dup(0))
    os.dup2(1, 0)
    _reset_inheritance()
    alarm = child_alarm()
    serials = itertools.count()
    supervisors: dict[int, tuple[socket.socket, list[str]]] = {}
    stale: list[str] = []
    sources = [alarm, harness.fileno()]
    # Keeps the collector from touching, and so copying, the pages that the forks share.
    gc.freeze()
    while harness.fileno() in sources or supervisors:
        ready = select.select(sources, [], [], _RETRY_SECONDS if stale else None)[0]
        if alarm in ready:
            os.read(alarm, 4096)
            while supervisors and (pid := os.waitpid(-1, os.WNOHANG)[0]):
                control, folders = supervisors.pop(pid)
                _report_end(control, folders)
                stale += folders
        if harness.fileno() in ready:
            if fds := wire.receive(harness):
                control, plan = socket.socket(fileno=fds[0]), wire.unpack(fds[1])
                name = f"{cgroups.PREFIX}{os.getpid()}-{next(serials)}"
                folders = [f"{cgroup['parent']}/{name}" for cgroup in plan["cgroups"]]
                try:
                    supervisors[_fork(control, plan, folders)] = control, folders
                except OSError as error:
                    wire.tell(control, lost=f"it could not start: {error}")
                    control.close()
            else:
                sources.remove(harness.fileno())
        stale = [folder for folder in stale if not cgroups.remove(folder)]

    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not all(list(map(cgroups.remove, stale))) and time.monotonic() < deadline:
        time.sleep(_RETRY_SECONDS)


def _reset_inheritance() -> None:
    """Commands behave alike whether the harness ran under nohup, in the background or not."""
    os.umask(0o022)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 1 << 16)), hard))


def _fork(control: socket.socket, plan: wire.Plan, folders: list[str]) -> int:
    if pid := os.fork():
        return pid
    try:
        signal.set_wakeup_fd(-1)
        # Another sandbox's socket, held open here, would hide that sandbox's end.
        os.closerange(3, control.fileno())
        os.closerange(control.fileno() + 1, 1 << 16)
        os.set_inheritable(control.fileno(), False)
        supervise(control, plan, folders)
    except Exception as error:
        wire.tell(control, lost=f"its supervisor failed: {error!r}")
    finally:
        os._exit(0)


def _report_end(control: socket.socket, folders: list[str]) -> None:
    """The last word on a sandbox. It counts only if the supervisor died without one."""
    with control, suppress(OSError):
        counters = cgroups.Counters(folders)
        try:
            if counters.out_of_memory() == "sandbox":
                wire.tell(control, wrecked="the sandbox ran out of memory")
        finally:
            counters.close()
