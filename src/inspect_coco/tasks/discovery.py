"""From the paths on a command line to task folders, each with the suite that it belongs to."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from inspect_coco.errors import BadInput, Problem, did_you_mean
from inspect_coco.filetree import NEVER_SEARCHED
from inspect_coco.tasks.schema import SuiteFile
from inspect_coco.tasks.validation import validate
from inspect_coco.text import read_yaml

TASK_FILE = "task.toml"
SUITE_FILES = ("suite.yaml", "suite.yml")
MAX_TASKS = 20_000


@dataclass(frozen=True)
class Suite:
    path: Path
    file: SuiteFile
    # The per-task settings of each listed folder; None when the suite takes every task.
    listed: dict[Path, dict[str, Any]] | None

    @property
    def name(self) -> str:
        return self.file.name or self.path.parent.name

    def takes(self, folder: Path) -> bool:
        relative = PurePosixPath(os.path.relpath(folder, self.path.parent))
        excluded = any(
            fnmatchcase(str(part), pattern) or str(part) == pattern
            for pattern in map(_clean, self.file.exclude)
            for part in (relative, *relative.parents)
        )
        return not excluded and (self.listed is None or folder in self.listed)


@dataclass(frozen=True)
class Found:
    folder: Path
    suite: Suite | None


class Finder:
    """Collects problems rather than raising them, so that the user sees them all at once."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self._suites: dict[Path, Suite | None] = {}

    def find(self, paths: Sequence[Path]) -> list[Found]:
        found: dict[Path, Found] = {}
        for path in paths:
            for item in self._under(path):
                found.setdefault(item.folder, item)
                if len(found) > MAX_TASKS:
                    cause = f"holds more than the limit of {MAX_TASKS:,} tasks"
                    raise BadInput(Problem(path, cause))
        return list(found.values())

    def enclosing_suite(self, folder: Path) -> Suite | None:
        for parent in (folder, *folder.parents):
            if suite := self._suite_in(parent):
                return suite
            if (parent / ".git").exists():
                break
        return None

    def _under(self, path: Path) -> Iterator[Found]:
        if not path.exists():
            siblings = os.listdir(path.parent) if path.parent.is_dir() else []
            self.problems.append(Problem(path, "not found" + did_you_mean(path.name, siblings)))
            return
        if not path.is_dir() and path.name not in (TASK_FILE, "instruction.md", *SUITE_FILES):
            self.problems.append(Problem(path, "is not a task, a suite or a folder of them"))
            return
        top = (path if path.is_dir() else path.parent).resolve()
        if (top / TASK_FILE).exists() and not self._suite_in(top):
            # Asked for by name, a task runs even if its suite leaves it out.
            yield Found(top, self.enclosing_suite(top))
        else:
            yield from self._walk(top, self.enclosing_suite(top), set())

    def _walk(self, folder: Path, suite: Suite | None, seen: set[Path]) -> Iterator[Found]:
        if folder in seen:
            return
        seen.add(folder)
        own = self._suite_in(folder)
        if own and own.listed is not None:
            for listed in filter(own.takes, own.listed):
                nearest = self.enclosing_suite(listed)
                nested = nearest and nearest.path.parent.is_relative_to(folder)
                yield Found(listed, _merged(nearest, own, listed) if nearest and nested else own)
            return
        suite = own or suite
        if (folder / TASK_FILE).exists():
            if not suite or suite.takes(folder):
                yield Found(folder, suite)
            if not own:
                return
        for child in subfolders(folder, self.problems):
            if own and (folder / TASK_FILE).exists() and child.name in ("starter", "tests"):
                continue
            if not suite or suite.listed is not None or suite.takes(child):
                yield from self._walk(child.resolve(), suite, seen)

    def _suite_in(self, folder: Path) -> Suite | None:
        if folder not in self._suites:
            path = next((folder / name for name in SUITE_FILES if (folder / name).exists()), None)
            self._suites[folder] = self._read_suite(path) if path else None
        return self._suites[folder]

    def _read_suite(self, path: Path) -> Suite:
        try:
            file = validate(SuiteFile, read_yaml(path), path)
        except BadInput as error:
            # Go on with its tasks, whose own faults belong in the same report.
            self.problems.extend(error.problems)
            return Suite(path, SuiteFile(), None)
        if file.tasks is None:
            return Suite(path, file, None)
        listed: dict[Path, dict[str, Any]] = {}
        for number, entry in enumerate(file.tasks, 1):
            folders = _matching(path.parent, _clean(entry.path))
            if not folders:
                hint = did_you_mean(entry.path, os.listdir(path.parent))
                cause = f"no task found at {entry.path!r}{hint}"
                self.problems.append(Problem(path, cause, f"tasks[{number}]"))
            for folder in folders:
                overrides = entry.model_dump(exclude={"path"}, exclude_none=True)
                listed.setdefault(folder, {}).update(overrides)
        return Suite(path, file, listed)


def subfolders(folder: Path, problems: list[Problem]) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in entries if entry.is_dir()]
    except OSError as error:
        problems.append(Problem(folder, f"cannot be read: {error.strerror}"))
        return []
    return [folder / name for name in sorted(names) if name not in NEVER_SEARCHED]


def _merged(nearest: Suite, lister: Suite, folder: Path) -> Suite:
    """A nested suite keeps its skill and defaults; the outer suite's entry still applies."""
    if nearest is lister:
        return lister
    entry = {**(nearest.listed or {}).get(folder, {}), **(lister.listed or {})[folder]}
    return Suite(nearest.path, nearest.file, {folder: entry})


def _clean(pattern: str) -> str:
    return str(PurePosixPath(pattern.replace("\\", "/")))


def _matching(root: Path, pattern: str) -> list[Path]:
    literal = root / pattern
    matches = [pattern] if literal.exists() else glob.glob(pattern, root_dir=root, recursive=True)
    folders = set()
    for match in (root / match for match in matches):
        folder = match.parent if match.name == TASK_FILE else match
        if (folder / TASK_FILE).exists():
            folders.add(folder.resolve())
    # `**` also matches a task's own starter files, which may hold a task.toml.
    return sorted(folder for folder in folders if folders.isdisjoint(folder.parents))
