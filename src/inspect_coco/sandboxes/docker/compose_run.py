"""Start one epoch's copy of a compose project. Its labels are all that removal needs."""

from __future__ import annotations

import copy
import json
import os
import random
import re
import tarfile
import tempfile
from collections.abc import AsyncIterator, Iterable, Mapping
from typing import IO, Any

import anyio

from inspect_coco.filetree import Entry
from inspect_coco.sandboxes.docker import compose_file, compose_plan, ownership
from inspect_coco.sandboxes.docker.channel import Channel
from inspect_coco.sandboxes.docker.compose_plan import Plan
from inspect_coco.sandboxes.docker.container import await_health
from inspect_coco.sandboxes.docker.engine import API_TIMEOUT, Engine, EngineError, last_lines
from inspect_coco.sandboxes.docker.execution import open_exec

START_TIMEOUT = 600
_NO_ADDRESSES = re.compile(r"fully subnetted|non-overlapping IPv\d address pool|Pool overlaps")
_SERVICE = "com.docker.compose.service"
# Compose cannot tie the container's input to us, so this stops the agent when the harness dies.
_LIFELINE = ["/bin/sh", "-c", "trap '' HUP INT TERM; read -r _; kill -9 -1"]


async def start(engine: Engine, name: str, key: str) -> Channel:
    """Start the services. The main one is the container `name`."""
    plan = compose_plan.kept(key)
    if plan is None:
        raise EngineError("the compose project was prepared by another process")
    model = _for_epoch(plan, name)
    await _create(engine, name, plan, model)
    for container in await _containers(engine, name):
        if files := plan.files.get(container["Labels"][_SERVICE]):
            await _upload(engine, container["Id"], files)
    with anyio.move_on_after(START_TIMEOUT):
        await _compose(engine, name, plan, model, "up", "--detach", "--no-recreate")
        for container in await _containers(engine, name):
            service = container["Labels"][_SERVICE]
            await await_health(engine, container["Id"], f"the service {service}")
        return (await open_exec(engine, name, _LIFELINE, "0", []))[1]
    raise EngineError(f"its services were not ready after {START_TIMEOUT} s")


def _for_epoch(plan: Plan, name: str) -> dict[str, Any]:
    model: dict[str, Any] = copy.deepcopy(plan.model) | {"name": name}
    for section in ("services", "networks", "volumes"):
        for item in model[section].values():
            if not item.get("external"):
                item["labels"] = item.get("labels", {}) | ownership.labels(name)
    model["services"][plan.request.service]["container_name"] = name
    model["volumes"] |= {key: {"name": f"{name}_{key}", "external": True} for key in plan.folders}
    return model


async def _create(engine: Engine, name: str, plan: Plan, model: Mapping[str, Any]) -> None:
    """Make everything, and start nothing. When addresses run out, wait for other epochs' own."""
    alone = 0
    while True:
        await _fill_volumes(engine, name, plan)
        try:
            # A request that we walked away from could make something after we had cleaned up.
            with anyio.move_on_after(API_TIMEOUT, shield=True):
                return await _compose(engine, name, plan, model, "create")
            raise EngineError(f"Compose had not made its containers after {API_TIMEOUT} s")
        except EngineError as error:
            if not _NO_ADDRESSES.search(str(error)):
                raise
            # Epochs that each held some of their networks would wait for each other for ever.
            await anyio.to_thread.run_sync(ownership.remove, engine, f"{ownership.SANDBOX}={name}")
            others = await _live_networks(engine)
            alone = 0 if others else alone + 1
            if alone > 3:
                raise
        for _ in range(30):
            await anyio.sleep(random.uniform(0.2, 1))
            if not others or not others <= await _live_networks(engine):
                break


async def _live_networks(engine: Engine) -> set[str]:
    networks = await engine.acall("GET", "/networks", params=ownership.with_label(ownership.OWNER))
    return {n["Id"] for n in networks if not ownership.is_dead(n["Labels"][ownership.OWNER])}


async def _fill_volumes(engine: Engine, name: str, plan: Plan) -> None:
    """Through a container that never starts, since the services may mount them read-only."""
    if not plan.folders:
        return
    labels, filler = ownership.labels(name), f"{name}-filler"
    options = {"Type": "volume", "VolumeOptions": {"Labels": labels, "NoCopy": True}}
    mounts = [options | {"Source": f"{name}_{key}", "Target": f"/{key}"} for key in plan.folders]
    body = {
        "Image": plan.model["services"][plan.request.service]["image"],
        "Entrypoint": ["true"],
        "Labels": labels,
        "HostConfig": {"NetworkMode": "none", "Mounts": mounts},
    }
    with anyio.CancelScope(shield=True):
        await engine.acall("POST", "/containers/create", params={"name": filler}, json=body)
    for key, tree in plan.folders.items():
        top = Entry(key, plan.request.task_dir.resolve(), 0o40755)
        inner = [Entry(f"{key}/{e.path}", e.source, e.mode, e.size, e.link) for e in tree.entries]
        await _upload(engine, filler, [top, *inner])
    await engine.acall("DELETE", f"/containers/{filler}", params={"v": "1"})


async def _upload(engine: Engine, container: str, entries: Iterable[Entry]) -> None:
    with tempfile.TemporaryFile() as archive:
        try:
            await anyio.to_thread.run_sync(_pack, entries, archive)
        except OSError as error:
            raise EngineError(f"a mounted file cannot be copied: {error}") from error

        async def chunks() -> AsyncIterator[bytes]:
            while chunk := archive.read(1 << 18):
                yield chunk

        path = f"/containers/{container}/archive"
        await engine.acall("PUT", path, params={"path": "/"}, content=chunks())


def _pack(entries: Iterable[Entry], archive: IO[bytes]) -> None:
    """Open to every user, since a service's own is unknown and the copy is the epoch's alone."""
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for entry in entries:
            member = tarfile.TarInfo(entry.path)
            member.mtime = int(entry.source.lstat().st_mtime)
            if entry.link is not None:
                member.type, member.linkname = tarfile.SYMTYPE, entry.link
                tar.addfile(member)
            elif entry.is_dir:
                member.type, member.mode = tarfile.DIRTYPE, 0o777
                tar.addfile(member)
            else:
                # Servers ignore a configuration file that anyone may write.
                member.size, member.mode = entry.size, 0o755 if entry.mode & 0o100 else 0o644
                with entry.source.open("rb") as file:
                    tar.addfile(member, file)
    archive.seek(0)


async def _compose(
    engine: Engine, name: str, plan: Plan, model: Mapping[str, Any], *arguments: str
) -> None:
    options = [f"--project-name={name}", "--env-file=/dev/null", "--file=-"]
    # Nothing is left to interpolate, and only secrets and configs still look a variable up.
    named = [
        item.get("environment")
        for s in ("secrets", "configs")
        for item in model.get(s, {}).values()
    ]
    variables = {key: value for key, value in plan.request.variables.items() if key in named}
    connection = {key: value for key, value in os.environ.items() if key.startswith("DOCKER_")}
    result = await anyio.run_process(
        engine.cli("compose", *options, *arguments),
        input=json.dumps(compose_file.map_strings(model, "$", "$$")).encode(),
        env=compose_file.environment(variables) | connection,
        check=False,
        # Out of the reach of Ctrl-C, which would leave a half-made project.
        start_new_session=True,
    )
    if result.returncode:
        raise EngineError(
            compose_file.without_values(last_lines(result, 1), plan.request.variables)
        )


async def _containers(engine: Engine, name: str) -> list[dict[str, Any]]:
    query = ownership.with_label(f"{ownership.SANDBOX}={name}")
    containers: list[dict[str, Any]] = await engine.acall("GET", "/containers/json", params=query)
    return containers
