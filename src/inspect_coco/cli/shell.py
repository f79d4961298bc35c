"""`inspect-coco shell`: open a task's sandbox."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from inspect_coco.cli import options


@click.command("shell")
@click.argument("task", type=click.Path(path_type=Path))
@click.option("--solved", is_flag=True, help="Run solution/solve.sh first.")
@options.skill_option
@options.sandbox_options
def command(task: Path, solved: bool, **flags: Any) -> None:
    """Open a task's sandbox, to debug its test by hand."""
    import asyncio

    from inspect_coco.runner.shell import open_shell

    tasks = options.tasks_from({**flags, "paths": [task]})
    if len(tasks) > 1:
        raise click.UsageError(
            f"{task} holds {len(tasks)} tasks; name one, such as {tasks[0].key}."
        )
    where = options.sandbox_from(flags)
    raise SystemExit(asyncio.run(open_shell(tasks[0], where, options.say, solved=solved)))
