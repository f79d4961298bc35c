"""The Kubernetes back end: see `Backend` in request.py. Each function imports what it needs."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec

from inspect_coco.errors import NotReady, Problem, collect
from inspect_coco.sandboxes.request import Prepared, SandboxRequest

_EXTRA = "k8s_sandbox"


def missing() -> str | None:
    if not find_spec(_EXTRA):
        return "inspect-k8s-sandbox is not installed; in a clone, run `pip install '.[k8s]'`"
    for program in ("helm", "kubectl"):
        if not shutil.which(program):
            return f"the {program} command is not on PATH; install helm (3.13 or later) and kubectl"
    from inspect_coco.sandboxes.k8s.cluster import Cluster, ClusterError

    try:
        Cluster.current().kubectl("get", "statefulsets", "--selector=inspect-coco/none")
    except ClusterError as error:
        return f"the cluster cannot be used ({error}); check KUBECONFIG and the current context"
    return None


def problems(request: SandboxRequest) -> list[Problem]:
    found: list[Problem] = []
    if find_spec(_EXTRA):
        from inspect_coco.sandboxes.k8s.values import chart_values

        # Without Compose there is no telling; `prepare` then says how to get it.
        with collect(found), suppress(NotReady):
            chart_values(request)
    return found


def prepare(request: SandboxRequest, say: Callable[[str], None]) -> Prepared:
    from inspect_coco.sandboxes.k8s.preparation import settle

    return settle(request, say)


def remove_leftovers() -> list[str]:
    """Asks no cluster anything unless a dead run on this machine left a release there."""
    from inspect_coco.sandboxes.k8s.ledger import remove_dead

    return remove_dead()
