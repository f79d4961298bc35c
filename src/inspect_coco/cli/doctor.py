"""`inspect-coco doctor`: say what is missing, and remove what killed runs left."""

from __future__ import annotations

import click

from inspect_coco.cli import UNMEASURED, options


@click.command("doctor")
@click.option(
    "-c",
    "--connection",
    metavar="NAME",
    envvar="INSPECT_COCO_SNOWFLAKE_CONNECTION",
    help="The Snowflake connection whose login to try.",
)
def command(connection: str | None) -> None:
    """Say what this machine lacks, and remove what killed runs left behind."""
    from inspect_coco.runner.doctor import examine
    from inspect_coco.text import printable

    blocked = False
    for finding in examine(connection, options.say):
        detail = printable(finding.detail).replace("\n", "\n" + " " * 9)
        click.echo(f"{'ok' if finding.ok else 'missing':<9}{finding.subject}: {detail}")
        blocked |= finding.blocking and not finding.ok
    raise SystemExit(UNMEASURED if blocked else 0)
