"""What a task asks of its sandbox, and what every back end offers. Imports no Inspect."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from inspect_coco.errors import Problem
from inspect_coco.filetree import FileTree

if TYPE_CHECKING:
    from inspect_ai.util import SandboxEnvironment
    from pydantic import BaseModel

# Where the host's agent CLIs appear, read-only, each in a folder of its own name.
PROGRAMS_DIR = "/opt/inspect-coco/programs"


@dataclass(frozen=True)
class Program:
    """A host file or folder that appears in `PROGRAMS_DIR/<name>/`.

    A file keeps its own name in that folder; a folder's contents become the folder's.
    """

    name: str
    path: Path


@dataclass(frozen=True)
class SandboxRequest:
    task_dir: Path
    network: bool = True
    # None means the image's own working directory, else /workspace.
    workdir: str | None = "/workspace"
    image: str | None = None
    # A folder with a Dockerfile.
    build_context: Path | None = None
    build_timeout: float = 1800
    compose: Path | None = None
    # The compose service that the agent runs in.
    service: str = "default"
    # None takes the back end's default cap.
    cpus: float | None = None
    memory_mb: int | None = None
    storage_mb: int | None = None
    # Add the Cortex and Snowflake CLIs to the default image.
    cortex: bool = False
    programs: tuple[Program, ...] = ()
    # Task folders and logs: out of reach even when they lie under a path that is shared.
    # A run's requests all hold the same set, so what follows from it alone is cached.
    hidden: frozenset[Path] = frozenset()
    # All that a compose file may interpolate: what `--env` handed over. May hold secrets.
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    # A Harbor task's own variables, which its container starts with. May hold secrets.
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    # Folders of the task whose files no image or mount gets, as in the arm without the skill.
    emptied: tuple[Path, ...] = ()
    # `--allow-host-access`: host mounts, `privileged` and host networking in a compose file.
    allow_host_access: bool = False

    @property
    def is_harbor(self) -> bool:
        return self.service == "main"

    @property
    def hidden_resolved(self) -> frozenset[Path]:
        return _resolved(self.hidden)

    def less_emptied(self, tree: FileTree) -> FileTree:
        """The folders themselves stay, so that a Dockerfile can still copy them."""
        kept = (
            entry
            for entry in tree.entries
            if entry.is_dir or not any(map(entry.source.is_relative_to, self.emptied))
        )
        return FileTree(tuple(kept))


@cache
def _resolved(paths: frozenset[Path]) -> frozenset[Path]:
    return frozenset(Path(os.path.realpath(path)) for path in paths)


@dataclass(frozen=True)
class Prepared:
    """A provider and its configuration, ready for `sample_init` at any number of epochs."""

    provider: type[SandboxEnvironment]
    # Never holds a secret's value: Inspect may write it to the log.
    config: BaseModel | str | None
    # Changes whenever the sandbox's contents do (image ids), and only then. Part of the
    # fingerprint that decides whether `--resume` may reuse an epoch.
    identity: str
    # For the log: image, versions of the engine and the tools, the caps in force.
    facts: Mapping[str, str] = field(default_factory=dict)


class Backend(Protocol):
    """Each back end is a package with these functions, which import Inspect only in `prepare`."""

    def missing(self) -> str | None:
        """Why this machine cannot use the back end, with the command that fixes it."""

    def problems(self, request: SandboxRequest) -> list[Problem]:
        """All that is wrong with the request. Quick, and starts nothing."""

    def prepare(self, request: SandboxRequest, say: Callable[[str], None]) -> Prepared:
        """Build or pull what is needed, once. Raises EpochError or NotReady."""

    def remove_leftovers(self) -> list[str]:
        """Remove and name what dead runs left behind, sparing runs that are alive."""
