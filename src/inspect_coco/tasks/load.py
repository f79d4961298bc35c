"""Load and check everything that a command was pointed at, before any sandbox starts."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from inspect_coco.errors import BadInput, Problem, collect, did_you_mean
from inspect_coco.filetree import FileTree
from inspect_coco.skills import Bundle, find_skill, load_bundle
from inspect_coco.tasks.coco import CocoFormat
from inspect_coco.tasks.discovery import TASK_FILE, Finder, Found, Suite
from inspect_coco.tasks.harbor import HarborFormat, is_harbor
from inspect_coco.tasks.model import Task
from inspect_coco.tasks.settings import COMMAND_LINE, Layer, Settings, environment_layers, resolve
from inspect_coco.text import MAX_INSTRUCTION_BYTES, UNFINISHED, as_printed, read_text, read_toml

_PYTEST = re.compile(r"(python3? -m )?pytest\b(?!.*test\.sh)")


@dataclass(frozen=True)
class Selection:
    paths: Sequence[Path]
    # Names or paths of the only tasks to take.
    only: Sequence[str] = ()
    limit: int | None = None
    # (I, N): take every Nth task, starting with the Ith.
    shard: tuple[int, int] | None = None
    # Installed in place of the suites' own.
    skills: Sequence[Path] = ()
    # Settings from the command line.
    overrides: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Outline:
    """A task's settings, known without listing its files."""

    found: Found
    format: CocoFormat | HarborFormat
    settings: Settings
    origins: dict[str, str]

    @property
    def name(self) -> str:
        return self.format.name or self.found.folder.name


def load_tasks(selection: Selection) -> list[Task]:
    """The selected tasks, or BadInput with every problem in all of them."""
    finder = Finder()
    problems = finder.problems
    found = _select(finder.find(selection.paths), selection, problems)
    given: list[Bundle] = []
    for path in selection.skills:
        with collect(problems):
            given.append(load_bundle(path))
    by_suite: dict[Path, tuple[Bundle, ...]] = {}
    # Suites of one plugin share its listing, which is slow to make for a big repository.
    plugins: dict[Path, Bundle] = {}
    tasks = []
    for item in found:
        bundles = tuple(given)
        if item.suite and not selection.skills:
            if item.suite.path not in by_suite:
                by_suite[item.suite.path] = tuple(suite_bundles(item.suite, plugins, problems))
            bundles = by_suite[item.suite.path]
        with collect(problems):
            tasks.append(_load(item, selection.overrides, bundles))
    if problems:
        raise BadInput(*problems)
    return tasks


def outline(found: Found, overrides: Mapping[str, Any]) -> Outline:
    folder, suite = found.folder, found.suite
    data = read_toml(folder / TASK_FILE)
    task_format = (HarborFormat if is_harbor(folder, data) else CocoFormat)(folder, data)
    layers = [Layer(COMMAND_LINE, overrides), Layer(TASK_FILE, task_format.settings)]
    if suite:
        layers.append(Layer(f"{suite.path.name} entry", (suite.listed or {}).get(folder, {})))
        layers.append(Layer(f"{suite.path.name} defaults", dict(suite.file.defaults or {})))
    settings, origins = resolve(layers + environment_layers(), task_format.defaults)
    return Outline(found, task_format, settings, origins)


def task_key(folder: Path) -> str:
    """The same from any folder of a repository, and in any clone of it."""
    root = _repository(folder.parent) or Path.cwd()
    key = folder.relative_to(root) if folder.is_relative_to(root) else folder
    text = key.as_posix() if key.parts else folder.name
    return as_printed(text)


@cache
def _repository(folder: Path) -> Path | None:
    if (folder / ".git").exists():
        return folder
    return None if folder == folder.parent else _repository(folder.parent)


def _load(found: Found, overrides: Mapping[str, Any], bundles: tuple[Bundle, ...]) -> Task:
    folder = found.folder
    problems: list[Problem] = []
    with collect(problems):
        head = outline(found, overrides)
        parts = head.format.parts(problems)
    with collect(problems):
        # A multi-step Harbor task has one for each step, and is refused by name later.
        steps = (
            () if (folder / "instruction.md").exists() else folder.glob("steps/*/instruction.md")
        )
        text = _instruction(min(steps, default=folder / "instruction.md").parent)
    if problems:
        raise BadInput(*problems)
    own_bundles = parts.pop("bundles", ())
    return Task(
        folder=folder,
        key=task_key(folder),
        name=as_printed(head.name),
        instruction=head.format.instruction(text),
        settings=head.settings,
        origins=head.origins,
        suite=found.suite.name if found.suite else None,
        bundles=bundles or own_bundles,
        unfinished=tuple(_unfinished(text, parts["tests"], head.settings.test_cmd)),
        **parts,
    )


def _instruction(folder: Path) -> str:
    path = folder / "instruction.md"
    if not path.exists():
        hint = did_you_mean(path.name, os.listdir(folder)).replace("did you mean", "is it")
        raise BadInput(Problem(path, f"is missing{hint}"))
    if not path.resolve().is_relative_to(folder):
        raise BadInput(Problem(path, f"is a link that leads out of {folder.name}/"))
    text = read_text(path, MAX_INSTRUCTION_BYTES)
    if not text.strip():
        raise BadInput(Problem(path, "is empty"))
    return text


def _unfinished(instruction: str, tests: FileTree, test_cmd: str) -> Iterator[str]:
    files = {"instruction.md": instruction.encode()}
    # A test_cmd that runs pytest has no use for the script that scaffold left.
    if (script := tests.files.get("test.sh")) and not _PYTEST.match(test_cmd):
        files["tests/test.sh"] = script.source.read_bytes()
    for name, content in files.items():
        before, mark, _ = content.partition(UNFINISHED.encode())
        if mark:
            line = before.count(b"\n") + 1
            yield f"{name}:{line}"


def suite_bundles(
    suite: Suite, plugins: dict[Path, Bundle], problems: list[Problem]
) -> Iterator[Bundle]:
    for reference in suite.file.skill:
        try:
            yield find_skill(reference, suite.path.parent, plugins)
        except BadInput as error:
            problems.extend(
                Problem(suite.path, f"{cause} (--skill PATH overrides this key)", "skill")
                for cause in error.problems
            )


def _select(found: list[Found], selection: Selection, problems: list[Problem]) -> list[Found]:
    if selection.only:
        names = {item.folder: _names(item) for item in found}
        chosen: set[Path] = set()
        for wanted in selection.only:
            matches = {
                folder
                for folder in names
                if wanted in names[folder]
                or folder == Path(wanted).resolve()
                or folder.as_posix().endswith("/" + wanted.strip("/"))
            }
            if not matches and (Path(wanted) / TASK_FILE).exists():
                finder = Finder()
                found += finder.find([Path(wanted)])
                problems.extend(finder.problems)
                matches = {Path(wanted).resolve()}
            if not matches:
                known = sorted(set().union(*names.values()))
                hint = did_you_mean(wanted, known) or f"; there are {', '.join(known[:10])}"
                problems.append(Problem("--task", f"no task is called {wanted!r}{hint}"))
            chosen |= matches
        found = [item for item in found if item.folder in chosen]
    found = found[: selection.limit]
    if selection.shard:
        index, count = selection.shard
        found = found[index - 1 :: count]
    return found


def _names(found: Found) -> set[str]:
    try:
        return {found.folder.name, outline(found, {}).name}
    except BadInput:
        # Its faults matter only if it is the task that was asked for.
        return {found.folder.name}
