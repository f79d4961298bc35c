"""Any installed Inspect sandbox provider, by name."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.metadata import entry_points

from inspect_ai.util import SandboxEnvironment, registry_info

from inspect_coco.errors import BadInput, Problem, did_you_mean
from inspect_coco.sandboxes.request import Prepared, SandboxRequest


class OtherProvider:
    def __init__(self, name: str) -> None:
        self.name = name
        known = dict(_providers(SandboxEnvironment))  # type: ignore[type-abstract]
        if name not in known:
            hint = did_you_mean(name, {*known, "auto", "bwrap", "docker"} - {"local"})
            raise BadInput(Problem("--sandbox", f"no provider called {name!r} is installed{hint}"))
        self.provider = known[name]

    def missing(self) -> str | None:
        return None

    def problems(self, request: SandboxRequest) -> list[Problem]:
        if request.network:
            return []
        cause = f"no-network cannot be promised on the {self.name} sandbox"
        return [Problem(request.task_dir, cause, "network_mode")]

    def prepare(self, request: SandboxRequest, say: Callable[[str], None]) -> Prepared:
        config = str(request.compose) if request.compose else None
        return Prepared(self.provider, config, self.name)

    def remove_leftovers(self) -> list[str]:
        return []


def _providers(base: type[SandboxEnvironment]) -> Iterator[tuple[str, type[SandboxEnvironment]]]:
    """Inspect has no public look-up by name, but every provider is a registered subclass."""
    if base is SandboxEnvironment:
        for entry_point in entry_points(group="inspect_ai"):
            entry_point.load()
    for provider in base.__subclasses__():
        yield from _providers(provider)
        with suppress(ValueError):
            yield registry_info(provider).name.rpartition("/")[2], provider
