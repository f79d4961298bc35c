"""One frozen, validated task, whichever file format it came from."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from inspect_coco.filetree import FileTree
from inspect_coco.skills import Bundle
from inspect_coco.tasks.settings import Settings

WORKSPACE = "/workspace"

_NOT_THE_TASK = ("epochs", "idd_threshold", "idd_strict", "model", "connection")

Format = Literal["coco", "harbor"]


@dataclass(frozen=True)
class HealthCheck:
    command: str
    interval_sec: float
    timeout_sec: float
    start_period_sec: float
    start_interval_sec: float
    retries: int


@dataclass(frozen=True)
class Phase:
    """Who runs one part of an epoch, and with which of the task's own variables."""

    user: str | None = None
    # Values may be `${NAME}` or `${NAME:-fallback}`, which only `--env` can fill in.
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Task:
    folder: Path
    # The path by which runs know the task: relative to its repository, else to the caller.
    key: str
    name: str
    format: Format
    instruction: str
    settings: Settings
    # Where each setting came from, for `--dry-run`.
    origins: Mapping[str, str]
    starter: FileTree
    tests: FileTree
    solution: FileTree
    suite: str | None = None
    description: str = ""
    bundles: tuple[Bundle, ...] = ()
    setup: str | None = None
    teardown: str | None = None
    compose: Path | None = None
    # The rest of the task folder, when a compose file or a Dockerfile can make use of it.
    environment: FileTree = field(default_factory=FileTree)
    image: str | None = None
    build_context: Path | None = None
    build_timeout: float = 1800
    healthcheck: HealthCheck | None = None
    # A folder in the image whose children are skills to install.
    image_skills_dir: str | None = None
    agent_phase: Phase = Phase()
    test_phase: Phase = Phase()
    solution_phase: Phase = Phase()
    # `file:line` of each mark that `scaffold` left.
    unfinished: tuple[str, ...] = ()
    # Features that the task asks for and we lack. It is refused rather than run differently.
    unsupported: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def tests_dir(self) -> str:
        return "/tests" if self.format == "harbor" else f"{WORKSPACE}/tests"

    @property
    def has_solution(self) -> bool:
        return "solve.sh" in self.solution.files

    @cached_property
    def digest(self) -> str:
        """Changes with anything in the task that can change an epoch's outcome.

        The model and connection are left out: they say who takes the task, not what it is.
        """
        # Defaults are left out, so that a release which adds a setting edits no task.
        defaults = asdict(Settings())
        settings = {
            name: value
            for name, value in asdict(self.settings).items()
            if value != defaults[name] and name not in _NOT_THE_TASK
        }
        trees = (self.starter, self.tests, self.solution, self.environment)
        parts = (
            (self.format, self.instruction, settings, self.setup, self.teardown),
            [tree.digest for tree in trees],
            self.compose and hashlib.sha256(self.compose.read_bytes()).hexdigest(),
            (self.image, self.healthcheck, self.image_skills_dir),
            (self.agent_phase, self.test_phase, self.solution_phase),
        )
        return hashlib.sha256(ascii(parts).encode()).hexdigest()
