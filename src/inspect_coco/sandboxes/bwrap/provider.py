"""The `bwrap` provider as Inspect sees it."""

from __future__ import annotations

import os
import shlex
from typing import TYPE_CHECKING, Any

import anyio
from anyio.lowlevel import RunVar
from inspect_ai.util import (
    SandboxConnection,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxUserUnsupportedError,
    sandboxenv,
)

from inspect_coco.errors import BadInput, NotReady, Problem
from inspect_coco.sandboxes import bwrap
from inspect_coco.sandboxes.base import Command, CommandSandbox
from inspect_coco.sandboxes.bwrap.config import BwrapConfig

# Inspect imports this module on every system, and the rest of the package is for Linux.
if TYPE_CHECKING:
    from inspect_coco.sandboxes.bwrap.client import Session

_room: RunVar[anyio.Semaphore] = RunVar("room")


@sandboxenv(name="bwrap")
class BwrapSandbox(CommandSandbox):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session

    @classmethod
    async def task_init(cls, task_name: str, config: SandboxEnvironmentConfigType | None) -> None:
        # A configuration comes from `prepare`, which has made sure already.
        if config is None and (reason := bwrap.missing()):
            raise NotReady(reason)

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        from inspect_coco.sandboxes.bwrap import client, plan

        config = config or BwrapConfig()
        if not isinstance(config, BwrapConfig):
            raise BadInput(Problem(str(config), "the bwrap sandbox takes no configuration file"))
        async with _starting():
            return {"default": cls(await client.Session.start(plan.make(config)[0]))}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        for environment in environments.values():
            await environment.as_type(BwrapSandbox)._session.close()

    @classmethod
    async def cli_cleanup(cls, id: str | None) -> None:
        for leftover in bwrap.remove_leftovers():
            print(f"Removed {leftover}")

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> BwrapConfig:
        return BwrapConfig(**config)

    def default_polling_interval(self) -> float:
        return 0.2

    async def run(self, command: Command) -> int:
        _check_user(command.user)
        return await self._session.run(command)

    async def connection(self, *, user: str | None = None) -> SandboxConnection:
        _check_user(user)
        return SandboxConnection(type="bwrap", command=shlex.join(self._session.shell_command()))


def _starting() -> anyio.Semaphore:
    """A start keeps a processor busy. Many at once would all be late, and then end in step too."""
    if (room := _room.get(None)) is None:
        _room.set(room := anyio.Semaphore(os.cpu_count() or 1))
    return room


def _check_user(user: str | None) -> None:
    from inspect_coco.sandboxes.bwrap.contents import USER
    from inspect_coco.sandboxes.bwrap.supervisor.confine import USER_ID

    if user not in (None, USER, str(USER_ID)):
        raise SandboxUserUnsupportedError(f"The bwrap sandbox has only {USER!r}, not {user!r}.")
