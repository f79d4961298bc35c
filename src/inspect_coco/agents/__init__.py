"""One small module for each agent: how to launch it, and how to read its events."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from inspect_coco.agents.base import Agent

# Imported by name when asked for, since the command line needs these names but not Inspect.
AGENTS = {
    "coco": "cortex:Cortex",
    "claude-code": "claude:ClaudeCode",
    "codex": "codex:Codex",
    "react": "react:React",
    "oracle": "scripted:Oracle",
    "nop": "scripted:Nop",
}


def make_agent(name: str, command: str | None = None) -> Agent:
    module, _, class_name = ("scripted:CommandAgent" if command else AGENTS[name]).partition(":")
    factory = getattr(import_module(f"{__name__}.{module}"), class_name)
    agent: Agent = factory(command) if command else factory()
    return agent


def __getattr__(name: str) -> Any:
    # The Python API's name for Cortex Code as an Inspect agent.
    if name == "coco":
        return import_module("inspect_coco.runner.api").coco
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
