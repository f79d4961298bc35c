"""What this machine has and lacks, and the removal of what killed runs left behind."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from inspect_coco import snowflake
from inspect_coco.agents import make_agent
from inspect_coco.errors import CocoError
from inspect_coco.runner.stage import Say
from inspect_coco.sandboxes import bwrap, k8s
from inspect_coco.sandboxes.choice import OURS

_CLI_AGENTS = ("coco", "claude-code", "codex")


@dataclass(frozen=True)
class Finding:
    subject: str
    ok: bool
    detail: str
    # Without this, nothing that the user has set up can run.
    blocking: bool = False


def examine(connection: str | None, say: Say) -> Iterator[Finding]:
    reasons = {name: backend.missing() for name, backend in OURS.items()}
    usable = [name for name, reason in reasons.items() if reason is None]
    for name, reason in reasons.items():
        yield Finding(f"sandbox {name}", not reason, reason or "works", blocking=not usable)
    if "bwrap" in usable and (reason := bwrap.missing_network()):
        yield Finding("bwrap's network", False, reason)
    for name in _CLI_AGENTS:
        try:
            make_agent(name).check([], usable[0] if usable else "bwrap")
            yield Finding(f"agent {name}", True, "ready")
        except CocoError as error:
            yield Finding(f"agent {name}", False, str(error))
    removed: list[str] = []
    for backend in OURS.values():
        removed += backend.remove_leftovers()
    try:
        removed += k8s.remove_leftovers()
    except CocoError as error:
        yield Finding("sandbox k8s", False, str(error))
    yield from _snowflake(connection, say, removed)
    yield Finding("leftovers", True, f"removed {', '.join(removed)}" if removed else "none")


def _snowflake(name: str | None, say: Say, removed: list[str]) -> Iterator[Finding]:
    asked_for = name is not None
    try:
        connection = snowflake.resolve_connection(name)
        asked_for = True
        yield Finding("Snowflake", True, snowflake.check_login(connection, say))
        removed += snowflake.remove_leftovers(connection, say)
    except CocoError as error:
        yield Finding("Snowflake", False, str(error), blocking=asked_for)
