"""Read a task folder in inspect-coco's own format."""

from __future__ import annotations

import os
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from inspect_coco.errors import BadInput, Problem, collect
from inspect_coco.filetree import FileTree, scan
from inspect_coco.tasks.schema import TaskFile
from inspect_coco.tasks.settings import Settings
from inspect_coco.tasks.validation import validate
from inspect_coco.text import read_text

DEFAULTS = Settings()

_COMPOSE_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")
_OPTIONAL_PARTS = ("starter", "solution", "setup.sh", "teardown.sh")
_OWN_PARTS = {"task.toml", "instruction.md", "starter", "tests", "solution", "logs", ".git"}


class CocoFormat:
    def __init__(self, folder: Path, data: dict[str, Any]) -> None:
        self.folder = folder
        self.file = validate(TaskFile, data, folder / "task.toml")
        self.name = self.file.metadata.name
        self.defaults = DEFAULTS
        self.settings = {
            **dict(self.file.metadata),
            **dict(self.file.agent),
            **dict(self.file.environment),
        }

    def instruction(self, text: str) -> str:
        return text

    def parts(self, problems: list[Problem]) -> dict[str, Any]:
        """The fields of a Task that this format has."""
        folder = self.folder
        parts: dict[str, Any] = {"format": "coco", "description": self.file.metadata.description}
        for name in ("starter", "tests", "solution"):
            with collect(problems):
                parts[name] = self._scan(name)
        for name in ("setup", "teardown"):
            with collect(problems):
                parts[name] = self._script(folder / f"{name}.sh")
        with collect(problems):
            if compose := self._compose():
                rest = scan(folder, skip=lambda p: p.parent == folder and p.name in _OWN_PARTS)
                parts.update(compose=compose, environment=rest)
        if self.file.environment.test_cmd is None and not (folder / "tests/test.sh").is_file():
            cause = "is missing; write it, or set test_cmd under [environment] in task.toml"
            problems.append(Problem(folder / "tests/test.sh", cause))
        parts["warnings"] = tuple(self._near_misses(parts.get("solution")))
        return parts

    def _near_misses(self, solution: FileTree | None) -> Iterator[str]:
        """An optional part under a wrong name would be left out without a word."""
        names = sorted(os.listdir(self.folder))
        missing = [part for part in _OPTIONAL_PARTS if not (self.folder / part).exists()]
        for name in names:
            meant = get_close_matches(name.lower(), missing, n=1, cutoff=0.85)
            if meant and name not in _OPTIONAL_PARTS:
                yield f"{name} is not used, unless you rename it to {meant[0]}"
        if solution and "solve.sh" not in solution.files:
            yield "solution/ is not used, as it has no solve.sh"

    def _scan(self, name: str) -> FileTree:
        # A link from starter/ into the tests or the solution would show them to the agent.
        hidden = [self.folder / other for other in ("tests", "solution") if name == "starter"]
        source = self.folder / name
        if any(source.resolve().is_relative_to(other) for other in hidden):
            raise BadInput(Problem(source, "is a link to files that are kept hidden"))
        return scan(
            source,
            within=self.folder,
            skip=lambda path: any(path.is_relative_to(other) for other in hidden),
        )

    def _script(self, path: Path) -> str | None:
        if not path.exists():
            return None
        if not path.resolve().is_relative_to(self.folder):
            raise BadInput(Problem(path, f"is a link that leads out of {self.folder.name}/"))
        return read_text(path).replace("\r\n", "\n")

    def _compose(self) -> Path | None:
        named = self.file.environment.compose
        if named is None:
            candidates = (self.folder / name for name in _COMPOSE_FILES)
            return next((path for path in candidates if path.is_file()), None)
        path = self.folder / named.replace("\\", "/")
        if not path.is_file():
            cause = f"there is no file {named!r}"
            raise BadInput(Problem(self.folder / "task.toml", cause, "environment.compose"))
        return path.resolve()
