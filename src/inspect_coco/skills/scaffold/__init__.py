"""Write a first suite for each skill of a plugin or project."""

from inspect_coco.skills.scaffold.plan import Plan, Suite, plan_suites, write_suites

__all__ = ["Plan", "Suite", "plan_suites", "write_suites"]
