"""What `check` found, as text or JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from click import style

from inspect_coco.checks.proof import Proof
from inspect_coco.reports import words
from inspect_coco.reports.document import Json, dump
from inspect_coco.reports.notes import Note, Table
from inspect_coco.reports.terminal import note_lines, table_lines, wrap
from inspect_coco.results.summary import exit_code
from inspect_coco.runner.stage import Stage

Checked = Sequence[tuple[Stage, Proof]]


def checks_exit_code(checked: Checked) -> int:
    return exit_code([proof.status for _, proof in checked])


def checks_json(checked: Checked) -> str:
    return dump({"exit_code": checks_exit_code(checked), "tasks": [_task(*c) for c in checked]})


def checks_text(checked: Checked) -> str:
    uses = Counter(stage.task.name for stage, _ in checked)
    lines, rows = [], []
    noted: dict[str, list[str]] = {}
    for stage, proof in checked:
        task = stage.task
        name = words.one_line(task.name if uses[task.name] == 1 else task.key)
        if found := list(_findings(proof)):
            lines += [style(name, bold=True), *found, ""]
        for note in proof.notes:
            noted.setdefault(note, []).append(name)
        counts = (f"{c[0]}/{c[1]}" if c[1] else "-" for c in (proof.untouched, proof.solved))
        top = proof.causes[0].code if proof.causes else "-"
        rows.append((name, *counts, words.idd(stage.idd), proof.soundness, top))
    lines += table_lines(Table(("Task", "Untouched", "Solution", "IDD", "Result", "Cause"), rows))
    lines += [style("Trials passed with nothing done, and with the solution.", dim=True), ""]
    for note, names in noted.items():
        lines += wrap(words.one_line(f"{words.some(names)}: {note}", 1000))
    results = Counter(proof.soundness.replace("_", " ") for _, proof in checked)
    tally = ", ".join(f"{count:,} {result}" for result, count in results.items())
    lines.append(style(f"{words.plural(len(checked), 'task')}: {tally}.", bold=True))
    return "\n".join(lines) + "\n"


def _findings(proof: Proof) -> Iterator[str]:
    for cause in proof.causes:
        text = words.one_line(f"{cause.code}{' (warning)' * cause.warning}: {cause.message}")
        quoted = tuple(words.one_line(line, 300) for line in cause.evidence)
        yield from note_lines(Note("warning" if cause.warning else "cause", text, quoted), "  ")
        yield from wrap(f"Next: {words.one_line(cause.next_step)}", "  ")
    if proof.error:
        text = words.one_line(f"The check did not finish: {proof.error}", 1000)
        yield from note_lines(Note("error", text), "  ")


def _task(stage: Stage, proof: Proof) -> Json:
    task, idd = stage.task, stage.idd
    diagnoses = {"unsound": "broken", "not_measured": "not_measured"}
    diagnosis = diagnoses.get(proof.soundness)
    return {
        "name": task.name,
        "path": task.key,
        "suite": task.suite,
        "status": proof.status,
        "result": proof.soundness,
        **({"diagnosis": diagnosis} if diagnosis else {}),
        "causes": [cause.model_dump() for cause in proof.causes],
        "not_proved": proof.notes,
        "error": proof.error,
        "untouched": dict(zip(("passed", "total"), proof.untouched, strict=True)),
        "solution": dict(zip(("passed", "total"), proof.solved, strict=True)),
        **{f"idd_{key}": value for key, value in idd.model_dump(exclude={"threshold"}).items()},
        "sandbox": stage.sandbox_name,
    }
