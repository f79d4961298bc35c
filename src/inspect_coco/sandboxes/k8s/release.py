"""One epoch's Helm release. inspect-k8s-sandbox installs it, and waits until it is ready."""

from __future__ import annotations

import asyncio
import json
import logging
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import anyio
from k8s_sandbox import K8sSandboxEnvironment, K8sSandboxEnvironmentConfig

from inspect_coco.errors import EpochError
from inspect_coco.sandboxes.k8s import ledger
from inspect_coco.sandboxes.k8s.cluster import LABEL, Cluster, ClusterError
from inspect_coco.sandboxes.k8s.pods import Pod, cannot_start, service
from inspect_coco.sandboxes.k8s.values import as_yaml

logger = logging.getLogger(__name__)
# It logs each error before raising it, unmasked, and Helm's errors may quote a variable's value.
logging.getLogger("k8s_sandbox").setLevel(logging.CRITICAL)
_LOOK_INTERVAL = 5


class Release:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._label = secrets.token_hex(8)

    async def install(self, task_name: str, values: str) -> dict[str, Pod]:
        """The ready pods, by service. Call `remove` whether or not this succeeds."""
        ledger.note(self.cluster, self._label)
        # Helm gets the name through `--set`, where a comma would start another value.
        name = "task-" + re.sub(r"[^\w-]", "-", task_name, flags=re.ASCII)
        with tempfile.NamedTemporaryFile("wb", suffix="-values.yaml") as file:
            file.write(as_yaml(json.loads(values) | {"labels": {LABEL: self._label}}).encode())
            file.flush()
            context = self.cluster.context or None
            config = K8sSandboxEnvironmentConfig(values=Path(file.name), context=context)
            # A task of its own is cancelled only once, and so can finish cleaning up.
            installing = asyncio.create_task(K8sSandboxEnvironment.sample_init(name, config, {}))
            try:
                while not (await asyncio.wait([installing], timeout=_LOOK_INTERVAL))[0]:
                    with suppress(ClusterError):
                        if cause := cannot_start(await self.pods()):
                            raise EpochError("sandbox", f"the pod cannot start: {cause}")
                installing.result()
            finally:
                installing.cancel()
                with anyio.CancelScope(shield=True):
                    await asyncio.gather(installing, return_exceptions=True)
        found = await self.pods()
        return {service(p): p for p in found if "inspect/service" in p["metadata"]["labels"]}

    async def pods(self, timeout: float = 30) -> list[Pod]:
        return await self._get("pods", f"--selector={LABEL}={self._label}", timeout)

    async def events(self, pod: Pod) -> list[Pod]:
        selector = f"--field-selector=involvedObject.uid={pod['metadata']['uid']}"
        return await self._get("events", selector, 30)

    async def remove(self) -> None:
        """Never raises: an epoch that has its verdict must keep it."""
        with anyio.CancelScope(shield=True):
            try:
                await anyio.to_thread.run_sync(ledger.remove, self.cluster, self._label)
            except ClusterError as error:
                logger.warning("A Helm release is left for `inspect-coco doctor`: %s", error)

    async def _get(self, kind: str, selector: str, timeout: float) -> list[Pod]:
        # With a limiter of its own, it waits for no thread behind other epochs' clean-ups.
        found = await anyio.to_thread.run_sync(
            lambda: self.cluster.get(kind, selector, timeout),
            abandon_on_cancel=True,
            limiter=anyio.CapacityLimiter(1),
        )
        return list(found)
