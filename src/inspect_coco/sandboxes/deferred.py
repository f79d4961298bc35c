"""A sandbox that starts when an epoch asks for it, on whichever provider was prepared.

Inspect would start one for every sample, and treat a failure to start as a sample with no
scores. Through this, a reused epoch starts nothing, and a failure is ours to classify.
"""

from __future__ import annotations

from typing import Any

import anyio
from inspect_ai.util import (
    ExecResult,
    SandboxConnection,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
    sandboxenv,
)

from inspect_coco.errors import CocoError, EpochError
from inspect_coco.sandboxes.request import Prepared

NAME = "inspect-coco"


@sandboxenv(name=NAME)
class DeferredSandbox(SandboxEnvironment):
    def __init__(self) -> None:
        super().__init__()
        self._started: tuple[str, Prepared, dict[str, SandboxEnvironment]] | None = None

    @property
    def is_started(self) -> bool:
        return self._started is not None

    async def start(self, prepared: Prepared, task_name: str) -> None:
        try:
            environments = await prepared.provider.sample_init(task_name, prepared.config, {})
        except CocoError:
            raise
        except Exception as error:
            message = f"the sandbox did not start: {error}"
            raise EpochError("sandbox", message, transient=True) from None
        self._started = task_name, prepared, environments

    async def stop(self) -> None:
        if self._started:
            (task_name, prepared, environments), self._started = self._started, None
            with anyio.CancelScope(shield=True):
                provider = prepared.provider
                await provider.sample_cleanup(task_name, prepared.config, environments, False)

    @property
    def _sandbox(self) -> SandboxEnvironment:
        if not self._started:
            raise SandboxUnavailableError("the epoch has no sandbox")
        return next(iter(self._started[2].values()))

    async def exec(self, *args: Any, **kwargs: Any) -> ExecResult[str]:
        if not self._started:
            # Inspect's probe for root comes this early, and takes this answer without a warning.
            raise SandboxUserUnsupportedError("the epoch has no sandbox")
        return await self._sandbox.exec(*args, **kwargs)

    async def write_file(self, *args: Any, **kwargs: Any) -> None:
        await self._sandbox.write_file(*args, **kwargs)

    async def read_file(self, *args: Any, **kwargs: Any) -> Any:
        return await self._sandbox.read_file(*args, **kwargs)

    async def connection(self, *, user: str | None = None) -> SandboxConnection:
        if not self._started:
            raise ConnectionError("the epoch has no sandbox")
        return await self._sandbox.connection(user=user)

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        return {"default": cls()}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        await environments["default"].as_type(cls).stop()
