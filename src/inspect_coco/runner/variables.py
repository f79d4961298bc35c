"""The variables that `--env` hands over, which are the only ones that reach a sandbox."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from inspect_coco.errors import BadInput, Problem
from inspect_coco.tasks.model import Phase, Task

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-(.*))?\}", re.S)
_OURS = ("INSPECT_COCO_RUN_ID", "INSPECT_COCO_EPOCH", "INSPECT_COCO_SKILLS_DIR")


@dataclass(frozen=True)
class Variables:
    values: Mapping[str, str] = field(repr=False)
    # The names whose values came from the host.
    secret_names: tuple[str, ...]

    @property
    def secrets(self) -> list[str]:
        return [self.values[name] for name in self.secret_names]

    @cached_property
    def digest(self) -> str:
        """Slow to compute when there are secrets, so that a log is no help in guessing them."""
        content = ascii(sorted(self.values.items())).encode()
        rounds = 100_000 if self.secret_names else 1
        return hashlib.pbkdf2_hmac("sha256", content, b"inspect-coco", rounds).hex()

    def problems(self, task: Task) -> list[Problem]:
        found = []
        for phase in (task.agent_phase, task.test_phase, task.solution_phase):
            for key, value in phase.env.items():
                match = _REFERENCE.fullmatch(value)
                if not _NAME.fullmatch(key):
                    cause = "is not a variable's name"
                elif match and match[2] is None and match[1] not in self.values:
                    cause = f"needs the host's {match[1]}; add --env {match[1]} to hand it over"
                else:
                    continue
                found.append(Problem(task.folder / "task.toml", cause, f"env.{key}"))
        return found

    def require(self, tasks: Sequence[Task]) -> None:
        if problems := [problem for task in tasks for problem in self.problems(task)]:
            raise BadInput(*problems)

    def of(self, phase: Phase) -> dict[str, str]:
        return {**self.own(phase), **self.values}

    def own(self, phase: Phase) -> dict[str, str]:
        return {
            key: self.values.get(m[1], m[2] or "") if (m := _REFERENCE.fullmatch(value)) else value
            for key, value in phase.env.items()
        }


def read_variables(flags: Sequence[str]) -> Variables:
    values, secret_names, problems = {}, [], []
    for flag in flags:
        name, has_value, value = flag.partition("=")
        if not _NAME.fullmatch(name):
            # The flag may be a secret that the user's shell put in place of its name.
            problems.append(Problem("--env", "takes NAME or NAME=value, with a variable's name"))
        elif name in _OURS:
            problems.append(Problem("--env", f"{name} is set for each epoch, and cannot be given"))
        elif has_value:
            values[name] = value
        elif name in os.environ:
            values[name] = os.environ[name]
            secret_names.append(name)
        else:
            problems.append(Problem("--env", f"{name} is not set on this machine"))
    if problems:
        raise BadInput(*problems)
    return Variables(values, tuple(secret_names))
