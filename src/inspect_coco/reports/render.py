"""The one way from results to the screen or a file, for `run` and `report` alike."""

from __future__ import annotations

import os
from pathlib import Path

import click

from inspect_coco.errors import BadInput, Problem
from inspect_coco.reports.document import run_json
from inspect_coco.reports.junit import run_junit
from inspect_coco.reports.markdown import run_markdown
from inspect_coco.reports.terminal import run_text
from inspect_coco.results.summary import RunResult

FORMATS = {"text": run_text, "json": run_json, "markdown": run_markdown, "junit": run_junit}


def print_results(results: RunResult, output: str) -> None:
    show(FORMATS[output](results))


def show(text: str, file: Path | None = None) -> None:
    if file is None:
        try:
            click.echo(text, nl=False, color=False if os.environ.get("NO_COLOR") else None)
        except BrokenPipeError:
            # The reader has had enough, as with `| head`. The exit code is still the gate's.
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        return
    if file.suffix == ".eval":
        raise BadInput(Problem("--output", f"{file} is the name of a log, not of a report"))
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(click.unstyle(text), encoding="utf-8")
    except OSError as error:
        raise BadInput(Problem("--output", f"cannot write {file}: {error.strerror}")) from error
