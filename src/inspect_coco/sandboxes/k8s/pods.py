"""What the cluster's account of a pod says: what it runs, and who ended it. Pure."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Pod = Mapping[str, Any]
# Waiting longer, as for room, does not help with these.
_HOPELESS = (
    "ImagePullBackOff",
    "InvalidImageName",
    "ErrImageNeverPull",
    "CreateContainerConfigError",
)
_MAX_RESTARTS = 3
_OWN_DISK = re.compile("ephemeral local storage usage exceeds|exceeded its local ephemeral storage")
_LOST_BY_RUNTIME = 255


@dataclass(frozen=True)
class End:
    cause: str
    # The agent's doing, and so a fail. Any other end is an error.
    from_within: bool = False


def service(pod: Pod) -> str:
    return str(pod["metadata"]["labels"]["inspect/service"])


def image_id(pod: Pod) -> str:
    """Nodes may know one image by different names."""
    return str(_container(pod).get("imageID", "")).rpartition("@")[2]


def cannot_start(pods: Sequence[Pod]) -> str | None:
    for pod in pods:
        for container in pod["status"].get("containerStatuses", ()):
            waiting = container["state"].get("waiting", {})
            if (reason := waiting.get("reason")) in _HOPELESS:
                return f"{container['image']}: {reason}: {waiting.get('message', '')}"
            if container["restartCount"] >= _MAX_RESTARTS:
                last = container["lastState"].get("terminated", {})
                how = (
                    last.get("message") or f"{last.get('reason')}, exit code {last.get('exitCode')}"
                )
                return f"{container['image']} keeps stopping ({how})"
    return None


def removed(before: Pod, pods: Sequence[Pod]) -> End | None:
    """Its StatefulSet soon puts an empty pod of the same name in its place."""
    now, name = _same(before, pods), before["metadata"]["name"]
    if now is None or "deletionTimestamp" in now["metadata"]:
        return End(f"the pod {name} was deleted or evicted")
    status = now["status"]
    holds = {c["type"]: c["status"] == "True" for c in status.get("conditions", ())}
    if status.get("phase") in ("Failed", "Succeeded") or holds.get("DisruptionTarget"):
        return End(f"the pod {name} was evicted. {status.get('message', '')}".strip())
    if holds.get("ContainersReady") and not holds.get("Ready"):
        return End(f"the node of the pod {name} stopped answering")
    return None


def stopped(before: Pod, pods: Sequence[Pod], *, is_shielded: bool) -> End | None:
    """Kubernetes restarts a container without its files. `is_shielded`: the keeper is process 1."""
    container = _container(_same(before, pods) or before)
    ended = container["state"].get("terminated")
    if container["restartCount"] > _container(before)["restartCount"]:
        ended = ended or container["lastState"].get("terminated") or {}
    if ended is None:
        return None
    if ended.get("reason") == "OOMKilled":
        return End("the sandbox ran out of memory", from_within=True)
    code = ended.get("exitCode", _LOST_BY_RUNTIME)
    is_lost = code == _LOST_BY_RUNTIME or "Unknown" in ended.get("reason", "")
    if is_lost or (is_shielded and code in (137, 143)):
        return End("the container was stopped from outside")
    return End(f"the sandbox's first process exited with code {code}", from_within=True)


def filled_own_disk(events: Sequence[Mapping[str, Any]]) -> bool:
    """An eviction for the pod's own cap, unlike one because its node ran short."""
    return any(e.get("reason") == "Evicted" and _OWN_DISK.search(e["message"]) for e in events)


def _same(before: Pod, pods: Sequence[Pod]) -> Pod | None:
    return next((p for p in pods if p["metadata"]["uid"] == before["metadata"]["uid"]), None)


def _container(pod: Pod) -> Mapping[str, Any]:
    containers = pod["status"].get("containerStatuses", ())
    unknown = {"state": {}, "restartCount": 0}
    return next((c for c in containers if c["name"] == service(pod)), unknown)
