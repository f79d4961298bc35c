"""An arm of a task as an Inspect task, with the two scorers that every log has."""

from __future__ import annotations

from typing import TYPE_CHECKING

from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.model import Model
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import sandbox

from inspect_coco.box.box import Box, Command
from inspect_coco.idd import score_instruction
from inspect_coco.results.logs import SAMPLE_ID
from inspect_coco.results.records import METADATA_KEY
from inspect_coco.sandboxes.deferred import NAME as DEFERRED
from inspect_coco.secrets import Secrets
from inspect_coco.tasks.settings import Settings

if TYPE_CHECKING:
    from inspect_coco.runner.arm import ArmRun

# By Inspect's id for the sample. Scorers find their epoch here, so that their logged
# arguments stay plain values and `inspect score` and log recovery can rebuild them.
_arms: dict[str, ArmRun] = {}


def inspect_task(arm: ArmRun, model: Model | str | None) -> Task:
    info, stage = arm.info, arm.shared.stage

    @solver(name="open_sandbox")
    def setup() -> Solver:
        async def begin(state: TaskState, generate: Generate) -> TaskState:
            _arms[state.uuid] = arm
            await arm.begin(state)
            return state

        return begin

    @solver(name=info.agent)
    def agent() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            await arm.solve(state)
            return state

        return solve

    async def cleanup(state: TaskState) -> None:
        _arms.pop(state.uuid, None)
        await arm.end(state)

    epochs = 1 if info.skipped else info.epochs
    return Task(
        name=_log_name(info.name, info.arm),
        dataset=[Sample(id=SAMPLE_ID, input=stage.secrets.mask(stage.task.instruction))],
        setup=setup(),
        solver=agent(),
        scorer=[verification(), idd_quality()],
        cleanup=cleanup,
        sandbox=DEFERRED,
        model=model,
        epochs=epochs,
        early_stopping=arm,
        # A retry queues behind the samples that wait, and under a target those wait for it.
        max_samples=epochs if info.target is not None else 2 * arm.shared.pace.jobs,
        fail_on_error=False,
        tags=[f"run:{info.run_id}", f"arm:{info.arm}", f"sandbox:{info.sandbox}"],
        metadata={METADATA_KEY: info.model_dump(mode="json")},
    )


# Each metric gives its value under a name, or the viewer would show "inspect_coco/passed".
@metric(scores="unreduced")
def passed() -> Metric:
    def count(scores: list[SampleScore]) -> dict[str, int]:
        return {"passed": sum(sample.score.value == 1 for sample in scores)}

    return count


@metric(scores="unreduced")
def total() -> Metric:
    def count(scores: list[SampleScore]) -> dict[str, int]:
        return {"total": sum(sample.score.value in (0, 1) for sample in scores)}

    return count


@metric(scores="unreduced")
def idd_score() -> Metric:
    def first(scores: list[SampleScore]) -> dict[str, float]:
        return {"idd_score": scores[0].score.as_float() if scores else 0.0}

    return first


@scorer(metrics=[passed(), total()])
def verification(test_cmd: str | None = None, timeout: float | None = None) -> Scorer:
    """Passes when the test exits 0.

    In a task of ours it runs that task's guarded test. In any other Inspect task it runs
    `test_cmd` in the sample's sandbox as it stands.
    """

    async def score(state: TaskState, target: Target) -> Score:
        if arm := _arms.get(state.uuid):
            return await arm.score(state)
        line, limit = test_cmd or Settings.test_cmd, timeout or Settings.test_timeout
        box = Box(sandbox(), Secrets())
        await box.note_processes()
        finished, output = await box.run_for_output(
            Command("test", line, limit, prelude="exec 2>&1")
        )
        return Score(value=int(finished.exit_code == 0), explanation=output)

    return score


@scorer(metrics=[idd_score()])
def idd_quality(instruction: str | None = None, threshold: float = 0.6) -> Scorer:
    """The instruction's quality from 0 to 1. By default the instruction is the sample's input."""

    async def score(state: TaskState, target: Target) -> Score:
        arm = _arms.get(state.uuid)
        idd = arm.info.idd if arm else score_instruction(instruction or state.input_text)
        names = ("goal", "requirements", "constraints", "output", "readable")
        metadata = {f"idd_{name}": getattr(idd, name) for name in names}
        metadata["idd_threshold"] = arm.info.idd.threshold if arm else threshold
        return Score(value=idd.score, metadata=metadata)

    return score


def _log_name(name: str, arm: str) -> str:
    """Inspect puts this in the log's file name."""
    plain = "".join(c if c.isalnum() or c in "-_." else "-" for c in name)
    short = plain.encode()[:100].decode(errors="ignore")
    return short if arm == "skill" else f"{short}-{arm}"
