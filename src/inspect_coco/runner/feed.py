"""Hand tasks to a running eval, so that one task's epochs need not wait for another's checks."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from contextvars import Context, copy_context

from inspect_ai import Task, TaskSource, enqueue_task


class Feed(TaskSource):
    """Inspect asks a source for more only once it is idle, and is told directly while it works."""

    def __init__(self) -> None:
        self._held: list[Task] = []
        self._closed = False
        self._changed = asyncio.Event()
        # Inspect takes a task only from within its run. None while it is not at work.
        self._within: Context | None = None

    def add(self, task: Task) -> None:
        self._held.append(task)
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
        return self._take()

    async def next_tasks(self) -> list[Task] | None:
        self._within = None
        return self._take() if await self.has_more() else None

    def _pass_on(self) -> None:
        if self._within and self._held:
            # Refused once the eval has broken off. These tasks are then reported as missing.
            with suppress(RuntimeError):
                self._within.run(enqueue_task, self._take())

    def _take(self) -> list[Task]:
        tasks, self._held = self._held, []
        return tasks
