"""One namespace of one cluster, through kubectl and helm, which know every way to log in."""

from __future__ import annotations

import json
import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

# On everything in an epoch's release. Its value is random, and the epoch's own.
LABEL = "inspect-coco/sandbox"
_TIMEOUT = 60.0
_UNINSTALL_TIMEOUT = 120


class ClusterError(Exception):
    pass


@dataclass(frozen=True)
class Cluster:
    """Empty strings leave the choice to the tools, as in a pod with a service account."""

    kubeconfig: str = ""
    context: str = ""
    namespace: str = ""

    @classmethod
    def current(cls) -> Cluster:
        """The context is named, so that a `use-context` during a run changes nothing."""
        files = filter(None, os.environ.get("KUBECONFIG", "").split(os.pathsep))
        kubeconfig, context = os.pathsep.join(map(os.path.abspath, files)), ""
        with suppress(ClusterError):
            context = cls(kubeconfig).kubectl("config", "current-context").strip()
        return cls(kubeconfig, context, os.environ.get("INSPECT_K8S_DEFAULT_NAMESPACE", "").strip())

    @property
    def environment(self) -> dict[str, str]:
        return {**os.environ, "KUBECONFIG": self.kubeconfig}

    def command(self, *arguments: str) -> list[str]:
        options = {"context": self.context, "namespace": self.namespace}
        return ["kubectl", *(f"--{k}={v}" for k, v in options.items() if v), *arguments]

    def kubectl(self, *arguments: str, timeout: float = _TIMEOUT) -> str:
        return self._run(self.command(*arguments), timeout)

    def get(self, kind: str, selector: str, timeout: float = _TIMEOUT) -> list[dict[str, Any]]:
        listed = self.kubectl("get", kind, selector, "--output=json", timeout=timeout)
        items: list[dict[str, Any]] = json.loads(listed)["items"]
        return items

    def uninstall(self, sandbox: str) -> list[str]:
        """Remove and name the release that has this label, if there is one."""
        found = self.get("statefulsets", f"--selector={LABEL}={sandbox}")
        releases = {
            meta["labels"]["app.kubernetes.io/instance"]: meta["namespace"]
            for meta in (item["metadata"] for item in found)
        }
        for release, namespace in releases.items():
            where = [f"--kube-context={self.context}", f"--namespace={namespace}"]
            # The agent's processes must be gone before a control uses the task's outside state.
            wait = ["--cascade=foreground", "--wait", f"--timeout={_UNINSTALL_TIMEOUT}s"]
            argv = ["helm", "uninstall", release, "--ignore-not-found", *where, *wait]
            self._run(argv, _UNINSTALL_TIMEOUT + _TIMEOUT)
        return list(releases)

    def _run(self, argv: list[str], timeout: float) -> str:
        try:
            result = subprocess.run(
                argv,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=self.environment,
                timeout=timeout,
                # Ctrl-C must not end a clean-up.
                start_new_session=True,
            )
        except subprocess.TimeoutExpired:
            raise ClusterError(f"{argv[0]} had no answer in {timeout:g} s") from None
        except OSError as error:
            raise ClusterError(f"{argv[0]}: {error.strerror}") from None
        if result.returncode:
            said = result.stderr.decode(errors="replace").strip()
            raise ClusterError(said.rpartition("\n")[2] or f"{argv[0]} exited {result.returncode}")
        return result.stdout.decode(errors="replace")
