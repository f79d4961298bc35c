"""One epoch as an Inspect sample: its set-up, solver, scorer and clean-up."""

from __future__ import annotations

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from inspect_ai.scorer import Score
from inspect_ai.solver import TaskState
from inspect_ai.util import sandbox

from inspect_coco.agents.base import Agent, AgentResult
from inspect_coco.errors import CocoError, EpochError, NotReady
from inspect_coco.results.records import Arm, EpochRecord
from inspect_coco.runner.controls import Controls
from inspect_coco.runner.pace import Pace
from inspect_coco.runner.recording import make_record, make_score, tokens_of
from inspect_coco.runner.replay import replay
from inspect_coco.runner.skill_use import check_absent, check_offered
from inspect_coco.runner.stage import Stage
from inspect_coco.runner.trial import Trial
from inspect_coco.skills import under_test


class TryAgain(Exception):
    """Makes Inspect run the sample again, in a fresh sandbox."""


class Epoch:
    def __init__(
        self, stage: Stage, arm: Arm, number: int, pace: Pace, *, attempt: int, retries: int
    ) -> None:
        self.trial = Trial(stage, sandbox(), number)
        self.error: CocoError | None = None
        self.record: EpochRecord | None = None
        self._arm = arm
        self._pace = pace
        self._attempt = attempt
        self._may_retry = attempt <= retries
        self._result: AgentResult | None = None
        self._interrupted = False
        self._started = time.monotonic()

    @property
    def tokens(self) -> int | None:
        return tokens_of(self._result).total if self._result else None

    @property
    def is_live(self) -> bool:
        return not (self.error or self._interrupted)

    async def begin(self) -> None:
        async with self._step():
            await self.trial.open()
            if self._arm == "baseline":
                await check_absent(self.trial.box, self.trial.task)

    async def solve(self, agent: Agent, state: TaskState) -> None:
        if not self.is_live:
            return
        bundles, installed = self.trial.task.bundles, self._arm != "baseline"
        async with self._step():
            self._result = result = await self.trial.run_agent(
                agent, bundles if installed else (), force_skill=self._arm == "forced"
            )
            state.messages.extend(result.messages)
            if not result.logged and (result.messages or result.usage):
                state.output = await replay(
                    state.messages, result.usage, result.model or agent.name
                )
            if result.error:
                raise result.error
            check_offered(under_test(bundles), result, installed=installed)

    async def score(self, controls: Controls) -> Score | None:
        """None when the epoch was interrupted, which leaves it for `--resume`."""
        grade = None
        if self.is_live:
            async with self._step():
                if self._result is None and self.trial.task.bundles:
                    message = "another solver ran, without the skill; choose one with -T agent=NAME"
                    raise EpochError("skill_not_discovered", message)
                unsettled = await self.trial.grade(self._result.ending if self._result else None)
                # A control needs the task's outside state to itself.
                await self.trial.close()
                grade = await controls.settle(unsettled)
        await self.trial.close()
        if not (verdict := self.error or grade):
            return None
        seconds = time.monotonic() - self._started
        self.record, detail = make_record(
            self.trial, self._result, verdict, attempts=self._attempt, seconds=seconds
        )
        return make_score(self.record, detail)

    @asynccontextmanager
    async def _step(self) -> AsyncIterator[None]:
        """Note an error or Ctrl-C, so that later steps are passed over and the log gets a score."""
        with self._pace.interruptible() as scope:
            try:
                yield
            except CocoError as error:
                self.error = error
            except Exception as error:
                # A fault of our own says nothing about the agent.
                self.error = EpochError("internal", f"{type(error).__name__}: {error}")
        self._interrupted = self._interrupted or scope.cancelled_caught
        message = self.trial.stage.secrets.mask(str(self.error))
        if isinstance(self.error, NotReady):
            self._pace.stop(message)
        transient = isinstance(self.error, EpochError) and self.error.transient
        if transient and self._may_retry and not self._pace.stopped:
            raise TryAgain(message) from None
