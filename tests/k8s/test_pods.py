"""Who ended a pod, from the cluster's account of it, and whose releases `doctor` may remove."""

import json
import subprocess
import sys

import pytest

from inspect_coco.errors import NotReady
from inspect_coco.sandboxes import k8s
from inspect_coco.sandboxes.k8s import ledger, pods
from inspect_coco.sandboxes.k8s.cluster import Cluster


def pod(uid="first", meta=None, status=None, **container):
    own = {"name": "default", "image": "x", "state": {}, "lastState": {}, "restartCount": 0}
    return {
        "metadata": {"name": "p", "uid": uid, "labels": {"inspect/service": "default"}}
        | (meta or {}),
        "status": {"phase": "Running", "containerStatuses": [own | container]} | (status or {}),
    }


def conditions(**holds):
    return {"conditions": [{"type": name, "status": str(value)} for name, value in holds.items()]}


@pytest.mark.parametrize(
    "now",
    [
        [],
        [pod("replacement")],
        [pod(meta={"deletionTimestamp": "now"})],
        [pod(status={"phase": "Failed"})],
        [pod(status=conditions(DisruptionTarget=True))],
        [pod(status=conditions(ContainersReady=True, Ready=False))],
    ],
)
def test_a_pod_that_is_taken_away_is_not_the_agents_doing(now):
    assert pods.removed(pod(), now).from_within is False


def test_a_failing_health_check_ends_nothing():
    now = [pod(status=conditions(ContainersReady=False, Ready=False))]
    assert pods.removed(pod(), now) is pods.stopped(pod(), now, is_shielded=True) is None


@pytest.mark.parametrize(
    ("reason", "code", "is_shielded", "from_within"),
    [
        ("OOMKilled", 137, True, True),
        ("Error", 139, True, True),
        ("Error", 137, True, False),
        ("Error", 137, False, True),
        ("Unknown", 255, False, False),
        ("ContainerStatusUnknown", 137, False, False),
    ],
)
def test_who_stopped_the_container(reason, code, is_shielded, from_within):
    ended = {"terminated": {"reason": reason, "exitCode": code}}
    for now in (pod(state=ended), pod(lastState=ended, restartCount=1)):
        assert pods.stopped(pod(), [now], is_shielded=is_shielded).from_within is from_within


def test_only_the_pods_own_disk_cap_is_the_agents_doing():
    own = "Pod ephemeral local storage usage exceeds the total limit of containers 50Mi."
    node = "The node was low on resource: ephemeral-storage. Container x exceeds its request."
    assert pods.filled_own_disk([{"reason": "Evicted", "message": own}])
    assert not pods.filled_own_disk([{"reason": "Evicted", "message": node}])


def test_waiting_for_room_is_no_reason_to_give_up():
    assert pods.cannot_start([pod(status={"phase": "Pending", "containerStatuses": []})]) is None
    assert pods.cannot_start([pod(state={"waiting": {"reason": "ErrImagePull"}})]) is None
    assert "x: Image" in pods.cannot_start([pod(state={"waiting": {"reason": "ImagePullBackOff"}})])


def test_only_dead_runs_releases_are_removed(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    ledger.note(Cluster(), "alive")
    # There is no kubectl, so this asked no cluster.
    assert k8s.remove_leftovers() == []
    code = f"from {ledger.__name__} import *; note(Cluster(context='then'), 'dead')"
    subprocess.run([sys.executable, "-c", code], check=True)
    with pytest.raises(NotReady, match="then: kubectl"):
        k8s.remove_leftovers()

    found = {"metadata": {"namespace": "n", "labels": {"app.kubernetes.io/instance": "abc"}}}
    for tool in ("kubectl", "helm"):
        script = f"echo \"$*\" >>{tmp_path}/calls; echo '{json.dumps({'items': [found]})}'"
        (tmp_path / tool).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / tool).chmod(0o755)
    assert k8s.remove_leftovers() == ["Helm release abc"]
    assert k8s.remove_leftovers() == []
    listed, uninstalled = (tmp_path / "calls").read_text().splitlines()
    assert "--context=then" in listed and "inspect-coco/sandbox=dead" in listed
    assert uninstalled.startswith("uninstall abc") and "--kube-context=then" in uninstalled
