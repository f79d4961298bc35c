"""Lay out the suites in full, then write the files that are not there yet."""

from __future__ import annotations

import itertools
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from inspect_coco.errors import BadInput, Problem
from inspect_coco.filetree import NEVER_SEARCHED
from inspect_coco.idd import score_instruction
from inspect_coco.skills import layout
from inspect_coco.skills.bundle import safe_name
from inspect_coco.skills.lookup import Names, locate, visible_names
from inspect_coco.skills.scaffold import drafts
from inspect_coco.skills.scaffold.choose import Found, choose_skills
from inspect_coco.skills.scaffold.imports import read_cases
from inspect_coco.skills.scaffold.prompts import draft_triggers
from inspect_coco.skills.triggers import TRIGGERS_FILE
from inspect_coco.text import read_yaml

_FIRST_TASK = "basic-prompt"

Content = str | Path  # Text to write, or a file to copy.


@dataclass(frozen=True)
class Suite:
    """`new` is what will be written. `kept` exists already, and is left as it is."""

    folder: Path
    skill: Path
    new: dict[Path, Content]
    kept: tuple[Path, ...]

    def idd_scores(self) -> dict[Path, float]:
        return {
            path: score_instruction(content).score
            for path, content in self.new.items()
            if path.name == "instruction.md" and isinstance(content, str)
        }


@dataclass(frozen=True)
class Plan:
    suites: tuple[Suite, ...]
    notes: tuple[Problem, ...]


def plan_suites(
    plugin_dir: Path, output_dir: Path, skills: Sequence[str] = (), ignore: Sequence[str] = ()
) -> Plan:
    """Read everything and write nothing, so that bad input leaves no half-made suite."""
    choice = choose_skills(plugin_dir, skills, ignore)
    names = list(visible_names(layout.real(output_dir / "any-suite")))
    suites, notes = [], list(choice.notes)
    problems: list[Problem] = []
    taken: set[str] = set()
    for skill in choice.chosen:
        folder = next(_free_folders(skill, output_dir, taken, names))
        taken.add(folder.name.casefold())
        try:
            files = _task_files(skill, folder)
        except BadInput as error:
            problems += error.problems
            continue
        neighbours = (other for other in choice.leaves if other.plugin is skill.plugin)
        files = {
            folder / "suite.yaml": drafts.suite_yaml(
                folder.name, skill, _link(skill, folder, names)
            ),
            folder / TRIGGERS_FILE: drafts.triggers_json(draft_triggers(skill, neighbours)),
            **files,
        }
        new = {path: content for path, content in files.items() if not os.path.lexists(path)}
        problems += _obstacles(new)
        suites.append(Suite(folder, skill.entry, new, tuple(p for p in files if p not in new)))
        if problem := skill.document.problem:
            notes.append(Problem(skill.entry, f"an agent may not find this skill: {problem}"))
    if problems:
        raise BadInput(*problems)
    return Plan(tuple(suites), tuple(notes))


def write_suites(plan: Plan) -> None:
    for suite in plan.suites:
        for path, content in suite.new.items():
            try:
                _create(path, content)
            except OSError as error:
                raise BadInput(Problem(path, f"cannot be written: {error.strerror}")) from error


def _create(path: Path, content: Content) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    executable = os.access(content, os.X_OK) if isinstance(content, Path) else path.suffix == ".sh"
    path.touch(0o777 if executable else 0o666, exist_ok=False)
    try:
        if isinstance(content, Path):
            shutil.copyfile(content, path)
        else:
            path.write_bytes(content.encode())
    except BaseException:
        path.unlink()  # The next run would keep a cut-off test, which might pass anything.
        raise


def _task_files(skill: Found, suite: Path) -> dict[Path, Content]:
    # A folder of *.skill.md files has no evals.json that is clearly this skill's.
    cases = read_cases(skill.entry.parent) if skill.entry.name == layout.ENTRY_FILE else []
    files: dict[Path, Content] = {}

    def add(name: str, about: str, instruction: str, expectations: Sequence[str]) -> None:
        files[suite / name / "task.toml"] = drafts.task_toml(f"{suite.name}-{name}", about)
        files[suite / name / "instruction.md"] = instruction
        files[suite / name / "tests" / "test.sh"] = drafts.placeholder_test(expectations)

    for case in cases:
        instruction = drafts.imported_instruction(case)
        add(case.folder, "Imported from evals.json", instruction, case.expectations)
        for place, source in case.starter_files().items():
            files[suite / case.folder / "starter" / place] = source
    # An author who renamed or replaced the first task does not want it back.
    replaced = any(suite.glob("**/task.toml")) and not os.path.exists(suite / _FIRST_TASK)
    if not cases and not replaced:
        about = f"A first task for the {suite.name} skill"
        add(_FIRST_TASK, about, drafts.blank_instruction(skill), ())
    return files


def _free_folders(
    skill: Found, output_dir: Path, taken: set[str], names: list[Names]
) -> Iterator[Path]:
    """Skills of one name, say in two plugins, never share a suite, in this run or a later one."""
    name = safe_name(skill.names[0])
    qualified = [safe_name(f"{skill.plugin.name}-{name}")] if skill.plugin else []
    numbered = (f"{name}-{number}" for number in itertools.count(2))
    for candidate in itertools.chain([name], qualified, numbered):
        folder = output_dir / candidate
        # Under such a name, a suite would be passed over or taken for a file.
        if candidate in NEVER_SEARCHED or candidate.lower().endswith((".yaml", ".yml", ".toml")):
            continue
        if candidate.casefold() not in taken and not _tests_another(folder, skill, names):
            yield folder


def _tests_another(folder: Path, skill: Found, names: list[Names]) -> bool:
    try:
        suite = read_yaml(folder / "suite.yaml")
        reference = suite.get("skill") if isinstance(suite, dict) else None
        target = locate(reference, folder, names) if isinstance(reference, str) else skill.entry
    except BadInput:
        return False
    return layout.is_entry(target) and target != skill.entry


def _link(skill: Found, suite: Path, names: list[Names]) -> str:
    """The skill's name where that finds it from the suite's folder, else its path from there."""
    name = skill.names[0]
    matches = next((table[name] for table in names if name in table), None)
    if matches == [skill.entry] and name == safe_name(name) and not layout.find_entries(suite):
        return name
    target = skill.entry.parent if skill.entry.name == layout.ENTRY_FILE else skill.entry
    path = os.path.relpath(target, layout.real(suite))
    return path if path.startswith(".") else f"./{path}"


def _obstacles(new: dict[Path, Content]) -> Iterator[Problem]:
    for path, content in new.items():
        parent = next(folder for folder in path.parents if os.path.lexists(folder))
        if not os.path.isdir(parent):
            yield Problem(parent, "is in the way of a folder; move it, or choose --output-dir")
        elif not os.access(parent, os.W_OK):
            yield Problem(parent, "cannot be written: Permission denied")
        if isinstance(content, Path) and not os.access(content, os.R_OK):
            yield Problem(content, "cannot be read: Permission denied")
