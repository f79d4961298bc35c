"""The control groups of one sandbox, in either version of the kernel's interface."""

from __future__ import annotations

import os
from contextlib import suppress

from .wire import Cgroup

# Followed by the launcher's process id and a serial number.
PREFIX = "inspect-coco-"
# These exist only where the kernel accounts for swap.
_OPTIONAL = ("memory.swap.max", "memory.memsw.limit_in_bytes")


def create(folder: str, cgroup: Cgroup) -> None:
    os.makedirs(folder, exist_ok=True)
    for name, value in cgroup["settings"].items():
        if name not in _OPTIONAL or os.path.exists(f"{folder}/{name}"):
            _write(f"{folder}/{name}", value)


def join(folder: str) -> None:
    # Moving a lone thread, which only version 1 can do, spares a wait of several milliseconds.
    threads = f"{folder}/tasks"
    _write(threads if os.path.exists(threads) else f"{folder}/cgroup.procs", "0")


def remove(folder: str) -> bool:
    """False while it still holds a process."""
    with suppress(OSError):
        os.rmdir(folder)
    return not os.path.exists(folder)


class Counters:
    """Tells whose resources ran out. Its files stay readable from inside the sandbox."""

    def __init__(self, folders: list[str]) -> None:
        self._fds = {}
        names = ("memory.events", "memory.oom_control", "memory.failcnt", "memory.memsw.failcnt")
        for folder in folders:
            for name in (*names, "memory.max_usage_in_bytes", "memory.limit_in_bytes"):
                with suppress(FileNotFoundError):
                    self._fds[name] = os.open(f"{folder}/{name}", os.O_RDONLY)

    def close(self) -> None:
        for fd in self._fds.values():
            os.close(fd)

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
