"""The container that the agent works in: how it starts, stays up, and tells why it ended."""

from __future__ import annotations

from typing import Any

import anyio

from inspect_coco.sandboxes.docker.channel import Channel
from inspect_coco.sandboxes.docker.config import DockerConfig
from inspect_coco.sandboxes.docker.engine import Engine, EngineError
from inspect_coco.sandboxes.docker.ownership import labels

# Process 1. No signal from inside reaches it, it reaps orphans, and it needs no file once it
# runs. It ends with its input, which is a connection from the harness: when that is killed, the
# agent stops too. Its arguments are a command to start in the background.
KEEPER = [
    "bash",
    "-c",
    "(($#)) && { \"$@\" & }; trap '' INT; while read -r _; do :; done",
    "inspect-coco-keeper",
]

_STARTED = "/dev/shm/.inspect-coco-started"
# What an ENTRYPOINT is asked to run once its own work is done.
IDLE = ["sh", "-c", f"true >{_STARTED}; exec sleep 2147483647"]
# One that serves for ever never gets that far, so the wait has an end.
AWAIT_IDLE = f"""
children=/proc/1/task/1/children
for _ in {{1..100}}; do
  [[ -e {_STARTED} || -e $children && -z $(<$children) ]] && break
  sleep 0.05
done
exit 0
"""

# Its input closed, it was killed, it was terminated, the engine lost it.
_ENDS_FROM_OUTSIDE = (0, 137, 143, 255)


def specification(name: str, config: DockerConfig) -> dict[str, Any]:
    caps = config.caps
    memory, storage = (caps.memory_mb or 0) << 20, caps.storage_mb << 20
    return {
        "Image": config.image,
        "Entrypoint": KEEPER,
        "Cmd": [*config.entrypoint, *IDLE] if config.entrypoint else [],
        "WorkingDir": config.workdir,
        "Env": [variable.get_secret_value() for variable in config.environment],
        "Labels": labels(name),
        "AttachStdin": True,
        "OpenStdin": True,
        "StdinOnce": True,
        "StopSignal": "SIGKILL",
        "Healthcheck": None if config.health else {"Test": ["NONE"]},
        "HostConfig": {
            "Init": False,
            "NetworkMode": config.network,
            "LogConfig": {"Type": "none"},
            "Mounts": [
                {"Type": "bind", "Source": source, "Target": target, "ReadOnly": True}
                for source, target in config.mounts
            ],
            "NanoCpus": round((caps.cpus or 0) * 1e9),
            "Memory": memory,
            "MemorySwap": memory,
            "PidsLimit": caps.processes,
            "StorageOpt": {"size": str(storage)} if caps.quota else None,
            "Ulimits": [{"Name": "fsize", "Soft": storage, "Hard": storage}],
        },
    }


async def start(engine: Engine, name: str, config: DockerConfig) -> Channel:
    """Start a container, which lives as long as the returned channel is open."""
    # A request that we walked away from could make the container after we had cleaned up.
    with anyio.CancelScope(shield=True):
        body = specification(name, config)
        await engine.acall("POST", "/containers/create", params={"name": name}, json=body)
    query = {"stream": "1", "stdin": "1"}
    lifeline = await Channel.open(engine, f"/containers/{name}/attach", params=query)
    try:
        await engine.acall("POST", f"/containers/{name}/start")
    except BaseException:
        await lifeline.close()
        raise
    return lifeline


async def await_health(engine: Engine, container: str, what: str) -> None:
    """Compose's own `--wait` takes a one-off service that has finished for a failure."""
    while True:
        state = (await engine.acall("GET", f"/containers/{container}/json"))["State"]
        health = (state.get("Health") or {}).get("Status")
        if state["Status"] == "exited" and state["ExitCode"]:
            raise EngineError(f"{what} exited with code {state['ExitCode']}")
        if state["Running"] and health == "unhealthy":
            raise EngineError(f"{what} is unhealthy")
        if not state["Running"] or (health != "starting" and not state["Restarting"]):
            return
        await anyio.sleep(0.1)


async def end_from_within(engine: Engine, container: str, patience: float) -> str | None:
    """How the container ended itself, or None if it still runs after `patience` seconds.

    Raises EngineError if it was ended from outside, or is gone.
    """
    deadline = anyio.current_time() + patience
    while True:
        state = (await engine.acall("GET", f"/containers/{container}/json"))["State"]
        if state["Paused"]:
            raise EngineError("the container was paused from outside")
        if not state["Running"]:
            break
        if anyio.current_time() >= deadline:
            return None
        await anyio.sleep(0.05)
    if state["Status"] != "exited":
        raise EngineError("the container was removed from outside")
    if state["OOMKilled"]:
        return "the sandbox ran out of memory"
    if state["ExitCode"] in _ENDS_FROM_OUTSIDE:
        raise EngineError("the container was stopped from outside")
    return f"the sandbox's first process exited with code {state['ExitCode']}"
