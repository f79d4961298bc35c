"""The provider's settings, as Inspect stores them in a log."""

from __future__ import annotations

from pydantic import BaseModel


class BwrapConfig(BaseModel, frozen=True, extra="forbid"):
    network: bool = True
    workdir: str = "/workspace"
    cpus: float | None = None
    memory_mb: int | None = None
    storage_mb: int | None = None
    # Names and host paths.
    programs: tuple[tuple[str, str], ...] = ()
    hidden: tuple[str, ...] = ()
