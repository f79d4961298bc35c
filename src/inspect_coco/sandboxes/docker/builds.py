"""Run pulls and builds side by side, and end them together."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait

# They mostly wait for downloads, but each has a time limit that a crowd would make it miss.
_MOST_AT_ONCE = 4
_running: set[subprocess.Popen[bytes]] = set()


def side_by_side(steps: Iterable[Callable[[], None]], jobs: int) -> None:
    """When a step raises, or at Ctrl-C, no more start and the commands under way are killed."""
    with ThreadPoolExecutor(min(jobs, _MOST_AT_ONCE)) as pool:
        futures = [pool.submit(step) for step in steps]
        try:
            for future in futures:
                future.result()
        finally:
            started = [future for future in futures if not future.cancel()]
            while wait(started, timeout=0.05).not_done:
                for process in _running.copy():
                    process.kill()


def run(
    command: list[str], env: Mapping[str, str], timeout: float
) -> subprocess.CompletedProcess[bytes]:
    """Raises TimeoutExpired."""
    # Not a pipe, which the CLI's build plugin could keep open after a kill.
    with tempfile.TemporaryFile() as said:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=said, stderr=said, env=env
        )
        _running.add(process)
        try:
            code = process.wait(timeout)
        finally:
            process.kill()
            process.wait()
            _running.remove(process)
        said.seek(0)
        return subprocess.CompletedProcess(command, code, said.read(), b"")
