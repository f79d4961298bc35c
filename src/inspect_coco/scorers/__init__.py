"""Grading an epoch, and the two scorers that put the result in Inspect's log."""

from __future__ import annotations

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    # The Python API's names for the two Inspect scorers.
    if name in ("verification", "idd_quality"):
        return getattr(import_module("inspect_coco.runner.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
