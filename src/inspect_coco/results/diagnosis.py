"""The diagnosis table: a first reading of a task's counts and its instruction's score."""

from __future__ import annotations

from typing import Literal

from inspect_coco.results.records import Idd

Diagnosis = Literal[
    "healthy", "passing", "agent_issue", "mixed", "instruction_issue", "broken", "not_measured"
]

CLEAR = 0.8
WEAK = 0.6

NEXT_STEPS: dict[Diagnosis, str] = {
    "healthy": "Keep it as a regression test; --target 0.8 shows how far it can be trusted.",
    "passing": "Consistent so far. Tighten the instruction: see inspect-coco idd-check.",
    "agent_issue": "The instruction is clear but the agent varies: compare a pass with a failure.",
    "mixed": "Instruction or agent: fix what idd-check finds, then run again.",
    "instruction_issue": "Rewrite the instruction with the IDD template: idd-check --template.",
    "broken": "Check the test first: inspect-coco check, or inspect-coco shell.",
    "not_measured": "Fix the errors, then run again with --resume.",
}


def diagnose(passed: int, total: int, idd: Idd, *, unsound: bool, complete: bool) -> Diagnosis:
    """`complete` is false when any epoch ended in an error or never ran."""
    if unsound:
        return "broken"
    if total == 0:
        return "not_measured"
    if passed == 0:
        return "broken"
    if passed == total:
        return "healthy" if complete and idd.readable and idd.score >= CLEAR else "passing"
    if not idd.readable or WEAK <= idd.score < CLEAR:
        return "mixed"
    return "agent_issue" if idd.score >= CLEAR else "instruction_issue"
