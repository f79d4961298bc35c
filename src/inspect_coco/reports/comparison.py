"""`compare`, as text, JSON and Markdown."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from click import style

from inspect_coco.reports import markdown, notes, terminal, words
from inspect_coco.reports.document import Json, bounds, dump
from inspect_coco.reports.notes import Note, Table
from inspect_coco.results.arms import ArmResult
from inspect_coco.results.comparison import Pair, RunComparison, State
from inspect_coco.results.summary import RunResult
from inspect_coco.stats.regression import POWER, Change

_HEADLINES = {
    0: "No regression found",
    1: "Regression",
    3: "No regression found, but not everything could be compared",
}
_STATES: dict[State, str] = {
    "unsound": "Now proved unsound, so not compared",
    "unmeasured": "No scored epoch in one of the runs",
    "repaired": "Did not run before, and runs now",
    "reused": "Unchanged, with the same epochs in both runs",
    "added": "Added",
    "removed": "Not in the new run (a folder stands for its latest run alone)",
}


def comparison_json(comparison: RunComparison) -> str:
    return dump(
        {
            "regressed": comparison.regressed,
            "exit_code": comparison.exit_code,
            "old": _run(comparison.old),
            "new": _run(comparison.new),
            "differences": _differences(comparison.pairs),
            "overall": _change(comparison.overall) if comparison.overall else None,
            "suites": [
                {"suite": name, "change": change.estimate, "interval": bounds(change.interval)}
                for name, change in comparison.suites.items()
            ],
            "tasks": [
                {
                    "name": pair.info.name,
                    "path": pair.info.key,
                    "suite": pair.info.suite,
                    "state": pair.state,
                    "edited": pair.edited,
                    "differences": pair.differences,
                    "shared_epochs": pair.shared,
                    "old": _counts(pair.old),
                    "new": _counts(pair.new),
                    **_change(pair.change),
                }
                for pair in comparison.pairs
            ],
        }
    )


def comparison_text(comparison: RunComparison) -> str:
    table, most = _table(comparison), terminal.MOST_ROWS
    lines = [line for text in _settings(comparison) for line in terminal.wrap(text)]
    lines += ["", *terminal.table_lines(Table(table.header, table.rows[:most]))]
    if rest := table.rows[most:]:
        lines.append(f"... and {len(rest):,} more; --format markdown lists all.")
    lines += ["", *(line for note in _notes(comparison) for line in terminal.note_lines(note))]
    return "\n".join([*lines, style(f"{_headline(comparison)}.", bold=True)]) + "\n"


def comparison_markdown(comparison: RunComparison) -> str:
    return markdown.document(
        [
            f"## inspect-coco compare: {_headline(comparison)}",
            "\n".join(f"- {markdown.escape(text)}" for text in _settings(comparison)),
            *markdown.note_blocks(_notes(comparison)),
            markdown.table_block(_table(comparison)),
        ]
    )


FORMATS = {"text": comparison_text, "json": comparison_json, "markdown": comparison_markdown}


def _headline(comparison: RunComparison) -> str:
    if not any(pair.state in ("compared", "reused") for pair in comparison.pairs):
        return "Nothing could be compared"
    headline = _HEADLINES[comparison.exit_code]
    if all(pair.state == "reused" for pair in comparison.pairs):
        return f"{headline}, as both sides hold the same epochs"
    absent = sum(pair.state == "removed" for pair in comparison.pairs)
    if absent and comparison.exit_code == 0:
        return f"{headline}, but the new run lacks {words.plural(absent, 'task')} of the old"
    return headline


def _settings(comparison: RunComparison) -> list[str]:
    differences = ", ".join(_differences(comparison.pairs))
    return [
        f"Old: {notes.setting(comparison.old)}",
        f"New: {notes.setting(comparison.new)}",
        f"Differs in: {differences or 'nothing that the logs record'}",
    ]


def _differences(pairs: Sequence[Pair]) -> list[str]:
    found = (name for pair in pairs for name in (*pair.differences, *["tasks"] * pair.edited))
    return list(dict.fromkeys(found))


def _names(pairs: Sequence[Pair]) -> list[tuple[str, Pair]]:
    return list(zip(notes.task_names(pairs), pairs, strict=True))


def _table(comparison: RunComparison) -> Table:
    def urgency(named: tuple[str, Pair]) -> tuple[int, float]:
        pair = named[1]
        return list(notes.STATUSES).index(pair.status), pair.change.estimate if pair.change else 0

    rows = [
        (
            name,
            words.passed(pair.old) if pair.old else "-",
            words.passed(pair.new) if pair.new else "-",
            words.change(pair.change.estimate, pair.change.interval, "") if pair.change else "-",
            _points(pair.change.detectable_drop) if pair.change else "-",
            (pair.change.verdict if pair.change else pair.state) + ", edited" * pair.edited,
        )
        for name, pair in sorted(_names(comparison.pairs), key=urgency)
    ]
    return Table(("Task", "Old", "New", "Change (95% CI)", "Detectable", "Verdict"), rows)


def _points(drop: float | None) -> str:
    return "none" if drop is None else words.signed(-drop)


def _notes(comparison: RunComparison) -> Iterator[Note]:
    groups = defaultdict(list)
    for name, pair in _names(comparison.pairs):
        for note in _pair_notes(pair):
            groups[note].append(name)
    for note, names in groups.items():
        yield Note(note.kind, f"{note.text}: {words.some(names, 10)}.")
    for side, run in (("Old", comparison.old), ("New", comparison.new)):
        yield from (Note(n.kind, f"{side} run. {n.text}") for n in notes.gap_notes(run))

    sizes = Counter(pair.info.suite for pair in comparison.pairs if pair.change)
    if len(sizes) > 1:
        for suite, change in comparison.suites.items():
            name = f"Suite {words.one_line(suite)}" if suite else "In no suite"
            size, amount = sizes[suite], words.change(change.estimate, change.interval)
            yield Note("fact", f"{name}, {words.plural(size, 'task')}: {amount}.")
    if overall := comparison.overall:
        amount = words.change(overall.estimate, overall.interval)
        text = f"Over {words.plural(sizes.total(), 'task')}: {amount}, {overall.verdict}."
        if any(task.info.target for task in (*comparison.old.tasks, *comparison.new.tasks)):
            text += " This uses only the first epochs, which --target never cuts."
        yield Note("failure" if overall.verdict == "regressed" else "fact", text)
        yield Note("fact", _sensitivity(overall.detectable_drop))


def _pair_notes(pair: Pair) -> Iterator[Note]:
    if pair.status == "failed":
        yield Note("failure", "Regressed")
    if pair.state != "compared":
        yield Note("warning" if pair.status == "unmeasured" else "fact", _STATES[pair.state])
    elif pair.shared:
        yield Note("fact", "Epochs that both runs hold count on one side only")
    if pair.has_gaps:
        yield Note("warning", "Errors or missing epochs in the new run may hide failures")
    if pair.edited:
        yield Note("warning", "Edited, so a change may be the task's own")


def _sensitivity(drop: float | None) -> str:
    if drop is None:
        overall = "none, not even a fall to zero; run more epochs"
    else:
        overall = f"{drop * 100:.0f} points, {POWER:.0%} of the time"
    return (
        f"Smallest detectable drop overall: {overall}. "
        "The table gives it for each task alone. Undecided means that luck explains the change."
    )


def _run(run: RunResult) -> Json:
    return {
        "run_ids": run.run_ids,
        "agents": sorted({task.info.agent for task in run.tasks}),
        "models": sorted({task.info.model for task in run.tasks if task.info.model}),
        "missing_tasks": run.missing_tasks,
        "missing_shards": run.missing_shards,
        "unreadable_logs": [str(problem) for problem in run.damaged],
    }


def _counts(arm: ArmResult | None) -> Json | None:
    if arm is None:
        return None
    counts = {"passed": arm.counts.passed, "total": arm.counts.total, "errors": arm.errors}
    return counts | {"missing": arm.missing, "path": arm.info.key, "log": arm.log}


def _change(change: Change | None) -> Json:
    return {
        "change": change and change.estimate,
        "interval": bounds(change.interval if change else None),
        "verdict": change and change.verdict,
        "detectable_drop": change and change.detectable_drop,
    }
