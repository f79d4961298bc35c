"""A run as JUnit XML. A task is one test case, because the gate judges tasks and not epochs."""

from __future__ import annotations

from collections import defaultdict
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from inspect_coco.reports import notes, words
from inspect_coco.results.summary import RunResult, TaskResult

_DEFAULT_SUITE = "inspect-coco"


def run_junit(results: RunResult) -> str:
    cases = defaultdict(list)
    for name, task in zip(notes.task_names(results.tasks), results.tasks, strict=True):
        suite = words.one_line(task.info.suite or _DEFAULT_SUITE)
        cases[suite].append(_case(name, suite, task))
    if not results.whole:
        gaps = " ".join(note.text for note in notes.gap_notes(results))
        case = Element("testcase", name="all logs are present", classname=_DEFAULT_SUITE, time="0")
        SubElement(case, "error", type="not_measured", message=gaps)
        cases[_DEFAULT_SUITE].append(case)

    root = Element("testsuites", name=_DEFAULT_SUITE)
    for suite, own in cases.items():
        SubElement(root, "testsuite", _totals(own), name=suite, skipped="0").extend(own)
    root.attrib |= _totals([case for own in cases.values() for case in own])
    indent(root)
    # As ASCII it is right whatever encoding the terminal or the pipe has.
    body = tostring(root, encoding="us-ascii").decode()
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def _case(name: str, suite: str, task: TaskResult) -> Element:
    seconds = sum(epoch.seconds for epoch in task.main.epochs)
    case = Element("testcase", name=name, classname=suite, time=f"{seconds:.3f}")
    message = f"{notes.reading(task)}."
    lines = [line for note in notes.task_notes(task) for line in (note.text, *note.quoted)]
    if task.lift:
        lines.append(f"Lift: {notes.lift_text(task.lift)}")
    body = "\n".join([message, *lines, f"Next: {words.one_line(task.next_step)}"])
    if task.status == "ok":
        SubElement(case, "system-out").text = body
    else:
        tag = "failure" if task.status == "failed" else "error"
        SubElement(case, tag, type=task.diagnosis, message=message).text = body
    return case


def _totals(cases: list[Element]) -> dict[str, str]:
    return {
        "tests": str(len(cases)),
        "failures": str(sum(case.find("failure") is not None for case in cases)),
        "errors": str(sum(case.find("error") is not None for case in cases)),
        "time": f"{sum(float(case.attrib['time']) for case in cases):.3f}",
    }
