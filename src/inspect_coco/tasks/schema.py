"""The keys of `task.toml` and `suite.yaml`. The JSON Schemas are generated from these."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from inspect_coco.tasks.validation import (
    Count,
    Epochs,
    Fraction,
    Positive,
    SandboxPath,
    Seconds,
    Table,
    Text,
)


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else [] if value is None else value


def _version(value: Any) -> Any:
    if str(value).split(".")[0] != "1":
        raise ValueError('should be "1.0", the only format that this release reads')
    return str(value)


def _label(value: Any) -> Any:
    # YAML reads `name: 2027` as a number.
    return str(value) if type(value) in (int, float) else value


Names = Annotated[
    tuple[Text, ...], BeforeValidator(_listed, json_schema_input_type=str | list[str] | None)
]
Version = Annotated[str, BeforeValidator(_version, json_schema_input_type=str | float)]
Label = Annotated[Text, BeforeValidator(_label)]


class _Repeats(Table):
    epochs: Epochs | None = Field(None, description="How many times the agent runs (3).")
    idd_threshold: Fraction | None = Field(None, description="Warn below this IDD score (0.6).")
    idd_strict: bool | None = Field(None, description="Stop the task below the IDD threshold.")
    max_parallel: Count | None = Field(None, description="Most epochs of this task at once.")


class _AgentChoice(Table):
    timeout_sec: Seconds | None = Field(None, description="The agent's time limit (900).")
    max_turns: Count | None = Field(None, description="The agent's turn limit (none).")
    model: Text | None = Field(None, description="The model that the agent uses.")
    connection: Label | None = Field(None, description="The Snowflake connection's name.")


class Metadata(_Repeats):
    name: Label | None = Field(None, description="Shown in results (the folder's name).")
    description: str = ""
    passes_untouched: bool | None = Field(
        None, description="The test is meant to pass when the agent changes nothing."
    )


class Agent(_AgentChoice):
    workdir: SandboxPath | None = Field(None, description="Where agent and test start.")
    remove_skills: Names | None = Field(None, description="Bundled skills to switch off.")


class Environment(Table):
    compose: Text | None = Field(None, description="A compose file, relative to the task.")
    test_cmd: Text | None = Field(None, description="Run by bash; exit 0 passes.")
    test_timeout: Seconds | None = Field(None, description="The test's time limit (300).")
    visible_tests: bool | None = Field(None, description="Show the agent a copy of tests/.")
    network_mode: Literal["public", "no-network"] | None = None
    cpus: Positive | None = Field(None, description="The sandbox's processor cap.")
    memory_mb: Count | None = Field(None, description="The sandbox's memory cap.")
    storage_mb: Count | None = Field(None, description="The sandbox's disk cap.")


class TaskFile(Table):
    """A task.toml of inspect-coco."""

    version: Version = "1.0"
    metadata: Metadata = Field(default_factory=Metadata)
    agent: Agent = Field(default_factory=Agent)
    environment: Environment = Field(default_factory=Environment)


class Defaults(_Repeats, _AgentChoice):
    test_timeout: Seconds | None = Field(None, description="The test's time limit (300).")
    remove_skills: Names | None = Field(None, description="Bundled skills to switch off.")


class SuiteEntry(Defaults):
    path: Label = Field(description="A task folder or a glob, relative to the suite.")


def _entries(value: Any) -> Any:
    if value is None or value == "auto":
        return None
    if not isinstance(value, list):
        raise ValueError("should be 'auto' or a list of paths")
    return [item if isinstance(item, dict) else {"path": item} for item in value]


class SuiteFile(Table):
    """A suite.yaml of inspect-coco."""

    name: Label | None = Field(None, description="Shown in results (the folder's name).")
    description: Any = None
    skill: Names = Field((), description="A skill's name in the enclosing plugin, or a path.")
    defaults: Defaults | None = None
    tasks: Annotated[
        tuple[SuiteEntry, ...] | None,
        BeforeValidator(
            _entries, json_schema_input_type=Literal["auto"] | list[str | SuiteEntry] | None
        ),
    ] = Field(None, description="'auto' takes every task below the suite.")
    exclude: Names = Field((), description="Folders or globs to leave out.")

    @model_validator(mode="before")
    @classmethod
    def _empty_file(cls, data: Any) -> Any:
        return {} if data is None else data
