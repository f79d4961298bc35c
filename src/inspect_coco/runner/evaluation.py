"""Evaluate a run's arms with Inspect as they become ready, and read their logs back."""

from __future__ import annotations

import asyncio
import gc
from collections import defaultdict
from collections.abc import Coroutine, Sequence
from functools import partial
from typing import Any, Protocol

import rich
from inspect_ai import eval_async
from inspect_ai.util import display_counter, display_type

from inspect_coco.errors import Problem
from inspect_coco.results.logs import StoredLog, find_logs, gather, read_run
from inspect_coco.results.records import Arm, EpochRecord, LogInfo
from inspect_coco.results.summary import RunResult
from inspect_coco.runner.arm import ArmRun, TaskRun
from inspect_coco.runner.describe import UNCHECKED, Findings, Run, describe
from inspect_coco.runner.feed import Feed
from inspect_coco.runner.inspect_task import inspect_task
from inspect_coco.runner.pace import Pace
from inspect_coco.runner.replay import agent_model
from inspect_coco.runner.resume import find_reusable
from inspect_coco.runner.stage import Stage

# Each write copies the whole log. Past this size, Inspect's buffer keeps epochs between writes.
_WRITE_EACH_UP_TO = 200


class Observer(Protocol):
    def say(self, message: str) -> None: ...

    def expect(self, epochs: int | None) -> None:
        """This many more epochs are to run, or fewer if it is negative. None is not knowing."""

    def epoch_finished(self, info: LogInfo, record: EpochRecord) -> None: ...


class Evaluation:
    def __init__(
        self, run: Run, stages: Sequence[Stage], log_dir: str, pace: Pace, observer: Observer
    ) -> None:
        self._run = run
        self._log_dir = log_dir
        self._pace = pace
        self._observer = observer
        self._tasks = [
            TaskRun(stage, run.agent, pace, run.options.retries, observer.epoch_finished)
            for stage in stages
        ]
        self._tasks_at_once = 2 * pace.jobs
        self._feed = Feed(self._tasks_at_once)
        # One task at a time looks through the earlier logs, so tasks start in their order.
        self._turn = asyncio.Lock()
        self._earlier: defaultdict[str, list[StoredLog]] = defaultdict(list)
        self._logs: list[StoredLog] = []
        self._damaged: list[Problem] = []

    async def find_earlier_logs(self) -> None:
        for log in await find_logs(self._log_dir, self._damaged):
            self._earlier[log.info.fingerprint].append(log)

    async def add(self, position: int, arms: Sequence[Arm], found: Findings = UNCHECKED) -> None:
        """The arms start together, so that a change in the model or the load hits them alike."""
        task, runs = self._tasks[position], []
        async with self._turn:
            for arm in arms:
                own = found if arm == "skill" else UNCHECKED
                info = describe(self._run, task.stage.for_arm(arm), position, arm, own)
                same = () if info.skipped else self._earlier[info.fingerprint]
                reused = await find_reusable(info, same, self._damaged)
                runs.append(ArmRun(task, info, reused, on_start=self._feed.task_started))
        while self._damaged:
            self._observer.say(f"Passed over {self._damaged.pop()}")
        self._feed.add(
            partial(inspect_task, run, agent_model(run.info.model or run.info.agent))
            for run in runs
        )

    async def run(self, adding: Coroutine[Any, Any, None]) -> RunResult:
        """Run the arms that `adding` adds, each at once. The results cover earlier calls too."""
        self._feed = feed = Feed(self._tasks_at_once)
        _settle_display()
        adder = asyncio.create_task(adding)
        adder.add_done_callback(lambda _: feed.close())
        try:
            while await feed.has_more() and await self._evaluate():
                pass
        except BaseException:
            self._pace.interrupt()
            raise
        finally:
            await adder
        return await read_run(self._logs)

    async def _evaluate(self) -> bool:
        """One eval. False if it broke off."""
        most = max(self._run.epochs(task.stage.task) for task in self._tasks)
        buffered = most > _WRITE_EACH_UP_TO
        try:
            logs = await eval_async(
                self._feed,
                model=None,
                log_dir=self._log_dir,
                log_format="eval",
                log_header_only=True,
                log_buffer=most // 20 if buffered else 1,
                log_realtime=buffered,
                log_model_api=False,
                max_tasks=self._tasks_at_once,
                retry_on_error=self._run.options.retries,
                ctl_server=False,
                score_display=False,
                log_level="error",
            )
            for log in logs:
                if log.status != "success":
                    why = log.error.message if log.error else log.status
                    self._pace.stop(f"The log of {log.eval.task} was not finished: {why}")
            if buffered:
                # Inspect leaves its samples in cycles, and reading them back needs their room.
                gc.collect()
            for found in await gather(find_logs(log.location, self._damaged) for log in logs):
                self._logs += found
        except OSError as error:
            self._pace.stop(f"The logs could not be written: {error}. --resume runs the rest.")
            stored = await find_logs(self._log_dir, self._damaged)
            self._logs = [log for log in stored if log.info.run_id == self._run.id]
            return False
        return True


def _settle_display() -> None:
    """Build Inspect's display as INSPECT_DISPLAY says; otherwise eval_async picks its own."""
    if display_type() == "none":
        display_counter("", "")
        # It would still lay out a table for each task and throw it away, unless it has no room.
        rich.get_console().width = 0
