"""Prove that a task and its test are sound, with no agent."""

from inspect_coco.checks.session import check_tasks, checks_before_run

__all__ = ["check_tasks", "checks_before_run"]
