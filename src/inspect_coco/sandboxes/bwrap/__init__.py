"""The embedded sandbox for Linux: namespaces made by bubblewrap, with no daemon and no image."""

from __future__ import annotations

import hashlib
import os
import platform
import sys
from collections.abc import Callable
from functools import cache
from pathlib import PurePosixPath

from inspect_coco.errors import BadInput, NotReady, Problem
from inspect_coco.sandboxes.bwrap.host import missing, missing_network
from inspect_coco.sandboxes.request import Prepared, SandboxRequest

__all__ = ["missing", "missing_network", "prepare", "problems", "remove_leftovers"]

# A workdir starts empty, so it cannot take the place of these, nor lie within the second group.
_NEEDED = (
    *("/etc", "/bin", "/sbin", "/lib", "/lib64"),
    *("/usr", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/local/bin"),
)
_RESERVED = ("/proc", "/dev", "/opt/inspect-coco")

_missing_once = cache(missing)


def problems(request: SandboxRequest) -> list[Problem]:
    found = []
    for source, need in (
        (request.image and request.task_dir, f"the image {request.image}"),
        (request.build_context, "an image built from a Dockerfile"),
        (request.compose, "the services of a compose file"),
    ):
        if source:
            cause = f"the task needs {need}, and the bwrap sandbox has no images"
            found.append(Problem(source, f"{cause}; use --sandbox docker"))
    workdir = _workdir(request)
    if not (request.workdir or "/").startswith("/") or "\0" in workdir:
        found.append(Problem(request.task_dir, "must be an absolute path", "workdir"))
    elif workdir in _NEEDED or any(map(PurePosixPath(workdir).is_relative_to, _RESERVED)):
        cause = f"{workdir} is a system folder in the bwrap sandbox; choose another"
        found.append(Problem(request.task_dir, cause, "workdir"))
    found += [Problem(p.path, "does not exist") for p in request.programs if not p.path.exists()]
    return found


def prepare(request: SandboxRequest, say: Callable[[str], None]) -> Prepared:
    if found := problems(request):
        raise BadInput(*found)
    if reason := _missing_once():
        raise NotReady(reason)
    from inspect_coco.sandboxes.bwrap import plan, trial
    from inspect_coco.sandboxes.bwrap.config import BwrapConfig
    from inspect_coco.sandboxes.bwrap.provider import BwrapSandbox

    programs = tuple((p.name, str(p.path.absolute())) for p in request.programs)
    own = frozenset([request.task_dir])
    config = BwrapConfig(
        network=request.network,
        workdir=_workdir(request),
        cpus=request.cpus,
        memory_mb=request.memory_mb,
        storage_mb=request.storage_mb,
        programs=programs,
        hidden=tuple(sorted(plan.exposed(own, programs) | plan.exposed(request.hidden, programs))),
    )
    trial.try_out(config)
    facts = {"python": platform.python_version(), **plan.make(config)[1]}
    return Prepared(BwrapSandbox, config, _identity(), facts)


def remove_leftovers() -> list[str]:
    """Processes and files go with the harness, so only empty cgroups can be left."""
    if sys.platform != "linux":
        return []
    from inspect_coco.sandboxes.bwrap.caps import remove_dead_cgroups

    return remove_dead_cgroups()


def _workdir(request: SandboxRequest) -> str:
    return os.path.normpath("/" + (request.workdir or "/workspace").lstrip("/"))


@cache
def _identity() -> str:
    """The nearest thing to an image's id: the system's release, Python and its packages."""
    from inspect_coco.sandboxes.bwrap.contents import package_folders

    parts = [sys.version]
    if os.path.exists("/etc/os-release"):
        parts.append(str(platform.freedesktop_os_release()))
    for folder in package_folders():
        parts += sorted(name for name in os.listdir(folder) if name.endswith("-info"))
    return "bwrap-" + hashlib.sha256(os.fsencode("\n".join(parts))).hexdigest()[:16]
