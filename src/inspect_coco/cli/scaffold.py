"""`inspect-coco scaffold`: write suites for a plugin's skills."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

import click


@click.command("scaffold")
@click.option(
    "--plugin-dir",
    type=click.Path(path_type=Path),
    default=".",
    help="A plugin, marketplace, project or skill. [default: the current folder]",
)
@click.option(
    "--output-dir",
    type=click.Path(path_type=Path),
    default="evals",
    show_default=True,
    help="Where the suites go.",
)
@click.option(
    "--skill", "skills", multiple=True, metavar="NAME", help="Only this skill. Repeatable."
)
@click.option(
    "--ignore",
    multiple=True,
    metavar="PATTERN",
    help="Leave out skills whose path matches, as in .inspectignore. Repeatable.",
)
@click.option("--dry-run", is_flag=True, help="List the files and write nothing.")
def command(
    plugin_dir: Path,
    output_dir: Path,
    skills: tuple[str, ...],
    ignore: tuple[str, ...],
    dry_run: bool,
) -> None:
    """Write a suite for each skill. No file is ever overwritten."""
    from inspect_coco.skills.scaffold import plan_suites, write_suites
    from inspect_coco.text import UNFINISHED, printable

    def say(line: str, *, err: bool = False) -> None:
        click.echo(printable(line), err=err)

    plan = plan_suites(plugin_dir, output_dir, skills, ignore)
    for note in plan.notes:
        say(str(note), err=True)
    if not plan.suites:
        say("No skill to write a suite for.", err=True)
        raise SystemExit(1)
    if not dry_run:
        write_suites(plan)

    for suite in plan.suites:
        say(f"{suite.folder}: the suite for {os.path.relpath(suite.skill)}")
        scores = {} if dry_run else suite.idd_scores()
        for path in suite.new:
            score = f"  (IDD {scores[path]:.2f})" if path in scores else ""
            say(f"  {'would write' if dry_run else 'wrote'} {path}{score}")
        for path in suite.kept:
            say(f"  kept {path}")
    if not dry_run and any(suite.new for suite in plan.suites):
        folder, first = shlex.quote(str(output_dir)), shlex.quote(str(plan.suites[0].folder))
        say(
            "\nNext steps:\n"
            f"  1. Replace each {UNFINISHED}. Until then a task is unfinished and not scored.\n"
            "  2. Add solution/solve.sh to each task, so that its test can be proved.\n"
            f"  3. inspect-coco idd-check {folder}\n"
            f"  4. inspect-coco check {folder}\n"
            f"  5. inspect-coco run {folder}\n"
            f"  6. Reword triggers.json as users would ask, then: inspect-coco triggers {first}"
        )
