"""From stored logs to the text of a report."""

from __future__ import annotations

from collections.abc import Sequence

from inspect_coco.errors import BadInput, Problem
from inspect_coco.reports.hypothesis import hypothesis_json, hypothesis_text
from inspect_coco.reports.render import FORMATS
from inspect_coco.results.history import history
from inspect_coco.results.load import load_hypothesis
from inspect_coco.results.logs import FAILURES_SHOWN
from inspect_coco.results.selection import Found, choose, read_chosen

# The page has room for more failures than the other formats, up to these limits.
_PAGE_FAILURES = 400
_LOG_FAILURES = 20


async def stored_report(
    found: Found, run_id: str | None, output: str
) -> tuple[str, Sequence[Problem]]:
    """The report, and the logs that it had to leave out."""
    chosen = choose(found, run_id)
    room = min(_LOG_FAILURES, _PAGE_FAILURES // len(chosen)) if output == "html" else 0
    results = await read_chosen(found, chosen, max(FAILURES_SHOWN, room))
    if not results.tasks:
        cause = "holds one arm of a --lift run; name the task's own log too, or the folder"
        raise BadInput(*results.damaged or [Problem(log.location, cause) for log in chosen])
    if output != "html":
        return FORMATS[output](results), results.damaged

    from inspect_coco.reports.page import run_page

    return run_page(results, history(found.logs, results)), results.damaged


async def hypothesis_report(found: Found, output: str) -> tuple[str, Sequence[Problem]]:
    weighed, damaged = await load_hypothesis(found)
    return (hypothesis_json if output == "json" else hypothesis_text)(weighed, damaged), damaged
