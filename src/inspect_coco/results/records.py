"""What we store in an Inspect log. Every report is made from these and nothing else.

A log's metadata holds one LogInfo, and each sample's `verification` score one EpochRecord
with its EpochDetail. Fields may be added with a default. Any other change needs a new
LOG_FORMAT and a migration, because stored logs must keep opening.
"""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict

LOG_FORMAT = 1
METADATA_KEY = "inspect_coco"

Arm = Literal["skill", "baseline", "forced"]
Outcome = Literal["pass", "fail", "error"]
Answer = Literal["yes", "no", "unknown"]
Label = Literal[
    "timed_out",
    "turn_limit",
    "crashed",
    "test_timed_out",
    "tampering",
    "resource_cap",
    "sandbox_wrecked",
    "no_reward",
]
# Why a task got no agent: the first three fail the run, the last leaves it unmeasured.
SkipReason = Literal["unsound", "unfinished", "idd_strict", "unsupported"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Cause(Record):
    code: str
    message: str
    next_step: str
    # Each names an epoch, a file and line, or quotes output.
    evidence: tuple[str, ...] = ()
    # A warning does not make the task unsound.
    warning: bool = False


class Idd(Record):
    score: float
    goal: float
    requirements: float
    constraints: float
    output: float
    readable: bool = True
    threshold: float = 0.6


class Tokens(Record):
    """`input` leaves out the cached tokens."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write


class LogInfo(Record):
    """One task and arm of one run."""

    format: int = LOG_FORMAT
    run_id: str
    # When the run began, in ISO 8601 and UTC.
    started: str
    # The task's place in the run, and how many tasks the run has.
    position: int = 0
    task_count: int = 1
    # (I, N) under `--shard I/N`.
    shard: tuple[int, int] | None = None
    # The "skill" arm is the task as given, also when it has no skill.
    arm: Arm = "skill"
    # Covers all that affects an outcome; `task_digest` covers the task's own part.
    fingerprint: str
    task_digest: str
    key: str
    name: str
    suite: str | None = None
    skills: tuple[str, ...] = ()
    skills_digest: str = ""
    agent: str
    # Tells apart agents of one name, such as two commands.
    agent_digest: str = ""
    # Of the image, the `--env` values and the connection.
    environment_digest: str = ""
    # As asked for. Each epoch records the model that really answered.
    model: str | None = None
    sandbox: str
    # The image, tool versions and caps.
    sandbox_facts: dict[str, str] = {}
    idd: Idd
    # Epochs asked for, or the cap when there is a target.
    epochs: int
    min_pass_rate: float = 1.0
    target: float | None = None
    # What the checks before the run found.
    causes: tuple[Cause, ...] = ()
    solution_passed: bool = False
    skipped: SkipReason | None = None


class EpochRecord(Record):
    """Small enough for a log's index, which cuts any value past 1,024 characters."""

    # The epoch's INSPECT_COCO_RUN_ID. A reused epoch keeps it.
    id: str
    epoch: int
    outcome: Outcome
    labels: tuple[Label, ...] = ()
    # What happened, for an error, a label or a silent failure that needs explaining.
    reason: str = ""
    error_code: str | None = None
    attempts: int = 1
    reused: bool = False
    reward: float | None = None
    agent_exit: int | None = None
    agent_version: str | None = None
    model: str | None = None
    skill_offered: Answer = "unknown"
    skill_loaded: Answer = "unknown"
    # Every skill that the agent loaded, ours or not.
    skills_loaded: tuple[str, ...] = ()
    tokens: Tokens = Tokens()
    seconds: float = 0
    agent_seconds: float = 0
    # Such as "test_dates, line 31".
    failed_checks: tuple[str, ...] = ()
    # The programs behind the agent's commands that failed, such as "snow".
    failed_commands: tuple[str, ...] = ()
    files_written: tuple[str, ...] = ()
    # Equal for epochs that left the same files. None when too much was written to tell.
    work_digest: str | None = None
    teardown_failed: bool = False

    @property
    def passed(self) -> bool | None:
        """None for an error, which is neither a pass nor a failure."""
        return None if self.outcome == "error" else self.outcome == "pass"


class Change(Record):
    path: str
    status: Literal["added", "modified", "deleted"]
    # A unified diff against the starter file, or a note that the file is binary.
    diff: str = ""
    truncated: bool = False


class EpochDetail(Record):
    """The bulky part of an epoch, read only for the epochs that a report shows."""

    test_output: str = ""
    changes: tuple[Change, ...] = ()
    changes_truncated: bool = False
    rewards: dict[str, float] = {}
    agent_stderr: str = ""
    teardown_output: str = ""
