"""Prompts that should, or should not, make the agent load a skill."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from inspect_coco.errors import BadInput, Problem, did_you_mean
from inspect_coco.skills.jsonfile import read_json

TRIGGERS_FILE = "triggers.json"


@dataclass(frozen=True)
class TriggerCase:
    query: str
    should_trigger: bool


def load_trigger_cases(path: Path) -> tuple[TriggerCase, ...]:
    """Read skill-creator's list. A repeated case counts once, or it would narrow the intervals."""
    items = read_json(path)
    if not isinstance(items, list) or not items:
        example = '[{"query": "...", "should_trigger": true}]'
        raise BadInput(Problem(path, f"must be a list of one or more cases, such as {example}"))
    cases: dict[str, TriggerCase] = {}
    problems = []
    for number, item in enumerate(items, 1):
        cause = _fault(item)
        if not cause:
            case = TriggerCase(item["query"], item["should_trigger"])
            if cases.setdefault(case.query.strip(), case).should_trigger != case.should_trigger:
                cause = "repeats an earlier query with the opposite should_trigger"
        if cause:
            problems.append(Problem(path, cause, f"case {number}"))
    if problems:
        raise BadInput(*problems)
    return tuple(cases.values())


def _fault(item: object) -> str | None:
    if not isinstance(item, dict):
        return "must be an object with query and should_trigger"
    for key in ("query", "should_trigger"):
        if key not in item:
            typos = [other for other in item if did_you_mean(other, [key])]
            return f"has no {key}" + (f"; is {typos[0]!r} a misspelling of it?" if typos else "")
    if not isinstance(item["query"], str) or not item["query"].strip():
        return "query must be text that is not empty"
    if re.search("[\0\ud800-\udfff]", item["query"]):
        return "query holds a NUL or half of a surrogate pair, which no agent can be sent"
    if not isinstance(item["should_trigger"], bool):
        return "should_trigger must be true or false, without quotes"
    return None
