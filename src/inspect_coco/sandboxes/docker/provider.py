"""The Inspect sandbox provider."""

from __future__ import annotations

import atexit
import logging
import posixpath
import secrets
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio
from inspect_ai.util import (
    SandboxConnection,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxUnavailableError,
    sandboxenv,
)

from inspect_coco.sandboxes import docker
from inspect_coco.sandboxes.base import Command, CommandSandbox, Output
from inspect_coco.sandboxes.docker import compose_run, container, ownership
from inspect_coco.sandboxes.docker.channel import Channel
from inspect_coco.sandboxes.docker.config import DockerConfig
from inspect_coco.sandboxes.docker.engine import Engine, EngineError, find_engine
from inspect_coco.sandboxes.docker.execution import Executor
from inspect_coco.sandboxes.request import SandboxRequest

logger = logging.getLogger(__name__)

_KILLED, _CANNOT_RUN = 137, 126
# How long a dying container may take to be listed as dead.
_DYING_SECONDS = 3
_live: set[DockerSandbox] = set()


@sandboxenv(name="coco-docker")
class DockerSandbox(CommandSandbox):
    def __init__(self, engine: Engine, config: DockerConfig) -> None:
        super().__init__()
        self._engine = engine
        self._config = config
        self._lifeline: Channel | None = None
        self.name = f"inspect-coco-{secrets.token_hex(6)}"
        self._executor = Executor(engine, self.name)

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        """Without a prepared configuration, `config` names the image, if any."""
        if not isinstance(config, DockerConfig):
            request = SandboxRequest(Path.cwd(), image=str(config) if config else None)
            prepared = await anyio.to_thread.run_sync(docker.prepare, request, logger.info)
            return await cls.sample_init(task_name, prepared.config, metadata)
        sandbox = cls(find_engine(), config)
        _live.add(sandbox)
        try:
            await sandbox._start()
        except BaseException as error:
            await sandbox._remove()
            if isinstance(error, EngineError):
                raise SandboxUnavailableError(f"The sandbox could not start: {error}") from error
            raise
        return {"default": sandbox}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        for environment in environments.values():
            await environment.as_type(cls)._remove()

    @classmethod
    async def cli_cleanup(cls, id: str | None) -> None:
        for removed in await anyio.to_thread.run_sync(docker.remove_leftovers):
            print(f"Removed {removed}")

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> DockerConfig:
        return DockerConfig.model_validate(config)

    async def connection(self, *, user: str | None = None) -> SandboxConnection:
        options = ["--workdir", self._config.workdir, *(["--user", user] if user else [])]
        command = self._engine.cli("exec", "-it", *options, self.name, "bash")
        return SandboxConnection(type="docker", command=shlex.join(command), container=self.name)

    async def run(self, command: Command) -> int:
        try:
            code = await self._execute(command)
            if code is not None and code != _KILLED:
                return code
            # The container may be dying. A command that still runs there shows that it is not.
            alive = await self._execute(_script("exit 0")) == 0
            patience = 0 if alive else _DYING_SECONDS
            if cause := await container.end_from_within(self._engine, self.name, patience):
                command.stderr.write(f"\n{cause}\n".encode())
            return code or _CANNOT_RUN
        except EngineError as error:
            raise SandboxUnavailableError(f"The sandbox is unavailable: {error}") from error

    async def _execute(self, command: Command) -> int | None:
        cwd = posixpath.join(self._config.workdir, command.cwd or "")
        try:
            return await self._executor.execute(command, cwd)
        except EngineError as error:
            if error.status is None:
                raise
            # The container has stopped, or has no such user. Its state will tell which.
            command.stderr.write(str(error).encode())
            return None

    async def _start(self) -> None:
        config = self._config
        if config.compose:
            self._lifeline = await compose_run.start(self._engine, self.name, config.compose)
        else:
            self._lifeline = await container.start(self._engine, self.name, config)
            if config.health:
                await container.await_health(self._engine, self.name, "the container")
        if config.entrypoint:
            await self._set_up(container.AWAIT_IDLE)
        # The engine makes a missing working directory for root.
        if config.chown and (ids := await self._set_up('[ -w . ] || echo "$UID:$GROUPS"')):
            await self._set_up(f"chown {shlex.quote(ids)} . && chmod u+rwx .", "0")

    async def _set_up(self, script: str, user: str | None = None) -> str:
        command = _script(script, user)
        if await self._execute(command) != 0:
            raise EngineError(command.stderr.text().strip() or "the container stopped at once")
        return command.stdout.text().strip()

    async def _remove(self) -> None:
        """Never raises: an epoch that has its verdict must keep it."""
        with anyio.CancelScope(shield=True):
            try:
                if self._config.compose or not await self._remove_container():
                    await anyio.to_thread.run_sync(self._remove_by_label)
                _live.discard(self)
            except EngineError as error:
                logger.warning("Could not remove the sandbox %s: %s", self.name, error)
            await self._executor.close()
            if self._lifeline:
                await self._lifeline.close()

    async def _remove_container(self) -> bool:
        with suppress(EngineError):
            query = {"force": "1", "v": "1"}
            await self._engine.acall("DELETE", f"/containers/{self.name}", params=query)
            return True
        return False

    def _remove_by_label(self) -> None:
        ownership.remove(self._engine, f"{ownership.SANDBOX}={self.name}")


def _script(script: str, user: str | None = None) -> Command:
    return Command(["bash", "-c", script], b"", None, {}, user, Output(4096), Output(4096))


@atexit.register
def _remove_remaining() -> None:
    """The last chance, for an event loop that was torn down in the middle of a clean-up."""
    with suppress(EngineError):
        for sandbox in _live:
            sandbox._remove_by_label()
