"""All the epochs of one task and arm: which start when, and which come from an earlier run.

This is the Inspect task's early-stopping hook. Inspect asks it before each sample, so waiting
here takes none of an epoch's own time.
"""

from __future__ import annotations

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from inspect_ai.scorer import Score
from inspect_ai.solver import TaskState
from inspect_ai.util import EarlyStop

from inspect_coco.agents.base import Agent
from inspect_coco.errors import EpochError
from inspect_coco.results.logs import SCORER
from inspect_coco.results.records import EpochRecord, LogInfo
from inspect_coco.runner.controls import Controls
from inspect_coco.runner.epoch import Epoch
from inspect_coco.runner.pace import Pace, backoff
from inspect_coco.runner.recording import without_detail
from inspect_coco.runner.resume import Reusable, restore
from inspect_coco.runner.stage import Stage
from inspect_coco.stats.sequential import PENDING, Outcome, StoppingRule

OnEpoch = Callable[[LogInfo, EpochRecord], None]


@dataclass
class TaskRun:
    """What the arms of one task share."""

    stage: Stage
    agent: Agent
    pace: Pace
    retries: int
    on_epoch: OnEpoch
    controls: Controls = field(init=False)
    room: asyncio.Semaphore = field(init=False)

    def __post_init__(self) -> None:
        self.controls = Controls(self.stage)
        self.room = asyncio.Semaphore(self.stage.task.settings.max_parallel or self.pace.jobs)


class ArmRun:
    def __init__(
        self,
        shared: TaskRun,
        info: LogInfo,
        reused: Mapping[int, Reusable],
        on_start: Callable[[], None] = lambda: None,
    ) -> None:
        self.shared = shared
        self._on_start = on_start
        self.info = info
        self._reused = dict(reused)
        self._rule = None if info.target is None else StoppingRule(info.target, info.epochs)
        self._outcomes: dict[int, Outcome] = {n: old.record.passed for n, old in reused.items()}
        self._attempts: Counter[int] = Counter()
        self._backoff: dict[int, float] = {}
        self._admitted: set[int] = set()
        self._live: dict[int, Epoch] = {}
        self._unannounced: dict[int, EpochRecord] = {}
        # One waiter for a slot from each arm, so that arms and tasks take turns.
        self._turnstile = asyncio.Lock()
        self._considered: defaultdict[int, asyncio.Event] = defaultdict(asyncio.Event)
        self._considered[0].set()
        self._outcome_came = asyncio.Event()
        self._decided = False

    async def start_task(self, *_: Any, **__: Any) -> str:
        self._on_start()
        return "inspect-coco"

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        try:
            if self._rule:
                await self._considered[epoch - 1].wait()
            runs = not self.info.skipped and (epoch in self._reused or await self._admit(epoch))
        finally:
            if self._rule:
                self._considered[epoch].set()
        # The first sample always runs, if only to carry the IDD score.
        if runs or epoch == 1:
            return None
        return EarlyStop(id=id, epoch=epoch, reason=self.shared.pace.stopped or "decided")

    async def complete_sample(self, id: str | int, epoch: int, scores: dict[str, Any]) -> None:
        """By now the epoch is stored, so it is safe to tell the user that it is finished."""
        if record := self._unannounced.pop(epoch, None):
            self.shared.on_epoch(self.info, record)
        # Inspect keeps these for its metrics until the task ends. The log has the bulky parts.
        if kept := scores.get(SCORER):
            scores[SCORER] = kept.model_copy(update={"score": without_detail(kept.score)})

    async def complete_task(self) -> dict[str, Any]:
        self.shared.stage.for_arm(self.info.arm).release_files()
        return {}

    async def begin(self, state: TaskState) -> None:
        number, shared = state.epoch, self.shared
        if number in self._admitted:
            self._attempts[number] += 1
            self._live[number] = epoch = Epoch(
                shared.stage.for_arm(self.info.arm),
                self.info.arm,
                number,
                shared.pace,
                attempt=self._attempts[number],
                retries=shared.retries,
            )
            await epoch.begin()
        # Whatever solver follows, it has nothing to work on.
        state.completed = not (number in self._live and self._live[number].is_live)

    async def solve(self, state: TaskState) -> None:
        if epoch := self._live.get(state.epoch):
            await epoch.solve(self.shared.agent, state)

    async def score(self, state: TaskState) -> Score:
        score = None
        if old := self._reused.get(state.epoch):
            score = await restore(old, state)
            del self._reused[state.epoch]
            self._unannounced[state.epoch] = old.record.model_copy(update={"reused": True})
        elif epoch := self._live.get(state.epoch):
            score = await epoch.score(self.shared.controls)
        reason = self.info.skipped or self.shared.pace.stopped
        return score or Score.unscored(answer="not run", explanation=reason)

    async def end(self, state: TaskState) -> None:
        number = state.epoch
        epoch = self._live.pop(number, None)
        try:
            if epoch:
                await epoch.trial.close()
        finally:
            if epoch and epoch.trial.teardown_failure:
                trial = epoch.trial
                where = f"{self.info.name} epoch {number}, run id {trial.run_id}"
                self.shared.pace.say(f"Warning: {where}: {trial.teardown_failure}")
            code = epoch.error.code if epoch and isinstance(epoch.error, EpochError) else None
            if number in self._admitted:
                self._release(number, epoch.tokens if epoch else None, code)
            if epoch and epoch.record:
                self._outcomes[number] = epoch.record.passed
                self._unannounced[number] = epoch.record
            elif code:
                self._backoff[number] = backoff(code, self._attempts[number])
            elif epoch and not self.shared.pace.stopped:
                # Inspect ended the sample itself. Later epochs must not wait for it.
                self._outcomes[number] = None
            self._outcome_came.set()

    async def _admit(self, epoch: int) -> bool:
        pace = self.shared.pace
        if wait := self._backoff.pop(epoch, None):
            with pace.interruptible():
                await asyncio.sleep(wait)
        elif self._rule and not await self._is_needed(self._rule, epoch):
            return False
        async with self._turnstile:
            await self.shared.room.acquire()
            if pace.stopped or not await pace.acquire((self, epoch)):
                self.shared.room.release()
                self._outcome_came.set()
                return False
        self._admitted.add(epoch)
        if self._rule and self._is_decided(self._rule, epoch):
            self._release(epoch)
            return False
        return True

    async def _is_needed(self, rule: StoppingRule, epoch: int) -> bool:
        """Wait until earlier epochs make this one likely to count, or needless."""
        while not (self.shared.pace.stopped or self._is_decided(rule, epoch)):
            if rule.worth_starting(self._before(epoch)):
                return True
            self._outcome_came.clear()
            await self._outcome_came.wait()
        return False

    def _is_decided(self, rule: StoppingRule, epoch: int) -> bool:
        self._decided = self._decided or rule.decide(self._before(epoch)).verdict is not None
        return self._decided

    def _before(self, epoch: int) -> list[Outcome]:
        return [self._outcomes.get(number, PENDING) for number in range(1, epoch)]

    def _release(self, epoch: int, tokens: int | None = None, error: str | None = None) -> None:
        self._admitted.remove(epoch)
        self.shared.pace.release((self, epoch), tokens, error)
        self.shared.room.release()
