"""A run as plain text: the evidence first, then one table, which stays on the screen."""

from __future__ import annotations

import re
import shutil
import textwrap
from collections.abc import Iterator

from click import style
from rich.cells import cell_len, set_cell_size

from inspect_coco.reports import notes, words
from inspect_coco.reports.notes import Note, Table
from inspect_coco.results.summary import RunResult

MOST_ROWS = 60
_MOST_IN_DETAIL = 10
_NARROWEST_NAME = 12
_WIDEST = 120
_COLOURS = {
    **dict.fromkeys(
        ("P", "p", "healthy", "passing", "reliable", "improved", "skill_helps"), "green"
    ),
    **dict.fromkeys(
        ("F", "f", "broken", "unreliable", "regressed", "failure", "skill_harmful"), "red"
    ),
    **dict.fromkeys(("agent_issue", "instruction_issue", "mixed"), "yellow"),
    **dict.fromkeys(("E", "not_measured", "error", "warning"), "yellow"),
    "cause": "magenta",
}
_COLOURED = re.compile(r"\b[a-z_]{4,}\b|[PFEpf](?=[PFEpf.]*(?: |$))")


def run_text(results: RunResult) -> str:
    """With colours, which `click.echo` drops unless it writes to a terminal."""
    noted = notes.noted_tasks(results)
    lines: list[str] = []
    for name, task, found in noted[:_MOST_IN_DETAIL]:
        lines.append(style(name, bold=True))
        for note in found:
            lines += note_lines(note, "  ")
        lines += [*wrap(f"Next: {words.one_line(task.next_step)}", "  "), ""]
    if rest := noted[_MOST_IN_DETAIL:]:
        more = words.plural(len(rest), "more task")
        lines += [*wrap(f"Details of {more}: inspect-coco report --format html -o report.html"), ""]

    if results.tasks:
        detailed = {name for name, _, _ in noted[:_MOST_IN_DETAIL]}
        lines += _overview(results, detailed)
    for note in notes.run_notes(results):
        lines += note_lines(note)
    lines += [style(notes.headline(results) + ".", bold=True), *wrap(notes.setting(results))]
    return "\n".join(lines) + "\n"


def table_lines(table: Table) -> list[str]:
    """Nothing is cut: a name that leaves no room for its row gets a line of its own."""
    rows = [table.header, *table.rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    room = _width(_WIDEST) - sum(width + 2 for width in widths[1:])
    lines = []
    for row in rows:
        name, first = row[0], min(widths[0], max(room, _NARROWEST_NAME))
        if cell_len(name) > first:
            lines.append(name)
            name = ""
        cells = [
            (cell if row is table.header else _COLOURED.sub(_colour, cell))
            + " " * (width - cell_len(cell))
            for cell, width in zip(row[1:], widths[1:], strict=True)
        ]
        lines.append("  ".join([set_cell_size(name, first), *cells]).rstrip())
    return [style(lines[0], bold=True), *lines[1:]]


def note_lines(note: Note, indent: str = "") -> Iterator[str]:
    colour = _COLOURS.get(note.kind)
    for line in wrap(note.text, indent):
        yield style(line, fg=colour) if colour else line
    for line in note.quoted:
        yield f"{indent}  | {line}"


def wrap(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        text,
        min(_width(80), _WIDEST),
        initial_indent=indent,
        subsequent_indent=indent + "  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _overview(results: RunResult, detailed: set[str]) -> Iterator[str]:
    table, urgent = notes.task_table(results), notes.by_urgency(results)
    shown, hidden = urgent[:MOST_ROWS], urgent[MOST_ROWS:]
    names = {name for name, _ in shown}
    yield from table_lines(Table(table.header, [row for row in table.rows if row[0] in names]))
    if hidden:
        tally = notes.tally(task for _, task in hidden)
        yield from wrap(f"... and {len(hidden):,} more ({tally}); --format markdown lists all.")
    yield from (style(line, dim=True) for line in wrap(words.legend(t.main for _, t in shown)))
    yield ""
    lifts = notes.lift_table(results)
    if rows := [row for row in lifts.rows if row[0] in names]:
        yield from table_lines(Table(lifts.header, rows))
        yield from (*(style(line, dim=True) for line in wrap(notes.lift_legend(results))), "")
    if steps := notes.next_steps(named for named in shown if named[0] not in detailed):
        yield from (*(line for step in steps for line in wrap(step)), "")


def _colour(match: re.Match[str]) -> str:
    return style(match[0], fg=_COLOURS[match[0]]) if match[0] in _COLOURS else match[0]


def _width(in_a_pipe: int) -> int:
    return max(40, shutil.get_terminal_size((in_a_pipe, 0)).columns)
