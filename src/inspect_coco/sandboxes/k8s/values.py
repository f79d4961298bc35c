"""From a request to values for inspect-k8s-sandbox's Helm chart."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from inspect_coco.errors import BadInput, Problem
from inspect_coco.sandboxes import portable
from inspect_coco.sandboxes.docker.compose_file import map_strings
from inspect_coco.sandboxes.docker.config import DEFAULT_CPUS, DEFAULT_MEMORY_MB, DEFAULT_STORAGE_MB
from inspect_coco.sandboxes.docker.container import IDLE
from inspect_coco.sandboxes.request import PROGRAMS_DIR, SandboxRequest
from inspect_coco.text import read_yaml

USER_VALUES = "INSPECT_SANDBOX_VALUES"
WORKSPACE = "/workspace"
# The chart's name for the service that the agent runs in.
MAIN = "default"
# As Docker's keeper, but a pod has no input to wait on, so it reads a pipe of its own.
KEEPER = [
    "bash",
    "-c",
    "(($#)) && { \"$@\" & }; trap '' INT; exec 3<> <(:); while :; do read -r -u 3 _; done",
    "inspect-coco-keeper",
]
# An agent mostly waits for its model, so it reserves less than it may use.
_RESERVED = {"cpu": "250m", "ephemeral-storage": "256Mi"}
_SERVICE_NAME = re.compile(r"[a-z0-9]([a-z0-9-]{0,30}[a-z0-9])?")
# The chart writes names of variables and folders into YAML with no quotes.
_BARE = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z_/][\w./-]*", re.ASCII)
_EXTENSIONS = ("x-k8s", "x-inspect_k8s_sandbox")
_WHOLE_CONTAINER = ("image", "command", "args", "workingDir")

Place = tuple[str, ...]


def user_values() -> dict[str, Any]:
    """The provider hands this file to Helm after ours, so it has the last word."""
    if not (name := os.environ.get(USER_VALUES)):
        return {}
    if not Path(name).is_file():
        raise BadInput(Problem(USER_VALUES, f"{name} is not a file"))
    values = read_yaml(Path(name)) or {}
    if not isinstance(values, dict):
        raise BadInput(Problem(Path(name), "must be a mapping of Helm values"))
    return values


def look_up(values: Any, *place: str) -> Any:
    for key in place:
        values = values.get(key) if isinstance(values, dict) else None
    return values


def has_policies(user: Mapping[str, Any]) -> bool:
    return look_up(user, "networkPolicy", "enabled") is not False


def chart_values(request: SandboxRequest, programs_mb: int = 0) -> dict[str, Any]:
    """May hold the values of variables. Raises BadInput for all that cannot be honoured."""
    user, project = user_values(), portable.project(request, "k8s")
    main = project["services"][request.service]
    if problems := list(_unsupported(request, project)):
        raise portable.refusal(request, problems)
    limits = {name: portable.own_limits(service) for name, service in project["services"].items()}
    runs_entrypoint = "entrypoint" not in main and (request.is_harbor or "command" in main)
    own = [*main.pop("entrypoint", ()), *main.pop("command", ())]
    if not own:
        # All services are ready before the agent starts.
        needs = main.get("depends_on", {}).values()
        if all(need["condition"] != "service_completed_successfully" for need in needs):
            main.pop("depends_on", None)
    values = _convert(request, project)
    services = values["services"]
    runtime = look_up(user, "services", MAIN, "runtimeClassName")
    fixed: dict[Place, Any] = {}
    for name, (cpus, memory_mb) in limits.items():
        key = MAIN if name == request.service else name
        storage_mb = request.storage_mb if key == MAIN else None
        asked = {
            "cpu": (cpus := cpus or request.cpus or 0) and f"{max(round(cpus * 1000), 1)}m",
            "memory": (size := memory_mb or request.memory_mb) and f"{size}Mi",
            "ephemeral-storage": storage_mb and f"{storage_mb + programs_mb}Mi",
        }
        caps = {resource: amount for resource, amount in asked.items() if amount}
        place = ("services", key)
        fixed |= {(*place, "resources", "limits", what): caps[what] for what in caps}
        fixed |= {(*place, setting): services[key].get(setting) for setting in _WHOLE_CONTAINER}
        fixed |= {(*place, k): v for k, v in services[key].items() if isinstance(v, list) and v}
        services[key]["resources"] = _resources(caps, look_up(user, *place, "resources", "limits"))
        if runtime:
            services[key].setdefault("runtimeClassName", runtime)
    _keep_alive(services[MAIN], request, own, runs_entrypoint)
    if has_policies(user):
        values["allowEntities"] = ["world"] if request.network else []
    if problems := list(_overridden(request, user, fixed, services)):
        raise BadInput(*problems)
    for service in services.values():
        # Kubernetes would fill in $(NAME), and takes $$ for $.
        for key in service.keys() & {"command", "args", "env", "readinessProbe"}:
            service[key] = map_strings(service[key], "$", "$$")
    return values


def _unsupported(request: SandboxRequest, project: Mapping[str, Any]) -> Iterator[Problem]:
    source = request.compose or request.task_dir
    if "image" not in project["services"][request.service]:
        cause = "the k8s sandbox needs an image that the cluster can pull; add --image NAME"
        yield Problem(request.task_dir, cause)
    written = read_yaml(request.compose) if request.compose else {}
    for part in (written, *(written.get("services") or {}).values()):
        for key in (key for key in _EXTENSIONS if key in (part or {})):
            yield Problem(source, f"is the cluster's business; set it in {USER_VALUES}", key)
    for name, service in project["services"].items():
        place = f"services.{name}"
        if not _SERVICE_NAME.fullmatch(name) or (name == MAIN != request.service):
            cause = f"on k8s a name is up to 32 of a-z, 0-9 and '-', and {MAIN!r} is the agent's"
            yield Problem(source, cause, place)
        for word in (*service.get("environment", ()), service.get("working_dir", "/")):
            if not _BARE.fullmatch(word):
                yield Problem(source, f"{word!r} cannot be written in the k8s chart", place)


def _convert(request: SandboxRequest, project: dict[str, Any]) -> dict[str, Any]:
    from k8s_sandbox.compose import convert_compose_to_helm_values

    services = project["services"]
    services[MAIN] = services.pop(request.service)
    for service in services.values():
        if mounts := service.get("volumes"):
            service["volumes"] = [f"{mount['source']}:{mount['target']}" for mount in mounts]
        if service.get("restart") in ("always", "unless-stopped", "on-failure"):
            # As Kubernetes does anyway.
            del service["restart"]
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        file.write(as_yaml(project))
        file.flush()
        try:
            values: dict[str, Any] = convert_compose_to_helm_values(Path(file.name))
        except Exception as error:
            said = re.sub(r";? Compose file: '.*", "", str(error))
            problem = Problem(request.compose or request.task_dir, f"cannot run on k8s: {said}")
            raise portable.refusal(request, [problem]) from None
    main = values["services"][MAIN]
    main["dnsRecord"] = len(services) > 1
    if request.is_harbor and len(services) > 1:
        main["additionalDnsRecords"] = [request.service]
    return values


def as_yaml(value: Any) -> str:
    """JSON leaves no string for Helm to take for a number. YAML has no surrogate pairs."""
    return json.dumps(value, ensure_ascii=False)


def _resources(caps: Mapping[str, str], users_limits: Any) -> dict[str, Any]:
    defaults = {
        "cpu": f"{DEFAULT_CPUS:g}",
        "memory": f"{DEFAULT_MEMORY_MB}Mi",
        "ephemeral-storage": f"{DEFAULT_STORAGE_MB}Mi",
    }
    # Kubernetes reserves the whole limit where no request is given. For memory that matters: a
    # node that ran out would otherwise kill the pod, and the agent would get the blame.
    given = {*caps, *(users_limits or ())}
    requests = {what: amount for what, amount in _RESERVED.items() if what not in given}
    return {"limits": defaults | dict(caps), "requests": requests}


def _keep_alive(
    service: dict[str, Any], request: SandboxRequest, own: list[str], runs_entrypoint: bool
) -> None:
    """The cluster does not say what an image's ENTRYPOINT is, so it is asked to run the keeper."""
    if runs_entrypoint:
        service |= {"command": None, "args": [*KEEPER, *(own or IDLE)]}
    else:
        service["command"] = [*KEEPER, *own]
    if request.programs:
        add_folder(service, "programs", PROGRAMS_DIR)


def add_folder(service: dict[str, Any], name: str, path: str) -> None:
    """An empty one that any user may write in."""
    service.setdefault("volumes", []).append({"name": name, "emptyDir": {}})
    service.setdefault("volumeMounts", []).append({"name": name, "mountPath": path})


def _overridden(
    request: SandboxRequest, user: Mapping[str, Any], fixed: Mapping[Place, Any], services: Any
) -> Iterator[Problem]:
    """Where the user's values would undo what the task asks for."""
    file = Path(os.environ.get(USER_VALUES, ""))
    for place, ours in fixed.items():
        if look_up(user, *place) not in (None, ours):
            yield Problem(file, "would replace what the task sets; remove it", ".".join(place))
    if not has_policies(user):
        if not request.network or any(s.get("networkIsolated") for s in services.values()):
            cause = f"no-network needs the chart's network policies, which {file} turns off"
            yield Problem(request.task_dir, cause, "network_mode")
    elif not request.network:
        for key in ("allowDomains", "allowCIDR", "allowEntities"):
            if user.get(key):
                cause = f"no-network cannot be promised, since {file} sets {key}"
                yield Problem(request.task_dir, cause, "network_mode")
    elif not {"world", "all"} & set(user.get("allowEntities", ["world"]) or ()):
        yield Problem(file, "must hold `world` for a task whose network is public", "allowEntities")
