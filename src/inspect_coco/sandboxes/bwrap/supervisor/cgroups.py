"""The control groups of one sandbox, in either version of the kernel's interface."""

from __future__ import annotations

import os
from contextlib import suppress

from .wire import Cgroup

# Followed by the launcher's process id and a serial number.
PREFIX = "inspect-coco-"
# The kernel may not account for swap, and refuses a quota above the one that we run under.
_OPTIONAL = ("memory.swap.max", "memory.memsw.limit_in_bytes", "cpu.cfs_quota_us")
_COUNTERS = (
    *("pids.events", "memory.events", "memory.oom_control", "memory.failcnt"),
    *("memory.memsw.failcnt", "memory.max_usage_in_bytes", "memory.limit_in_bytes"),
)


def create(folder: str, cgroup: Cgroup) -> None:
    with suppress(FileExistsError):
        os.mkdir(folder)
    for name, value in cgroup["settings"].items():
        try:
            _write(f"{folder}/{name}", value)
        except OSError:
            if name not in _OPTIONAL:
                raise


def door(folder: str) -> str:
    """The file to which a process writes 0 to join."""
    # Moving a lone thread, which only version 1 can do, spares a wait of several milliseconds.
    threads = f"{folder}/tasks"
    return threads if os.path.exists(threads) else f"{folder}/cgroup.procs"


def join(folder: str) -> None:
    _write(door(folder), "0")


def remove(folder: str) -> bool:
    """False while it still holds a process."""
    with suppress(OSError):
        os.rmdir(folder)
    return not os.path.exists(folder)


class Counters:
    """Tells whose resources ran out. Its files stay readable from inside the sandbox."""

    def __init__(self, folders: list[str]) -> None:
        self._fds = {}
        for folder in folders:
            for name in set(os.listdir(folder)).intersection(_COUNTERS):
                self._fds[name] = os.open(f"{folder}/{name}", os.O_RDONLY)

    def close(self) -> None:
        for fd in self._fds.values():
            os.close(fd)

    def below_process_cap(self) -> bool:
        """Whether the cap is known never to have stopped a fork."""
        fd = self._fds.get("pids.events")
        return fd is not None and os.pread(fd, 4096, 0).startswith(b"max 0\n")

    def out_of_memory(self) -> str | None:
        """If the kernel has killed for memory here, whose it was: `sandbox` or `host`."""
        counts: dict[str, int] = {}
        for name, fd in self._fds.items():
            for line in os.pread(fd, 4096, 0).decode().splitlines():
                key, _, value = line.rpartition(" ")
                counts[key or name] = int(value)
        if not counts.get("oom_kill"):
            return None
        reached = any(counts.get(key) for key in ("oom", "memory.failcnt", "memory.memsw.failcnt"))
        if limit := counts.get("memory.limit_in_bytes"):
            # Some kernels leave the failure counts at zero.
            reached |= counts["memory.max_usage_in_bytes"] >= 0.99 * limit
        return "sandbox" if reached else "host"


def _write(path: str, value: str) -> None:
    with open(path, "wb", 0) as file:
        file.write(value.encode())
