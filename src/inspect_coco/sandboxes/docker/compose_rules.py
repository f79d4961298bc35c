"""What a compose file may not do: reach the host, or show the agent the tests."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from inspect_coco.errors import BadInput, Problem
from inspect_coco.sandboxes.docker.images import kept_from_agent, visible_files
from inspect_coco.sandboxes.request import SandboxRequest

# Compose gains keys, so the harmless ones are listed and any other needs the user's consent.
_SERVICE_KEYS = frozenset(
    """attach build cap_add cap_drop cgroup command configs container_name cpu_count cpu_percent
    cpu_period cpu_quota cpu_shares cpus cpuset depends_on deploy develop dns dns_opt dns_search
    domainname entrypoint env_file environment expose extra_hosts group_add healthcheck hostname
    image init ipc label_file labels links logging mac_address mem_limit mem_reservation
    mem_swappiness memswap_limit network_mode networks pid pids_limit platform ports profiles
    pull_policy read_only restart scale secrets security_opt shm_size stdin_open stop_grace_period
    stop_signal storage_opt sysctls tmpfs tty ulimits user volumes volumes_from working_dir
    """.split()  # noqa: SIM905
)
_BUILD_KEYS = frozenset(
    """args cache_from context dockerfile dockerfile_inline labels network no_cache pull tags
    target""".split()  # noqa: SIM905
)
# Docker's default set, and a few whose reach ends at the container.
_CAPABILITIES = frozenset(
    """AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE NET_RAW SETFCAP
    SETGID SETPCAP SETUID SYS_CHROOT IPC_LOCK SYS_PTRACE""".split()  # noqa: SIM905
)
_OWN_NAMESPACES = ("", "none", "bridge", "default", "private", "shareable")

Finding = tuple[str, str]


def in_task(path: Path, request: SandboxRequest) -> bool:
    """Compose had no HOME, so `~` is still in a path that began with it."""
    real = Path(os.path.realpath(path))
    task = request.task_dir.resolve()
    return real.is_relative_to(task) and "~" not in real.relative_to(task).parts


def host_access(file: Path, place: str, cause: str) -> Problem:
    return Problem(file, f"{cause}; pass --allow-host-access if you trust this task", place)


def check(file: Path, project: Mapping[str, Any], request: SandboxRequest) -> list[Problem]:
    problems = [Problem(file, cause, place) for place, cause in _never(project, request)]
    reaches = list(_host_resources(project))
    for name, service in project.get("services", {}).items():
        reaches += [(f"services.{name}.{key}", cause) for key, cause in _host_settings(service)]
    is_secret = kept_from_agent(request)
    for place, path in _paths(project):
        if not path.is_absolute() or not in_task(path, request):
            reaches.append((place, f"{path} is outside the task's folder"))
        elif is_secret(path.resolve()):
            cause = f"{path} is kept from the agent; move what the service needs elsewhere"
            problems.append(Problem(file, cause, place))
        elif path.is_dir():
            try:
                visible_files(path.resolve(), request)
            except BadInput as error:
                problems += error.problems
        elif not place.endswith(".volumes") and not path.is_file():
            problems.append(Problem(file, f"{path} does not exist", place))
    if not request.allow_host_access:
        problems += [host_access(file, place, cause) for place, cause in reaches]
    return problems


def _never(project: Mapping[str, Any], request: SandboxRequest) -> Iterator[Finding]:
    for name, service in project.get("services", {}).items():
        place = f"services.{name}"
        copies = service.get("scale", service.get("deploy", {}).get("replicas", 1))
        if name == request.service and copies != 1:
            yield place, "must have exactly one container, since the agent runs in it"
        if name == request.service and service.get("pid"):
            yield f"{place}.pid", "is not supported for the service that the agent runs in"
        for key in service.get("build", {}).keys() - _BUILD_KEYS:
            yield f"{place}.build.{key}", "is not supported; build the image first, and name it"
        mode = service.get("network_mode", "")
        if not request.network and mode and not mode.startswith(("none", "bridge", "service:")):
            yield f"{place}.network_mode", "is a way out, and the task allows no network"
    for name, network in project.get("networks", {}).items():
        if not request.network and _is_foreign(network, "bridge"):
            yield f"networks.{name}", "may be a way out, and the task allows no network"


def _host_settings(service: Mapping[str, Any]) -> Iterator[Finding]:
    for key, value in service.items():
        if value and key not in _SERVICE_KEYS and not key.startswith("x-"):
            yield key, "reaches outside the sandbox"
    for key in ("network_mode", "pid", "ipc", "cgroup"):
        value = service.get(key, "")
        if value not in _OWN_NAMESPACES and not value.startswith("service:"):
            yield key, f"{value!r} is outside the sandbox"
    for capability in service.get("cap_add", ()):
        if capability.upper().removeprefix("CAP_") not in _CAPABILITIES:
            yield "cap_add", f"{capability} reaches outside the sandbox"
    for option in service.get("security_opt", ()):
        if not option.startswith("no-new-privileges"):
            yield "security_opt", f"{option} loosens the sandbox"
    for source in service.get("volumes_from", ()):
        if source.startswith("container:"):
            yield "volumes_from", f"{source} is outside the sandbox"
    for volume in service.get("volumes", ()):
        if volume["type"] not in ("bind", "volume", "tmpfs"):
            yield "volumes", f"a mount of type {volume['type']} is outside the sandbox"
    if service.get("deploy", {}).get("resources", {}).get("reservations", {}).get("devices"):
        yield "deploy", "asks for the host's devices"
    if service.get("build", {}).get("network", "") not in _OWN_NAMESPACES:
        yield "build.network", "is outside the sandbox"


def _host_resources(project: Mapping[str, Any]) -> Iterator[Finding]:
    for section, driver in (("networks", "bridge"), ("volumes", "local")):
        for name, resource in project.get(section, {}).items():
            if _is_foreign(resource, driver):
                cause = "is external or sets a driver, so it may lie outside the sandbox"
                yield f"{section}.{name}", cause


def _is_foreign(resource: Mapping[str, Any], driver: str) -> bool:
    own_driver = resource.get("driver", driver) == driver and not resource.get("driver_opts")
    return bool(resource.get("external")) or not own_driver


def _paths(project: Mapping[str, Any]) -> Iterator[tuple[str, Path]]:
    for name, service in project.get("services", {}).items():
        for volume in service.get("volumes", ()):
            if volume["type"] == "bind":
                yield f"services.{name}.volumes", Path(volume["source"])
        if build := service.get("build"):
            context = Path(build["context"])
            yield f"services.{name}.build", context
            if "dockerfile_inline" not in build and context.is_dir():
                yield f"services.{name}.build", context / build.get("dockerfile", "Dockerfile")
    for section in ("secrets", "configs"):
        for name, item in project.get(section, {}).items():
            if "file" in item:
                yield f"{section}.{name}", Path(item["file"])
