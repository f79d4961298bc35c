"""What `prepare` settles once, and every epoch starts from."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, SecretStr

from inspect_coco.sandboxes.request import SandboxRequest

DEFAULT_CPUS = 4.0
DEFAULT_MEMORY_MB = 4096
DEFAULT_STORAGE_MB = 10_240
MAX_PROCESSES = 2048


class Caps(BaseModel, frozen=True):
    """None is a cap that this engine cannot enforce."""

    cpus: float | None
    memory_mb: int | None
    processes: int | None
    storage_mb: int
    # Without a quota from the storage driver, only each file's size is capped.
    quota: bool
    # The engine refuses a container that asks for more.
    engine_cpus: int

    @classmethod
    def settle(cls, request: SandboxRequest, info: Mapping[str, Any], *, quota: bool) -> Caps:
        cpus = min(request.cpus or DEFAULT_CPUS, info["NCPU"])
        return cls(
            cpus=cpus if info.get("CpuCfsQuota") else None,
            memory_mb=(request.memory_mb or DEFAULT_MEMORY_MB) if info.get("MemoryLimit") else None,
            processes=MAX_PROCESSES if info.get("PidsLimit") else None,
            storage_mb=request.storage_mb or DEFAULT_STORAGE_MB,
            quota=quota,
            engine_cpus=info["NCPU"],
        )

    def facts(self) -> dict[str, str]:
        return {
            "cpus": f"{self.cpus:g}" if self.cpus else "no cap",
            "memory": f"{self.memory_mb} MiB" if self.memory_mb else "no cap",
            "processes": str(self.processes or "no cap"),
            "disk": f"{self.storage_mb} MiB" + ("" if self.quota else " for each file"),
        }


class DockerConfig(BaseModel, frozen=True):
    """Inspect may log this, so it shows no variable's value."""

    # An id, so that a tag that moves in the middle of a run changes nothing.
    image: str
    workdir: str
    # The network that a single container joins.
    network: str
    caps: Caps
    # Read-only mounts: the host's path, then the container's.
    mounts: tuple[tuple[str, str], ...] = ()
    # The image's ENTRYPOINT, where it is part of the task.
    entrypoint: tuple[str, ...] = ()
    # NAME=value, for the container's first process.
    environment: tuple[SecretStr, ...] = ()
    # Wait for the image's HEALTHCHECK.
    health: bool = False
    # The image's user may be unable to write in a working directory that we chose.
    chown: bool = False
    # The key of a compose plan, which may hold secrets and so stays in memory.
    compose: str | None = None
