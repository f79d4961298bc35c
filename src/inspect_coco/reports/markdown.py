"""A run as Markdown, for a pull request or a job summary."""

from __future__ import annotations

import re
from collections.abc import Iterable

from inspect_coco.reports import notes, words
from inspect_coco.reports.notes import Note, Table
from inspect_coco.results.summary import RunResult

# A comment on GitHub holds 65,536 characters.
_MOST_IN_DETAIL = 10
_MARKUP = re.compile(r"[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])")


def run_markdown(results: RunResult) -> str:
    blocks = [f"## inspect-coco: {notes.headline(results)}", escape(notes.setting(results))]
    blocks += note_blocks(notes.run_notes(results))
    noted = notes.noted_tasks(results)
    for name, task, found in noted[:_MOST_IN_DETAIL]:
        blocks += [f"### {escape(name)}", *note_blocks(found)]
        blocks.append(f"**Next:** {escape(words.one_line(task.next_step))}")
    if rest := noted[_MOST_IN_DETAIL:]:
        blocks.append(f"The HTML report has details of {words.plural(len(rest), 'more task')}.")
    blocks += ["### All tasks", table_block(notes.task_table(results))]
    blocks.append(escape(words.legend(task.main for task in results.tasks)))
    if (lifts := notes.lift_table(results)).rows:
        blocks += [table_block(lifts), notes.lift_legend(results)]
    detailed = {name for name, _, _ in noted[:_MOST_IN_DETAIL]}
    others = (named for named in notes.by_urgency(results) if named[0] not in detailed)
    return document([*blocks, "\n".join(f"- {escape(s)}" for s in notes.next_steps(others))])


def document(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def escape(line: str) -> str:
    """For printable text on one line. The zero-width space keeps `@name` from calling anyone."""
    return _MARKUP.sub(r"\\\g<0>", line).replace("@", "@&#8203;")


def table_block(table: Table) -> str:
    rows = [table.header, ("---",) * len(table.header), *table.rows]
    return "\n".join(f"| {' | '.join(map(escape, row))} |" for row in rows)


def note_blocks(found: Iterable[Note]) -> list[str]:
    blocks = []
    for note in found:
        text = escape(note.text)
        blocks.append(f"**{text}**" if note.kind == "cause" else text)
        if quoted := "\n".join(note.quoted):
            fence = "`" * (max(map(len, re.findall("`+", quoted + " ``"))) + 1)
            blocks.append(f"{fence}text\n{quoted}\n{fence}")
    return blocks
