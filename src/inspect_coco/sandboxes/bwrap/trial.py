"""Find out before the first epoch whether a configuration works on this machine."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from importlib.util import find_spec

import anyio
from inspect_ai.util import SandboxUnavailableError

from inspect_coco.errors import EpochError, NotReady
from inspect_coco.sandboxes.bwrap import plan
from inspect_coco.sandboxes.bwrap.config import BwrapConfig
from inspect_coco.sandboxes.bwrap.provider import BwrapSandbox
from inspect_coco.sandboxes.request import PROGRAMS_DIR

_UNREADABLE = 'for path; do [ -r "$path" ] || printf "%s\\n" "$path"; done'
_FIND_PYTEST = "import importlib.util as u; open(u.find_spec('pytest').origin)"


def try_out(config: BwrapConfig) -> None:
    """A test runner that cannot start would otherwise fail every epoch in the agent's name."""
    # Tasks that differ only in their caps share a trial.
    _try_once(config.model_copy(update=dict.fromkeys(("cpus", "memory_mb", "storage_mb"))))


@cache
def _try_once(config: BwrapConfig) -> None:
    # Some installers leave compiling to the first import, which cannot be saved from inside.
    if (pytest := find_spec("pytest")) and pytest.cached and not os.path.exists(pytest.cached):
        import_module("pytest")
    # The caller's thread may be running an event loop already.
    with ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(anyio.run, _try_out, config).result()
        except SandboxUnavailableError as error:
            raise EpochError("sandbox", str(error)) from error


async def _try_out(config: BwrapConfig) -> None:
    shared = plan.gather(config.programs).shared
    programs = [path for path in shared if path.startswith(PROGRAMS_DIR)]
    environments = await BwrapSandbox.sample_init("trial", config, {})
    try:
        sandbox = environments["default"]
        unreadable = await sandbox.exec(["sh", "-c", _UNREADABLE, "sh", *programs])
        python = await sandbox.exec(["env", "python", "-c", _FIND_PYTEST])
    finally:
        await BwrapSandbox.sample_cleanup("trial", config, environments, False)
    if unreadable.stdout:
        path = shared[unreadable.stdout.splitlines()[0]]
        raise NotReady(f"The sandbox's user cannot read {path}. Run: chmod -R o+rX {path}")
    if not python.success:
        raise NotReady(
            f"Python and pytest do not work in the bwrap sandbox:\n{python.stderr.strip()}\n"
            "When root runs inspect-coco, its Python and packages must be readable by all users."
        )
