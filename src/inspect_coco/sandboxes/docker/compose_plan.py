"""Rewrite a checked compose project so that any number of epochs can each run their own."""

from __future__ import annotations

import copy
import hashlib
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from inspect_coco.filetree import Entry, FileTree
from inspect_coco.sandboxes.docker import compose_file
from inspect_coco.sandboxes.docker.compose_rules import in_task
from inspect_coco.sandboxes.docker.config import Caps, DockerConfig
from inspect_coco.sandboxes.docker.container import IDLE, KEEPER
from inspect_coco.sandboxes.docker.images import Image, Images, visible_files
from inspect_coco.sandboxes.request import SandboxRequest
from inspect_coco.text import read_text

# Compose files written for the original inspect-coco name its image, which stands for ours.
STOCK_IMAGE = "ghcr.io/kameshsampath/inspect-coco-sandbox"
_plans: dict[str, Plan] = {}


@dataclass(frozen=True)
class Project:
    request: SandboxRequest
    model: Mapping[str, Any] = field(repr=False)
    images: Mapping[str, Image]

    @property
    def main(self) -> Mapping[str, Any]:
        service: Mapping[str, Any] = self.model["services"][self.request.service]
        return service


@dataclass
class Plan:
    """Mounts from the task's folder have become copies, which an epoch may change as it likes."""

    request: SandboxRequest
    model: dict[str, Any] = field(repr=False)
    # Those of the main service.
    caps: Caps
    # What to fill each volume with.
    folders: dict[str, FileTree] = field(default_factory=dict)
    # Files to put in each service's containers, by their paths there.
    files: dict[str, list[Entry]] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        trees = [*self.folders.values(), *(FileTree(tuple(f)) for f in self.files.values())]
        return hashlib.sha256(" ".join(tree.digest for tree in trees).encode()).hexdigest()


def keep(plan: Plan) -> str:
    key = secrets.token_hex(8)
    _plans[key] = plan
    return key


def kept(key: str) -> Plan | None:
    return _plans.get(key)


def resolve(images: Images) -> Project:
    """Read the file, and pull or build every service's image."""
    model = compose_file.load(images.request)
    found = {name: _image(name, service, images) for name, service in model["services"].items()}
    return Project(images.request, model, found)


def make(project: Project, config: DockerConfig) -> Plan:
    request = project.request
    plan = Plan(request, copy.deepcopy(dict(project.model)), config.caps)
    model = plan.model
    for section in ("networks", "volumes"):
        for resource in model.setdefault(section, {}).values():
            if not resource.get("external"):
                # Compose then names it after the project, which is the epoch's own.
                resource.pop("name", None)
    if not request.network:
        for network in model["networks"].values():
            # With no address on the bridge, the host itself is out of reach too.
            options = {"com.docker.network.bridge.inhibit_ipv4": "true"}
            network |= {"internal": True, "driver_opts": options}
    for name, service in model["services"].items():
        _separate(service, request)
        _copy_mounts(name, service, plan)
        caps = _cap(service, config.caps)
        service |= {"image": project.images[name].id, "pull_policy": "never"}
        if name == request.service:
            plan.caps = caps
            service["environment"] = service.get("environment", {}) | dict(request.environment)
            _keep_alive(service, project.images[name], config)
    return plan


def _image(name: str, service: Mapping[str, Any], images: Images) -> Image:
    request, platform = images.request, service.get("platform")
    # In Harbor, `image` only names what the task's Dockerfile builds.
    if name == request.service and request.build_context and not service.get("build"):
        return images.main()
    if build := service.get("build"):
        context = Path(build["context"])
        file = context / build.get("dockerfile", "Dockerfile")
        options = [f"--{key}={build[key]}" for key in ("target", "network") if key in build]
        options += [f"--platform={platform}"] if platform else []
        arguments = {key: text for key, text in build.get("args", {}).items() if text is not None}
        return images.build(
            context, build.get("dockerfile_inline") or read_text(file), arguments, options
        )
    if service["image"] == compose_file.NO_IMAGE:
        return images.main()
    if service["image"].partition("@")[0].partition(":")[0] == STOCK_IMAGE:
        return images.pull(request.image) if request.image else images.default()
    return images.pull(service["image"], platform)


def _separate(service: dict[str, Any], request: SandboxRequest) -> None:
    """Drop what would make two epochs collide, or outlive one."""
    for key in ("ports", "build", "platform", "develop", "env_file", "label_file"):
        service.pop(key, None)
    # Other services may know this one by that name.
    alias = service.pop("container_name", None)
    for network, settings in service.get("networks", {}).items() if alias else ():
        aliases = [*(settings or {}).get("aliases", ()), alias]
        service["networks"][network] = (settings or {}) | {"aliases": aliases}
    if service.get("restart") in ("always", "unless-stopped"):
        service["restart"] = "on-failure"
    if not request.network and service.get("network_mode") == "bridge":
        service["network_mode"] = "none"
    # Another driver would write outside the sandbox, and the default one has no limit.
    service["logging"] = {"driver": "json-file", "options": {"max-size": "1m"}}


def _copy_mounts(name: str, service: dict[str, Any], plan: Plan) -> None:
    request, volumes = plan.request, []

    def copy_file(source: Path, target: str) -> None:
        status = source.stat()
        entry = Entry(target.lstrip("/"), source, status.st_mode, status.st_size)
        plan.files.setdefault(name, []).append(entry)

    for volume in service.get("volumes", ()):
        source = Path(volume.get("source", ""))
        if volume["type"] != "bind":
            volumes.append(volume)
        elif not in_task(source, request):
            _, home, rest = f"{source}/".partition("/~/")
            volumes.append(volume | {"source": str(Path.home() / rest if home else source)})
        elif source.is_file():
            copy_file(source.resolve(), volume["target"])
        else:
            # Services that mount the same folder share one copy.
            key = "copy-" + hashlib.sha256(bytes(source.resolve())).hexdigest()[:12]
            plan.folders[key] = visible_files(source.resolve(), request)
            place = {"target": volume["target"], "read_only": volume.get("read_only", False)}
            volumes.append({"type": "volume", "source": key, "volume": {"nocopy": True}} | place)
    service["volumes"] = volumes


def _cap(service: dict[str, Any], caps: Caps) -> Caps:
    """Add the caps that the service does not set itself, and return those in force."""
    limits = service.get("deploy", {}).get("resources", {}).pop("limits", {})
    cpus = float(service.get("cpus") or limits.get("cpus") or caps.cpus or 0)
    memory = int(service.get("mem_limit") or limits.get("memory") or (caps.memory_mb or 0) << 20)
    processes = service.get("pids_limit") or limits.get("pids") or caps.processes
    cpus = min(cpus, caps.engine_cpus)
    if cpus and not service.get("cpu_quota"):
        service["cpus"] = cpus
    if memory:
        service["mem_limit"] = memory
        service.setdefault("memswap_limit", memory)
    if processes:
        service["pids_limit"] = processes
    service.setdefault("ulimits", {}).setdefault("fsize", caps.storage_mb << 20)
    if caps.quota:
        service.setdefault("storage_opt", {"size": str(caps.storage_mb << 20)})
    in_force = {"cpus": cpus, "memory_mb": memory >> 20, "processes": processes}
    return caps.model_copy(update=in_force)


def _keep_alive(service: dict[str, Any], image: Image, config: DockerConfig) -> None:
    """The service's own command runs beside the agent, and its end does not end the sandbox."""
    entrypoint, command = service.get("entrypoint"), service.get("command") or []
    if config.entrypoint:
        entrypoint, command = config.entrypoint, IDLE
    elif entrypoint is None and command:
        entrypoint = image.settings.get("Entrypoint")
    own = [*(entrypoint or ()), *command]
    folder = service.get("working_dir") or image.settings.get("WorkingDir")
    if own and folder and folder != config.workdir:
        own = ["sh", "-c", 'mkdir -p "$0" && cd "$0" && exec "$@"', folder, *own]
    service.get("deploy", {}).pop("restart_policy", None)
    service |= {
        "image": config.image,
        "entrypoint": KEEPER,
        "command": own,
        "working_dir": config.workdir,
        "init": False,
        "stdin_open": True,
        "tty": False,
        "restart": "no",
        "stop_signal": "SIGKILL",
    }
    service["volumes"] += [
        {"type": "bind", "source": source, "target": target, "read_only": True}
        for source, target in config.mounts
    ]
