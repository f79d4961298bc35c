"""A task with settings and skills but no files, for a prompt that comes from elsewhere."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from inspect_coco.filetree import FileTree
from inspect_coco.skills import Bundle
from inspect_coco.tasks.model import Task
from inspect_coco.tasks.settings import Layer, Settings, environment_layers, resolve


def bare_task(
    folder: Path,
    layers: Sequence[Layer],
    bundles: Sequence[Bundle] = (),
    defaults: Settings | None = None,
) -> Task:
    settings, origins = resolve([*layers, *environment_layers()], defaults or Settings())
    empty = FileTree()
    return Task(
        folder, "", "coco", "coco", "", settings, origins, empty, empty, empty, bundles=(*bundles,)
    )
