"""What `triggers` found, as text or JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

from click import style

from inspect_coco.reports import words
from inspect_coco.reports.document import Json, bounds, dump
from inspect_coco.reports.notes import Table
from inspect_coco.reports.terminal import table_lines, wrap
from inspect_coco.results.triggers import LoadRate, QueryResult, TriggerResults

_QUERY_WIDTH = 70
_MOST_REASONS = 5


def triggers_json(results: TriggerResults) -> str:
    return dump(
        {
            "skills": results.skills,
            "agent": results.agent,
            "sandbox": results.sandbox,
            "max_turns": results.max_turns,
            "timeout_sec": results.timeout_sec,
            "exit_code": results.exit_code,
            "stopped": results.stopped,
            "recall": _rate(results.recall),
            "false_triggers": _rate(results.false_triggers),
            "won_instead": dict(results.won_instead.most_common()),
            "queries": [_query(query, results.min_pass_rate) for query in results.queries],
        }
    )


def triggers_text(results: TriggerResults) -> str:
    header = ("Query", "Should load", "Loaded", "Result", "Instead")
    rows = [_row(query, results.min_pass_rate) for query in results.queries]
    lines = [*table_lines(Table(header, rows)), ""]
    lines.append(style(words.one_line(f"Skill: {' or '.join(results.skills)}"), bold=True))
    lines.append(f"Recall: {_rate_text(results.recall)}")
    lines.append(f"False triggers: {_rate_text(results.false_triggers)}")
    for note in _notes(results):
        lines += wrap(words.one_line(note, 1000))
    return "\n".join(lines) + "\n"


def _row(query: QueryResult, min_pass_rate: float) -> tuple[str, ...]:
    should, unknown = query.case.should_trigger, query.count("unknown")
    failure = "missed" if should else "false trigger"
    result = {"ok": "ok", "failed": failure, "unmeasured": "not_measured"}
    loaded = f"{query.count('yes')}/{query.known}" if query.known else "-"
    return (
        words.one_line(query.case.query, _QUERY_WIDTH),
        "yes" if should else "no",
        f"{loaded} (+{unknown} unknown)" if unknown else loaded,
        result[query.status(min_pass_rate)],
        words.one_line(_tally(query.won_instead), 40),
    )


def _notes(results: TriggerResults) -> Iterator[str]:
    runs = [run for query in results.queries for run in query.runs]
    if results.won_instead:
        yield f"Loaded instead, where ours should have been: {_tally(results.won_instead)}."
    if bounded := sum(run.bounded for run in runs):
        yield (
            f"{words.plural(bounded, 'run')} reached the bound of {results.max_turns} turns or "
            f"{results.timeout_sec:g} s without the skill, and counted as not loaded."
        )
    for reason, count in Counter(r.reason for r in runs if r.reason).most_common(_MOST_REASONS):
        yield f"Unknown in {words.plural(count, 'run')}: {reason}"
    failed = [q.case for q in results.queries if q.status(results.min_pass_rate) == "failed"]
    if any(case.should_trigger for case in failed):
        yield "Next: put the missed queries' words and situations in the skill's description."
    if any(not case.should_trigger for case in failed):
        yield "Next: say in the skill's description what it is not for."


def _tally(counts: Counter[str]) -> str:
    return words.some(f"{name} ({count})" for name, count in counts.most_common())


def _rate_text(rate: LoadRate) -> str:
    if not rate.queries:
        return "not measured"
    queries = "1 query" if rate.queries == 1 else f"{rate.queries:,} queries"
    return (
        f"{words.percent(rate.rate)} (95% interval {words.span(rate.interval)}); "
        f"loaded in {rate.loaded} of {words.plural(rate.runs, 'run')} of {queries}"
    )


def _rate(rate: LoadRate) -> Json:
    return asdict(rate) | {"interval": bounds(rate.interval)}


def _query(query: QueryResult, min_pass_rate: float) -> Json:
    return {
        **asdict(query.case),
        "status": query.status(min_pass_rate),
        "loaded": query.count("yes"),
        "total": query.known,
        "unknown": query.count("unknown"),
        "won_instead": dict(query.won_instead.most_common()),
        "runs": [asdict(run) for run in query.runs],
    }
