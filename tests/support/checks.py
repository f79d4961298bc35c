"""Check tasks in this process, in real sandboxes, which spares the command's start."""

import asyncio

from inspect_coco.agents.scripted import Nop
from inspect_coco.checks.session import Prover
from inspect_coco.runner.options import SandboxOptions
from inspect_coco.runner.pace import Pace
from inspect_coco.runner.stage import open_stages, plan_stages
from inspect_coco.tasks.load import Selection, load_tasks


def prove(folder, flags, *, thorough=False, env=(), skills=()):
    """Each task's proof by name. One that was remembered has no trials."""
    where = SandboxOptions(*flags[1::2], env=env)

    async def work():
        stages = plan_stages(load_tasks(Selection([folder], skills=skills)), Nop(), where)
        async with open_stages(stages, where, print):
            prover = Prover(Pace(where.jobs, print))
            how = prover.thoroughly if thorough else prover.quickly
            proofs = await asyncio.gather(*map(how, stages))
        return {stage.task.name: proof for stage, proof in zip(stages, proofs, strict=True)}

    return asyncio.run(work())


def codes(proof):
    assert proof.error is None
    return [cause.code for cause in proof.causes]
