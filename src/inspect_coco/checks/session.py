"""Check many tasks at once: thoroughly for `check`, and quickly before a run."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence

from inspect_coco.agents.scripted import Nop
from inspect_coco.checks.cache import Memory
from inspect_coco.checks.experiments import QUICK, THOROUGH, prove
from inspect_coco.checks.lab import Cores
from inspect_coco.checks.proof import Proof
from inspect_coco.results.records import Cause
from inspect_coco.runner.describe import refusal
from inspect_coco.runner.options import SandboxOptions
from inspect_coco.runner.pace import Pace
from inspect_coco.runner.signals import stop_on_signals
from inspect_coco.runner.stage import Say, Stage, open_stages, plan_stages
from inspect_coco.tasks.model import Task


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
            proofs = iter(await prove_all(ready, pace, say, thorough=True))
    return [
        (stage, Proof((reason[1],), refused=reason[0]) if reason else next(proofs))
        for stage, reason in zip(stages, refused, strict=True)
    ]


async def checks_before_run(
    stages: Sequence[Stage], pace: Pace, say: Say
) -> list[tuple[Cause, ...]]:
    return [proof.causes for proof in await prove_all(stages, pace, say, thorough=False)]


async def prove_all(
    stages: Sequence[Stage], pace: Pace, say: Say, *, thorough: bool
) -> list[Proof]:
    cores = Cores(pace.jobs)
    # A task holds its packed files while it is under way.
    under_way = asyncio.Semaphore(cores.count)

    async def one(stage: Stage) -> Proof:
        memory = Memory(stage)
        if not thorough and (causes := memory.if_sound()) is not None:
            return Proof(causes)
        async with under_way:
            proof = None
            with pace.interruptible():
                if not pace.stopped:
                    depth = THOROUGH if thorough or memory.was_unsound() else QUICK
                    proof = await prove(stage, depth, cores, pace)
            stage.release_files()
        if proof is None:
            return Proof(error="interrupted" if pace.interrupted else pace.stopped)
        memory.keep(proof)
        say(f"Checked {stage.task.name}: {_in_short(proof)}")
        return proof

    return await asyncio.gather(*map(one, stages))


def _in_short(proof: Proof) -> str:
    details = [cause.code for cause in proof.causes] + [proof.error or ""]
    said = ", ".join(filter(None, details))[:300]
    return proof.soundness.replace("_", " ") + (f" ({said})" if said else "")
