"""A whole run: prepare, check, evaluate every arm with Inspect, and read the logs back."""

from __future__ import annotations

import os
import tempfile
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import rich
from inspect_ai import eval_async
from inspect_ai.util import display_counter, display_type

from inspect_coco.agents.base import Agent
from inspect_coco.errors import BadInput, Problem
from inspect_coco.results.lift import load_counts
from inspect_coco.results.logs import StoredLog, find_logs, list_logs, read_run
from inspect_coco.results.records import Arm, Cause, EpochRecord, LogInfo, SkipReason
from inspect_coco.results.summary import EXIT_CODES, RunResult
from inspect_coco.runner.arm import ArmRun, TaskRun
from inspect_coco.runner.describe import Run, describe, refusal
from inspect_coco.runner.inspect_task import inspect_task
from inspect_coco.runner.options import RunOptions, SandboxOptions
from inspect_coco.runner.pace import Pace
from inspect_coco.runner.replay import agent_model
from inspect_coco.runner.resume import find_reusable
from inspect_coco.runner.signals import stop_on_signals
from inspect_coco.runner.skill_use import add_baseline
from inspect_coco.runner.stage import Say, Stage, open_stages, plan_stages
from inspect_coco.stats.lift import often_unloaded
from inspect_coco.stats.sequential import MAX_CAP
from inspect_coco.tasks.model import Task
from inspect_coco.tasks.settings import BUILT_IN

# Proves the tasks before an agent is paid for, and gives the causes found for each.
Checker = Callable[[Sequence[Stage], Pace, Say], Awaitable[Sequence[tuple[Cause, ...]]]]
# Each write copies the whole log. Past this size, Inspect's buffer keeps epochs between writes.
_WRITE_EACH_UP_TO = 200


class Observer(Protocol):
    def say(self, message: str) -> None: ...

    def expect(self, epochs: int | None) -> None:
        """More epochs are about to run: this many, or an unknown number."""

    def epoch_finished(self, info: LogInfo, record: EpochRecord) -> None: ...


@dataclass(frozen=True)
class Ended:
    results: RunResult
    # Why the run did not get to its end.
    stopped: str | None

    @property
    def exit_code(self) -> int:
        return self.results.exit_code or EXIT_CODES["unmeasured" if self.stopped else "ok"]


async def run_tasks(
    tasks: Sequence[Task],
    agent: Agent,
    where: SandboxOptions,
    options: RunOptions,
    observer: Observer,
    checker: Checker | None,
) -> Ended:
    say = observer.say
    _check_options(tasks, options, where.log_dir)
    if "://" in where.log_dir:
        # A store that cannot be reached stops the run before anything is built or checked.
        await list_logs(where.log_dir)
    stages = plan_stages(tasks, agent, where)
    say(f"Agent: {agent.name}. Sandbox: {stages[0].sandbox_name}. Logs: {where.log_dir}")
    for warning in _warnings(stages, agent, options):
        say(warning)
    refused = [refusal(stage) for stage in stages]
    ready = [stage for stage, reason in zip(stages, refused, strict=True) if not reason]
    pace = Pace(where.jobs, say, options.max_tokens, where.log_dir)
    baselines = [other for stage in ready if options.lift for other in add_baseline(stage)]
    async with open_stages([*ready, *baselines], where, say):
        with stop_on_signals(pace, say):
            checked = iter(await checker(ready, pace, say) if checker else [()] * len(ready))
            session = _Session(Run(agent, options, len(stages)), where.log_dir, pace, observer)
            await session.find_earlier_logs()
            for position, (stage, reason) in enumerate(zip(stages, refused, strict=True)):
                causes = (reason[1],) if reason else next(checked)
                unsound: SkipReason | None = (
                    "unsound" if any(not cause.warning for cause in causes) else None
                )
                await session.add_task(stage, position, causes, reason[0] if reason else unsound)
            results = await session.evaluate()
            if not pace.stopped and await session.add_forced_arms(results):
                results = await session.evaluate()
    return Ended(results, pace.stopped)


class _Session:
    def __init__(self, run: Run, log_dir: str, pace: Pace, observer: Observer) -> None:
        self._run = run
        self._log_dir = log_dir
        self._pace = pace
        self._observer = observer
        self._earlier: defaultdict[str, list[StoredLog]] = defaultdict(list)
        self._tasks: dict[int, TaskRun] = {}
        self._waiting: list[ArmRun] = []
        self._logs: list[StoredLog] = []
        self._damaged: list[Problem] = []

    async def find_earlier_logs(self) -> None:
        if self._run.options.resume:
            for log in await find_logs(self._log_dir, self._damaged):
                self._earlier[log.info.fingerprint].append(log)

    async def add_task(
        self, stage: Stage, position: int, causes: tuple[Cause, ...], skipped: SkipReason | None
    ) -> None:
        run = self._run
        self._tasks[position] = TaskRun(
            stage, run.agent, self._pace, run.options.retries, self._observer.epoch_finished
        )
        await self._add_arm(describe(run, stage, position, "skill", causes, skipped))
        if run.options.lift and stage.task.bundles and not skipped:
            await self._add_arm(describe(run, stage.for_arm("baseline"), position, "baseline"))

    async def add_forced_arms(self, results: RunResult) -> bool:
        """Where the skill often went unloaded, find out what it does when it is loaded."""
        arm: Arm = "forced"
        for task in results.tasks:
            if "baseline" in task.arms and often_unloaded(*load_counts(task.main.epochs)):
                position = task.info.position
                self._observer.say(f"{task.info.name}: the skill often went unloaded; forcing it.")
                await self._add_arm(describe(self._run, self._tasks[position].stage, position, arm))
        return bool(self._waiting)

    async def evaluate(self) -> RunResult:
        arms, self._waiting = self._waiting, []
        while self._damaged:
            self._observer.say(f"Passed over {self._damaged.pop()}")
        counts = [arm.info.epochs for arm in arms if not arm.info.skipped]
        self._observer.expect(sum(counts) if self._run.options.target is None else None)
        most = max(counts, default=1)
        buffered = most > _WRITE_EACH_UP_TO
        _settle_display()
        try:
            logs = await eval_async(
                [inspect_task(arm, agent_model(arm.info.model or arm.info.agent)) for arm in arms],
                model=None,
                log_dir=self._log_dir,
                log_format="eval",
                log_header_only=True,
                log_buffer=most // 20 if buffered else 1,
                log_realtime=buffered,
                log_model_api=False,
                max_tasks=2 * self._pace.jobs,
                retry_on_error=self._run.options.retries,
                ctl_server=False,
                score_display=False,
                log_level="error",
            )
            for log in logs:
                if log.status != "success":
                    why = log.error.message if log.error else log.status
                    self._pace.stop(f"The log of {log.eval.task} was not finished: {why}")
                self._logs += await find_logs(log.location, self._damaged)
        except OSError as error:
            self._pace.stop(f"The logs could not be written: {error}. --resume runs the rest.")
            stored = await find_logs(self._log_dir, self._damaged)
            self._logs = [log for log in stored if log.info.run_id == self._run.id]
        return await read_run(self._logs)

    async def _add_arm(self, info: LogInfo) -> None:
        same = () if info.skipped else self._earlier[info.fingerprint]
        reused = await find_reusable(info, same, self._damaged)
        self._waiting.append(ArmRun(self._tasks[info.position], info, reused))


def _settle_display() -> None:
    """Build Inspect's display as INSPECT_DISPLAY says; otherwise eval_async picks its own."""
    if display_type() == "none":
        display_counter("", "")
        # It would still lay out a table for each task and throw it away, unless it has no room.
        rich.get_console().width = 0


def _check_options(tasks: Sequence[Task], options: RunOptions, log_dir: str) -> None:
    problems = []
    if options.lift and options.target is not None:
        cause = "cannot go with --target: stopping one arm early would bias the comparison"
        problems.append(Problem("--lift", cause))
    if options.target is not None and options.cap > MAX_CAP:
        problems.append(Problem("--epochs", f"can be at most {MAX_CAP:,} under --target"))
    if options.lift and not any(task.bundles for task in tasks):
        cause = "needs a skill to leave out: add --skill PATH, or `skill` to the suite"
        problems.append(Problem("--lift", cause))
    if "://" not in log_dir:
        try:
            os.makedirs(log_dir, exist_ok=True)
            tempfile.TemporaryFile(dir=log_dir).close()
        except OSError as error:
            problems.append(Problem("--log-dir", f"cannot write to {log_dir}: {error.strerror}"))
    if problems:
        raise BadInput(*problems)


def _warnings(stages: Sequence[Stage], agent: Agent, options: RunOptions) -> list[str]:
    warnings = []
    if options.max_tokens and not agent.observable:
        warnings.append("Warning: this agent reports no tokens, so --max-tokens cannot stop it.")
    for stage in stages:
        task, idd = stage.task, stage.idd
        notes = list(task.warnings)
        if idd.readable and idd.score < idd.threshold and not task.settings.idd_strict:
            notes.append(f"the IDD score {idd.score:.2f} is below the threshold {idd.threshold:g}")
        named = task.origins["connection"] != BUILT_IN and "$" not in task.origins["connection"]
        if named and stage.can_run and not stage.connection:
            name = task.settings.connection
            notes.append(f"its Snowflake connection stays out of the sandbox without -c {name}")
        warnings += [f"Warning: {task.name}: {note}." for note in notes]
    return warnings
