"""Inspect's own checks for any sandbox provider."""

import anyio
import pytest
from inspect_ai.util._sandbox import self_check

from inspect_coco.sandboxes import docker
from inspect_coco.sandboxes.request import SandboxRequest
from support.docker import prepare, running

pytestmark = [pytest.mark.docker, pytest.mark.anyio]

# Root may read and write any file, so these run as another user.
NOT_FOR_ROOT = [name for name in self_check.__all__ if name.endswith(("allowed", "permissions"))]
# These mostly sleep, so they run beside the others.
SLOW = [name for name in self_check.__all__ if "timeout" in name]


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def run_checks(prepared, names):
    async with running(prepared) as sandbox:
        for name in names:
            await getattr(self_check, name)(sandbox)


async def test_every_check_passes(tmp_path):
    as_root = prepare(tmp_path)
    (tmp_path / "Dockerfile").write_text(f"FROM {as_root.facts['image']}\nUSER nobody\n")
    as_nobody = docker.prepare(SandboxRequest(tmp_path, build_context=tmp_path), print)
    others = [name for name in self_check.__all__ if name not in NOT_FOR_ROOT + SLOW]
    assert len(others) > 30
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(run_checks, as_root, others)
        tasks.start_soon(run_checks, as_nobody, NOT_FOR_ROOT)
        for name in SLOW:
            tasks.start_soon(run_checks, as_root, [name])
