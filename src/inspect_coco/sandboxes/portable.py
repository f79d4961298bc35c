"""A task's services, for a provider that runs elsewhere and so has none of this machine's files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from inspect_coco.errors import BadInput, Problem
from inspect_coco.sandboxes.docker import compose_file
from inspect_coco.sandboxes.docker.compose_plan import STOCK_IMAGE
from inspect_coco.sandboxes.request import SandboxRequest

_IMAGE = re.compile(r"[A-Za-z0-9][\w.:/@-]*(?<!:)", re.ASCII)
# Published ports would collide between epochs, and Compose has read the files already.
_DROPPED = ("ports", "env_file", "label_file")


def project(request: SandboxRequest, sandbox: str) -> dict[str, Any]:
    """A compose project, checked as on Docker and with its variables filled in.

    The agent's service has no `image` if nothing names one. Raises BadInput, or NotReady when
    there is a compose file and no Compose to read it.
    """
    source = request.compose or request.task_dir
    loaded = compose_file.load(request) if request.compose else {"services": {request.service: {}}}
    problems = [
        Problem(source, f"is not supported on the {sandbox} sandbox", section)
        for section in ("secrets", "configs")
        if loaded.get(section)
    ]
    for name, network in loaded.get("networks", {}).items():
        if name != "default" or any(value for key, value in network.items() if key != "name"):
            cause = f"only one plain network is supported on the {sandbox} sandbox"
            problems.append(Problem(source, cause, f"networks.{name}"))
    for name, volume in loaded.get("volumes", {}).items():
        if volume.keys() - {"name"}:
            cause = f"only a plain volume is supported on the {sandbox} sandbox"
            problems.append(Problem(source, cause, f"volumes.{name}"))
    services = {name: _plain(service) for name, service in loaded["services"].items()}
    main = services[request.service]
    if request.build_context and not request.image:
        how = "as [environment] docker_image" if request.is_harbor else "in a compose file instead"
        cause = (
            f"the {sandbox} sandbox cannot build a Dockerfile; push the image, and name it {how}"
        )
        problems.append(Problem(request.build_context, cause))
    named = main.pop("image", compose_file.NO_IMAGE)
    is_ours = re.split("[:@]", named)[0] in (compose_file.NO_IMAGE, STOCK_IMAGE)
    # In Harbor, `image` only names what the task's Dockerfile builds.
    if image := request.image if is_ours or request.build_context else named:
        main["image"] = image
    if request.environment:
        main["environment"] = main.get("environment", {}) | dict(request.environment)
    for name, service in services.items():
        problems += _unportable(source, name, service, sandbox)
    if problems:
        raise refusal(request, problems)
    volumes: dict[str, Any] = {name: {} for name in loaded.get("volumes", ())}
    return {"services": services} | ({"volumes": volumes} if volumes else {})


def refusal(request: SandboxRequest, problems: list[Problem]) -> BadInput:
    return BadInput(*(Problem(p.source, masked(request, p.cause), p.place) for p in problems))


def masked(request: SandboxRequest, message: str) -> str:
    return compose_file.without_values(message, request.variables)


def own_limits(service: dict[str, Any]) -> tuple[float, int]:
    """Take out the CPUs and the MiB that a service sets for itself. 0 is none."""
    resources = service.get("deploy", {}).get("resources", {})
    limits = resources.get("limits", {})
    cpus = service.pop("cpus", 0), limits.pop("cpus", 0)
    memory = service.pop("mem_limit", 0), limits.pop("memory", 0)
    if not limits and not any({**service.get("deploy", {}), **resources, "resources": 0}.values()):
        service.pop("deploy", None)
    return float(cpus[0] or cpus[1]), int(memory[0] or memory[1]) >> 20


def _plain(service: dict[str, Any]) -> dict[str, Any]:
    """Less what Compose's normal form adds."""
    if service.get("networks") == {"default": None}:
        del service["networks"]
    return {
        key: value
        for key, value in service.items()
        if value is not None and key not in _DROPPED and not key.startswith("x-")
    }


def _unportable(
    source: Path, name: str, service: dict[str, Any], sandbox: str
) -> Iterator[Problem]:
    place = f"services.{name}"
    if "image" in service and not _IMAGE.fullmatch(service["image"]):
        yield Problem(source, f"{service['image']!r} is not the name of an image")
    if "build" in service:
        cause = f"the {sandbox} sandbox cannot build; push the image to a registry, and name it"
        yield Problem(source, cause, f"{place}.build")
    if "networks" in service:
        cause = f"only one plain network is supported on the {sandbox} sandbox"
        yield Problem(source, cause, f"{place}.networks")
    for volume in service.get("volumes", ()):
        if volume["type"] != "volume" or "source" not in volume or volume.get("read_only"):
            cause = f"the {sandbox} sandbox mounts only named, writable volumes"
            yield Problem(source, f"{volume['target']}: {cause}", f"{place}.volumes")
