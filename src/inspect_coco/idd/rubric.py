"""Instruction text to four dimensions."""

from __future__ import annotations

import re

from inspect_coco.idd.result import Finding, IddScore

_CONCRETE = re.compile(r"`[^`]+`|\w[./_]\w|\d|\"[^\"]+\"")
_CUES = {
    "goal": r"create|write|fix|add|build|implement|make|convert",
    "requirements": r"must|should|each|every|with|use",
    "constraints": r"not|only|never|without|don't|no",
    "output": r"prints?|contains?|exists?|returns?|exits?|pass(?:es)?|containing",
}


def score_instruction(text: str) -> IddScore:
    lines = [x for x in text[:50_000].lower().splitlines() if x[:1] != "#" and "todo" not in x]
    values, findings = [], []
    for name, cue in _CUES.items():
        said = [line for line in lines if re.search(rf"\b(?:{cue})\b", line)]
        values.append(1.0 if any(map(_CONCRETE.search, said)) else 0.3 if said else 0.0)
        if values[-1] < 1:
            findings.append(Finding(1, name, f"no concrete {name}", "Name files and values."))
    goal, requirements, constraints, output = values
    return IddScore(sum(values) / 4, goal, requirements, constraints, output, True, tuple(findings))
