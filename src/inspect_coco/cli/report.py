"""`inspect-coco report`: render stored results."""

from __future__ import annotations

from pathlib import Path

import click

from inspect_coco.cli import options


@click.command("report")
@click.argument("logs", nargs=-1, metavar="[LOGS]...")
@click.option("--log-dir", default="logs", show_default=True, help="Read when no LOGS are given.")
@click.option("--run", "run_id", metavar="ID", help="This run, in place of the latest.")
@click.option(
    "--hypothesis", is_flag=True, help="Test on all runs whether the IDD score predicts passing."
)
@options.format_option("json", "markdown", "junit", "html")
@options.file_option
def command(
    logs: tuple[str, ...],
    log_dir: str,
    run_id: str | None,
    hypothesis: bool,
    output: str,
    file: Path | None,
) -> None:
    """Show a stored run. LOGS are log files, folders or a store's URLs.

    A folder stands for its latest run, with its shards joined.
    """
    output = options.format_for(file, output)
    if hypothesis and (run_id or output not in ("text", "json")):
        raise click.UsageError("--hypothesis reads every run, and prints text or json.")

    import asyncio

    from inspect_coco.reports import render, stored
    from inspect_coco.results.selection import find

    found = asyncio.run(find(logs or [log_dir]))
    if not found.logs:
        options.say("\n".join(["No log of inspect-coco's was found.", *map(str, found.damaged)]))
        raise SystemExit(1)
    if hypothesis:
        text, damaged = asyncio.run(stored.hypothesis_report(found, output))
    else:
        text, damaged = asyncio.run(stored.stored_report(found, run_id, output))
    render.show(text, file)
    if file or output != "text":
        for problem in damaged:
            options.say(f"Left out: {problem}")
