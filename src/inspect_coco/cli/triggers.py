"""`inspect-coco triggers`: measure when the agent loads a skill."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from inspect_coco.cli import options
from inspect_coco.tasks.settings import MAX_EPOCHS, MAX_SECONDS


@click.command("triggers")
@click.argument("path", type=click.Path(path_type=Path))
@click.option(
    "--skill",
    "skills",
    multiple=True,
    type=click.Path(path_type=Path),
    help="The skill, in place of the suite's. Repeat it to install others that compete.",
)
@options.agent_option
@click.option("--model", metavar="NAME", help="The model that the agent uses.")
@click.option(
    "--epochs",
    type=click.IntRange(1, MAX_EPOCHS),
    metavar="N",
    help="Runs of each query. [default: 3]",
)
@click.option(
    "--timeout",
    "timeout_sec",
    type=options.Rate(0, MAX_SECONDS, min_open=True),
    metavar="SECONDS",
    help="A run that has not loaded the skill by then counts as not loading it. [default: 300]",
)
@click.option(
    "--max-turns",
    type=click.IntRange(1),
    metavar="N",
    help="The same bound, in turns. [default: 20]",
)
@click.option(
    "--min-pass-rate",
    type=options.Rate(0, 1),
    default=1.0,
    metavar="X",
    help="The gate: the share of each query's runs that must go as it says. [default: 1.0]",
)
@options.sandbox_options
@options.jobs_option
@options.format_option("json")
def command(**flags: Any) -> None:
    """Measure when the agent loads a skill, on queries that should and should not.

    PATH is a JSON list of queries, or a suite or skill that has a triggers.json.
    """
    from inspect_coco.tasks.triggers import load_triggers

    names = ("epochs", "model", "connection", "timeout_sec", "max_turns")
    task, cases = load_triggers(flags["path"], flags["skills"], {n: flags[n] for n in names})

    import asyncio

    from inspect_coco.agents import make_agent
    from inspect_coco.reports.render import show
    from inspect_coco.reports.triggers import triggers_json, triggers_text
    from inspect_coco.runner.triggers import run_triggers

    agent, where = make_agent(flags["agent"]), options.sandbox_from(flags)
    gate = flags["min_pass_rate"]
    results = asyncio.run(run_triggers(task, cases, agent, where, gate, options.say))
    show(triggers_json(results) if flags["output"] == "json" else triggers_text(results))
    if results.stopped:
        options.say(results.stopped)
    raise SystemExit(results.exit_code)
