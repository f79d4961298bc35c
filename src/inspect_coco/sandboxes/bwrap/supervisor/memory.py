"""The memory cap where no cgroup can be had.

Limits on address space would break Node, Bun, Go and Java, which reserve far more than they use.
So the supervisor looks at what is really in use, and kills as the kernel would.
"""

from __future__ import annotations

import os
from contextlib import suppress

from . import linux

INTERVAL = 0.2


def enforce(limit: int) -> None:
    """Kill the largest process if all of them together hold more than `limit` bytes.

    The current folder must be the sandbox's /proc.
    """
    pids = [name for name in os.listdir() if name.isdigit() and name != "1"]
    sizes = {pid: _bytes(pid, "status", (b"RssAnon:", b"RssShmem:")) for pid in pids}
    if sum(sizes.values()) <= limit:
        return
    # The quick figure counts a page once for every fork that shares it. The slow one is exact.
    shares = (b"Pss_Anon:", b"Pss_Shmem:")
    if sum(_bytes(pid, "smaps_rollup", shares) or sizes[pid] for pid in pids) <= limit:
        return
    with suppress(OSError):
        # The number is the sandbox's, so it means nothing to our own kill().
        process = os.open(max(pids, key=sizes.__getitem__), os.O_RDONLY)
        try:
            linux.kill(process)
        finally:
            os.close(process)


def _bytes(pid: str, name: str, keys: tuple[bytes, ...]) -> int:
    try:
        with open(f"{pid}/{name}", "rb") as file:
            return sum(int(line.split()[1]) << 10 for line in file if line.startswith(keys))
    except OSError:
        return 0
