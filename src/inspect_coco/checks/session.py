"""Check many tasks at once: thoroughly for `check`, and quickly before a run."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

from inspect_coco.agents.scripted import Nop
from inspect_coco.checks.cache import Memory
from inspect_coco.checks.experiments import QUICK, THOROUGH, Depth, prove
from inspect_coco.checks.lab import Cores
from inspect_coco.checks.proof import Proof
from inspect_coco.results.records import Cause, SkipReason
from inspect_coco.runner.describe import Findings, refusal
from inspect_coco.runner.options import SandboxOptions
from inspect_coco.runner.pace import Pace
from inspect_coco.runner.run import Check
from inspect_coco.runner.signals import stop_on_signals
from inspect_coco.runner.stage import Say, Stage, open_stages, plan_stages
from inspect_coco.tasks.model import Task

# A busy machine can make a test fail, but hardly make one pass.
_LOAD_MAY_CAUSE = ("flaky_test", "broken_test")


async def check_tasks(
    tasks: Sequence[Task], where: SandboxOptions, say: Say
) -> list[tuple[Stage, Proof]]:
    stages = plan_stages(tasks, Nop(), where)
    say(f"Sandbox: {stages[0].sandbox_name}.")
    for task in tasks:
        for warning in task.warnings:
            say(f"Warning: {task.name}: {warning}.")
    refused = [refusal(stage) for stage in stages]
    ready = [stage for stage, reason in zip(stages, refused, strict=True) if not reason]
    pace = Pace(where.jobs, say)
    async with open_stages(ready, where, say):
        with stop_on_signals(pace, say):
            proofs = iter(await asyncio.gather(*map(Prover(pace).thoroughly, ready)))
    return [
        (stage, Proof((reason[1],), refused=reason[0]) if reason else next(proofs))
        for stage, reason in zip(stages, refused, strict=True)
    ]


def checks_before_run(pace: Pace, *, thorough: bool = False) -> Check:
    prover = Prover(pace)

    async def check(stage: Stage) -> Findings:
        proof = await (prover.thoroughly(stage) if thorough else prover.quickly(stage))
        skipped: SkipReason | None = "unsound" if proof.soundness == "unsound" else None
        is_steady = not any(cause.code.startswith("flaky") for cause in proof.causes)
        solved = stage.task.has_solution and proof.soundness == "sound" and is_steady
        return Findings(proof.causes, skipped, solved)

    return check


class Prover:
    def __init__(self, pace: Pace) -> None:
        self._pace = pace
        self._cores = Cores(pace.jobs)
        # A task holds its packed files while it is under way.
        self._under_way = asyncio.Semaphore(self._cores.count)
        self._quick_checks: set[asyncio.Event] = set()

    async def thoroughly(self, stage: Stage) -> Proof:
        return self._conclude(stage, await self._with_no_epoch(stage))

    async def quickly(self, stage: Stage) -> Proof:
        """Beside the epochs of other tasks. Their load alone never gets this one refused."""
        memory, pace = Memory(stage), self._pace
        if (causes := memory.if_sound()) is not None:
            return Proof(causes)
        if memory.was_unsound():
            return await self.thoroughly(stage)
        self._quick_checks.add(ended := asyncio.Event())
        try:
            # One job means one thing at a time.
            async with pace.quiet() if pace.jobs == 1 else nullcontext():
                proof = await self._prove(stage, QUICK)
        finally:
            self._quick_checks.remove(ended)
            ended.set()
        doubted = [c for c in proof.causes if c.code in _LOAD_MAY_CAUSE and not c.warning]
        if doubted and pace.has_started:
            name, code = stage.task.name, doubted[0].code
            pace.say(f"{name} looks unsound ({code}), and is checked again once no epoch runs.")
            again = await self._with_no_epoch(stage)
            if again.soundness == "sound":
                proof = replace(again, causes=(_only_under_load(doubted[0]), *again.causes))
            elif again.soundness == "unsound" or pace.stopped:
                proof = again
        return self._conclude(stage, proof)

    async def _with_no_epoch(self, stage: Stage) -> Proof:
        # Epochs are held back from here on, so this must not queue behind the other checks.
        while self._quick_checks:
            await next(iter(self._quick_checks)).wait()
        async with self._pace.quiet():
            return await self._prove(stage, THOROUGH)

    async def _prove(self, stage: Stage, depth: Depth) -> Proof:
        pace, proof = self._pace, None
        async with self._under_way:
            with pace.interruptible():
                if not pace.stopped:
                    proof = await prove(stage, depth, self._cores, pace)
            stage.release_files()
        return proof or Proof(error="interrupted" if pace.interrupted else pace.stopped)

    def _conclude(self, stage: Stage, proof: Proof) -> Proof:
        if not (self._pace.stopped and proof.soundness == "not_measured"):
            Memory(stage).keep(proof)
            self._pace.say(f"Checked {stage.task.name}: {_in_short(proof)}")
        return proof


def _only_under_load(cause: Cause) -> Cause:
    return Cause(
        code="flaky_test",
        message="The test failed its check while epochs ran, and not when it had the machine to "
        "itself. A failed epoch may be the test's fault.",
        next_step="Look in the test for short waits, time limits and chance, or lower --jobs.",
        evidence=(cause.message, *cause.evidence),
        warning=True,
    )


def _in_short(proof: Proof) -> str:
    details = [cause.code for cause in proof.causes] + [proof.error or ""]
    said = ", ".join(filter(None, details)).partition("\n")[0].removesuffix(":")[:300]
    return proof.soundness.replace("_", " ") + (f" ({said})" if said else "")
