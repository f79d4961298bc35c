"""Read a task folder in Harbor's format."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from inspect_coco.errors import BadInput, Problem, collect
from inspect_coco.filetree import FileTree, scan
from inspect_coco.skills import load_bundle
from inspect_coco.tasks.model import HealthCheck, Phase
from inspect_coco.tasks.settings import MAX_SECONDS, Settings
from inspect_coco.tasks.validation import Count, Positive, SandboxPath, Seconds, Table, validate
from inspect_coco.text import read_text

# Harbor sets no limit on an agent unless the task does.
DEFAULTS = replace(
    Settings(),
    timeout_sec=float(MAX_SECONDS),
    test_timeout=600.0,
    workdir=None,
    test_cmd="/tests/test.sh",
)

_CANARY = re.compile(
    r"\A(?:[ \t]*(?=.*canary)(?:#.*|<!--.*-->[ \t\r]*)(?:\n|\Z))++(?:\s*\n)?", re.I
)
_ORACLE_ENV = {"DEBIAN_FRONTEND": "noninteractive"}
_IGNORE_FILE = ".harborignore"
_SIZE = re.compile(r"\s*(\d{1,15}(?:\.\d+)?)\s*([GMK])\s*", re.I)


def _megabytes(value: Any) -> int:
    match = _SIZE.fullmatch(str(value))
    size = match and int(float(match[1]) * {"G": 1024, "M": 1, "K": 1 / 1024}[match[2].upper()])
    if not size:
        raise ValueError("should be a size such as '2G' or '512M'")
    return size


def _user(value: Any) -> str:
    if type(value) not in (str, int):
        raise ValueError("should be a user's name or number")
    return str(value)


Size = Annotated[int, BeforeValidator(_megabytes)]
User = Annotated[str, BeforeValidator(_user)]
NetworkMode = Literal["public", "no-network", "allowlist"]


class _Table(Table):
    # Real tasks carry keys that Harbor ignores, so here they only warn.
    model_config = ConfigDict(extra="allow")


class _Networked(_Table):
    network_mode: NetworkMode | None = None
    allowed_hosts: list[str] | None = None


class _Agent(_Networked):
    timeout_sec: Seconds | None = None
    user: User | None = None


class _Verifier(_Agent):
    env: dict[str, str] = Field(default_factory=dict)
    environment_mode: Literal["shared", "separate"] | None = None
    environment: dict[str, Any] | None = None
    collect: list[Any] = Field(default_factory=list)


class _Solution(_Table):
    env: dict[str, str] = Field(default_factory=dict)


class _HealthCheck(_Table):
    command: str
    interval_sec: float = Field(5, ge=0)
    timeout_sec: Seconds = 30
    start_period_sec: float = Field(0, ge=0)
    start_interval_sec: float = Field(5, ge=0)
    retries: int = Field(3, ge=0)


class _Environment(_Networked):
    build_timeout_sec: Seconds = 600
    docker_image: str | None = None
    os: str = "linux"
    cpus: Positive | None = None
    memory_mb: Count | None = None
    storage_mb: Count | None = None
    memory: Size | None = None
    storage: Size | None = None
    gpus: int | None = None
    gpu_types: list[str] | None = None
    tpu: dict[str, Any] | None = None
    workdir: SandboxPath | None = None
    env: dict[str, str] = Field(default_factory=dict)
    skills_dir: str | None = None
    allow_internet: bool | None = None
    healthcheck: _HealthCheck | None = None
    mcp_servers: list[Any] = Field(default_factory=list)


class _Package(_Table):
    name: str | None = None
    description: str = ""
    version: Any = None
    authors: Any = None
    keywords: Any = None


class _TaskFile(_Table):
    schema_version: Any = None
    version: Any = None
    source: Any = None
    artifacts: Any = None
    multi_step_reward_strategy: Any = None
    steps: list[Any] = Field(default_factory=list)
    metadata: dict[str, Any] = Field(default_factory=dict)
    task: _Package = Field(default_factory=_Package)
    agent: _Agent = Field(default_factory=_Agent)
    verifier: _Verifier = Field(default_factory=_Verifier)
    solution: _Solution = Field(default_factory=_Solution)
    environment: _Environment = Field(default_factory=_Environment)


def is_harbor(folder: Path, data: dict[str, Any]) -> bool:
    """`version` and `[agent] timeout_sec` belong to both formats; these marks do not."""
    environment = data.get("environment")
    keys = environment.keys() if isinstance(environment, dict) else set()
    if keys & {"test_cmd", "test_timeout", "compose", "visible_tests"}:
        return False
    script = folder / "tests/test.sh"
    # A compose file of our format may build from a folder of that name too.
    has_dockerfile = (folder / "environment/Dockerfile").exists() and not any(
        folder.glob("*compose.y*ml")
    )
    return bool(
        data.keys() & {"schema_version", "task", "verifier", "solution", "steps"}
        or keys & {"docker_image", "build_timeout_sec", "allow_internet"}
        or has_dockerfile
        or (folder / "environment/docker-compose.yaml").exists()
        # Such a script exits 0 whatever it finds, so our rule would pass every agent.
        or (script.is_file() and b"/logs/verifier" in script.read_bytes())
    )


class HarborFormat:
    def __init__(self, folder: Path, data: dict[str, Any]) -> None:
        self.folder = folder
        self.file = file = validate(_TaskFile, data, folder / "task.toml")
        self.name = file.task.name
        self.defaults = DEFAULTS
        environment = file.environment
        network = environment.network_mode
        if network is None and environment.allow_internet is False:
            network = "no-network"
        self._network = network or "public"
        self.settings = {
            "timeout_sec": file.agent.timeout_sec,
            "test_timeout": file.verifier.timeout_sec,
            "workdir": environment.workdir,
            "network_mode": None if network == "allowlist" else network,
            "cpus": environment.cpus,
            "memory_mb": self._size("memory", environment.memory, environment.memory_mb),
            "storage_mb": self._size("storage", environment.storage, environment.storage_mb),
        }

    def instruction(self, text: str) -> str:
        rest = _CANARY.sub("", text, count=1)
        if text.strip() and not rest.strip():
            raise BadInput(Problem(self.folder / "instruction.md", "holds nothing but a canary"))
        return rest

    def parts(self, problems: list[Problem]) -> dict[str, Any]:
        """The fields of a Task that this format has."""
        folder, file, environment = self.folder, self.file, self.file.environment
        context = folder / "environment"
        compose = context / "docker-compose.yaml"
        has_dockerfile = (context / "Dockerfile").exists()
        health = environment.healthcheck
        parts: dict[str, Any] = {
            "format": "harbor",
            "description": file.task.description,
            "image": environment.docker_image,
            "build_context": context if has_dockerfile and not environment.docker_image else None,
            "build_timeout": environment.build_timeout_sec,
            "compose": compose if compose.exists() else None,
            "healthcheck": health and HealthCheck(*(getattr(health, k) for k in _HEALTH_KEYS)),
            "image_skills_dir": environment.skills_dir,
            "agent_phase": Phase(file.agent.user, environment.env),
            "test_phase": Phase(file.verifier.user, environment.env | file.verifier.env),
            "solution_phase": Phase(
                file.agent.user, environment.env | _ORACLE_ENV | file.solution.env
            ),
            "unsupported": tuple(self._unsupported()),
            "warnings": tuple(self._warnings()),
            "starter": FileTree(),
        }
        for name in ("tests", "solution"):
            with collect(problems):
                parts[name] = scan(folder / name, within=folder, skip=_ignored(folder / name))
        with collect(problems):
            is_built = has_dockerfile or compose.exists()
            parts["environment" if is_built else "starter"] = scan(context)
        if self._has_skills:
            with collect(problems):
                parts["bundles"] = (load_bundle(context / "skills"),)
        script = folder / "tests/test.sh"
        if not parts["unsupported"] and not script.is_file():
            problems.append(Problem(script, "is missing"))
        elif script.is_file() and "tests" in parts and _ignored(script.parent)(script):
            problems.append(Problem(script, f"is left out by {_IGNORE_FILE}"))
        return parts

    @property
    def _has_skills(self) -> bool:
        return any((self.folder / "environment/skills").glob("*/SKILL.md"))

    def _warnings(self) -> Iterator[str]:
        yield from (f"task.toml: {key}: unknown key, ignored" for key in _extras(self.file))
        if self.file.artifacts:
            yield "task.toml: artifacts: not collected; the log lists what the agent wrote"

    def _size(self, name: str, older: int | None, current: int | None) -> int | None:
        if older is not None and current is not None and older != current:
            cause = f"is {older} MB, but {name}_mb is {current}; keep one of them"
            raise BadInput(Problem(self.folder / "task.toml", cause, f"environment.{name}"))
        return current or older

    def _unsupported(self) -> Iterator[str]:
        file, environment = self.file, self.file.environment
        modes = {self._network, file.agent.network_mode, file.verifier.network_mode} - {None}
        hosts = any(table.allowed_hosts for table in (environment, file.agent, file.verifier))
        separate = file.verifier.environment_mode == "separate"
        features = {
            "multi-step tasks": file.steps,
            "a separate verifier environment": separate or file.verifier.environment is not None,
            "verifier collect hooks": file.verifier.collect,
            "GPUs": environment.gpus,
            "TPUs": environment.tpu,
            "Windows containers": environment.os.lower() != "linux",
            "MCP servers": environment.mcp_servers,
            "a network allowlist": "allowlist" in modes or hosts,
            "a network mode that changes between phases": len(modes - {"allowlist"}) > 1,
            "skills that only the image holds (skills_dir)": environment.skills_dir
            and not self._has_skills,
            "an earlier conversation (trajectory.json)": (self.folder / "trajectory.json").exists(),
        }
        return (feature for feature, wanted in features.items() if wanted)


_HEALTH_KEYS = tuple(HealthCheck.__annotations__)


def _extras(table: BaseModel, prefix: str = "") -> Iterator[str]:
    yield from (prefix + key for key in table.model_extra or {})
    for name, value in table:
        if isinstance(value, BaseModel):
            yield from _extras(value, f"{prefix}{name}.")


def _ignored(top: Path) -> Callable[[Path], bool]:
    """As in git, any folder may hold rules, and the nearest rule that matches decides."""
    from pathspec import GitIgnoreSpec

    @cache
    def rules(folder: Path) -> GitIgnoreSpec:
        file = folder / _IGNORE_FILE
        try:
            return GitIgnoreSpec.from_lines(read_text(file).splitlines() if file.exists() else ())
        except (ValueError, re.error) as error:
            raise BadInput(Problem(file, f"is not valid: {error}")) from error

    def ignored(path: Path) -> bool:
        for folder in takewhile(lambda parent: parent.is_relative_to(top), path.parents):
            name = path.relative_to(folder).as_posix() + ("/" if path.is_dir() else "")
            if (verdict := rules(folder).check_file(name).include) is not None:
                return verdict
        return False

    return lambda path: path.name == _IGNORE_FILE or ignored(path)
