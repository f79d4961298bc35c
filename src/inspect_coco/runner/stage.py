"""A task made ready for any number of trials: its sandbox, login and packed files."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from inspect_coco import snowflake
from inspect_coco.agents.base import Agent
from inspect_coco.box.archive import Archive, members, saved_on_windows
from inspect_coco.errors import BadInput, EpochError, NotReady, Problem, collect
from inspect_coco.idd import score_instruction
from inspect_coco.results.records import Arm, Idd
from inspect_coco.runner.options import SandboxOptions
from inspect_coco.runner.signals import raising_on_signals
from inspect_coco.runner.variables import Variables, read_variables
from inspect_coco.sandboxes import docker
from inspect_coco.sandboxes.choice import choose
from inspect_coco.sandboxes.docker.builds import side_by_side
from inspect_coco.sandboxes.request import Backend, Prepared, SandboxRequest
from inspect_coco.scorers.kit import Kit
from inspect_coco.secrets import Secrets
from inspect_coco.tasks.model import Task
from inspect_coco.tasks.settings import COMMAND_LINE

Say = Callable[[str], None]
_MIN_SCRIPT_TIMEOUT = 300.0
_NEEDS_DOCKER = (
    "it needs an image, and bwrap has none: use --sandbox docker, "
    "or remove a compose file that the task can do without"
)


@dataclass
class Stage:
    task: Task
    sandbox_name: str
    backend: Backend
    request: SandboxRequest
    variables: Variables
    secrets: Secrets
    # Why this task cannot run here, though nothing is wrong with its files.
    unsupported: tuple[str, ...] = ()
    connection: snowflake.Connection | None = None
    login: snowflake.Login | None = None
    # One of these is set once the stage is open, unless the task is not to run.
    prepared: Prepared | None = None
    failure: EpochError | None = None
    # For the arm without the skill, where that needs a sandbox of its own.
    baseline: Stage | None = None
    packing: asyncio.Lock = field(default_factory=asyncio.Lock)

    @cached_property
    def idd(self) -> Idd:
        score = score_instruction(self.task.instruction)
        fields = {name: value for name, value in vars(score).items() if name != "findings"}
        return Idd(**fields, threshold=self.task.settings.idd_threshold)

    @cached_property
    def kit(self) -> Kit:
        return Kit(self.task)

    @cached_property
    def starter(self) -> Archive:
        # A starter script's CRLFs may be the point of the task, unless the tests have them too.
        files = self.request.less_emptied(self.task.starter)
        return Archive(members(files, mend_scripts=saved_on_windows(self.task.tests)))

    @property
    def script_timeout(self) -> float:
        """The limit for setup.sh and for teardown.sh."""
        return max(_MIN_SCRIPT_TIMEOUT, self.task.settings.test_timeout)

    @property
    def epoch_seconds(self) -> float:
        task = self.task
        scripts = sum(self.script_timeout for script in (task.setup, task.teardown) if script)
        return task.settings.timeout_sec + task.settings.test_timeout + scripts

    @property
    def can_run(self) -> bool:
        return not (self.unsupported or self.task.unfinished)

    def for_arm(self, arm: Arm) -> Stage:
        return self.baseline if arm == "baseline" and self.baseline else self

    def release_files(self) -> None:
        """Let the packed files go, or a run of many tasks would hold them all."""
        for name in ("kit", "starter"):
            vars(self).pop(name, None)


def plan_stages(tasks: Sequence[Task], agent: Agent, options: SandboxOptions) -> list[Stage]:
    """Check the tasks against the agent, the flags and this machine. Starts nothing."""
    name, backend = choose(options.sandbox)
    problems: list[Problem] = []
    if options.image and name == "bwrap":
        problems.append(Problem("--image", "the bwrap sandbox has no images; use Docker"))
    variables = Variables({}, ())
    with collect(problems):
        variables = read_variables(options.env)
    logs = () if "://" in options.log_dir else (Path(options.log_dir).resolve(),)
    hidden = frozenset((*(task.folder for task in tasks), *logs))
    stages = []
    for task in tasks:
        request = _request(task, agent, options, variables, hidden)
        unsupported = tuple(f"inspect-coco does not support {what}" for what in task.unsupported)
        if name == "bwrap" and (task.image or task.build_context or task.compose):
            unsupported += (_NEEDS_DOCKER,)
        if not (unsupported or task.unfinished):
            problems += [*backend.problems(request), *variables.problems(task)]
            problems += agent.problems(task)
        stages.append(Stage(task, name, backend, request, variables, Secrets(), unsupported))
    if problems:
        raise BadInput(*problems)
    if reason := backend.missing():
        raise NotReady(f"The {name} sandbox does not work on this machine: {reason}")

    runnable = [stage for stage in stages if stage.can_run]
    if runnable:
        agent.check([stage.task for stage in runnable], name)
    secrets = Secrets([*variables.secrets, *agent.secrets])
    connections: dict[str | None, snowflake.Connection] = {}
    for stage in stages:
        stage.secrets = secrets
        stage.request = replace(stage.request, programs=agent.programs)
        # A task's own word is not enough to bring credentials to an agent that needs none.
        asked = agent.uses_snowflake or stage.task.origins["connection"] == COMMAND_LINE
        if asked and stage.can_run:
            wanted = stage.task.settings.connection
            if wanted not in connections:
                connections[wanted] = snowflake.resolve_connection(wanted)
            stage.connection = connections[wanted]
    return stages


@asynccontextmanager
async def open_stages(
    stages: Sequence[Stage], options: SandboxOptions, say: Say
) -> AsyncIterator[None]:
    """Log in and build images. A task whose image fails keeps the failure, and the rest go on."""
    async with AsyncExitStack() as providers:
        with ExitStack() as logins:
            with raising_on_signals():
                log_in(stages, options, say, logins)
                _prepare_all(stages, options.jobs, say)
            started = set()
            for stage in stages:
                if (prepared := stage.prepared) and (key := repr(prepared.config)) not in started:
                    started.add(key)
                    await _start_provider(stage, prepared, providers)
            yield


def log_in(stages: Sequence[Stage], options: SandboxOptions, say: Say, stack: ExitStack) -> None:
    connections = {stage.connection.name: stage.connection for stage in stages if stage.connection}
    for name, connection in connections.items():
        users = [stage for stage in stages if stage.connection and stage.connection.name == name]
        say(connection.describe())
        login = stack.enter_context(
            snowflake.open_login(
                connection,
                epoch_seconds=max(stage.epoch_seconds for stage in users),
                share_key=options.share_private_key,
                say=say,
            )
        )
        for stage in users:
            stage.login = login


def prepare(stage: Stage, say: Say) -> None:
    try:
        stage.prepared = stage.backend.prepare(stage.request, say)
    except EpochError as error:
        stage.failure = EpochError(error.code, stage.secrets.mask(str(error)))
        say(f"{stage.task.name}: {str(stage.failure).splitlines()[0].removesuffix(':')}")


def _prepare_all(stages: Sequence[Stage], jobs: int, say: Say) -> None:
    """Only Docker has images to build."""
    steps = [partial(prepare, stage, say) for stage in stages]
    if stages and stages[0].backend is docker:
        side_by_side(steps, jobs)
    else:
        for step in steps:
            step()


async def _start_provider(stage: Stage, prepared: Prepared, stack: AsyncExitStack) -> None:
    try:
        await prepared.provider.task_init(stage.task.name, prepared.config)
    except Exception as error:
        stage.prepared, stage.failure = None, EpochError("sandbox", stage.secrets.mask(str(error)))
    else:
        stack.push_async_callback(
            prepared.provider.task_cleanup, stage.task.name, prepared.config, True
        )


def _request(
    task: Task,
    agent: Agent,
    options: SandboxOptions,
    variables: Variables,
    hidden: frozenset[Path],
) -> SandboxRequest:
    settings = task.settings
    return SandboxRequest(
        task_dir=task.folder,
        network=settings.network_mode == "public",
        workdir=settings.workdir,
        image=task.image or (None if task.build_context else options.image),
        build_context=task.build_context,
        build_timeout=task.build_timeout,
        compose=task.compose,
        service="main" if task.format == "harbor" else "default",
        cpus=settings.cpus,
        memory_mb=settings.memory_mb,
        storage_mb=settings.storage_mb,
        cortex=agent.uses_snowflake,
        hidden=hidden,
        variables=variables.values,
        environment=variables.own(task.agent_phase),
        allow_host_access=options.allow_host_access,
    )
