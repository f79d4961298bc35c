"""The one way from a run's results to the screen, for `run` and `report` alike."""

from __future__ import annotations

import os

import click

from inspect_coco.reports.document import run_json
from inspect_coco.reports.terminal import run_text
from inspect_coco.results.summary import RunResult


def print_results(results: RunResult, output: str) -> None:
    show(run_json(results) if output == "json" else run_text(results))


def show(text: str) -> None:
    click.echo(text, nl=False, color=False if os.environ.get("NO_COLOR") else None)
