"""`inspect-coco idd-check`: score instructions, with no sandbox."""

from __future__ import annotations

from pathlib import Path

import click

from inspect_coco.cli import UNMEASURED, options


def _template(ctx: click.Context, param: click.Parameter, wanted: bool) -> None:
    if wanted:
        from inspect_coco.idd import TEMPLATE

        click.echo(TEMPLATE, nl=False)
        ctx.exit()


@click.command("idd-check")
@options.paths_argument
@click.option(
    "--threshold",
    type=options.Rate(0, 1),
    metavar="X",
    help="The lowest score that passes. [default: each task's idd_threshold, else 0.6]",
)
@click.option(
    "--template",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_template,
    help="Print the IDD template.",
)
@options.format_option("json", "github")
def command(paths: tuple[Path, ...], threshold: float | None, output: str) -> None:
    """Score instructions, and say what they lack."""
    from inspect_coco.idd import score_instruction
    from inspect_coco.reports.idd import Scored, render
    from inspect_coco.tasks.instructions import find_instructions

    found = find_instructions(paths, threshold)
    scores = [Scored(instruction, score_instruction(instruction.text)) for instruction in found]
    if scores or output == "json":
        click.echo(render(scores, output))
    if not scores:
        options.say("No instruction.md was found.")
    statuses = {item.status for item in scores}
    if "fail" in statuses or not scores:
        raise SystemExit(1)
    raise SystemExit(UNMEASURED if "unreadable" in statuses else 0)
