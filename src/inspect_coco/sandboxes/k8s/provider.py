"""The Inspect sandbox: a release, its pods, and whose fault it is when one goes."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import anyio
from inspect_ai.util import (
    SandboxConnection,
    SandboxEnvironment,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
)
from pydantic import BaseModel, Field

from inspect_coco.box.archive import Archive
from inspect_coco.errors import EpochError
from inspect_coco.sandboxes import programs
from inspect_coco.sandboxes.base import Command, CommandSandbox, Output
from inspect_coco.sandboxes.docker.container import AWAIT_IDLE
from inspect_coco.sandboxes.k8s import pods
from inspect_coco.sandboxes.k8s.cluster import Cluster, ClusterError
from inspect_coco.sandboxes.k8s.execution import NOT_ROOT, Execution
from inspect_coco.sandboxes.k8s.release import Release
from inspect_coco.sandboxes.k8s.values import KEEPER, MAIN, WORKSPACE

# How long a dying container may take to be listed as dead.
_DYING_SECONDS = 15
_WATCH_INTERVAL = 8
_WATCH_TIMEOUT = 10
_SET_UP_TIMEOUT = 300
_SURVEY = r"""
{ read -r -d '' first; read -r -d '' _; read -r -d '' _; read -r -d '' name; } </proc/1/cmdline
[[ $PWD == / || $2 ]] && folder=$1 || folder=$PWD
mkdir -p -- "$folder" && cd -- "$folder" || exit
[[ -w . || $3 ]] || { echo "the image's user cannot write in $PWD" >&2; exit 1; }
printf '%s\0' "$PWD" "$first $name"
"""


class K8sConfig(BaseModel, frozen=True, arbitrary_types_allowed=True):
    cluster: Cluster
    # The chart's values as JSON, which may hold secrets.
    values: str = Field(exclude=True, repr=False)
    # By service. A tag that moves in the middle of a run must not mix two images.
    image_ids: dict[str, str]
    workdir: str | None
    is_harbor: bool
    programs: dict[str, Archive] = Field(exclude=True, repr=False)


class K8sSandbox(CommandSandbox):
    def __init__(self, release: Release, started: Mapping[str, pods.Pod]) -> None:
        super().__init__()
        self._release = release
        self._pods = started
        self._workdir = "."
        self._is_shielded = True
        self._end: pods.End | None = None
        self.name: str = started[MAIN]["metadata"]["name"]

    @classmethod
    async def sample_init(
        cls, task_name: str, config: Any, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        release = Release(config.cluster)
        try:
            sandbox = cls(release, await release.install(task_name, config.values))
            await sandbox._set_up(config)
        except BaseException:
            await release.remove()
            raise
        return {"default": sandbox}

    @classmethod
    async def sample_cleanup(
        cls, task_name: str, config: Any, environments: dict[str, Any], interrupted: bool
    ) -> None:
        await environments["default"].as_type(cls)._release.remove()

    async def connection(self, *, user: str | None = None) -> SandboxConnection:
        shell = ["su", "-s", "/bin/bash", user] if user else ["bash"]
        enter = ["bash", "-c", 'cd "$0" && exec "$@"', self._workdir, *shell]
        command = self._release.cluster.command("exec", "-it", self.name, "-c", MAIN, "--", *enter)
        return SandboxConnection(type="k8s", command=shlex.join(command), container=self.name)

    async def run(self, command: Command) -> int:
        code = None
        if not self._end:
            try:
                code = await self._run(command)
            except ClusterError as error:
                raise SandboxUnavailableError(f"the cluster does not answer: {error}") from None
        if self._end and not self._end.from_within:
            raise SandboxUnavailableError(self._end.cause)
        if self._end:
            # Unlike the one above, this error counts as the agent's wreck. No result is returned,
            # since it may come from the empty container that took our place.
            raise PermissionError(self._end.cause)
        assert code is not None
        return code

    async def _run(self, command: Command) -> int | None:
        """None if the pod has ended."""
        execution = await self._execute(command)
        if execution.code is None and not self._end:
            if not execution.group and NOT_ROOT in execution.complaint:
                raise SandboxUserUnsupportedError(NOT_ROOT)
            # The container may be dying. A command that still runs there shows that it is not.
            probe = await self._execute(_script("exit 0"))
            deadline = anyio.current_time() + (0 if probe.code == 0 else _DYING_SECONDS)
            while not await self._has_ended() and anyio.current_time() < deadline:
                await anyio.sleep(0.5)
            if self._end:
                return None
            if execution.reported is None or (probe.code is None and probe.reported is None):
                said = (probe.complaint or execution.complaint).rpartition("\n")[2]
                raise ClusterError(f"the connection to the pod broke. {said}".strip())
            return execution.reported
        # A command also succeeds in a replaced pod, and fails when another service is evicted.
        return None if await self._has_ended() else execution.code

    async def _execute(self, command: Command) -> Execution:
        cwd = posixpath.join(self._workdir, command.cwd or "")
        execution = Execution(self._release.cluster, self.name, command, cwd)

        async def watch() -> None:
            """A node that dies closes no connection, which would look like a hanging agent."""
            while not self._end:
                await anyio.sleep(_WATCH_INTERVAL)
                try:
                    await self._look(_WATCH_TIMEOUT)
                except ClusterError as error:
                    if not execution.group:
                        self._end = pods.End(f"the cluster does not answer: {error}")
            tasks.cancel_scope.cancel()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(watch)
            await execution.run()
            tasks.cancel_scope.cancel()
        return execution

    async def _has_ended(self) -> bool:
        for pause in (1, 3):
            with suppress(ClusterError):
                return await self._look()
            await anyio.sleep(pause)
        return await self._look()

    async def _look(self, timeout: float = 30) -> bool:
        if self._end:
            return True
        now, main = await self._release.pods(timeout), self._pods[MAIN]
        end = next(filter(None, (pods.removed(pod, now) for pod in self._pods.values())), None)
        end = end or pods.stopped(main, now, is_shielded=self._is_shielded)
        if end and not end.from_within:
            # The pod that would tell why it was evicted is soon replaced.
            with suppress(ClusterError):
                if pods.filled_own_disk(await self._release.events(main)):
                    end = pods.End("the sandbox ran out of disk space", from_within=True)
        self._end = self._end or end
        return self._end is not None

    async def _set_up(self, config: K8sConfig) -> None:
        for name, image_id in config.image_ids.items():
            if pods.image_id(self._pods[name]) != image_id:
                cause = f"the image of {name!r} changed during the run; name it by its digest"
                raise EpochError("sandbox", cause, transient=True)
        if config.is_harbor:
            await self.exec(["bash", "-c", AWAIT_IDLE], timeout=_SET_UP_TIMEOUT)
        fallback = "/" if config.is_harbor else WORKSPACE
        arguments = [config.workdir or fallback, config.workdir or "", "1" * config.is_harbor]
        found = await self.exec(["bash", "-c", _SURVEY, "-", *arguments], timeout=_SET_UP_TIMEOUT)
        if not found.success:
            raise EpochError("sandbox", f"the pod cannot be used: {found.stderr.strip()}")
        self._workdir, first_process, _ = found.stdout.split("\0")
        self._is_shielded = first_process == f"{KEEPER[0]} {KEEPER[-1]}"
        await programs.upload(self, config.programs)


def _script(script: str) -> Command:
    return Command(["bash", "-c", script], b"", "/", {}, None, Output(4096), Output(4096))
