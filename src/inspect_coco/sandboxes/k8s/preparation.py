"""From a request to what every epoch starts from, and the facts for the log."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache

from anyio.from_thread import start_blocking_portal
from k8s_sandbox import K8sSandboxEnvironment

from inspect_coco.errors import BadInput, EpochError, NotReady
from inspect_coco.sandboxes import portable, programs
from inspect_coco.sandboxes.k8s import pods
from inspect_coco.sandboxes.k8s.cluster import Cluster, ClusterError
from inspect_coco.sandboxes.k8s.provider import K8sConfig, K8sSandbox
from inspect_coco.sandboxes.k8s.release import Release
from inspect_coco.sandboxes.k8s.values import (
    MAIN,
    USER_VALUES,
    WORKSPACE,
    add_folder,
    chart_values,
    has_policies,
    look_up,
    user_values,
)
from inspect_coco.sandboxes.request import Prepared, SandboxRequest

_NO_RUNTIME = "CLUSTER_DEFAULT"
_LOOK_TIMEOUT = 120
_CAPS = {"cpus": "cpu", "memory": "memory", "disk": "ephemeral-storage"}
# A suite mostly has one image, and a trial start costs seconds.
_image_ids: dict[str, str] = {}
# By image: its user is not root, and cannot make the folder.
_needs_workspace: dict[str, bool] = {}
_failures: dict[str, EpochError] = {}


def settle(request: SandboxRequest, say: Callable[[str], None]) -> Prepared:
    packed = programs.pack(request)
    try:
        user = user_values()
        values = chart_values(request, sum((a.size >> 20) + 1 for a in packed.values()))
    except BadInput as error:
        raise EpochError("sandbox", str(error)) from None
    main = values["services"][MAIN]
    runtime = main.get("runtimeClassName", "gvisor")
    cluster = _checked_cluster(runtime, policies=has_policies(user))
    text = json.dumps(values)
    images = {name: service["image"] for name, service in values["services"].items()}
    is_known = images[MAIN] in _needs_workspace and _image_ids.keys() >= set(images.values())
    if not is_known and text not in _failures:
        say(f"Starting {', '.join(dict.fromkeys(images.values()))} once on the cluster")
        with start_blocking_portal() as portal:
            portal.call(_try_out, cluster, text, images)
    if text in _failures:
        raise _failures[text]
    if _needs_workspace[images[MAIN]] and not request.is_harbor:
        add_folder(main, "workspace", WORKSPACE)
    ids = {name: _image_ids[image] for name, image in images.items()}
    config = K8sConfig(
        cluster=cluster,
        values=json.dumps(values),
        image_ids=ids,
        workdir=request.workdir,
        is_harbor=request.is_harbor,
        programs=packed,
    )
    limits = main["resources"]["limits"]
    limits = limits | (look_up(user, "services", MAIN, "resources", "limits") or {})
    network = "public" if request.network else "none"
    facts = {
        "engine": f"Kubernetes, runtime {runtime}",
        "image": images[MAIN],
        "image_id": ids[MAIN],
        **{f"service {name}": f"{images[name]} {ids[name]}" for name in images if name != MAIN},
        **{fact: str(limits[resource]) for fact, resource in _CAPS.items()},
        "network": network if has_policies(user) else "the cluster's own, with no policy",
    }
    # The user's values can change what a pod holds. The task's settings are counted elsewhere.
    contents = portable.masked(request, repr((sorted(ids.items()), user)))
    return Prepared(K8sSandbox, config, hashlib.sha256(contents.encode()).hexdigest(), facts)


@cache
def _checked_cluster(runtime: str, *, policies: bool) -> Cluster:
    """The chart needs gVisor and Cilium unless told otherwise, and would wait long for gVisor."""
    cluster, lacks = Cluster.current(), []
    # Not every user may ask these.
    with suppress(ClusterError):
        query = ["get", "runtimeclass", "--ignore-not-found", "--output=name", "--", runtime]
        if runtime != _NO_RUNTIME and not cluster.kubectl(*query):
            setting = f"services: {{default: {{runtimeClassName: {_NO_RUNTIME}}}}}"
            lacks.append(f"- the runtime class {runtime}. To do without: `{setting}`")
    with suppress(ClusterError):
        if policies and "cilium.io/v2" not in cluster.kubectl("api-versions").split():
            lacks.append("- Cilium. To do without: `networkPolicy: {enabled: false}`")
    if lacks:
        advice = f"Put such settings in a YAML file, and name it in {USER_VALUES}."
        raise NotReady("\n".join(["The cluster lacks:", *lacks, advice]))
    return cluster


async def _try_out(cluster: Cluster, values: str, images: Mapping[str, str]) -> None:
    """Only a running pod tells which image a tag stands for."""
    try:
        await K8sSandboxEnvironment.task_init("inspect-coco", None)
    except Exception as error:
        raise NotReady(f"inspect-k8s-sandbox cannot work here: {error}") from None
    release = Release(cluster)
    try:
        started = await release.install("trial", values)
        look = ["bash", "-c", f"[[ -e {WORKSPACE} || -w / ]] || echo needed"]
        found = await K8sSandbox(release, started).exec(look, timeout=_LOOK_TIMEOUT)
        _needs_workspace[images[MAIN]] = bool(found.stdout)
        _image_ids.update({images[name]: pods.image_id(started[name]) for name in images})
    except Exception as error:
        _failures[values] = EpochError("sandbox", f"the sandbox did not start: {error}")
    finally:
        await release.remove()
