"""The text of each file in a new suite. Libraries do all the quoting."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterable
from dataclasses import asdict

import tomli_w
import yaml

from inspect_coco.idd import TEMPLATE
from inspect_coco.skills.scaffold.choose import Found
from inspect_coco.skills.scaffold.imports import Case
from inspect_coco.skills.triggers import TriggerCase
from inspect_coco.text import UNFINISHED, printable


def suite_yaml(name: str, skill: Found, reference: str) -> str:
    suite = {
        "name": f"{name}-evals",
        "description": _one_line(skill.document.description) or f"Evals for {name}",
        "skill": reference,
        "defaults": {"epochs": 3, "timeout_sec": 900, "idd_threshold": 0.6},
        "tasks": "auto",
    }
    return yaml.safe_dump(suite, sort_keys=False, allow_unicode=True, width=100)


def task_toml(name: str, description: str) -> str:
    """Without the suite's defaults: repeated here, they would outrank any edit to suite.yaml."""
    return tomli_w.dumps(
        {
            "version": "1.0",
            "metadata": {"name": name, "description": _one_line(description)},
            "agent": {"max_turns": 30},
            "environment": {"test_timeout": 300},
        }
    )


def blank_instruction(skill: Found) -> str:
    """The hints share the marker's comment, so they cannot stay and brief an agent unnoticed."""
    hints = [skill.document.description, *skill.outline.occasions]
    lines = [f"- {_one_line(hint).replace('-->', '->')}\n" for hint in hints if hint]
    note = (
        f"<!-- {UNFINISHED}: ask for one concrete piece of work, as a user would, then delete\n"
        f"this comment. What the skill is for:\n{''.join(lines)}-->\n\n"
    )
    return note + TEMPLATE.replace("TODO", UNFINISHED)


def imported_instruction(case: Case) -> str:
    parts = [printable(case.prompt).strip() or f"{UNFINISHED}: write the request."]
    if unnamed := [f"`{place}`" for place in case.inputs if place not in case.prompt]:
        parts.append(printable(f"Input files, in the working directory: {', '.join(unnamed)}"))
    parts += [
        f"{UNFINISHED}: put `{_one_line(name)}` in starter/. It was not found inside the skill."
        for name in case.missing
    ]
    return "\n\n".join(parts) + "\n"


def placeholder_test(expectations: Iterable[str]) -> str:
    """Expectations go here and not in the instruction, where they could give the answer away."""
    comments = "".join(
        textwrap.fill(printable(text), 96, initial_indent="# - ", subsequent_indent="#   ") + "\n"
        for text in expectations
    )
    return (
        "#!/usr/bin/env bash\n"
        "# Runs in /workspace after the agent. Exit 0 passes; anything else fails.\n"
        "# Files for the agent go in ../starter/. For pytest, end with: pytest -q tests\n"
        "set -euo pipefail\n\n"
        + (f"# Expected, according to evals.json:\n{comments}\n" if comments else "")
        + f"# {UNFINISHED}: replace this comment and the next two lines with real checks.\n"
        'echo "This test is not written yet." >&2\n'
        "exit 1\n"
    )


def triggers_json(cases: Iterable[TriggerCase]) -> str:
    return json.dumps([asdict(case) for case in cases], indent=2, ensure_ascii=False) + "\n"


def _one_line(text: str) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= 1024 else line[:1023] + "…"
