"""Rank what the checks and the epochs show about why a task fails."""

from __future__ import annotations

from inspect_coco.results.arms import ArmResult
from inspect_coco.results.lift import SkillLift
from inspect_coco.results.records import Cause


def causes_after_run(main: ArmResult, lift: SkillLift | None) -> tuple[Cause, ...]:
    return main.info.causes
