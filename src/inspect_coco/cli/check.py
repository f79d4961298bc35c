"""`inspect-coco check`: prove that tasks and their tests are sound."""

from __future__ import annotations

from typing import Any

import click

from inspect_coco.cli import options


@click.command("check")
@options.paths_argument
@options.selection_options
@options.sandbox_options
@options.jobs_option
@options.format_option("json")
def command(**flags: Any) -> None:
    """Prove that tasks and their tests are sound, with no agent.

    Each test is run many times in fresh sandboxes: with nothing done, after
    solution/solve.sh, and with the solution's files spoiled.
    """
    tasks = options.tasks_from(flags)

    import asyncio

    from inspect_coco.checks import check_tasks
    from inspect_coco.reports.checks import checks_exit_code, checks_json, checks_text
    from inspect_coco.reports.render import show

    checked = asyncio.run(check_tasks(tasks, options.sandbox_from(flags), options.say))
    show(checks_json(checked) if flags["output"] == "json" else checks_text(checked))
    raise SystemExit(checks_exit_code(checked))
