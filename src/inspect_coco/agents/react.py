"""Inspect's own agent loop, on any Inspect model, with a shell in the sandbox."""

from __future__ import annotations

from collections.abc import Sequence

import anyio
from inspect_ai.agent import AgentState, react
from inspect_ai.model import (
    ChatMessageSystem,
    ChatMessageUser,
    GenerateConfig,
    Model,
    ModelUsage,
    execute_tools,
    get_model,
)
from inspect_ai.tool import Tool, ToolDef, ToolError

from inspect_coco.agents.base import Agent, AgentResult, Job
from inspect_coco.agents.install import SKILLS_DIR, install_plainly
from inspect_coco.box.box import Command, Wrecked
from inspect_coco.box.stream import Ending
from inspect_coco.errors import BadInput, EpochError, NotReady, Problem
from inspect_coco.skills import under_test
from inspect_coco.tasks.model import Task

_PROMPT = (
    "You are a coding agent in a Linux sandbox. Do the user's task with the bash tool, "
    "which starts in {workdir}. When it is done, answer without calling a tool."
)
# Inspect would retry a throttled call for ever, and the agent's time would run out meanwhile.
_CONFIG = GenerateConfig(max_retries=2)
_STATUS_CODES = {429: "rate_limit", 503: "overloaded", 529: "overloaded"}


class React(Agent):
    name = "react"

    def __init__(self) -> None:
        self._models: dict[str | None, Model] = {}

    def check(self, tasks: Sequence[Task], sandbox: str) -> None:
        for name in {task.settings.model for task in tasks}:
            try:
                self._models[name] = get_model(name, config=_CONFIG)
            except ValueError as error:
                cause = f"react needs an Inspect model, such as openai/gpt-5: {error}"
                raise BadInput(Problem("--model", cause)) from None
            except Exception as error:
                raise NotReady(f"The model {name} cannot be used: {error}") from None
        models = self._models.values()
        self.secrets = tuple(model.api.api_key for model in models if model.api.api_key)
        self.identity = str(self._models.get(None, ""))

    async def run(self, job: Job) -> AgentResult:
        await install_plainly(job.box, job.bundles, job.user)
        return await _Loop(job, self._models[job.task.settings.model]).run()


class _Loop:
    def __init__(self, job: Job, model: Model) -> None:
        self._job = job
        self._model = model
        self._skills = {skill.name: skill for bundle in job.bundles for skill in bundle.skills}
        self._loaded: list[str] = []
        self._failed: list[str] = []
        self._usage: dict[str, ModelUsage] = {}
        self._turns = 0
        self._error: EpochError | NotReady | None = None
        self._scope = anyio.CancelScope()
        self._ending = Ending(timed_out=True)
        self._at_turn_limit = False

    async def run(self) -> AgentResult:
        job = self._job

        async def bash(command: str) -> str:
            """Run a bash command, and get its output.

            Args:
                command: The command.
            """
            return await self._bash(command)

        async def skill(name: str) -> str:
            """Load a skill's instructions.

            Args:
                name: The skill's name.
            """
            return self._load(name)

        tools = [ToolDef(bash, "bash", parallel=False)]
        prompt = _PROMPT.format(workdir=job.box.workdir)
        if self._skills:
            tools.append(ToolDef(skill, "skill", parallel=False, max_output=0))
            prompt += "\n\nLoad a skill with the skill tool when it fits the task:"
            prompt += "".join(f"\n- {s.name}: {s.description}" for s in self._skills.values())
        if job.force_skill:
            for name in (s.name for s in under_test(job.bundles)):
                prompt += f"\n\nFollow this skill:\n{self._load(name)}"
        # What the model sees is logged, so it sees no secret. Its commands have them as variables.
        instruction = ChatMessageUser(content=job.box.secrets.mask(job.instruction))
        state = AgentState(messages=[instruction])

        async def generate(state: AgentState, tools: Sequence[Tool]) -> AgentState:
            return await self._generate(state, tools)

        loop = react(prompt=prompt, tools=tools, model=generate, submit=False)
        self._scope.deadline = anyio.current_time() + job.task.settings.timeout_sec
        with self._scope:
            state = await (self._probe(state, prompt, tools) if job.stop_when else loop(state))
            self._ending = Ending(exit_code=0)
        if self._ending.timed_out:
            try:
                await job.box.kill_strays(job.user)
            except Wrecked as error:
                self._ending = Ending(wrecked=str(error))
        return AgentResult(
            self._ending,
            [message for message in state.messages if message.id != instruction.id],
            self._usage,
            logged=True,
            model=next(iter(self._usage), None),
            turn_limit=self._at_turn_limit,
            skills_offered=list(self._skills),
            skills_loaded=self._loaded if self._turns else None,
            failed_commands=self._failed,
            error=self._error,
        )

    async def _probe(self, state: AgentState, prompt: str, tools: Sequence[ToolDef]) -> AgentState:
        """For `triggers`, which has no Inspect sample. Inspect's loop runs only inside one."""
        state.messages.insert(0, ChatMessageSystem(content=prompt))
        while (await self._generate(state, tools)).output.message.tool_calls:
            state.messages.extend((await execute_tools(state.messages, tools)).messages)
        return state

    async def _generate(self, state: AgentState, tools: Sequence[Tool | ToolDef]) -> AgentState:
        job = self._job
        self._at_turn_limit = self._turns == job.task.settings.max_turns
        if self._at_turn_limit or (job.stop_when and job.stop_when(self._loaded)):
            await self._end(Ending(stopped=True))
        try:
            state.output = output = await self._model.generate(state.messages, tools)
        except Exception as error:
            self._error = _classify(error)
            await self._end(Ending(stopped=True))
        self._turns += 1
        state.messages.append(output.message)
        if output.usage:
            self._usage[output.model] = self._usage.get(output.model, ModelUsage()) + output.usage
        return state

    async def _bash(self, command: str) -> str:
        job = self._job
        limit = job.task.settings.timeout_sec
        line = Command("tool", command, limit, job.env, job.user, prelude="exec 2>&1")
        try:
            finished, output = await job.box.run_for_output(line)
        except Wrecked as error:
            output = str(error)
            try:
                # The command may only have killed its own supervisor.
                await job.box.script(":", user=job.user)
            except Wrecked:
                await self._end(Ending(wrecked=output))
            raise ToolError(output) from None
        if finished.exit_code == 0:
            return output
        self._failed += command.split()[:1]
        return f"{output}\n[exit code {finished.exit_code}]"

    def _load(self, name: str) -> str:
        if not (skill := self._skills.get(name)):
            raise ToolError(f"There is no skill called {name}.")
        self._loaded.append(name)
        body = self._job.box.secrets.mask(skill.source.read_text(errors="replace"))
        return f"The skill's files are in {SKILLS_DIR}/{skill.folder_name}.\n\n{body}"

    async def _end(self, ending: Ending) -> None:
        self._ending = ending
        self._scope.cancel()
        await anyio.sleep_forever()


def _classify(error: BaseException) -> EpochError | NotReady:
    """By the HTTP status of the provider's exception, which Inspect may have wrapped."""
    cause: BaseException | None = error
    while cause and not hasattr(cause, "status_code"):
        cause = cause.__cause__
    status = getattr(cause, "status_code", 0)
    message = f"the model call failed: {str(cause or error)[-600:]}"
    if status in (401, 403, 404):
        return NotReady(f"Check the model's name and key: {message}")
    return EpochError(_STATUS_CODES.get(status, "provider"), message, transient=True)
