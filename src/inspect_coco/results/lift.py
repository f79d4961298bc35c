"""What the skill added, from the arms of one task or of a whole suite."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from inspect_coco.results.arms import ArmResult
from inspect_coco.results.records import Arm, EpochRecord
from inspect_coco.stats.lift import Arms, Lift, RelativeChange, lift, relative_change

TaskArms = Mapping[Arm, ArmResult]


@dataclass(frozen=True)
class SkillLift:
    # One for each task that ran without the skill too.
    counts: tuple[Arms, ...]
    effect: Lift
    tokens: RelativeChange | None
    seconds: RelativeChange | None


def skill_lift(tasks: Sequence[TaskArms]) -> SkillLift | None:
    """None when no task has an arm without the skill."""
    tasks = [arms for arms in tasks if "baseline" in arms]
    if not tasks:
        return None
    counts = tuple(map(_counts, tasks))
    return SkillLift(
        counts,
        lift(counts),
        _change(tasks, lambda epoch: epoch.tokens.total),
        _change(tasks, lambda epoch: epoch.agent_seconds),
    )


def load_counts(epochs: Sequence[EpochRecord]) -> tuple[int, int]:
    """How many scored epochs loaded the skill, and how many are known not to have."""
    answers = [epoch.skill_loaded for epoch in epochs if epoch.outcome != "error"]
    return answers.count("yes"), answers.count("no")


def _counts(arms: TaskArms) -> Arms:
    forced = arms["forced"].counts if "forced" in arms else None
    main = arms["skill"]
    return Arms(main.counts, arms["baseline"].counts, *load_counts(main.epochs), forced)


def _change(
    tasks: Sequence[TaskArms], cost: Callable[[EpochRecord], float]
) -> RelativeChange | None:
    return relative_change(
        [
            (list(map(cost, arms["baseline"].scored)), list(map(cost, arms["skill"].scored)))
            for arms in tasks
        ]
    )
