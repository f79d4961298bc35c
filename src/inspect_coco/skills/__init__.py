"""Find skills and plugins, and list what gets installed for them."""

from inspect_coco.skills.bundle import Bundle, Skill, load_bundle, under_test
from inspect_coco.skills.lookup import find_skill
from inspect_coco.skills.triggers import TRIGGERS_FILE, TriggerCase, load_trigger_cases

__all__ = [
    "TRIGGERS_FILE",
    "Bundle",
    "Skill",
    "TriggerCase",
    "find_skill",
    "load_bundle",
    "load_trigger_cases",
    "under_test",
]
