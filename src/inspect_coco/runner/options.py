"""What the command line says about a run, beyond the settings of its tasks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import psutil

from inspect_coco.stats.sequential import DEFAULT_CAP


def default_jobs() -> int:
    """Agents mostly wait for a model, so memory is the limit: a gigabyte each, up to 16."""
    return max(2, min(16, psutil.virtual_memory().total >> 30))


@dataclass(frozen=True)
class SandboxOptions:
    """For every command that opens a sandbox."""

    sandbox: str = "auto"
    image: str | None = None
    # Each is NAME or NAME=value.
    env: Sequence[str] = field(default=(), repr=False)
    allow_host_access: bool = False
    share_private_key: bool = False
    jobs: int = field(default_factory=default_jobs)
    log_dir: str = "logs"


@dataclass(frozen=True)
class RunOptions:
    min_pass_rate: float = 1.0
    lift: bool = False
    target: float | None = None
    # The most epochs under a target.
    cap: int = DEFAULT_CAP
    resume: bool = False
    max_tokens: int | None = None
    retries: int = 2
    shard: tuple[int, int] | None = None
