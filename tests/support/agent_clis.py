"""Run the real Claude Code and Codex from their makers' packages, and never this machine's own."""

import asyncio
import os
import shutil
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path

import pytest

from inspect_coco.agents import make_agent
from inspect_coco.agents.base import AgentResult
from inspect_coco.errors import NotReady
from inspect_coco.runner.options import SandboxOptions
from inspect_coco.runner.stage import open_stages, plan_stages
from inspect_coco.runner.trial import fresh_trial
from inspect_coco.skills import load_bundle, under_test
from inspect_coco.tasks.bare import bare_task
from inspect_coco.tasks.settings import Layer

CLIS = ("claude", "codex", "cortex")
PACKAGED = {
    "claude": ("claude_agent_sdk", "_bundled/claude"),
    "codex": ("codex_cli_bin", "bin/codex"),
}


def packaged(name):
    package, inside = PACKAGED[name]
    return Path(find_spec(package).origin).resolve().parent / inside


def isolated(folder):
    """A fresh HOME, and a PATH that has this machine's tools but none of its agents.

    Programs put in `folder/bin` are found first.
    """
    (folder / "home").mkdir(parents=True)
    (folder / "bin").mkdir()
    path = [str(folder / "bin")]
    for number, entry in enumerate(map(Path, os.get_exec_path())):
        if any(os.path.lexists(entry / name) for name in CLIS):
            copy = folder / f"bin{number}"
            copy.mkdir()
            for tool in entry.iterdir():
                if tool.name not in CLIS:
                    (copy / tool.name).symlink_to(tool)
            entry = copy
        path.append(str(entry))
    env = {"HOME": str(folder / "home"), "PATH": os.pathsep.join(path)}
    assert not any(shutil.which(name, path=env["PATH"]) for name in CLIS)
    # Docker's contexts are kept under the real HOME.
    docker = os.environ.get("DOCKER_CONFIG", str(Path.home() / ".docker"))
    return env | {"DOCKER_CONFIG": docker, "SNOWFLAKE_HOME": str(folder / "home/.snowflake")}


@dataclass
class Case:
    """One run of an agent. `after` is bash for the same sandbox, once the agent has ended."""

    prompt: str
    settings: dict = field(default_factory=dict)
    skills: tuple = ()
    before: str = ":"
    after: str = ":"
    installed: bool = True
    force: bool = False
    task: dict = field(default_factory=dict)


@dataclass
class Ran:
    result: AgentResult
    after: str
    # How many processes were alive that the sandbox did not start with.
    strays: int
    skills: list

    @property
    def code(self):
        error = self.result.error
        return "not_ready" if isinstance(error, NotReady) else error and error.code

    @property
    def text(self):
        return "\n".join(message.text for message in self.result.messages)


def options_from(flags):
    pairs = zip(flags[::2], flags[1::2], strict=True)
    return SandboxOptions(**{flag.removeprefix("--"): value for flag, value in pairs})


def run_cases(agent_name, cases, flags, env, folder):
    """Run them in real sandboxes, in this process: no refused login stops the others."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in env.items():
            patch.setenv(name, value)
        where = options_from(flags)
        return asyncio.run(_run_all(make_agent(agent_name), cases, where, folder))


async def _run_all(agent, cases, where, folder):
    tasks = [
        replace(
            bare_task(
                folder / name, [Layer("test", case.settings)], [*map(load_bundle, case.skills)]
            ),
            **case.task,
        )
        for name, case in cases.items()
    ]
    stages, room = plan_stages(tasks, agent, where), asyncio.Semaphore(4)

    async def one(stage, case):
        async with room, fresh_trial(stage) as trial:
            await trial.box.script(case.before)
            bundles = stage.task.bundles if case.installed else ()
            result = await trial.run_agent(
                agent, bundles, force_skill=case.force, instruction=case.prompt
            )
            found = await trial.box.script(
                'find_strays; section strays; echo "${#strays[@]}"\n'
                f"cd {trial.box.workdir}; section after; {case.after}"
            )
        return Ran(result, found["after"], int(found["strays"]), under_test(stage.task.bundles))

    async with open_stages(stages, where, print):
        ran = await asyncio.gather(*map(one, stages, cases.values()))
    return dict(zip(cases, ran, strict=True))
