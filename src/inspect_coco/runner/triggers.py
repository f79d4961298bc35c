"""Put each query to the agent in a fresh sandbox, and see whether it loads the skill."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from inspect_coco.agents.base import Agent, AgentResult
from inspect_coco.errors import BadInput, CocoError, EpochError, NotReady, Problem
from inspect_coco.results.triggers import QueryResult, TriggerResults, TriggerRun
from inspect_coco.runner.options import RunOptions, SandboxOptions
from inspect_coco.runner.pace import Pace, backoff
from inspect_coco.runner.recording import tokens_of
from inspect_coco.runner.signals import stop_on_signals
from inspect_coco.runner.skill_use import answer, check_offered
from inspect_coco.runner.stage import Say, Stage, open_stages, plan_stages
from inspect_coco.runner.trial import fresh_trial
from inspect_coco.skills import Skill, TriggerCase, under_test
from inspect_coco.tasks.model import Task
from inspect_coco.tasks.settings import MAX_EPOCHS

_NOT_RUN = TriggerRun("unknown", reason="not run")


async def run_triggers(
    task: Task,
    cases: Sequence[TriggerCase],
    agent: Agent,
    where: SandboxOptions,
    min_pass_rate: float,
    say: Say,
) -> TriggerResults:
    settings, skills = task.settings, under_test(task.bundles)
    if not agent.observable:
        cause = f"{agent.name} does not show which skills it loads; use one that does"
        raise BadInput(Problem("--agent", cause))
    if len(cases) * settings.epochs > MAX_EPOCHS:
        raise BadInput(Problem("--epochs", f"would make more than {MAX_EPOCHS:,} runs"))
    (stage,) = plan_stages([task], agent, where)
    say(f"Agent: {agent.name}. Sandbox: {stage.sandbox_name}. Runs: {len(cases) * settings.epochs}")
    pace = Pace(min(where.jobs, settings.max_parallel or where.jobs), say)
    asker = _Asker(stage, agent, skills, pace, say)
    async with open_stages([stage], where, say):
        if stage.failure:
            raise stage.failure
        with stop_on_signals(pace, say):
            # Round by round, so that a run which is cut short has still tried every query.
            runs = await asyncio.gather(
                *(
                    asker.ask(number, case, epoch)
                    for epoch in range(1, settings.epochs + 1)
                    for number, case in enumerate(cases, 1)
                )
            )
    shown = (replace(case, query=stage.secrets.mask(case.query)) for case in cases)
    return TriggerResults(
        [skill.name for skill in skills],
        [QueryResult(case, tuple(runs[at :: len(cases)])) for at, case in enumerate(shown)],
        agent.name,
        stage.sandbox_name,
        settings.max_turns,
        settings.timeout_sec,
        min_pass_rate,
        "Interrupted." if pace.interrupted else pace.stopped,
    )


@dataclass(frozen=True)
class _Asker:
    stage: Stage
    agent: Agent
    skills: Sequence[Skill]
    pace: Pace
    say: Say

    async def ask(self, number: int, case: TriggerCase, epoch: int) -> TriggerRun:
        pace, run, holder = self.pace, _NOT_RUN, object()
        for attempt in range(1, RunOptions.retries + 2):
            if not await pace.acquire(holder):
                return run
            error: CocoError | None = None
            with pace.interruptible():
                try:
                    run = await self._once(case, epoch)
                except CocoError as caught:
                    error = caught
                except Exception as caught:
                    # A fault of our own must not lose the runs that are paid for.
                    error = EpochError("internal", f"{type(caught).__name__}: {caught}")
            if error:
                run = TriggerRun("unknown", reason=self.stage.secrets.clip(str(error), 900))
            code = error.code if isinstance(error, EpochError) else None
            # Every other run would end the same way.
            if isinstance(error, NotReady) or code == "skill_not_discovered":
                pace.stop(run.reason)
            pace.release(holder, run.tokens, code)
            if (
                not (isinstance(error, EpochError) and error.transient)
                or attempt > RunOptions.retries
            ):
                break
            with pace.interruptible():
                await asyncio.sleep(backoff(error.code, attempt))
        words = {"yes": "loaded", "no": "not loaded", "unknown": f"unknown ({run.reason[:200]})"}
        self.say(f"query {number} run {epoch}: {words[run.loaded]}")
        return run

    async def _once(self, case: TriggerCase, epoch: int) -> TriggerRun:
        async with fresh_trial(self.stage, epoch) as trial:
            result = await trial.run_agent(
                self.agent,
                self.stage.task.bundles,
                instruction=case.query,
                stop_when=lambda names: answer(self.skills, names) == "yes",
            )
        return judge(self.skills, result)


def judge(skills: Sequence[Skill], result: AgentResult) -> TriggerRun:
    """A load is a yes, whatever followed. A no needs the agent's own end, or a stated bound."""
    ending, loaded = result.ending, answer(skills, result.skills_loaded)
    others = tuple(name for name in result.skills_loaded or () if answer(skills, [name]) == "no")
    run = TriggerRun(loaded, others, model=result.model, tokens=tokens_of(result).total)
    if loaded == "yes":
        return run
    if result.error:
        raise result.error
    check_offered(skills, result, installed=True)
    if loaded == "unknown":
        return replace(run, reason="the agent took no step that could be seen")
    if ending.timed_out or result.turn_limit:
        return replace(run, bounded=True)
    if ending.exit_code != 0:
        said = ending.wrecked or ending.stderr.strip()[-300:]
        reason = f"the agent crashed before it had finished: {said}".removesuffix(": ")
        return replace(run, loaded="unknown", reason=reason)
    return run
