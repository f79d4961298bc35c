"""Read the cases in skill-creator's `evals.json`."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from inspect_coco.errors import BadInput, Problem
from inspect_coco.filetree import scan
from inspect_coco.skills.bundle import safe_name
from inspect_coco.skills.jsonfile import read_json
from inspect_coco.skills.layout import real


@dataclass(frozen=True)
class Case:
    """`inputs` maps paths in `starter/` to files or folders. `missing` could not be imported."""

    folder: str
    prompt: str
    expectations: tuple[str, ...]
    inputs: dict[str, Path]
    missing: tuple[str, ...]

    def starter_files(self) -> dict[str, Path]:
        files = {}
        for place, source in self.inputs.items():
            if not source.is_dir():
                files[place] = source
                continue
            entries = scan(source).entries
            files |= {
                f"{place}/{item.path}": item.source for item in entries if item.source.is_file()
            }
        return files


def read_cases(skill_folder: Path) -> list[Case]:
    path = skill_folder / "evals" / "evals.json"
    if not os.path.lexists(path):
        return []
    data = read_json(path)
    items = data.get("evals") if isinstance(data, dict) else data
    if not isinstance(items, list):
        raise BadInput(Problem(path, "must be a list of cases", "evals"))
    cases: dict[str, Case] = {}
    problems = []
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict) or not isinstance(item.get("prompt"), str):
            problems.append(Problem(path, "needs a prompt, as text", f"case {number}"))
            continue
        folder = safe_name(f"eval-{item.get('id', number)}").lower()
        while folder in cases:
            folder += f"-{number}"
        cases[folder] = _case(folder, item, skill_folder)
    if problems:
        raise BadInput(*problems)
    return list(cases.values())


def _case(folder: str, item: dict[str, Any], skill_folder: Path) -> Case:
    prompt = item["prompt"]
    inputs: dict[str, Path] = {}
    missing = []
    for written in _texts(item.get("files")):
        path = PurePosixPath(written.replace("\\", "/"))
        source = _find_input(path, skill_folder)
        if source is None:
            missing.append(written)
            continue
        # The file goes where the prompt looks for it: under the longest path that it mentions.
        tails = ["/".join(path.parts[start:]) for start in range(len(path.parts))]
        places = [tail for tail in tails if tail in prompt] + tails[::-1]
        free = (place for place in places if ".." not in place.split("/") and place not in inputs)
        if source not in inputs.values():
            if place := next(free, None):
                inputs[place] = source
            else:
                missing.append(written)
    keys = ("expected_output", "expectations", "assertions")
    expectations = tuple(text for key in keys for text in _texts(item.get(key)))
    return Case(folder, prompt, expectations, inputs, tuple(missing))


def _find_input(path: PurePosixPath, skill_folder: Path) -> Path | None:
    """Only from inside the skill: a downloaded evals.json must not carry off a host file."""
    if path.is_absolute() or "\0" in str(path):
        return None
    for base in (skill_folder, skill_folder / "evals"):
        source = real(base / path)
        usable = os.path.isfile(source) or os.path.isdir(source)
        # The skill's folder, or evals/, would hand the agent the expected answers.
        holds_answers = (skill_folder / "evals" / "evals.json").is_relative_to(source)
        if usable and source.is_relative_to(skill_folder) and not holds_answers:
            return source
    return None


def _texts(value: object) -> list[str]:
    """One statement or a list of them. A statement may be an object with its `text`."""
    items = value if isinstance(value, list) else [value]
    return [
        str(item.get("text", item) if isinstance(item, dict) else item) for item in items if item
    ]
