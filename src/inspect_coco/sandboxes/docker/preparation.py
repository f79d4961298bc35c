"""From a request to what every epoch starts from: images, caps, and the facts for the log."""

from __future__ import annotations

import hashlib
import secrets
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from inspect_coco.sandboxes.docker import compose_plan, ownership
from inspect_coco.sandboxes.docker.config import Caps, DockerConfig
from inspect_coco.sandboxes.docker.engine import Engine, EngineError
from inspect_coco.sandboxes.docker.images import Image, Images
from inspect_coco.sandboxes.request import PROGRAMS_DIR, Program, SandboxRequest
from inspect_coco.text import printable

_VERSIONS = r"""
for tool in python pytest uv git cortex snow; do
  command -v $tool >/dev/null && echo "$tool=$($tool --version 2>/dev/null | head -n 1)"
done
"""


def settle(
    engine: Engine, request: SandboxRequest, say: Callable[[str], None]
) -> tuple[DockerConfig, str, dict[str, str]]:
    """The configuration, the identity and the facts."""
    info = engine.call("GET", "/info")
    images = Images(engine, request, say)
    project = compose_plan.resolve(images) if request.compose else None
    found = project.images if project else {request.service: images.main()}
    image = runs = found[request.service]
    service = project.main if project else {}

    mounts: tuple[tuple[str, str], ...] = ()
    if engine.shares_files(info) and not _programs_hold_hidden(request):
        mounts = tuple(map(_mount, request.programs))
    elif request.programs:
        runs = images.with_programs(image, request.programs)

    own_workdir = service.get("working_dir") or image.settings.get("WorkingDir")
    user = service.get("user") or image.settings.get("User") or "root"
    caps = Caps.settle(request, info, quota=_has_quota(engine, info, image))
    config = DockerConfig(
        image=runs.id,
        workdir=request.workdir or own_workdir or "/workspace",
        network=request.network,
        caps=caps,
        mounts=mounts,
        entrypoint=_entrypoint(request, image, service),
        root=user.partition(":")[0] in ("root", "0"),
    )
    facts = {"engine": f"Docker {info['ServerVersion']}", "image": image.name, "image_id": image.id}
    if project:
        plan = compose_plan.make(project, config)
        config = config.model_copy(update={"compose": compose_plan.keep(plan)})
        others = {name: other for name, other in found.items() if name != request.service}
        facts |= {f"service {name}": f"{other.name} {other.id}" for name, other in others.items()}
        caps = plan.caps
    facts |= caps.facts() | {"network": "public" if request.network else "none"}
    if image.name.startswith(("inspect-coco/default:", "inspect-coco/cortex:")):
        facts |= _tool_versions(engine, image.id)
    ids = " ".join(f"{name}={found[name].id}" for name in sorted(found)) if project else image.id
    mounted = plan.digest if project else ""
    return config, hashlib.sha256(f"{ids} {mounted}".encode()).hexdigest(), facts


def _mount(program: Program) -> tuple[str, str]:
    folder = f"{PROGRAMS_DIR}/{program.name}"
    target = folder if program.path.is_dir() else f"{folder}/{program.path.name}"
    return str(program.path.resolve()), target


def _programs_hold_hidden(request: SandboxRequest) -> bool:
    folders = [program.path.resolve() for program in request.programs]
    return any(path.resolve().is_relative_to(top) for path in request.hidden for top in folders)


def _entrypoint(
    request: SandboxRequest, image: Image, service: Mapping[str, Any]
) -> tuple[str, ...]:
    """Harbor runs an image's ENTRYPOINT, and its tasks start their services from one."""
    if request.service != "main" or service.get("entrypoint") or service.get("command"):
        return ()
    return tuple(image.settings.get("Entrypoint") or ())


def _has_quota(engine: Engine, info: Mapping[str, Any], image: Image) -> bool:
    """Even on a file system that has quotas, only an attempt shows whether they are on."""
    backing = dict(info.get("DriverStatus") or ()).get("Backing Filesystem")
    if info["Driver"] not in ("btrfs", "zfs") and (info["Driver"], backing) != ("overlay2", "xfs"):
        return False
    try:
        _run_once(engine, image.id, "exit 0", {"StorageOpt": {"size": "10G"}})
    except EngineError:
        return False
    return True


@cache
def _tool_versions(engine: Engine, image: str) -> dict[str, str]:
    lines = _run_once(engine, image, _VERSIONS, {}).splitlines()
    return {
        tool: version for tool, _, version in (line.partition("=") for line in lines) if version
    }


def _run_once(engine: Engine, image: str, script: str, host: Mapping[str, Any]) -> str:
    name = f"inspect-coco-{secrets.token_hex(6)}"
    body = {
        "Image": image,
        "Entrypoint": ["bash", "-c", script],
        "Tty": True,
        "Labels": ownership.labels(name),
        "HostConfig": {"NetworkMode": "none", "LogConfig": {"Type": "json-file"}, **host},
    }
    try:
        engine.call("POST", "/containers/create", params={"name": name}, json=body)
        engine.call("POST", f"/containers/{name}/start")
        output = engine.call("GET", f"/containers/{name}/logs", params={"stdout": 1, "follow": 1})
        return printable(output.decode(errors="replace"))
    finally:
        ownership.remove(engine, f"{ownership.SANDBOX}={name}")
