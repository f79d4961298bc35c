"""`inspect-coco run`: evaluate tasks and suites."""

from __future__ import annotations

import re
from typing import Any

import click

from inspect_coco.cli import options
from inspect_coco.tasks.settings import MAX_EPOCHS


def _shard(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter("should be I/N with I from 1 to N, such as 2/4")
    return int(match[1]), int(match[2])


@click.command("run")
@options.paths_argument
@options.agent_options
@click.option(
    "--epochs",
    type=click.IntRange(1, MAX_EPOCHS),
    metavar="N",
    help="Runs of each task. Under --target, the most runs (40).",
)
@options.selection_options
@options.sandbox_options
@options.jobs_option
@click.option("--log-dir", default="logs", show_default=True, help="A folder, or a store's URL.")
@click.option(
    "--min-pass-rate",
    type=options.Rate(0, 1),
    default=1.0,
    metavar="X",
    help="The gate for each task. [default: 1.0]",
)
@click.option(
    "--target",
    type=options.Rate(0, 1, min_open=True, max_open=True),
    metavar="X",
    help="Run until the pass rate is shown to be above or below X.",
)
@click.option("--lift", is_flag=True, help="Run each task without the skill too.")
@click.option("--resume", is_flag=True, help="Reuse the finished epochs of unchanged tasks.")
@click.option("--no-check", is_flag=True, help="Skip the checks before the run.")
@click.option(
    "--max-tokens", type=click.IntRange(1), metavar="N", help="A ceiling for the whole run."
)
@click.option(
    "--retries",
    type=click.IntRange(0, 10),
    default=2,
    metavar="N",
    help="Further attempts at an epoch after a passing fault, such as a rate limit. [default: 2]",
)
@click.option("--shard", callback=_shard, metavar="I/N", help="Run the Ith of N parts.")
@click.option("--dry-run", is_flag=True, help="Show each task's settings and run nothing.")
@options.format_option("json")
def command(**flags: Any) -> None:
    """Run an agent on tasks, and say how often it passes and why not."""
    agent_name = options.agent_name(flags)
    tasks = options.tasks_from(flags)
    if flags["dry_run"]:
        from inspect_coco.reports.plan import print_plan
        from inspect_coco.runner.variables import read_variables

        read_variables(flags["env"]).require(tasks)
        print_plan(tasks, agent_name, flags["sandbox"], as_json=flags["output"] == "json")
        return

    import asyncio

    from inspect_coco.checks import checks_before_run
    from inspect_coco.reports.progress import Progress
    from inspect_coco.reports.render import print_results
    from inspect_coco.runner.options import RunOptions
    from inspect_coco.runner.run import run_tasks
    from inspect_coco.stats.sequential import DEFAULT_CAP

    names = ("min_pass_rate", "lift", "target", "resume", "max_tokens", "retries", "shard")
    how = RunOptions(cap=flags["epochs"] or DEFAULT_CAP, **{name: flags[name] for name in names})
    agent, where = options.agent_from(flags), options.sandbox_from(flags)
    checker = None if flags["no_check"] else checks_before_run
    with Progress() as progress:
        ended = asyncio.run(run_tasks(tasks, agent, where, how, progress, checker))
    print_results(ended.results, flags["output"])
    if ended.stopped:
        options.say(ended.stopped)
    raise SystemExit(ended.exit_code)
