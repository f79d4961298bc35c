"""What a log says about the task, arm and run that it holds."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass, field
from datetime import UTC, datetime

from inspect_coco.agents.base import Agent
from inspect_coco.results.records import Arm, Cause, LogInfo, SkipReason
from inspect_coco.runner.options import RunOptions
from inspect_coco.runner.stage import Stage
from inspect_coco.skills import under_test
from inspect_coco.tasks.model import Task


@dataclass(frozen=True)
class Run:
    agent: Agent
    options: RunOptions
    task_count: int
    id: str = field(default_factory=lambda: os.urandom(6).hex())
    started: str = field(
        default_factory=lambda: datetime.now(UTC).isoformat(timespec="microseconds")
    )

    def epochs(self, task: Task) -> int:
        return task.settings.epochs if self.options.target is None else self.options.cap


@dataclass(frozen=True)
class Findings:
    """What is known about a task before its first epoch."""

    causes: tuple[Cause, ...] = ()
    # Why it gets no agent.
    skipped: SkipReason | None = None
    solution_passed: bool = False


UNCHECKED = Findings()


def describe(
    run: Run, stage: Stage, position: int, arm: Arm = "skill", found: Findings = UNCHECKED
) -> LogInfo:
    task, options, prepared = stage.task, run.options, stage.prepared
    skills = digest([bundle.digest for bundle in task.bundles]) if task.bundles else ""
    connection = stage.connection and stage.connection.describe()
    fingerprint = digest(
        (
            task.key,
            task.digest,
            arm,
            # Without the skill, an edit to it changes nothing.
            [skill.name for skill in under_test(task.bundles)] if arm == "baseline" else skills,
            (run.agent.name, run.agent.identity, task.settings.model),
            connection,
            (stage.sandbox_name, prepared and prepared.identity),
            stage.variables.digest,
        )
    )
    facts = prepared.facts if prepared else {}
    return LogInfo(
        run_id=run.id,
        started=run.started,
        position=position,
        task_count=run.task_count,
        shard=options.shard,
        arm=arm,
        fingerprint=fingerprint,
        task_digest=task.digest,
        key=task.key,
        name=task.name,
        suite=task.suite,
        skills=tuple(skill.name for skill in under_test(task.bundles)),
        skills_digest=skills,
        agent=run.agent.name,
        environment_digest=digest(
            (connection, prepared and prepared.identity, stage.variables.digest)
        ),
        agent_digest=digest(run.agent.identity),
        model=task.settings.model,
        sandbox=stage.sandbox_name,
        sandbox_facts={name: stage.secrets.mask(value) for name, value in facts.items()},
        idd=stage.idd,
        epochs=run.epochs(task),
        min_pass_rate=options.min_pass_rate,
        target=options.target,
        causes=found.causes,
        solution_passed=found.solution_passed,
        skipped=found.skipped,
    )


def refusal(stage: Stage) -> tuple[SkipReason, Cause] | None:
    """Why the task gets no sandbox at all."""
    task, idd = stage.task, stage.idd
    if task.unfinished:
        return "unfinished", Cause(
            code="unfinished",
            message="The task is unfinished: it still holds what scaffold left to write.",
            next_step=f"Replace the TODO at {task.unfinished[0]}.",
            evidence=task.unfinished,
        )
    if stage.unsupported:
        return "unsupported", Cause(
            code="unsupported",
            message=f"The task was refused: {'; '.join(stage.unsupported)}.",
            next_step="Run it where it has what it needs, or leave it out of the suite.",
        )
    if task.settings.idd_strict and idd.readable and idd.score < idd.threshold:
        return "idd_strict", Cause(
            code="idd_below_threshold",
            message=f"The IDD score {idd.score:.2f} is below {idd.threshold:g}, "
            "and idd_strict is set.",
            next_step="Fix what inspect-coco idd-check finds in the instruction.",
        )
    return None


def digest(parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
