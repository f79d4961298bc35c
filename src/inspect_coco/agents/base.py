"""What every agent is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from inspect_coco.errors import EpochError, NotReady, Problem
from inspect_coco.sandboxes.request import Program
from inspect_coco.skills import Bundle
from inspect_coco.tasks.model import Task

if TYPE_CHECKING:
    from inspect_ai.model import ChatMessage, ModelUsage

    from inspect_coco.box.box import Box
    from inspect_coco.box.stream import Ending


@dataclass(frozen=True)
class Job:
    """One epoch's work, in a sandbox that is set up."""

    box: Box
    # Its settings hold the model, the turn and time limits, and `remove_skills`.
    task: Task
    instruction: str
    # The run id, the epoch, `--env`, the task's own variables and SNOWFLAKE_HOME.
    env: Mapping[str, str] = field(repr=False)
    # To install. Empty in the arm without the skill.
    bundles: Sequence[Bundle] = ()
    # Make the agent load the skills under test, whatever their descriptions say.
    force_skill: bool = False
    # Given the names of the skills loaded so far, says whether to stop the agent now.
    stop_when: Callable[[Sequence[str]], bool] | None = None

    @property
    def user(self) -> str | None:
        return self.task.agent_phase.user


@dataclass(frozen=True)
class AgentResult:
    """All of its text is masked and of bounded size."""

    ending: Ending
    # What followed the instruction.
    messages: Sequence[ChatMessage] = ()
    # By the model that really answered.
    usage: Mapping[str, ModelUsage] = field(default_factory=dict)
    # Inspect made the model calls, so its log holds them and their usage already.
    logged: bool = False
    model: str | None = None
    version: str | None = None
    turn_limit: bool = False
    # Names as the agent spells them, perhaps `plugin:skill`. None when it does not say.
    skills_offered: Sequence[str] | None = None
    # In order of loading. None when unknown, as when the agent died before its first step.
    skills_loaded: Sequence[str] | None = None
    # The CLI's own words on why it passed over a plugin.
    load_errors: Sequence[str] = ()
    # The program of each command that failed, such as "snow".
    failed_commands: Sequence[str] = ()
    # Set when the agent had no fair chance. NotReady, as for a refused login, stops the run.
    # The codes `rate_limit` and `overloaded` also lower the run's concurrency.
    error: EpochError | NotReady | None = None


class Agent:
    """One instance serves a whole run, with many epochs at once."""

    name: str
    # The sandbox gets the Snowflake connection, and the default image the Cortex CLI.
    uses_snowflake: ClassVar[bool] = False
    # Reports token usage and which skills were loaded.
    observable: ClassVar[bool] = True
    # Host programs to show in the sandbox, known after `check`.
    programs: tuple[Program, ...] = ()
    # Whatever can change results and is not in the image: a command line, a binary's version.
    identity: str = ""
    # Values to keep out of logs, such as the model key.
    secrets: tuple[str, ...] = ()

    def problems(self, task: Task) -> list[Problem]:
        """Why this agent cannot take this task as it is set up."""
        return []

    def check(self, tasks: Sequence[Task], sandbox: str) -> None:
        """Find the CLI and the login on the host, before anything is spent. Raises NotReady."""

    async def run(self, job: Job) -> AgentResult:
        """Install the job's skills, and work on it once."""
        raise NotImplementedError
