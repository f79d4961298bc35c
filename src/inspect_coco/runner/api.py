"""Our task, agent and scorers for `inspect eval` and for Inspect programs of your own."""

from __future__ import annotations

import atexit
import logging
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from inspect_ai import Task, task
from inspect_ai.agent import Agent, AgentState, agent
from inspect_ai.util import sandbox as current_sandbox

from inspect_coco.agents import make_agent
from inspect_coco.errors import BadInput, Problem
from inspect_coco.runner.arm import ArmRun, TaskRun
from inspect_coco.runner.describe import Run, describe, refusal
from inspect_coco.runner.inspect_task import idd_quality, inspect_task, verification
from inspect_coco.runner.options import RunOptions, SandboxOptions
from inspect_coco.runner.pace import Pace
from inspect_coco.runner.replay import replay
from inspect_coco.runner.stage import Stage, log_in, plan_stages, prepare
from inspect_coco.runner.trial import Trial
from inspect_coco.runner.variables import Variables
from inspect_coco.sandboxes import docker
from inspect_coco.sandboxes.request import SandboxRequest
from inspect_coco.secrets import Secrets
from inspect_coco.snowflake import resolve_connection
from inspect_coco.tasks.bare import bare_task
from inspect_coco.tasks.load import Selection, load_tasks
from inspect_coco.tasks.settings import COMMAND_LINE, Layer

__all__ = ["coco", "coco_task", "idd_quality", "verification"]

_say = logging.getLogger(__name__).info
# Inspect gives a task no end of its own, so temporary credentials last until the program's.
_logins = ExitStack()
atexit.register(_logins.close)


@task
def coco_task(
    task_dir: str | Path,
    *,
    agent: str = "coco",
    agent_cmd: str | None = None,
    sandbox: str = "auto",
    image: str | None = None,
    skill: str | Sequence[str] = (),
    env: str | Sequence[str] = (),
    epochs: int | None = None,
    timeout_sec: float | None = None,
    max_turns: int | None = None,
    model: str | None = None,
    connection: str | None = None,
    idd_threshold: float | None = None,
    idd_strict: bool | None = None,
) -> Task:
    """One task folder as an Inspect task. The arguments mean what the flags of `run` do."""
    overrides = {
        "epochs": epochs,
        "timeout_sec": timeout_sec,
        "max_turns": max_turns,
        "model": model,
        "connection": connection,
        "idd_threshold": idd_threshold,
        "idd_strict": idd_strict,
    }
    skills = [Path(path) for path in _listed(skill)]
    tasks = load_tasks(Selection([Path(task_dir)], skills=skills, overrides=overrides))
    if len(tasks) != 1:
        raise BadInput(Problem(Path(task_dir), f"must hold one task, not {len(tasks)}"))
    runner, where = make_agent(agent, agent_cmd), SandboxOptions(sandbox, image, _listed(env))
    stage = plan_stages(tasks, runner, where)[0]
    if reason := refusal(stage):
        raise BadInput(Problem(stage.task.folder, reason[1].message))
    log_in([stage], where, _say, _logins)
    prepare(stage, _say)
    shared = TaskRun(stage, runner, Pace(where.jobs, _say), 0, lambda *_: None)
    info = describe(Run(runner, RunOptions(), 1), stage, 0)
    return inspect_task(ArmRun(shared, info, {}), model if agent == "react" else None)


@agent
def coco(
    timeout_sec: float | None = None,
    max_turns: int | None = None,
    model_name: str | None = None,
    connection_name: str | None = None,
    workdir: str | None = None,
    remove_skills: Sequence[str] | None = None,
) -> Agent:
    """Cortex Code, on the conversation's last message. The sandbox must have its CLI."""
    given: dict[str, Any] = {
        "timeout_sec": timeout_sec,
        "max_turns": max_turns,
        "model": model_name,
        "connection": connection_name,
        "workdir": workdir,
        "remove_skills": remove_skills and tuple(remove_skills),
    }
    cortex = make_agent("coco")
    stages: list[Stage] = []

    async def execute(state: AgentState) -> AgentState:
        if not stages:
            stages.append(_bare_stage(given))
        trial = Trial(stages[0], current_sandbox(), 1)
        await trial.open()
        result = await trial.run_agent(cortex, instruction=state.messages[-1].text)
        state.messages.extend(result.messages)
        state.output = await replay(state.messages, result.usage, result.model or cortex.name)
        if result.error:
            raise result.error
        return state

    return execute


def _bare_stage(given: dict[str, Any]) -> Stage:
    """Settings and a login, for a sandbox and files that are the caller's own."""
    bare = bare_task(Path.cwd(), [Layer(COMMAND_LINE, given)])
    stage = Stage(bare, "", docker, SandboxRequest(bare.folder), Variables({}, ()), Secrets())
    stage.connection = resolve_connection(bare.settings.connection)
    log_in([stage], SandboxOptions(), _say, _logins)
    return stage


def _listed(value: str | Sequence[str]) -> list[str]:
    return [value] if isinstance(value, str) else list(value)
