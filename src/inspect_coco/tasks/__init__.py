"""Task folders and suites, read into one frozen, validated task."""

from __future__ import annotations

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    # The Python API's name for the Inspect task. Reading task files must not import Inspect.
    if name == "coco_task":
        return import_module("inspect_coco.runner.api").coco_task
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
