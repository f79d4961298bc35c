"""A task's settings, and the order in which their sources win."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple

from inspect_coco.errors import BadInput, Problem

MAX_EPOCHS = 100_000
MAX_SECONDS = 7 * 24 * 3600
BUILT_IN = "built-in"
COMMAND_LINE = "command line"


@dataclass(frozen=True)
class Settings:
    epochs: int = 3
    idd_threshold: float = 0.6
    idd_strict: bool = False
    max_parallel: int | None = None
    # The test is meant to pass when the agent changes nothing.
    passes_untouched: bool = False
    timeout_sec: float = 900.0
    max_turns: int | None = None
    model: str | None = None
    connection: str | None = None
    # None is the image's own working directory.
    workdir: str | None = "/workspace"
    remove_skills: tuple[str, ...] = ()
    test_cmd: str = "bash /workspace/tests/test.sh"
    test_timeout: float = 300.0
    visible_tests: bool = False
    network_mode: Literal["public", "no-network"] = "public"
    cpus: float | None = None
    memory_mb: int | None = None
    storage_mb: int | None = None


class Layer(NamedTuple):
    """One source of settings. A value of None leaves the choice to the next source."""

    origin: str
    values: Mapping[str, Any]


def resolve(layers: Sequence[Layer], defaults: Settings) -> tuple[Settings, dict[str, str]]:
    """Take each setting from the first layer that has it, and say which that was."""
    values, origins = {}, {}
    for name in (setting.name for setting in fields(Settings)):
        values[name], origins[name] = next(
            (
                (layer.values[name], layer.origin)
                for layer in layers
                if layer.values.get(name) is not None
            ),
            (getattr(defaults, name), BUILT_IN),
        )
    return Settings(**values), origins


def environment_layers() -> list[Layer]:
    layers = [
        Layer(f"${variable}", {name: os.environ.get(variable, "").strip() or None})
        for variable, name in (
            ("INSPECT_COCO_MODEL", "model"),
            ("INSPECT_COCO_SNOWFLAKE_CONNECTION", "connection"),
        )
    ]
    if text := os.environ.get("INSPECT_COCO_TIMEOUT", "").strip():
        try:
            seconds = float(text)
        except ValueError:
            seconds = 0
        if not 0 < seconds <= MAX_SECONDS:
            cause = f"must be a number of seconds from 1 to {MAX_SECONDS}, not {text!r}"
            raise BadInput(Problem("$INSPECT_COCO_TIMEOUT", cause))
        layers.append(Layer("$INSPECT_COCO_TIMEOUT", {"timeout_sec": seconds}))
    return layers
