"""A note on this machine for each release, from before it is installed until it is gone.

Many machines share a cluster, and may share a host name too, so only these notes say which
releases are ours to remove.
"""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path

from platformdirs import user_data_path

from inspect_coco.errors import NotReady
from inspect_coco.sandboxes.docker.ownership import is_dead, owner
from inspect_coco.sandboxes.k8s.cluster import Cluster, ClusterError


def note(cluster: Cluster, sandbox: str) -> None:
    _folder().mkdir(parents=True, exist_ok=True)
    draft = _folder() / sandbox
    draft.write_text(json.dumps({"owner": owner(), "cluster": asdict(cluster)}))
    draft.rename(draft.with_suffix(".json"))


def remove(cluster: Cluster, sandbox: str) -> list[str]:
    releases = cluster.uninstall(sandbox)
    (_folder() / f"{sandbox}.json").unlink(missing_ok=True)
    return releases


def remove_dead() -> list[str]:
    removed: list[str] = []
    failures: dict[Cluster, str] = {}
    for file in sorted(_folder().glob("*.json")):
        try:
            noted = json.loads(file.read_bytes())
        except (FileNotFoundError, ValueError):
            # Its run has just cleaned up, or the machine went down as it was written.
            continue
        cluster = Cluster(**noted["cluster"])
        if is_dead(noted["owner"]) and cluster not in failures:
            try:
                removed += [f"Helm release {name}" for name in remove(cluster, file.stem)]
            except ClusterError as error:
                failures[cluster] = f"{cluster.context or 'the cluster'}: {error}"
    if failures:
        raise NotReady(
            f"Helm releases of dead runs could not be removed ({'; '.join(failures.values())}). "
            f"If the cluster is gone, delete {_folder()}"
        )
    return removed


def _folder() -> Path:
    return user_data_path("inspect-coco") / "k8s"
