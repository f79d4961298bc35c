"""What one task's arms show about its skill."""

from __future__ import annotations

from collections.abc import Iterator

from inspect_coco.results.lift import SkillLift
from inspect_coco.results.records import Cause

FIX_DESCRIPTION = (
    "Rewrite the skill's description to match such requests, and measure it with "
    "inspect-coco triggers."
)
_VERDICTS = {
    "skill_not_loaded": ("The agent too often leaves the skill unloaded.", FIX_DESCRIPTION),
    "skill_ineffective": (
        "The agent loads the skill, and passes no more often for it.",
        "Rewrite the skill's body: add what the failing epochs get wrong.",
    ),
    "skill_harmful": (
        "The agent passes less often with the skill than without.",
        "Find the advice that a failing epoch followed, and correct it in the skill's body.",
    ),
    "skill_unneeded": (
        "The agent passes as often without the skill.",
        "Write a harder task, which needs what only the skill knows, or drop the skill.",
    ),
}


def lift_cause(lift: SkillLift) -> Cause | None:
    verdict, more, arms = lift.effect.verdict, lift.effect.more_epochs, lift.counts[0]
    if verdict == "skill_helps" or lift.effect.gain is None:
        return None
    named = {"with": arms.with_skill, "without": arms.without_skill, "forced to load": arms.forced}
    evidence = [
        f"{name} the skill: {c.passed} of {c.total} passed" for name, c in named.items() if c
    ]
    if known := arms.loaded + arms.not_loaded:
        evidence.insert(0, f"loaded unforced in {arms.loaded} of {known} epochs")
    if verdict != "undecided":
        code: str = verdict
        message, step = _VERDICTS[verdict]
    elif more:
        code = "lift_undecided"
        message = f"The skill's effect is undecided: about {more} more epochs per arm would tell."
        step = f"Run again with --lift --resume --epochs {arms.with_skill.total + more}."
    else:
        code, message = "lift_undecided", "The skill's effect is undecided."
        step = "Use a task that depends more on the skill, and an agent that reports loading it."
    advisory = verdict in ("undecided", "skill_unneeded")
    return Cause(
        code=code, message=message, next_step=step, evidence=tuple(evidence), warning=advisory
    )


def never_loaded(loaded: int, not_loaded: int) -> Iterator[Cause]:
    """With no epoch that loaded it there is nothing to contrast, but the fact is plain."""
    if not_loaded and not loaded:
        yield Cause(
            code="skill_not_loaded",
            message="The agent never loaded the skill. --lift would show whether loading it helps.",
            next_step=FIX_DESCRIPTION,
            evidence=(f"loaded in 0 of {not_loaded:,} epochs",),
        )
