"""Find the instructions that `idd-check` scores, each with its task's name and threshold."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from inspect_coco.errors import BadInput, Problem, collect
from inspect_coco.tasks.discovery import TASK_FILE, Finder, Found, subfolders
from inspect_coco.tasks.load import outline
from inspect_coco.tasks.settings import Settings
from inspect_coco.text import MAX_INSTRUCTION_BYTES, read_text


@dataclass(frozen=True)
class Instruction:
    path: Path
    name: str
    text: str
    threshold: float


def find_instructions(paths: Sequence[Path], threshold: float | None) -> list[Instruction]:
    """Every instruction.md below the paths, and any file named outright. No task.toml is needed."""
    finder = Finder()
    problems = finder.problems
    files = {file.resolve(): file for path in paths for file in _files(path, problems, set())}
    instructions = []
    for file in files.values():
        with collect(problems):
            folder = file.parent.resolve()
            name, own = folder.name, Settings.idd_threshold
            text = read_text(file, MAX_INSTRUCTION_BYTES)
            if file.name == "instruction.md" and (folder / TASK_FILE).exists():
                head = outline(Found(folder, finder.enclosing_suite(folder)), {})
                name, own = head.name, head.settings.idd_threshold
                text = head.format.instruction(text)
            instructions.append(
                Instruction(file, name, text, own if threshold is None else threshold)
            )
    if problems:
        raise BadInput(*problems)
    return instructions


def _files(path: Path, problems: list[Problem], seen: set[str]) -> Iterator[Path]:
    if not path.exists():
        problems.append(Problem(path, "not found"))
    elif not path.is_dir():
        yield path.with_name("instruction.md") if path.name == TASK_FILE else path
    elif (real := os.path.realpath(path)) not in seen:
        seen.add(real)
        if (path / "instruction.md").exists():
            yield path / "instruction.md"
        # What lies inside a task is its data, even a file of that name.
        if not (path / TASK_FILE).exists():
            for child in subfolders(path, problems):
                yield from _files(child, problems, seen)
