"""Real bwrap sandboxes for tests."""

import os
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
import psutil
import pytest

from inspect_coco.sandboxes import bwrap
from inspect_coco.sandboxes.request import SandboxRequest

_missing = bwrap.missing() or bwrap.missing_network()
WORKS = not _missing or os.environ.get("CI") == "true"
MARKS = [
    pytest.mark.anyio,
    pytest.mark.skipif(not WORKS, reason=str(_missing)),
]


def flags():
    if not WORKS:
        pytest.skip(_missing)
    return ["--sandbox", "bwrap"]


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def box():
    async with sandbox() as environment:
        yield environment


def prepare(**settings):
    settings = {"task_dir": Path("/no/such/task"), "network": False, **settings}
    return bwrap.prepare(SandboxRequest(**settings), print)


@asynccontextmanager
async def sandbox(**settings):
    prepared = prepare(**settings)
    environments = await prepared.provider.sample_init("test", prepared.config, {})
    try:
        yield environments["default"]
    finally:
        await prepared.provider.sample_cleanup("test", prepared.config, environments, False)


async def bash(box, script, **options):
    return await box.exec(["bash", "-c", script], **{"timeout": 60, **options})


async def output(box, script, **options):
    result = await bash(box, script, **options)
    assert result.success, result
    return result.stdout.strip()


async def until(condition):
    with anyio.fail_after(30):
        while not condition():
            await anyio.sleep(0.02)


def named(name):
    """The live processes on this machine whose first argument is `name`."""
    return [p for p in psutil.process_iter(["cmdline"]) if (p.info["cmdline"] or [""])[0] == name]


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def harness(body):
    """The command for another harness process, which runs `body` with this module's names."""
    lines = "".join(f"\n    {line}" for line in body.strip().splitlines())
    start = f"import sys; sys.path.append({str(Path(__file__).parents[1])!r})"
    code = f"{start}\nfrom support.bwrap import *\nasync def main():{lines}\nanyio.run(main)"
    return [sys.executable, "-u", "-c", code]
