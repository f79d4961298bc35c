"""A whole run: prepare the sandboxes, check each task, and evaluate its arms once it is sound."""

from __future__ import annotations

import asyncio
import os
import tempfile
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from inspect_coco.agents.base import Agent
from inspect_coco.errors import BadInput, Problem
from inspect_coco.results.lift import load_counts
from inspect_coco.results.logs import list_logs
from inspect_coco.results.records import Arm, LogInfo
from inspect_coco.results.summary import EXIT_CODES, RunResult
from inspect_coco.runner.describe import UNCHECKED, Findings, Run, refusal
from inspect_coco.runner.evaluation import Evaluation, Observer
from inspect_coco.runner.options import RunOptions, SandboxOptions
from inspect_coco.runner.pace import Pace
from inspect_coco.runner.signals import stop_on_signals
from inspect_coco.runner.skill_use import add_baseline
from inspect_coco.runner.stage import Stage, open_stages, plan_stages
from inspect_coco.stats.lift import often_unloaded
from inspect_coco.stats.sequential import MAX_CAP, StoppingRule
from inspect_coco.tasks.model import Task
from inspect_coco.tasks.settings import BUILT_IN

# Proves a task before an agent is paid for.
Check = Callable[[Stage], Awaitable[Findings]]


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
    checker: Callable[[Pace], Check] | None,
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
    ready = [stage for stage in stages if not refusal(stage)]
    baselines = [other for stage in ready if options.lift for other in add_baseline(stage)]
    pace = Pace(where.jobs, say, options.max_tokens, where.log_dir)
    check = checker(pace) if checker else None
    evaluation = Evaluation(Run(agent, options, len(stages)), stages, where.log_dir, pace, observer)

    def expect(stage: Stage, arms: int) -> None:
        observer.expect(None if options.target else arms * stage.task.settings.epochs)

    async def add_task(position: int, stage: Stage) -> None:
        if refused := refusal(stage):
            return await evaluation.add(position, ["skill"], Findings((refused[1],), refused[0]))
        arms: list[Arm] = (
            ["skill", "baseline"] if options.lift and stage.task.bundles else ["skill"]
        )
        expect(stage, len(arms))
        found = await check(stage) if check else UNCHECKED
        if found.skipped:
            expect(stage, -len(arms))
        await evaluation.add(position, ["skill"] if found.skipped else arms, found)

    async def add_tasks() -> None:
        await asyncio.gather(*(add_task(*pair) for pair in enumerate(stages)))

    async def add_forced_arms(infos: Sequence[LogInfo]) -> None:
        for info in infos:
            say(f"{info.name}: the skill often went unloaded; forcing it.")
            expect(stages[info.position], 1)
            await evaluation.add(info.position, ["forced"])

    async with open_stages([*ready, *baselines], where, say):
        with stop_on_signals(pace, say):
            if options.resume:
                await evaluation.find_earlier_logs()
            results = await evaluation.run(add_tasks())
            if not pace.stopped and (unloaded := _often_unloaded(results)):
                results = await evaluation.run(add_forced_arms(unloaded))
    return Ended(results, pace.stopped)


def _often_unloaded(results: RunResult) -> list[LogInfo]:
    """The tasks that need a third arm, to show what the skill does when it is loaded."""
    return [
        task.info
        for task in results.tasks
        if "baseline" in task.arms and often_unloaded(*load_counts(task.main.epochs))
    ]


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
    if options.target and not StoppingRule(options.target, options.cap).can_show_reliable:
        warnings.append(
            f"Warning: {options.cap} epochs are too few to show a rate above {options.target:g}, "
            "even if all pass. Raise --epochs."
        )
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
