"""How many epochs run at once across all tasks, and when no more may start.

Inspect's own limit on samples is per task, and its limit on sandboxes adds a random wait.
"""

from __future__ import annotations

import asyncio
import random
import shutil
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import anyio

from inspect_coco.runner.stage import Say

_THROTTLES = ("rate_limit", "overloaded", "agent_reported")
_EPOCH_BYTES = 128 << 10
_AMPLE_BYTES = 256 << 20
_BACKOFF_SECONDS = {"rate_limit": 3.0, "overloaded": 3.0}
_MAX_BACKOFF_SECONDS = 120.0


def backoff(code: str, attempt: int) -> float:
    """Seconds to wait after this attempt, counted from 1, ended in an error with this code."""
    first = _BACKOFF_SECONDS.get(code, 0.5) * random.uniform(0.75, 1.25)
    return min(first * 3.0 ** (attempt - 1), _MAX_BACKOFF_SECONDS)


class Pace:
    def __init__(
        self, jobs: int, say: Say, max_tokens: int | None = None, log_dir: str | None = None
    ) -> None:
        self.jobs = jobs
        # Why no more epochs start.
        self.stopped: str | None = None
        self.interrupted = False
        self.has_started = False
        self.say = say
        self._slots = anyio.CapacityLimiter(jobs)
        self._scopes: set[anyio.CancelScope] = set()
        self._lowered_at = 0.0
        self._successes = 0
        self._max_tokens = max_tokens
        self._spent = 0
        self._largest: int | None = None
        self._running: dict[object, float] = {}
        self._quiet_blocks = 0
        self._changed = asyncio.Event()
        self._log_dir = log_dir if log_dir and "://" not in log_dir else None
        self._free_at_start = shutil.disk_usage(self._log_dir).free if self._log_dir else 0

    async def acquire(self, holder: object) -> bool:
        """Wait for a slot. False, with no slot held, once the run is stopping."""
        await self._slots.acquire_on_behalf_of(holder)
        try:
            while not self.stopped and (self._quiet_blocks or not self._within_budget()):
                if self._running or self._quiet_blocks:
                    await self._change()
                else:
                    self.stop(
                        f"Stopped at {self._spent:,} tokens: another epoch could pass "
                        f"--max-tokens {self._max_tokens:,}. --resume runs the rest."
                    )
        except BaseException:
            self._slots.release_on_behalf_of(holder)
            raise
        self._watch_disk()
        if self.stopped:
            self._slots.release_on_behalf_of(holder)
            return False
        self._running[holder] = time.monotonic()
        self.has_started = True
        return True

    def release(self, holder: object, tokens: int | None = None, error: str | None = None) -> None:
        """`tokens` is what the agent used, if it ran, and `error` the code of its error."""
        started = self._running.pop(holder)
        if tokens is not None:
            self._spent += tokens
            if tokens or not error:
                self._largest = max(self._largest or 0, tokens)
        if error in _THROTTLES:
            self._slow_down(started)
        elif not error and self._slots.total_tokens < self.jobs:
            self._successes += 1
            if self._successes >= self._slots.total_tokens:
                self._slots.total_tokens += 1
                self._successes = 0
        self._slots.release_on_behalf_of(holder)
        self._changed.set()

    def stop(self, reason: str) -> None:
        """Start nothing more. Epochs that are under way are paid for, so they finish."""
        self.stopped = self.stopped or reason
        self._changed.set()

    def interrupt(self) -> None:
        self.interrupted = True
        self.stop("Interrupted. Finished epochs are kept: --resume runs the rest.")
        for scope in self._scopes:
            scope.cancel()

    @contextmanager
    def interruptible(self) -> Iterator[anyio.CancelScope]:
        """Ctrl-C ends this block early, and the code after it goes on to clean up."""
        with anyio.CancelScope() as scope:
            if self.interrupted:
                scope.cancel()
            self._scopes.add(scope)
            try:
                yield scope
            finally:
                self._scopes.discard(scope)

    @asynccontextmanager
    async def quiet(self) -> AsyncIterator[None]:
        """Wait until no epoch runs, and start none during this block."""
        while self._running:
            await self._change()
        self._quiet_blocks += 1
        try:
            yield
        finally:
            self._quiet_blocks -= 1
            self._changed.set()

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    def _slow_down(self, started: float) -> None:
        # Epochs that began before the last cut say nothing about the lower limit.
        limit = max(1, (len(self._running) + 1) // 2)
        if started > self._lowered_at and limit < self._slots.total_tokens:
            self._slots.total_tokens = limit
            self._lowered_at, self._successes = time.monotonic(), 0
            self.say(f"The agent's provider is throttling, so {limit} at a time for now.")

    def _watch_disk(self) -> None:
        """An epoch that cannot be stored is money lost. Each write needs room for a whole log."""
        if self._log_dir:
            free = shutil.disk_usage(self._log_dir).free
            needed = max(0, self._free_at_start - free) + _EPOCH_BYTES * (len(self._running) + 1)
            if free < min(needed, _AMPLE_BYTES):
                self.stop(
                    f"The disk of {self._log_dir} is full. Make room; --resume runs the rest."
                )

    def _within_budget(self) -> bool:
        """Leave room for every running epoch to cost as much as the dearest so far."""
        if self._max_tokens is None:
            return True
        if self._largest is None:
            return not self._running
        return self._spent + (len(self._running) + 1) * self._largest <= self._max_tokens
