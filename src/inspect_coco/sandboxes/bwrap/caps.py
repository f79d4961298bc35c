"""Which caps this machine can enforce, and by what means."""

from __future__ import annotations

import os
import re
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from inspect_coco.sandboxes.bwrap.supervisor.cgroups import PREFIX, door, remove
from inspect_coco.sandboxes.bwrap.supervisor.wire import Cgroup

MAX_PROCESSES = 1024
DEFAULT_MEMORY_MB = 4096
DEFAULT_STORAGE_MB = 2048
CGROUP_ROOT = Path("/sys/fs/cgroup")
_CONTROLLERS = ("memory", "pids", "cpu")
_CPU_PERIOD = 100_000


@dataclass(frozen=True)
class Caps:
    cgroups: list[Cgroup]
    process_rlimit: int | None
    watched_memory: int | None
    facts: dict[str, str]


def choose(cpus: float | None, memory_mb: int | None, storage_mb: int | None) -> Caps:
    # Files live in memory, so the room that a task asks for them comes on top.
    memory_mb = memory_mb or DEFAULT_MEMORY_MB
    total_mb = memory_mb + (storage_mb or 0)
    total, quota = str(total_mb << 20), max(1000, round((cpus or 0) * _CPU_PERIOD))
    by_version = {
        ("memory", 1): {"memory.limit_in_bytes": total, "memory.memsw.limit_in_bytes": total},
        ("memory", 2): {"memory.max": total, "memory.swap.max": "0"},
        ("pids", 1): {"pids.max": str(MAX_PROCESSES)},
        ("pids", 2): {"pids.max": str(MAX_PROCESSES)},
        # Even with no quota, a thousand busy processes then get no more than a neighbour's one.
        ("cpu", 1): {"cpu.cfs_quota_us": str(quota)} if cpus else {},
        ("cpu", 2): {"cpu.max": f"{quota} {_CPU_PERIOD}"} if cpus else {},
    }
    homes = _own_homes()
    settings: dict[Path, dict[str, str]] = {}
    for controller, (parent, version) in homes.items():
        settings.setdefault(parent, {}).update(by_version[controller, version])

    # Before Linux 5.14 this limit counts all of the user's processes, not just the sandbox's.
    release = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    rlimit = MAX_PROCESSES if "pids" not in homes and release >= (5, 14) else None
    facts = {"memory": f"{memory_mb} MB (polled)", "processes": "not capped", "cpus": "not capped"}
    if rlimit:
        facts["processes"] = f"{rlimit} (rlimit)"
    for controller, fact, value in (
        ("memory", "memory", f"{total_mb} MB with files"),
        ("pids", "processes", MAX_PROCESSES),
        ("cpu", "cpus", cpus or "an equal share"),
    ):
        if controller in homes:
            facts[fact] = f"{value} (cgroup v{homes[controller][1]})"
    return Caps(
        [Cgroup(parent=str(parent), settings=values) for parent, values in settings.items()],
        rlimit,
        None if "memory" in homes else memory_mb << 20,
        facts,
    )


@cache
def _own_homes() -> dict[str, tuple[Path, int]]:
    membership = Path("/proc/self/cgroup")
    homes = find_homes(membership.read_text(), CGROUP_ROOT) if membership.exists() else {}
    usable = set(filter(_admits_processes, {parent for parent, _ in homes.values()}))
    return {name: home for name, home in homes.items() if home[0] in usable}


def _admits_processes(parent: Path) -> bool:
    """Permissions do not tell: the kernel and security modules have rules of their own."""
    folder = f"{parent}/{PREFIX}{os.getpid()}-trial"
    try:
        os.mkdir(folder)
        argv = ["/bin/sh", "-c", 'echo 0 >"$0"', door(folder)]
        return subprocess.run(argv, stderr=subprocess.DEVNULL).returncode == 0
    except OSError:
        return False
    finally:
        remove(folder)


def find_homes(membership: str, root: Path) -> dict[str, tuple[Path, int]]:
    """By controller: a cgroup in which we may make ours, and the version of its interface."""
    homes: dict[str, tuple[Path, int]] = {}
    for line in membership.splitlines():
        _, names, path = line.split(":", 2)
        own = root / names / path.lstrip("/")
        if names:
            if os.access(own / "tasks", os.W_OK) and os.access(own, os.W_OK):
                homes |= {name: (own, 1) for name in names.split(",") if name in _CONTROLLERS}
            continue
        # In version 2 a cgroup with processes can cap no children, so ours go beside it.
        for parent in (own, own.parent) if own != root else (own,):
            if os.access(parent / "cgroup.procs", os.W_OK) and os.access(parent, os.W_OK):
                enabled = (parent / "cgroup.subtree_control").read_text().split()
                if usable := {name: (parent, 2) for name in enabled if name in _CONTROLLERS}:
                    homes |= usable
                    break
    return homes


def remove_dead_cgroups() -> list[str]:
    """A launcher removes its own, so these are left only if it was killed too."""
    removed = []
    for parent, folders, _ in os.walk(CGROUP_ROOT):
        for name in folders:
            owner = re.fullmatch(rf"{PREFIX}(\d+)-\w+", name)
            if owner and not _is_alive(int(owner[1])) and remove(f"{parent}/{name}"):
                removed.append(f"cgroup {parent}/{name}")
    return removed


def _is_alive(pid: int) -> bool:
    import psutil

    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
