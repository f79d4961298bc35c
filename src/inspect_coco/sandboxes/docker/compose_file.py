"""Read a task's compose file through Compose itself, which sees only the variables handed over."""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from inspect_coco.errors import BadInput, NotReady, Problem, did_you_mean
from inspect_coco.sandboxes.docker import compose_rules
from inspect_coco.sandboxes.docker.engine import RESERVED, Engine, config_dir, last_lines
from inspect_coco.sandboxes.request import SandboxRequest
from inspect_coco.text import read_yaml

# Stands in for a main service's missing image.
NO_IMAGE = "inspect-coco/unnamed"
_TIMEOUT = 60
_UNSET = re.compile(r'The \\?"(\w+)\\?" variable is not set|required variable "?(\w+)"? is missing')
_HARBOR_LOGS = {"VERIFIER_LOGS": "verifier", "AGENT_LOGS": "agent", "ARTIFACTS": "artifacts"}


def load(request: SandboxRequest) -> dict[str, Any]:
    """The checked project in Compose's normal form. It may hold the values of variables."""
    assert request.compose
    file = request.compose.absolute()
    written = read_yaml(file)
    if not isinstance(written, dict):
        raise BadInput(Problem(file, "must be a mapping with a `services` key"))
    # First, so that Compose never opens a file that it should not.
    if problems := list(_check_sources(file, written, request, {file})):
        raise BadInput(*problems)
    main: dict[str, Any] = {"image": NO_IMAGE}
    variables = dict(request.variables)
    if request.is_harbor:
        variables = {**request.environment, **variables, **_harbor_variables(request, file)}
        # A service that mounts one of the log folders shares it with the agent's.
        shared = [name for name in _HARBOR_LOGS if f"HOST_{name}_PATH" in str(written)]
        main["volumes"] = [f"${{HOST_{name}_PATH}}:${{ENV_{name}_PATH}}" for name in shared]
    has_main = request.is_harbor or request.service in _mapping(written.get("services"))
    project, unset = _normal_form(file, {request.service: main} if has_main else {}, variables)
    services = project.get("services", {})
    problems = [_unset(file, name) for name in unset]
    if request.service not in services:
        hint = did_you_mean(request.service, services).replace("did you mean", "is it")
        cause = f"has no service named {request.service!r}, which the agent runs in{hint}"
        problems.append(Problem(file, cause, "services"))
    for name, service in services.items():
        bare = [key for key, value in service.get("environment", {}).items() if value is None]
        problems += [_unset(file, key, f"services.{name}.environment") for key in bare]
    for name, secret in _mapping(project.get("secrets")).items():
        if "environment" in secret and secret["environment"] not in request.variables:
            problems.append(_unset(file, secret["environment"], f"secrets.{name}"))
    problems += compose_rules.check(file, project, request)
    if problems:
        raise BadInput(
            *(replace(p, cause=without_values(p.cause, request.variables)) for p in problems)
        )
    return project


def environment(variables: Mapping[str, str]) -> dict[str, str]:
    """All that the Compose process gets, beside the place of its own program."""
    allowed = {name: value for name, value in variables.items() if not RESERVED.match(name)}
    return allowed | {"DOCKER_CONFIG": str(config_dir())}


def without_values(message: str, variables: Mapping[str, str]) -> str:
    for name, value in variables.items():
        # A shorter value is no secret, and would match all over the message.
        if len(value) >= 4:
            message = message.replace(value, f"${{{name}}}")
    return message


def map_strings(value: Any, old: str, new: str) -> Any:
    """`value` with `old` replaced in every string, as Compose interpolates: keys are left."""
    if isinstance(value, dict):
        return {key: map_strings(item, old, new) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(item, old, new) for item in value]
    return value.replace(old, new) if isinstance(value, str) else value


def _harbor_variables(request: SandboxRequest, file: Path) -> dict[str, str]:
    """What Harbor gives every compose file, and older tasks spell out."""
    variables = {
        "CONTEXT_DIR": str(file.parent),
        "MAIN_IMAGE_NAME": NO_IMAGE,
        "PREBUILT_IMAGE_NAME": NO_IMAGE,
        "TEST_DIR": "/tests",
        "CPUS": f"{request.cpus or 0:g}",
        "MEMORY": f"{request.memory_mb or 0}M",
    }
    for name, folder in _HARBOR_LOGS.items():
        # No such folder is there, so each epoch gets an empty volume.
        variables[f"HOST_{name}_PATH"] = str(file.parent / ".inspect-coco-logs" / folder)
        variables[f"ENV_{name}_PATH"] = f"/logs/{folder}"
    return variables


def _normal_form(
    file: Path, base: Mapping[str, Any], variables: Mapping[str, str]
) -> tuple[dict[str, Any], list[str]]:
    options = ["--project-name=task", f"--project-directory={file.parent}", "--env-file=/dev/null"]
    files = ["--file=-", f"--file={file}"]
    # This needs no engine.
    command = Engine("").cli("compose", *options, *files, "config", "--format=json")
    try:
        result = subprocess.run(
            command,
            input=json.dumps({"services": base}).encode(),
            capture_output=True,
            env=environment(variables),
            timeout=_TIMEOUT,
        )
    except subprocess.TimeoutExpired as error:
        raise BadInput(Problem(file, f"was not read by Compose in {_TIMEOUT} s")) from error
    said = result.stderr.decode(errors="replace")
    unset = list(dict.fromkeys(warned or required for warned, required in _UNSET.findall(said)))
    if result.returncode == 0:
        return map_strings(json.loads(result.stdout), "$$", "$"), unset
    if unset:
        raise BadInput(*(_unset(file, name) for name in unset))
    if subprocess.run(Engine("").cli("compose", "version"), capture_output=True).returncode:
        raise NotReady("Docker Compose is missing; install the docker-compose-plugin package")
    cause = "is refused by Compose: " + last_lines(result, 1).replace("validating -: ", "")
    raise BadInput(Problem(file, without_values(cause, variables)))


def _check_sources(
    file: Path, written: Any, request: SandboxRequest, seen: set[Path]
) -> Iterator[Problem]:
    """The files that Compose would read for this one, and in turn for those."""
    for place, key, name in _references(_mapping(written)):
        path = file.parent / name
        plain = "$" not in name and not name.startswith("~")
        if plain and key == "optional" and not path.exists():
            continue
        if not plain or not compose_rules.in_task(path, request):
            if not request.allow_host_access:
                yield compose_rules.host_access(file, place, f"{name} is outside the task's folder")
        elif key == "project_directory":
            yield Problem(file, "project_directory is not supported", place)
        elif key in ("include", "extends") and path.resolve() not in seen:
            seen.add(path.resolve())
            if key == "include" and (path.parent / ".env").exists():
                yield Problem(file, f"would read the .env file beside {name}; remove it", place)
            yield from _check_sources(path, read_yaml(path), request, seen)


def _references(written: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    """The place, the kind and the name of each file that a compose file pulls in."""
    for item in _items(written.get("include")):
        for key, names in (item if isinstance(item, dict) else {"path": item}).items():
            for name in _items(names):
                yield "include", "include" if key == "path" else key, str(name)
    for name, service in _mapping(written.get("services")).items():
        if extended := _mapping(_mapping(service).get("extends")).get("file"):
            yield f"services.{name}.extends", "extends", str(extended)
        for key in ("env_file", "label_file"):
            for item in _items(_mapping(service).get(key)):
                entry = item if isinstance(item, dict) else {"path": item}
                kind = "optional" if entry.get("required") is False else key
                yield f"services.{name}.{key}", kind, str(entry.get("path"))


def _unset(file: Path, name: str, place: str = "") -> Problem:
    return Problem(file, f"needs the variable {name}; add `--env {name}`, or a fallback", place)


def _mapping(value: Any) -> Mapping[str, Any]:
    """Anything else is Compose's to refuse."""
    return value if isinstance(value, dict) else {}


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
