"""Run a task's trials, each in a fresh sandbox, without crowding a test into its time limit."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

import anyio

from inspect_coco.agents.base import Agent
from inspect_coco.agents.scripted import INFRASTRUCTURE_EXIT, Nop
from inspect_coco.box.box import Wrecked
from inspect_coco.box.stream import Ending
from inspect_coco.errors import EpochError
from inspect_coco.runner.controls import Controls
from inspect_coco.runner.processors import usable_processors
from inspect_coco.runner.stage import Stage
from inspect_coco.runner.trial import Trial, fresh_trial
from inspect_coco.scorers.grading import Grade

Step = Callable[[Trial], Awaitable[None]]
# How long a series may spend on trials that time out.
_PATIENCE_SECONDS = 10.0
_QUOTED_LINES = 4


@dataclass(frozen=True)
class Attempt:
    grade: Grade
    ending: Ending
    # What the solution printed.
    said: str
    # Set when a Harbor test gave no usable reward.
    no_verdict: EpochError | None

    @property
    def passed(self) -> bool:
        return self.grade.passed

    @property
    def timed_out(self) -> bool:
        return not self.passed and (self.ending.timed_out or "test_timed_out" in self.grade.labels)

    @property
    def evidence(self) -> tuple[str, ...]:
        grade = self.grade
        found = [grade.reason, *(f"failed at {check}" for check in grade.failed_checks[:2])]
        found += [f"{name}: {value:g}" for name, value in grade.rewards.items()][:2]
        return (*filter(None, found), *last_lines(grade.output, "test"))


def last_lines(output: str, speaker: str) -> list[str]:
    lines = [line.strip() for line in output.splitlines() if any(map(str.isalnum, line))]
    return [f"{speaker}: {line[:300]}" for line in lines[-_QUOTED_LINES:]]


def disagree(attempts: Sequence[Attempt]) -> bool:
    return len({attempt.passed for attempt in attempts}) > 1


class Cores:
    """Unlike an agent, a test keeps a processor busy, so no more run than there are processors."""

    def __init__(self, jobs: int) -> None:
        self.count = min(jobs, len(usable_processors()))
        self._free = asyncio.Semaphore(self.count)
        self._queue = asyncio.Lock()

    @asynccontextmanager
    async def take(self, *, every: bool) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            async with self._queue:
                for _ in range(self.count if every else 1):
                    await held.enter_async_context(self._free)
            yield


class Lab:
    def __init__(self, stage: Stage, cores: Cores) -> None:
        self.stage = stage
        self.teardown_failure: tuple[str, str] | None = None
        self._cores = cores
        self._controls = Controls(stage)
        self._alone = cores.count == 1
        task = stage.task
        # Trials that may share state outside the sandbox could fail one another.
        shares_state = task.setup or task.teardown or stage.login
        self._width = 1 if shares_state else task.settings.max_parallel or cores.count

    async def repeat(
        self,
        agent: Agent,
        attempts: list[Attempt],
        count: int,
        *,
        before_test: Step | None = None,
        enough: Callable[[Sequence[Attempt]], bool] = disagree,
    ) -> None:
        """Add to `attempts` until there are `count`, or enough."""
        turns = iter(range(len(attempts), count))
        errors: list[Exception] = []

        async def work() -> None:
            for _ in turns:
                if errors or enough(attempts) or self._out_of_patience(agent, attempts):
                    return
                try:
                    attempts.append(await self._fair_attempt(agent, attempts, before_test))
                except Exception as error:
                    errors.append(error)

        async with anyio.create_task_group() as group:
            for _ in range(min(self._width, self._cores.count)):
                group.start_soon(work)
        if errors:
            raise errors[0]

    async def attempt(
        self, agent: Agent, before_test: Step | None = None, after_test: Step | None = None
    ) -> Attempt:
        async with self._cores.take(every=self._alone):
            try:
                return await self._trial(agent, before_test, after_test)
            except EpochError as error:
                if not error.transient:
                    raise
            return await self._trial(agent, before_test, after_test)

    async def _fair_attempt(
        self, agent: Agent, others: Sequence[Attempt], before_test: Step | None
    ) -> Attempt:
        """A timeout that would count against the task must also happen with nothing beside it."""
        was_alone = self._alone
        attempt = await self.attempt(agent, before_test)
        matters = not isinstance(agent, Nop) or any(other.passed for other in others)
        if attempt.timed_out and matters and not was_alone:
            self._alone = True
            return await self.attempt(agent, before_test)
        return attempt

    def _out_of_patience(self, agent: Agent, attempts: Sequence[Attempt]) -> bool:
        settings = self.stage.task.settings
        waits = [
            settings.timeout_sec if attempt.ending.timed_out else settings.test_timeout
            for attempt in attempts
            if attempt.timed_out
        ]
        # A test may well wait in vain for work that nobody did.
        return bool(waits) if isinstance(agent, Nop) else sum(waits[1:]) >= _PATIENCE_SECONDS

    async def _trial(
        self, agent: Agent, before_test: Step | None, after_test: Step | None
    ) -> Attempt:
        async with fresh_trial(self.stage) as trial:
            result = await trial.run_agent(agent, trial.task.bundles)
            if result.ending.exit_code == INFRASTRUCTURE_EXIT:
                message = f"the solution exited {INFRASTRUCTURE_EXIT}: {result.ending.stderr}"
                raise EpochError("agent_reported", message.strip()[-500:], transient=True)
            try:
                if before_test and not result.ending.wrecked:
                    await before_test(trial)
                grade = await trial.grade(result.ending)
                if after_test:
                    await after_test(trial)
            except Wrecked as error:
                raise EpochError("sandbox", str(error), transient=True) from None
        if trial.teardown_failure:
            self.teardown_failure = trial.run_id, trial.teardown_failure
        no_verdict = None
        try:
            grade = await self._controls.settle(grade)
        except EpochError as error:
            if error.code not in ("no_reward", "bad_reward"):
                raise
            no_verdict = error
        said = "".join(message.text for message in result.messages) + result.ending.stderr
        return Attempt(grade, result.ending, said, no_verdict)
