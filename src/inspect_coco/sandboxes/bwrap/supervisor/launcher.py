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
from collections.abc import Iterator
from contextlib import suppress

from . import cgroups, linux, wire
from .serve import child_alarm, supervise

# How often, and at the end for how long, we try to remove cgroups whose processes are still dying.
_RETRY_SECONDS = 0.02
_PATIENCE_SECONDS = 30
_MAX_FILES = 1 << 16

# By process id: the supervisor's end of the socket to the harness, and its cgroups.
_Supervisors = dict[int, tuple[socket.socket, list[str]]]


def main() -> None:
    harness = socket.socket(fileno=os.dup(0))
    os.dup2(1, 0)
    _reset_inheritance()
    linux.adopt_orphans()
    alarm = child_alarm()
    serials = itertools.count()
    supervisors: _Supervisors = {}
    stale: list[str] = []
    sources = [alarm, harness.fileno()]
    # Keeps the collector from touching, and so copying, the pages that the forks share.
    gc.freeze()
    while harness.fileno() in sources or supervisors:
        ready = select.select(sources, [], [], _RETRY_SECONDS if stale else None)[0]
        if alarm in ready:
            os.read(alarm, 4096)
            for pid in _reap():
                if pid in supervisors:
                    control, folders = supervisors.pop(pid)
                    _report_end(control, folders)
                    stale += folders
        if harness.fileno() in ready:
            if fds := wire.receive(harness):
                _launch(fds, f"{cgroups.PREFIX}{os.getpid()}-{next(serials)}", supervisors)
            else:
                sources.remove(harness.fileno())
        stale = [folder for folder in stale if not cgroups.remove(folder)]

    # The last processes are on their way out. The alarm ends the wait for one that is stuck.
    signal.alarm(_PATIENCE_SECONDS)
    with suppress(ChildProcessError):
        while True:
            os.wait()
    while stale := [folder for folder in stale if not cgroups.remove(folder)]:
        time.sleep(_RETRY_SECONDS)


def _reap() -> Iterator[int]:
    with suppress(ChildProcessError):
        while pid := os.waitpid(-1, os.WNOHANG)[0]:
            yield pid


def _reset_inheritance() -> None:
    """Commands behave alike whether the harness ran under nohup, in the background or not."""
    os.umask(0o022)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _MAX_FILES)), hard))


def _launch(fds: list[int], name: str, supervisors: _Supervisors) -> None:
    control, lifeline = socket.socket(fileno=fds[0]), socket.socket(fileno=fds[1])
    plan: wire.Plan = wire.unpack(fds[2])
    folders = [f"{cgroup['parent']}/{name}" for cgroup in plan["cgroups"]]
    with lifeline:
        try:
            pid = os.fork()
        except OSError as error:
            with control:
                wire.tell(control, lost=f"it could not start: {error}")
            return
        if pid:
            supervisors[pid] = control, folders
            return
        try:
            signal.set_wakeup_fd(-1)
            _close_all_but(fds[:2])
            supervise(control, lifeline, plan, folders)
        except Exception as error:
            wire.tell(control, lost=f"its supervisor failed: {error!r}")
        finally:
            os._exit(0)


def _close_all_but(kept: list[int]) -> None:
    """Another sandbox's socket, held open here, would hide that sandbox's end."""
    for low, high in itertools.pairwise([2, *sorted(kept), _MAX_FILES]):
        os.closerange(low + 1, high)
    for fd in kept:
        os.set_inheritable(fd, False)


def _report_end(control: socket.socket, folders: list[str]) -> None:
    """The last word on a sandbox. It counts only if the supervisor died without one."""
    with control, suppress(OSError):
        counters = cgroups.Counters(folders)
        try:
            if counters.out_of_memory() == "sandbox":
                wire.tell(control, wrecked="the sandbox ran out of memory")
        finally:
            counters.close()
