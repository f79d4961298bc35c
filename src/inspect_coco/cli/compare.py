"""`inspect-coco compare`: gate on regressions."""

from __future__ import annotations

from pathlib import Path

import click

from inspect_coco.cli import options


@click.command("compare")
@click.argument("old")
@click.argument("new")
@click.option("--log-dir", default="logs", show_default=True, help="Where to look up run ids.")
@options.format_option("json", "markdown")
@options.file_option
def command(old: str, new: str, log_dir: str, output: str, file: Path | None) -> None:
    """Say whether NEW is worse than OLD. Each is a folder of logs, a log or a run's id.

    Exits 1 on a regression, and 3 when something could not be compared.
    """
    output = options.format_for(file, output)

    import asyncio

    from inspect_coco.reports.comparison import FORMATS
    from inspect_coco.reports.render import show
    from inspect_coco.results.load import load_comparison

    comparison = asyncio.run(load_comparison(old, new, log_dir))
    show(FORMATS[output](comparison), file)
    raise SystemExit(comparison.exit_code)
