"""`report --hypothesis`, as text and JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from click import style

from inspect_coco.errors import Problem
from inspect_coco.reports import terminal, words
from inspect_coco.reports.document import bounds, dump
from inspect_coco.reports.notes import Table, damage_notes
from inspect_coco.results.history import AgentEvidence, Hypothesis
from inspect_coco.stats.hypothesis import FEWEST_IN_BAND, Evidence


def hypothesis_json(weighed: Hypothesis, damaged: Sequence[Problem]) -> str:
    agents = [
        {"agent": one.agent, "model": one.model, "latest_run": one.run_id, "epochs": one.epochs}
        | asdict(one.evidence)
        | {"interval": bounds(one.evidence.interval)}
        for one in weighed.agents
    ]
    unreadable = [str(problem) for problem in damaged]
    return dump({"agents": agents, "left_out": weighed.left_out, "unreadable_logs": unreadable})


def hypothesis_text(weighed: Hypothesis, damaged: Sequence[Problem]) -> str:
    lines = ["Hypothesis: a higher IDD score goes with passing more often.", ""]
    uses = Counter((one.agent, one.model) for one in weighed.agents)
    for one in weighed.agents:
        lines += [*_agent_lines(one, shares_name=uses[one.agent, one.model] > 1), ""]
    if not weighed.agents:
        lines.append("Verdict: too little data. No stored epoch can be used.")
    for reason, count in weighed.left_out.items():
        lines += terminal.wrap(f"Left out: {words.plural(count, 'task version')}, {reason}.")
    lines += [line for note in damage_notes(damaged) for line in terminal.note_lines(note)]
    return "\n".join(lines).rstrip() + "\n"


def _agent_lines(one: AgentEvidence, *, shares_name: bool) -> Iterator[str]:
    evidence = one.evidence
    name = f"Agent {one.agent}" + (f", model {one.model}" if one.model else "")
    name += f" (as in run {one.run_id})" if shares_name else ""
    yield style(f"{words.one_line(name)}: {evidence.verdict}", bold=True)
    rows = [
        (band.name, str(band.tasks), words.percent(band.pass_rate), words.percent(band.flaky))
        for band in evidence.bands
    ]
    yield from terminal.table_lines(Table(("IDD score", "Tasks", "Pass rate", "Flaky"), rows))
    size = f"{words.plural(evidence.tasks, 'task version')}, {words.plural(one.epochs, 'epoch')}"
    yield from terminal.wrap(f"{size}. {_correlation(evidence)}")
    if evidence.verdict == "too little data":
        need = f"at least {FEWEST_IN_BAND} tasks in each of two bands, and a narrow enough interval"
        yield from terminal.wrap(f"A verdict needs {need}.")


def _correlation(evidence: Evidence) -> str:
    if evidence.correlation is None or evidence.interval is None:
        return "No rank correlation: that takes four tasks whose scores and rates vary."
    ends = f"{evidence.interval.low:+.2f} to {evidence.interval.high:+.2f}"
    return f"Rank correlation {evidence.correlation:+.2f} (95% CI {ends})."
