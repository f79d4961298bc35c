"""From the path given to `triggers`, to its queries and a task that holds the skills."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from inspect_coco.errors import BadInput, Problem
from inspect_coco.skills import (
    TRIGGERS_FILE,
    Bundle,
    TriggerCase,
    find_skill,
    layout,
    load_bundle,
    load_trigger_cases,
    under_test,
)
from inspect_coco.tasks.bare import bare_task
from inspect_coco.tasks.discovery import SUITE_FILES, Finder, Suite
from inspect_coco.tasks.load import suite_bundles
from inspect_coco.tasks.model import Task
from inspect_coco.tasks.settings import COMMAND_LINE, Layer, Settings

# A run that has not loaded the skill by then is taken not to.
BOUNDS = Settings(max_turns=20, timeout_sec=300)


def load_triggers(
    path: Path, skills: Sequence[Path], overrides: Mapping[str, Any]
) -> tuple[Task, tuple[TriggerCase, ...]]:
    if not path.exists():
        raise BadInput(Problem(path, "not found"))
    path = layout.real(path.parent) / path.name if path.is_file() else layout.real(path)
    named = layout.is_entry(path) or path.name in SUITE_FILES
    entry = next(filter(layout.is_entry, (path, path / layout.ENTRY_FILE)), None)
    file = path if path.is_file() and not named else _queries(path.parent if named else path, entry)
    cases = load_trigger_cases(file)
    suite = _suite_of(file)
    given = [load_bundle(skill) for skill in skills]
    if entry:
        own = [find_skill(f"./{entry.name}", entry.parent)]
        given = given if _names(own) <= _names(given, every=True) else [*own, *given]
    else:
        try:
            own = _implied(file, suite)
        except BadInput:
            if not given:
                raise
            own = []
    if not (given or own):
        raise BadInput(Problem(file, "names no skill: add --skill PATH, or `skill` to its suite"))
    layers = [Layer(COMMAND_LINE, overrides)]
    if suite:
        layers.append(Layer(f"{suite.path.name} defaults", dict(suite.file.defaults or {})))
    # The task's folder is hidden from the agent, and the file's may hold Python or the CLI.
    return bare_task(file, layers, _with_rivals(given, own) or own, BOUNDS), cases


def _queries(folder: Path, entry: Path | None) -> Path:
    for file in (folder / TRIGGERS_FILE, folder / "evals" / TRIGGERS_FILE):
        if file.exists():
            return file
    found = list(_suites_for(entry)) if entry else _below(folder)
    if len(found) > 1:
        cause = f"has several trigger lists; give one: {', '.join(map(os.path.relpath, found))}"
        raise BadInput(Problem(folder, cause))
    if not found:
        raise BadInput(Problem(folder, f"has no {TRIGGERS_FILE}; `scaffold` drafts one"))
    return found[0]


def _below(folder: Path) -> list[Path]:
    """In a folder of suites, or in the plugin that has it."""
    return sorted(file for top in ("", "evals/") for file in folder.glob(f"{top}*/{TRIGGERS_FILE}"))


def _suites_for(entry: Path) -> Iterator[Path]:
    """Trigger lists where `scaffold` puts them, whose suite tests this skill."""
    for folder in layout.enclosing_folders(entry.parent):
        for file in sorted(folder.glob(f"evals/*/{TRIGGERS_FILE}")):
            # Another skill's broken suite is not this one's affair.
            with suppress(BadInput):
                bundles = _implied(file, _suite_of(file))
                if [s.source for s in under_test(bundles)] == [entry]:
                    yield file


def _suite_of(file: Path) -> Suite | None:
    finder = Finder()
    suite = finder.enclosing_suite(file.parent)
    if finder.problems:
        raise BadInput(*finder.problems)
    return suite


def _implied(file: Path, suite: Suite | None) -> list[Bundle]:
    """The suite's skill, else the one in whose folder the file lies."""
    problems: list[Problem] = []
    bundles = list(suite_bundles(suite, {}, problems)) if suite else []
    if problems:
        raise BadInput(*problems)
    folders = layout.enclosing_folders(file.parent)
    holder = next((f for f in folders if layout.is_entry(f / layout.ENTRY_FILE)), None)
    return bundles or ([find_skill(".", holder)] if holder else [])


def _with_rivals(given: Sequence[Bundle], own: Sequence[Bundle]) -> list[Bundle]:
    """The queries are about the path's own skill, else the first given. The rest compete."""
    wanted = (_names(own) & _names(given, every=True)) or _names(given[:1])
    return [
        replace(bundle, under_test=tuple(s for s in bundle.skills if s.name in wanted))
        for bundle in given
    ]


def _names(bundles: Sequence[Bundle], *, every: bool = False) -> set[str]:
    return {s.name for bundle in bundles for s in (bundle.skills if every else bundle.under_test)}
