"""Tests take turns at this machine's processors.

Far more agents run at once than there are processors, since agents mostly wait. Their tests do
not: started together, they would crowd one another into their time limits, and fail right work.
"""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
import psutil
from anyio.lowlevel import RunVar

# The kernel counts a processor's time in hundredths of a second.
_LOOK_SECONDS = 0.05
_SPARE_PERCENT = 50


def usable_processors() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


class _Turns:
    def __init__(self) -> None:
        self._usable = usable_processors()
        self._testing = 0
        self._queue = asyncio.Lock()
        self._one_ended = asyncio.Event()

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        async with self._queue:
            while self._testing >= len(self._usable) and not await self._is_one_spare():
                pass
            self._testing += 1
        try:
            yield
        finally:
            self._testing -= 1
            self._one_ended.set()

    async def _is_one_spare(self) -> bool:
        """As when the tests under way are waiting for a server. False as soon as one ends."""
        self._one_ended.clear()
        psutil.cpu_percent(percpu=True)
        with anyio.move_on_after(_LOOK_SECONDS):
            await self._one_ended.wait()
            return False
        loads = enumerate(psutil.cpu_percent(percpu=True))
        return sum(100 - busy for number, busy in loads if number in self._usable) >= _SPARE_PERCENT


_turns: RunVar[_Turns] = RunVar("turns")


@asynccontextmanager
async def turn_to_test() -> AsyncIterator[None]:
    """One test for each processor, and more only while a processor is idle."""
    if (turns := _turns.get(None)) is None:
        _turns.set(turns := _Turns())
    async with turns.take():
        yield
