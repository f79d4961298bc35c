"""`idd-check`'s scores and findings, as a linter's text, GitHub annotations or JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from inspect_coco.idd import IddScore
from inspect_coco.tasks.instructions import Instruction
from inspect_coco.text import printable

DIMENSIONS = ("goal", "requirements", "constraints", "output")


@dataclass(frozen=True)
class Scored:
    instruction: Instruction
    idd: IddScore

    @property
    def status(self) -> str:
        if not self.idd.readable:
            return "unreadable"
        return "pass" if self.idd.score >= self.instruction.threshold else "fail"


def render(scores: Sequence[Scored], output: str) -> str:
    if output == "json":
        return json.dumps({"schema": 1, "tasks": [_entry(item) for item in scores]}, indent=2)
    lines = _annotations if output == "github" else _lines
    failed = sum(item.status == "fail" for item in scores)
    summary = f"{len(scores)} checked, {failed} below the threshold."
    shown = [printable(line).replace("\n", " ") for item in scores for line in lines(item)]
    return "\n".join([*shown, summary])


def _entry(item: Scored) -> dict[str, object]:
    return {
        "name": item.instruction.name,
        "path": str(item.instruction.path),
        "idd_score": item.idd.score,
        **{f"idd_{name}": getattr(item.idd, name) for name in DIMENSIONS},
        "idd_readable": item.idd.readable,
        "idd_threshold": item.instruction.threshold,
        "status": item.status,
        "findings": [asdict(finding) for finding in item.idd.findings],
    }


def _lines(item: Scored) -> Iterator[str]:
    parts = ", ".join(f"{name} {getattr(item.idd, name):.2f}" for name in DIMENSIONS)
    score = f"{item.idd.score:.2f}  ({parts})" if item.idd.readable else "not scored"
    yield f"{item.status.upper()}  {item.instruction.name}  {score}"
    for finding in item.idd.findings:
        yield f"  {item.instruction.path}:{finding.line}: {finding.dimension}: {finding.message}"
        yield f"      {finding.suggestion}"


def _annotations(item: Scored) -> Iterator[str]:
    file = _escaped(str(item.instruction.path)).replace(":", "%3A").replace(",", "%2C")
    if item.status == "fail":
        message = f"The IDD score {item.idd.score:.2f} is below {item.instruction.threshold:g}."
        yield f"::error file={file},line=1,title=IDD::{message}"
    for finding in item.idd.findings:
        message = _escaped(f"{finding.message} {finding.suggestion}")
        yield f"::warning file={file},line={finding.line},title=IDD {finding.dimension}::{message}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
