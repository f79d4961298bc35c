"""Hand tasks to a running eval, so that one task's epochs need not wait for another's checks."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import Context, copy_context

from inspect_ai import Task, TaskSource, enqueue_task
from inspect_ai.log import EvalLog

# Inspect keeps some 75 kB of each finished task until its eval ends, so a longer run takes several.
MOST_IN_ONE_EVAL = 500


class Feed(TaskSource):
    """Inspect asks a source for more only when a task ends. At other times it has to be told."""

    def __init__(self, room: int) -> None:
        """Inspect gets at most `room` tasks at a time, which is as many as it runs."""
        self._room = room
        self._left = 0
        self._held: deque[Callable[[], Task]] = deque()
        self._closed = False
        self._changed = asyncio.Event()
        # Inspect takes a task only from within its run. None while it is not at work.
        self._within: Context | None = None

    def add(self, makers: Iterable[Callable[[], Task]]) -> None:
        self._held += makers
        self._changed.set()
        self._pass_on()

    def close(self) -> None:
        self._closed = True
        self._changed.set()

    def task_started(self) -> None:
        self._within = copy_context()
        self._pass_on()

    async def has_more(self) -> bool:
        while not (self._held or self._closed):
            self._changed.clear()
            await self._changed.wait()
        return bool(self._held)

    def initial_tasks(self) -> list[Task]:
        self._left = MOST_IN_ONE_EVAL
        return self._take()

    async def task_complete(self, log: EvalLog) -> list[Task]:
        self._room += 1
        return self._take()

    async def next_tasks(self) -> list[Task] | None:
        self._within = None
        return self._take() if self._left and await self.has_more() else None

    def _pass_on(self) -> None:
        if self._within and (tasks := self._take()):
            # Refused once the eval has broken off. These tasks are then reported as missing.
            with suppress(RuntimeError):
                self._within.run(enqueue_task, tasks)

    def _take(self) -> list[Task]:
        count = min(self._room, self._left, len(self._held))
        self._left -= count
        self._room -= count
        return [self._held.popleft()() for _ in range(count)]
