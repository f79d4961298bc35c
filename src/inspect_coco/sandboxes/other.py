"""Any installed Inspect sandbox provider, by name. What it cannot be told is refused."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.metadata import entry_points
from typing import Any

import anyio
from inspect_ai.util import ComposeConfig, SandboxEnvironment, registry_info
from pydantic import BaseModel, Field, ValidationError

from inspect_coco.box.archive import Archive
from inspect_coco.errors import BadInput, NotReady, Problem, collect, did_you_mean
from inspect_coco.sandboxes import portable, programs
from inspect_coco.sandboxes.request import Prepared, SandboxRequest


class OtherProvider:
    def __init__(self, name: str) -> None:
        self.name = name
        broken = "".join(_load_extensions())
        known = dict(_providers(SandboxEnvironment))  # type: ignore[type-abstract]
        if name not in known:
            hint = did_you_mean(name, {*known, "auto", "bwrap", "docker", "k8s"} - {"local"})
            cause = f"no provider called {name!r} is installed{broken}{hint}"
            raise BadInput(Problem("--sandbox", cause))
        self.provider = known[name]

    def missing(self) -> str | None:
        return None

    def problems(self, request: SandboxRequest) -> list[Problem]:
        asked: dict[str, object] = {"no-network": not request.network}
        asked["storage_mb"] = request.storage_mb
        takes_compose = self.provider.is_docker_compatible()
        if not takes_compose:
            asked |= {
                "an image": request.image,
                "a Dockerfile": request.build_context,
                "a compose file": request.compose,
                "cpus": request.cpus,
                "memory_mb": request.memory_mb,
            }
        cause = f"cannot be promised on the {self.name} sandbox; use docker or k8s"
        problems = [Problem(request.task_dir, cause, what) for what in asked if asked[what]]
        if takes_compose:
            # Without Compose there is no telling; `prepare` then says how to get it.
            with collect(problems), suppress(NotReady):
                self._compose(request)
        return problems

    def prepare(self, request: SandboxRequest, say: Callable[[str], None]) -> Prepared:
        compose = self._compose(request) if self.provider.is_docker_compatible() else None
        text = compose.model_dump_json(exclude_none=True) if compose else ""
        identity = hashlib.sha256(f"{self.name} {portable.masked(request, text)}".encode())
        config = _Config(
            provider=self.provider,
            compose=compose,
            programs=programs.pack(request),
            digest=hashlib.sha256(text.encode()).hexdigest(),
        )
        image = compose and compose.services["default"].image
        facts = {"image": image or "the provider's own"}
        return Prepared(_WithPrograms, config, identity.hexdigest(), facts)  # type: ignore[type-abstract]

    def remove_leftovers(self) -> list[str]:
        return []

    def _compose(self, request: SandboxRequest) -> ComposeConfig | None:
        """Never the task's file, which the provider would fill in from the host's variables."""
        if not (request.image or request.build_context or request.compose):
            if request.cpus or request.memory_mb:
                cause = f"caps need an image on the {self.name} sandbox; add --image"
                raise BadInput(Problem(request.task_dir, cause))
            return None
        project, source = portable.project(request, self.name), request.compose or request.task_dir
        main = project["services"].pop(request.service)
        if "image" not in main:
            raise BadInput(Problem(source, "names no image for the agent's service; add --image"))
        if request.is_harbor and project["services"]:
            cause = f"the {self.name} sandbox cannot run other services beside `main`"
            raise BadInput(Problem(source, cause, "services"))
        cpus, memory_mb = portable.own_limits(main)
        if cpus := cpus or request.cpus or 0:
            main["cpus"] = cpus
        if memory_mb := memory_mb or request.memory_mb or 0:
            main["mem_limit"] = f"{memory_mb}m"
        if not (main.get("command") or main.get("entrypoint")):
            main["command" if request.is_harbor else "entrypoint"] = ["tail", "-f", "/dev/null"]
        project["services"] = {"default": main, **project["services"]}
        if "$" in json.dumps(project):
            # Some providers interpolate and some do not, so no escape is right for all.
            cause = (
                f"has a `$` in a value, which the {self.name} sandbox might fill in from the host"
            )
            raise BadInput(Problem(source, cause))
        try:
            return ComposeConfig.model_validate(project)
        except ValidationError as error:
            found = [
                Problem(
                    source, f"{e['msg']} on the {self.name} sandbox", ".".join(map(str, e["loc"]))
                )
                for e in error.errors()
            ]
            raise portable.refusal(request, found) from None


class _Config(BaseModel, arbitrary_types_allowed=True):
    provider: type[SandboxEnvironment] = Field(exclude=True)
    # May hold the values of variables.
    compose: ComposeConfig | None = Field(exclude=True, repr=False)
    programs: dict[str, Archive] = Field(exclude=True, repr=False)
    # Tells one configuration from another, since each needs its own `task_init`.
    digest: str


class _WithPrograms(SandboxEnvironment):
    """Hands out the provider's own sandboxes, once the agent's programs are in them."""

    @classmethod
    async def task_init(cls, task_name: str, config: Any) -> None:
        await config.provider.task_init(task_name, config.compose)

    @classmethod
    async def task_cleanup(cls, task_name: str, config: Any, cleanup: bool) -> None:
        await config.provider.task_cleanup(task_name, config.compose, cleanup)

    @classmethod
    async def sample_init(
        cls, task_name: str, config: Any, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        provider: type[SandboxEnvironment] = config.provider
        started = await provider.sample_init(task_name, config.compose, metadata)
        try:
            await programs.upload(next(iter(started.values())), config.programs)
        except BaseException:
            with anyio.CancelScope(shield=True):
                await cls.sample_cleanup(task_name, config, started, False)
            raise
        return started

    @classmethod
    async def sample_cleanup(
        cls, task_name: str, config: Any, environments: dict[str, Any], interrupted: bool
    ) -> None:
        await config.provider.sample_cleanup(task_name, config.compose, environments, interrupted)


def _load_extensions() -> Iterator[str]:
    """Yields a note on each that is broken, which must not keep another from being used."""
    for entry_point in entry_points(group="inspect_ai"):
        try:
            entry_point.load()
        except Exception as error:
            yield f" ({entry_point.name} did not load: {error})"


def _providers(base: type[SandboxEnvironment]) -> Iterator[tuple[str, type[SandboxEnvironment]]]:
    """Inspect has no public look-up by name, but every provider is a registered subclass."""
    for provider in base.__subclasses__():
        yield from _providers(provider)
        # Ours work only with what their own back ends prepare.
        if not provider.__module__.startswith("inspect_coco."):
            with suppress(ValueError):
                yield registry_info(provider).name.rpartition("/")[2], provider
