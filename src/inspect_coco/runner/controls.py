"""Settle a doubtful grade by experiment: what does the test do when no agent was there?"""

from __future__ import annotations

import asyncio
from dataclasses import replace

from inspect_coco.agents.base import Agent
from inspect_coco.agents.scripted import Nop, Oracle
from inspect_coco.errors import EpochError
from inspect_coco.runner.stage import Stage
from inspect_coco.runner.trial import fresh_trial
from inspect_coco.scorers.grading import Grade
from inspect_coco.scorers.kit import is_code
from inspect_coco.text import as_printed


class Controls:
    """Each control runs at most once for a task, and only when a grade calls for it."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._grades: dict[str, Grade] = {}
        self._lock = asyncio.Lock()

    async def settle(self, grade: Grade) -> Grade:
        """The final grade. Raises EpochError when there is no verdict."""
        if "tampering" in grade.labels:
            return grade
        if grade.touched and (changed := await self._not_by_the_test(grade)):
            shown = self._stage.secrets.mask(as_printed(changed))
            return grade.failing("tampering", f"the author's {shown} was changed")
        if grade.odd_reward and not await self._writes_both_rewards():
            return grade.failing("tampering", "something other than the test wrote reward.json")
        if grade.bad_reward:
            raise EpochError(grade.bad_reward.code, self._stage.secrets.mask(str(grade.bad_reward)))
        if grade.no_reward:
            if (await self._control(Nop())).rewards:
                reason = "the test wrote no reward, though it does when nothing was done"
                return replace(grade, no_reward=False).failing("no_reward", reason)
            message = f"the test wrote no reward file: {grade.output.strip()[-500:]}"
            raise EpochError("no_reward", message.removesuffix(": "))
        return grade

    async def _writes_both_rewards(self) -> bool:
        if (await self._control(Nop())).odd_reward:
            return True
        if self._stage.task.has_solution:
            return (await self._control(Oracle())).odd_reward
        # With no solution, only its text shows what the test does once it gets further.
        return self._stage.kit.mentions("reward.json")

    async def _not_by_the_test(self, grade: Grade) -> str | None:
        """A changed file of the author's that the test does not change by itself."""
        task = self._stage.task
        changed = grade.touched - (await self._control(Nop())).touched
        if changed and task.has_solution:
            changed -= (await self._control(Oracle())).touched
        elif not (grade.had_leftovers or task.settings.visible_tests):
            # With no solution, nothing shows what the test does to its data once it gets further.
            changed = frozenset(filter(is_code, changed))
        return min(changed, default=None)

    async def _control(self, agent: Agent) -> Grade:
        async with self._lock:
            if agent.name not in self._grades:
                async with fresh_trial(self._stage) as trial:
                    result = await trial.run_agent(agent, trial.task.bundles)
                    self._grades[agent.name] = await trial.grade(result.ending)
            return self._grades[agent.name]
