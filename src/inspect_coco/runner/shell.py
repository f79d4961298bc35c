"""A shell in a task's sandbox, set up as for an epoch and with the tests in place."""

from __future__ import annotations

import asyncio
import shlex
import signal
import sys

from inspect_coco.agents.install import install_plainly
from inspect_coco.agents.scripted import Nop, Oracle
from inspect_coco.box.box import CONTROL, Command
from inspect_coco.box.shell import exports, quote
from inspect_coco.errors import NotReady
from inspect_coco.runner.options import SandboxOptions
from inspect_coco.runner.stage import Say, open_stages, plan_stages
from inspect_coco.runner.trial import Trial, fresh_trial
from inspect_coco.scorers.grading import guard_prelude
from inspect_coco.tasks.model import Task
from inspect_coco.tasks.settings import MAX_SECONDS
from inspect_coco.text import printable

_RC = f"{CONTROL}/shellrc"


async def open_shell(task: Task, options: SandboxOptions, say: Say, *, solved: bool) -> int:
    """The shell's exit code. With no terminal, the commands come from standard input."""
    agent = Oracle() if solved else Nop()
    (stage,) = plan_stages([task], agent, options)
    if stage.unsupported:
        raise NotReady(f"{task.name}: {'; '.join(stage.unsupported)}")
    async with open_stages([stage], options, say), fresh_trial(stage) as trial:
        await trial.run_agent(agent, task.bundles)
        await _furnish(trial)
        say(f"In the {stage.sandbox_name} sandbox of {task.name}. `run-test` runs the test.")
        code = await (_interact(trial) if sys.stdin.isatty() else _run_input(trial))
    if trial.teardown_failure:
        say(trial.teardown_failure)
    return code


async def _furnish(trial: Trial) -> None:
    box, task, kit = trial.box, trial.task, trial.stage.kit
    await box.upload(kit.archive, "/")
    await install_plainly(box, task.bundles)
    go_home = f"cd {quote(box.workdir)}"
    test = f"{go_home} || exit\n{guard_prelude(box, kit)}bash -c {quote(task.settings.test_cmd)}"
    rc = f"{exports(trial.env(task.test_phase))}{go_home}\nrun-test() (\n{test}\n)\n"
    # The user's shell comes from the provider, and reads only the usual file.
    await box.script(f"payload >{_RC} && echo '. {_RC}' >>~/.bashrc || exit", payload=rc.encode())


async def _interact(trial: Trial) -> int:
    try:
        connection = await trial.box.sandbox.connection()
    except NotImplementedError:
        raise NotReady(f"The {trial.stage.sandbox_name} sandbox offers no shell.") from None
    # Ctrl-C belongs to the shell now.
    asyncio.get_running_loop().add_signal_handler(signal.SIGINT, lambda: None)
    process = await asyncio.create_subprocess_exec(*shlex.split(connection.command))
    return await process.wait()


async def _run_input(trial: Trial) -> int:
    path = f"{CONTROL}/shell.sh"
    command = Command("shell", f". {_RC}; . {path}", MAX_SECONDS, prelude="exec 2>&1")
    finished, output = await trial.box.run_for_output(command, {path: sys.stdin.read()})
    print(printable(output), end="")
    return 1 if finished.exit_code is None else finished.exit_code
