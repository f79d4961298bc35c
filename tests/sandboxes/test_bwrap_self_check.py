"""Inspect's conformance suite for providers."""

# ruff: noqa: F401, F811 (fixtures are imported)

import anyio
import pytest
from inspect_ai.util import SandboxUserUnsupportedError
from inspect_ai.util._sandbox import self_check

from support.bwrap import MARKS, anyio_backend, box

pytestmark = MARKS

# These create an account as root, and the sandbox has a single user with no privilege.
NEED_ROOT = ["test_exec_as_user", "test_read_file_as_user", "test_write_file_as_user"]
# These mostly sleep, so they run side by side.
SLOW = [
    "test_exec_timeout",
    "test_exec_timeout_kills_process",
    "test_exec_timeout_kills_child_processes",
]


@pytest.mark.parametrize("name", sorted(set(self_check.__all__) - {*NEED_ROOT, *SLOW}))
async def test_self_check(box, name):
    await getattr(self_check, name)(box)


async def test_self_check_of_timeouts(box):
    async with anyio.create_task_group() as group:
        for name in SLOW:
            group.start_soon(getattr(self_check, name), box)


@pytest.mark.parametrize("name", NEED_ROOT)
async def test_checks_that_need_root_are_refused(box, name):
    with pytest.raises(SandboxUserUnsupportedError):
        await getattr(self_check, name)(box)
