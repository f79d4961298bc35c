"""One attempt at a task, from a fresh sandbox to its teardown. An epoch and a check are both this.

The steps, in order: `open`, `run_agent`, `grade`, `close`. Any of the first three may raise
EpochError, and `close` always follows.
"""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress

import anyio
from inspect_ai.util import SandboxEnvironment, registry_info

from inspect_coco.agents.base import Agent, AgentResult, Job
from inspect_coco.agents.install import SKILLS_DIR
from inspect_coco.agents.scripted import Oracle
from inspect_coco.box.archive import Archive, Member
from inspect_coco.box.box import CONTROL, Box, Command, Wrecked
from inspect_coco.box.stream import Ending
from inspect_coco.errors import CocoError, EpochError, NotReady
from inspect_coco.runner import opening
from inspect_coco.runner.processors import turn_to_test
from inspect_coco.runner.stage import Stage
from inspect_coco.sandboxes.choice import OURS
from inspect_coco.sandboxes.deferred import DeferredSandbox
from inspect_coco.scorers.grading import Grade, grade
from inspect_coco.skills import Bundle
from inspect_coco.snowflake.logins import MARGIN_SECONDS
from inspect_coco.tasks.model import Phase


class Trial:
    def __init__(self, stage: Stage, sandbox: SandboxEnvironment, epoch: int = 0) -> None:
        """Checks, which are no epoch, have the number 0."""
        self.stage = stage
        self.task = stage.task
        self.epoch = epoch
        # Upper case and led by a letter, so that it is the same SQL name quoted or not.
        self.run_id = f"R{os.urandom(8).hex().upper()}"
        self.box = Box(sandbox, stage.secrets)
        self.agent_seconds = 0.0
        # The output of a teardown that failed.
        self.teardown_failure: str | None = None
        self._needs_teardown = False

    def env(self, phase: Phase) -> dict[str, str]:
        env = {
            "INSPECT_COCO_RUN_ID": self.run_id,
            "INSPECT_COCO_EPOCH": str(self.epoch),
            "INSPECT_COCO_SKILLS_DIR": SKILLS_DIR,
        }
        if self.stage.login:
            env["SNOWFLAKE_HOME"] = self._snowflake_home
            # Or Snowflake's clients would probe the cloud's metadata addresses at each login.
            env["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] = "true"
        return self.stage.variables.of(phase) | env

    async def open(self) -> None:
        """Start the sandbox, put in the starter files and the login, and run the set-up."""
        task, box = self.task, self.box
        try:
            await self._start_sandbox()
            # With nothing to do in between, both halves are one call to the sandbox.
            at_once = not (task.setup or task.healthcheck or self.stage.login)
            await opening.furnish(box, self.stage, and_mark=at_once)
            self._needs_teardown = task.teardown is not None
            if not at_once:
                await self._hand_over_login()
                await opening.wait_until_healthy(box, task, self.env(task.agent_phase))
                if task.setup and (failure := await self._run_script("setup", task.setup)):
                    raise EpochError("setup", failure, transient=True)
                await opening.mark(box, task)
        except Wrecked as error:
            message = f"the sandbox could not be set up (it needs bash, tar and find): {error}"
            raise EpochError("sandbox", message, transient=True) from None

    async def run_agent(
        self,
        agent: Agent,
        bundles: Sequence[Bundle] = (),
        *,
        force_skill: bool = False,
        instruction: str | None = None,
        stop_when: Callable[[Sequence[str]], bool] | None = None,
    ) -> AgentResult:
        task = self.task
        phase = task.solution_phase if isinstance(agent, Oracle) else task.agent_phase
        text = task.instruction if instruction is None else instruction
        job = Job(self.box, task, text, self.env(phase), bundles, force_skill, stop_when)
        started = time.monotonic()
        try:
            return await agent.run(job)
        except Wrecked as error:
            # An agent reports the wreck that it caused in its result, so this came before it ran.
            message = f"the agent could not be set up: {error}"
            raise EpochError("sandbox", message, transient=True) from None
        finally:
            self.agent_seconds = time.monotonic() - started

    async def grade(self, ending: Ending | None = None) -> Grade:
        """Tests reach the sandbox only now."""
        if ending and ending.wrecked:
            return Grade(False).failing("sandbox_wrecked", ending.wrecked)
        if ending and ending.flooded:
            return Grade(False).failing("resource_cap", "the agent's output passed 512 MiB")
        ready = time.monotonic()
        async with turn_to_test() if self.stage.sandbox_name in OURS else nullcontext():
            if time.monotonic() - ready > MARGIN_SECONDS / 2:
                # The epoch's token was not made to last through such a wait.
                with suppress(Wrecked):
                    await self._hand_over_login()
            return await grade(self.box, self.stage.kit, self.env(self.task.test_phase))

    async def close(self) -> None:
        """Tear down and stop the sandbox, even while being cancelled."""
        with anyio.CancelScope(shield=True):
            try:
                if self._needs_teardown:
                    self._needs_teardown = False
                    self.teardown_failure = await self._tear_down()
            finally:
                await self._stop_sandbox()

    async def _tear_down(self) -> str | None:
        script = self.task.teardown or ""
        with suppress(Wrecked, EpochError):
            # Nothing of the agent's may undo the teardown afterwards.
            await self.box.kill_strays()
            await self._hand_over_login()
            return await self._run_script("teardown", script)
        # State outside the sandbox outlives it, so a new one cleans up under the same run id.
        try:
            await self._stop_sandbox()
            self.box = Box(self.box.sandbox, self.stage.secrets)
            await self._start_sandbox()
            await opening.furnish(self.box, self.stage, and_mark=True)
            await self._hand_over_login()
            return await self._run_script("teardown", script)
        except (Wrecked, CocoError) as error:
            return f"teardown.sh could not be run: {error}"

    async def _run_script(self, name: str, script: str) -> str | None:
        """What went wrong, if anything did."""
        path, limit = f"{CONTROL}/{name}.sh", self.stage.script_timeout
        env = self.env(self.task.agent_phase)
        command = Command(name, f"bash {path}", limit, env, prelude="exec 2>&1")
        finished, output = await self.box.run_for_output(command, {path: script})
        if finished.exit_code == 0:
            return None
        how = f"ran past {limit:g} s" if finished.timed_out else f"exited {finished.exit_code}"
        return f"{name}.sh {how}: {output.strip()[-700:]}".removesuffix(": ")

    @property
    def _snowflake_home(self) -> str:
        return f"{self.box.home}/.snowflake"

    async def _hand_over_login(self) -> None:
        if login := self.stage.login:
            grant = await asyncio.to_thread(login.grant, self._snowflake_home)
            self.stage.secrets.add(grant.secrets)
            files = [Member(name, content, 0o600) for name, content in grant.files.items()]
            await self.box.upload(Archive(files), self._snowflake_home, self.task.agent_phase.user)

    async def _start_sandbox(self) -> None:
        sandbox = self.box.sandbox
        if isinstance(sandbox, DeferredSandbox) and not sandbox.is_started:
            if not self.stage.prepared:
                raise self.stage.failure or EpochError("sandbox", "the task has no sandbox")
            await sandbox.start(self.stage.prepared, self.task.name)
        # Otherwise Inspect started it, as under `inspect eval --sandbox`.
        elif registry_info(type(sandbox)).name.rpartition("/")[2] == "local":
            raise NotReady("Inspect's 'local' is no sandbox: the agent would run on this machine.")

    async def _stop_sandbox(self) -> None:
        if isinstance(self.box.sandbox, DeferredSandbox):
            await self.box.sandbox.stop()


@asynccontextmanager
async def fresh_trial(stage: Stage, epoch: int = 0) -> AsyncIterator[Trial]:
    """An open trial outside any Inspect sample, as for a check or a shell."""
    trial = Trial(stage, DeferredSandbox(), epoch)
    try:
        await trial.open()
        yield trial
    finally:
        await trial.close()
