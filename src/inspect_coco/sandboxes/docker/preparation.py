"""From a request to what every epoch starts from: images, caps, and the facts for the log."""

from __future__ import annotations

import hashlib
import re
import secrets
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import SecretStr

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
# Every single container joins this one network, which stays, like the images that we build.
_NETWORK = "inspect-coco"
_ISOLATED = {"com.docker.network.bridge.enable_icc": "false"}
_MTU = "com.docker.network.driver.mtu"
_IDLES = re.compile(r"((/bin/)?(ba)?sh -c )?(sleep infinity|tail -f /dev/null)|")
# Tasks are settled in several threads, and two that both made the network would make two.
_first_look = threading.Lock()


def settle(
    engine: Engine, request: SandboxRequest, say: Callable[[str], None]
) -> tuple[DockerConfig, str, dict[str, str]]:
    """The configuration, the identity and the facts."""
    info = _info(engine)
    images = Images(engine, request, say)
    project = compose_plan.resolve(images) if request.compose else None
    found = project.images if project else {request.service: images.main()}
    image = runs = found[request.service]
    service = project.main if project else {}

    mounts: tuple[tuple[str, str], ...] = ()
    if engine.shares_files(info) and not _hold_any(request.programs, request.hidden_resolved):
        mounts = tuple(map(_mount, request.programs))
    elif request.programs:
        runs = images.with_programs(image, request.programs)

    own_workdir = service.get("working_dir") or image.settings.get("WorkingDir")
    user = service.get("user") or image.settings.get("User") or "root"
    with _first_look:
        caps = Caps.settle(request, info, quota=_has_quota(engine, image.id))
        network = _shared_network(engine) if request.network and not project else "none"
    health = (image.settings.get("Healthcheck") or {}).get("Test") or ["NONE"]
    config = DockerConfig(
        image=runs.id,
        workdir=request.workdir or own_workdir or ("/" if request.is_harbor else "/workspace"),
        network=network,
        caps=caps,
        mounts=mounts,
        entrypoint=_entrypoint(request, image, service),
        environment=tuple(SecretStr(f"{k}={v}") for k, v in request.environment.items()),
        health=request.is_harbor and health != ["NONE"],
        chown=not request.is_harbor and user.partition(":")[0] not in ("root", "0"),
    )
    facts = {"engine": f"Docker {info['ServerVersion']}", "image": image.name, "image_id": image.id}
    if project:
        plan = compose_plan.make(project, config)
        config = config.model_copy(update={"compose": compose_plan.keep(plan)})
        others = {name: other for name, other in found.items() if name != request.service}
        facts |= {f"service {name}": f"{other.name} {other.id}" for name, other in others.items()}
        caps = plan.caps
    facts |= caps.facts() | {"network": "public" if request.network else "none"}
    if config.network == "bridge":
        facts["network"] += ", shared with other containers"
    if image.name.startswith(("inspect-coco/default:", "inspect-coco/cortex:")):
        with _first_look:
            facts |= _tool_versions(engine, image.id)
    ids = " ".join(f"{name}={found[name].id}" for name in sorted(found)) if project else image.id
    mounted = plan.digest if project else ""
    return config, hashlib.sha256(f"{ids} {mounted}".encode()).hexdigest(), facts


@cache
def _info(engine: Engine) -> Mapping[str, Any]:
    info: Mapping[str, Any] = engine.call("GET", "/info")
    return info


def _mount(program: Program) -> tuple[str, str]:
    folder = f"{PROGRAMS_DIR}/{program.name}"
    target = folder if program.path.is_dir() else f"{folder}/{program.path.name}"
    return str(program.path.resolve()), target


@cache
def _hold_any(programs: tuple[Program, ...], paths: frozenset[Path]) -> bool:
    folders = [program.path.resolve() for program in programs]
    return any(path.is_relative_to(top) for path in paths for top in folders)


def _entrypoint(
    request: SandboxRequest, image: Image, service: Mapping[str, Any]
) -> tuple[str, ...]:
    """Harbor runs an image's ENTRYPOINT, and its tasks start their services from one."""
    if not request.is_harbor or not _IDLES.fullmatch(" ".join(service.get("command") or ())):
        return ()
    own = service.get("entrypoint")
    return tuple((image.settings.get("Entrypoint") or ()) if own is None else own)


@cache
def _shared_network(engine: Engine) -> str:
    """One on which containers cannot reach each other, unless the engine cannot make it."""

    def options(name: str) -> dict[str, str]:
        found: dict[str, str] = engine.call("GET", f"/networks/{name}")["Options"] or {}
        return found

    # This also fails when the network is there already.
    with suppress(EngineError):
        mtu = {key: value for key, value in options("bridge").items() if key == _MTU}
        body = {"Name": _NETWORK, "CheckDuplicate": True, "Options": _ISOLATED | mtu}
        engine.call("POST", "/networks/create", json=body)
    with suppress(EngineError):
        if _ISOLATED.items() <= options(_NETWORK).items():
            return _NETWORK
    return "bridge"


@cache
def _has_quota(engine: Engine, image: str) -> bool:
    """Even on a file system that has quotas, only an attempt shows whether they are on."""
    info = _info(engine)
    backing = dict(info.get("DriverStatus") or ()).get("Backing Filesystem")
    if info["Driver"] not in ("btrfs", "zfs") and (info["Driver"], backing) != ("overlay2", "xfs"):
        return False
    try:
        _run_once(engine, image, "exit 0", {"StorageOpt": {"size": "10G"}})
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
