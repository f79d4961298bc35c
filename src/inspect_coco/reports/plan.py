"""`--dry-run`: each task's settings, and where each came from."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from inspect_coco.skills import under_test
from inspect_coco.tasks.model import Task
from inspect_coco.text import printable


def print_plan(tasks: Sequence[Task], agent: str, sandbox: str, *, as_json: bool) -> None:
    plans = [_plan(task) for task in tasks]
    if as_json:
        document = {"schema": 1, "agent": agent, "sandbox": sandbox, "tasks": plans}
        print(json.dumps(document, indent=2))
        return
    lines = [f"Dry run of {len(tasks)} task(s). Agent: {agent}. Sandbox: {sandbox}."]
    for plan in plans:
        lines.append(f"\n{plan['name']}  ({plan['path']})")
        rows = [(key, _shown(plan[key]), "") for key in ("format", "suite", "skills", "compose")]
        rows += [(key, _shown(s["value"]), s["from"]) for key, s in plan["settings"].items()]
        lines += [f"  {key:<17}{value:<31} {origin}".rstrip() for key, value, origin in rows]
        lines += [f"  note: {note}" for note in plan["notes"]]
    print(printable("\n".join(lines)))


def _plan(task: Task) -> dict[str, Any]:
    return {
        "name": task.name,
        "path": task.key,
        "format": task.format,
        "suite": task.suite,
        "skills": [skill.name for skill in under_test(task.bundles)],
        "compose": task.compose and task.compose.name,
        "settings": {
            name: {"value": value, "from": task.origins[name]}
            for name, value in asdict(task.settings).items()
        },
        "notes": [
            *task.warnings,
            *(f"unfinished at {place}" for place in task.unfinished),
            *(f"will be refused: it needs {feature}" for feature in task.unsupported),
        ],
    }


def _shown(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(value) or "-"
    if isinstance(value, bool):
        return str(value).lower()
    return "-" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
