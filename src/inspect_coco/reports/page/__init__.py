"""A run as one HTML file that needs no network."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files
from statistics import fmean, median

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from inspect_coco.reports import notes, words
from inspect_coco.reports.page import charts
from inspect_coco.results.arms import ArmResult
from inspect_coco.results.history import PastRun
from inspect_coco.results.records import Change, EpochDetail, EpochRecord
from inspect_coco.results.summary import RunResult
from inspect_coco.text import printable

_FIX_FIRST = 5
_OUTPUT_LINES = 200
_DIFF_LINES = 120
_LINE_KINDS = {"+": "add", "-": "del", "@": "hunk"}


def run_page(results: RunResult, history: Sequence[PastRun]) -> str:
    environment = Environment(
        loader=PackageLoader(__name__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_safe,
    )
    script, style = (
        files(__name__).joinpath(n).read_text("utf-8") for n in ("page.js", "page.css")
    )
    ranked = notes.by_urgency(results)
    epochs = [epoch for task in results.tasks for arm in task.arms.values() for epoch in arm.epochs]
    rates = [task.main.counts.rate for task in results.tasks if task.main.counts.total]
    page = environment.get_template("page.html").render(
        results=results,
        ranked=ranked,
        to_fix=[(name, t) for name, t in ranked if t.status != "ok" or notes.findings(t)],
        fix_first=_FIX_FIRST,
        anchors={name: f"task-{index}" for index, (name, _) in enumerate(ranked)},
        started=words.moment(min(task.info.started for task in results.tasks)),
        mean_rate=fmean(rates) if rates else None,
        epochs=len(epochs),
        tokens=sum(epoch.tokens.total for epoch in epochs),
        seconds=sum(epoch.agent_seconds for epoch in epochs),
        history=history,
        pass_curves=charts.pass_curves(results.tasks),
        idd_chart=charts.idd_against_rate(ranked),
        history_chart=charts.over_runs(history),
        notes=notes,
        words=words,
        typical=_typical,
        shown=_shown,
        diff_lines=_diff_lines,
        output_lines=_OUTPUT_LINES,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=Markup(style),
    )
    # As ASCII it is right whatever encoding the terminal or the pipe has.
    return page.encode("ascii", "xmlcharrefreplace").decode() + "\n"


def _safe(value: object) -> object:
    return printable(value) if type(value) is str else value


def _typical(arm: ArmResult) -> tuple[str, str]:
    """The median tokens and time of a scored epoch."""
    if not arm.scored:
        return "-", "-"
    tokens = median(epoch.tokens.total for epoch in arm.scored)
    return words.amount(tokens), words.duration(median(e.agent_seconds for e in arm.scored))


def _shown(arm: ArmResult, outcome: str) -> list[tuple[EpochRecord, EpochDetail]]:
    loaded = (epoch for epoch in arm.epochs if epoch.epoch in arm.details)
    return [(epoch, arm.details[epoch.epoch]) for epoch in loaded if epoch.outcome == outcome]


def _diff_lines(change: Change) -> list[tuple[str, str]]:
    lines = printable(change.diff).removesuffix("\n").split("\n")
    if len(lines) > 2 and lines[0].startswith("--- ") and lines[1].startswith("+++ "):
        lines = lines[2:]
    kept = [(_LINE_KINDS.get(line[:1], ""), line) for line in lines[:_DIFF_LINES]]
    return [*kept, ("hunk", "(cut short)")] if change.truncated or lines[_DIFF_LINES:] else kept
