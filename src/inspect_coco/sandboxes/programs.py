"""Copy host programs into a sandbox that cannot mount them."""

from __future__ import annotations

import stat
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from inspect_ai.util import SandboxEnvironment

from inspect_coco.box.archive import Archive, Member, members
from inspect_coco.box.box import Box, Wrecked
from inspect_coco.box.shell import quote
from inspect_coco.errors import BadInput, EpochError, NotReady
from inspect_coco.filetree import Entry, scan
from inspect_coco.sandboxes.request import PROGRAMS_DIR, Program, SandboxRequest
from inspect_coco.secrets import Secrets


def pack(request: SandboxRequest) -> dict[str, Archive]:
    """By name. All the tasks of a run share the archives."""
    hidden = request.hidden_resolved
    try:
        return {program.name: _archive(program, hidden) for program in request.programs}
    except BadInput as error:
        raise NotReady(f"The agent's program cannot be copied to the sandbox: {error}") from None


async def upload(sandbox: SandboxEnvironment, programs: Mapping[str, Archive]) -> None:
    """An agent prefers the image's own CLI, so one that the image has is left out."""
    box = Box(sandbox, Secrets())
    try:
        for name, archive in programs.items():
            if not (await box.script(f"section own; type -P {quote(name)}"))["own"].strip():
                await box.upload(archive, f"{PROGRAMS_DIR}/{name}")
    except Wrecked as error:
        message = f"the agent's program could not be copied to {PROGRAMS_DIR}: {error}"
        raise EpochError("sandbox", message) from None


@cache
def _archive(program: Program, hidden: frozenset[Path]) -> Archive:
    # The agent's user need not be the one who owns the copy.
    return Archive(
        replace(member, mode=0o755 if member.mode & stat.S_IXUSR else 0o644)
        for member in _members(program.path, hidden)
    )


def _members(path: Path, hidden: frozenset[Path]) -> Iterator[Member]:
    if path.is_dir():
        yield from members(scan(path.resolve(), skip=hidden.__contains__))
    else:
        status = path.stat()
        yield Member(
            path.name, Entry(path.name, path, status.st_mode, status.st_size), status.st_mode
        )
