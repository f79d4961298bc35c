"""Flags that several commands share, and what they become."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource

from inspect_coco.agents import AGENTS

if TYPE_CHECKING:
    from inspect_coco.agents.base import Agent
    from inspect_coco.runner.options import SandboxOptions
    from inspect_coco.tasks.model import Task

F = TypeVar("F", bound=Callable[..., Any])
MAX_JOBS = 1000
_SUFFIXES = {".html": "html", ".json": "json", ".md": "markdown", ".xml": "junit"}


class Rate(click.FloatRange):
    """Click's range lets NaN through, since no comparison with it is true."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return self.fail("is not a number", param, ctx) if math.isnan(number) else number


def _together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def paths_argument(function: F) -> F:
    kind = click.Path(path_type=Path)
    return click.argument("paths", nargs=-1, required=True, type=kind, metavar="PATH...")(function)


def format_option(*formats: str) -> Callable[[F], F]:
    choice = click.Choice(["text", *formats])
    return click.option("--format", "output", type=choice, default="text", help="What to print.")


def format_for(file: Path | None, output: str) -> str:
    """Without `--format`, the file's name chooses among the command's formats."""
    ctx = click.get_current_context()
    if file is None or ctx.get_parameter_source("output") is not ParameterSource.DEFAULT:
        return output
    implied = _SUFFIXES.get(file.suffix.lower(), output)
    option = next(param for param in ctx.command.params if param.name == "output")
    return str(option.type.convert(implied, option, ctx))


def file_option(function: F) -> F:
    kind = click.Path(dir_okay=False, path_type=Path)
    words = "Write to this file. Its name chooses the format, unless --format does."
    return click.option("-o", "--output", "file", type=kind, help=words)(function)


def selection_options(function: F) -> F:
    return _together(
        click.option(
            "--task", "only", multiple=True, metavar="NAME", help="Only this task. Repeatable."
        ),
        click.option(
            "--limit", type=click.IntRange(1), metavar="N", help="Only the first N tasks."
        ),
        skill_option,
    )(function)


def skill_option(function: F) -> F:
    return click.option(
        "--skill",
        "skills",
        multiple=True,
        type=click.Path(path_type=Path),
        help="A skill or plugin to install, in place of the suite's. Repeatable.",
    )(function)


def agent_option(function: F) -> F:
    return click.option(
        "--agent",
        type=click.Choice(list(AGENTS)),
        default="coco",
        envvar="INSPECT_COCO_AGENT",
        show_default=True,
        show_envvar=True,
    )(function)


def agent_options(function: F) -> F:
    return _together(
        agent_option,
        click.option(
            "--agent-cmd",
            metavar="CMD",
            help="Any program as the agent: run by bash, with the instruction on stdin.",
        ),
        click.option("--model", metavar="NAME", help="The model that the agent uses."),
    )(function)


def sandbox_options(function: F) -> F:
    return _together(
        click.option(
            "--sandbox",
            default="auto",
            metavar="NAME",
            help="auto (Docker if an engine answers, else bwrap), docker, bwrap, k8s, "
            "or any installed Inspect provider.",
        ),
        click.option("--image", metavar="NAME", help="The image for tasks that bring none."),
        click.option(
            "--env",
            multiple=True,
            metavar="NAME[=VALUE]",
            help="Hand over a host variable (kept secret) or a plain value. Repeatable.",
        ),
        click.option("-c", "--connection", metavar="NAME", help="The Snowflake connection."),
        click.option(
            "--share-private-key",
            is_flag=True,
            help="Put a key-pair login's private key in the sandbox, not a temporary token.",
        ),
        click.option(
            "--allow-host-access",
            is_flag=True,
            help="Let compose files use host mounts, privileged mode and the host's network.",
        ),
    )(function)


def jobs_option(function: F) -> F:
    return click.option(
        "-j",
        "--jobs",
        type=click.IntRange(1, MAX_JOBS),
        metavar="N",
        help="Epochs at once, across all tasks. [default: one per GB of memory, up to 16]",
    )(function)


def sandbox_from(flags: Mapping[str, Any]) -> SandboxOptions:
    from dataclasses import fields

    from inspect_coco.runner.options import SandboxOptions

    names = (field.name for field in fields(SandboxOptions))
    return SandboxOptions(**{name: flags[name] for name in names if flags.get(name) is not None})


def agent_from(flags: Mapping[str, Any]) -> Agent:
    from inspect_coco.agents import make_agent

    return make_agent(agent_name(flags), flags["agent_cmd"])


def agent_name(flags: Mapping[str, Any]) -> str:
    if flags["agent_cmd"] is None:
        return str(flags["agent"])
    if click.get_current_context().get_parameter_source("agent") is ParameterSource.COMMANDLINE:
        raise click.UsageError("Give --agent or --agent-cmd, not both.")
    if not flags["agent_cmd"].strip():
        raise click.UsageError("--agent-cmd is empty.")
    return "command"


def tasks_from(flags: Mapping[str, Any]) -> list[Task]:
    """The selected tasks. Finding none ends the command."""
    from inspect_coco.tasks.load import Selection, load_tasks

    overrides = {name: flags.get(name) for name in ("epochs", "model", "connection")}
    selection = Selection(
        flags["paths"],
        only=flags.get("only", ()),
        limit=flags.get("limit"),
        shard=flags.get("shard"),
        skills=flags.get("skills", ()),
        overrides=overrides,
    )
    if tasks := load_tasks(selection):
        return tasks
    click.echo("No task was found: a task is a folder with a task.toml.", err=True)
    raise SystemExit(1)


def say(message: str) -> None:
    from inspect_coco.text import printable

    click.echo(printable(message), err=True)
