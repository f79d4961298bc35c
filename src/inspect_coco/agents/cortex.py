"""Snowflake's Cortex Code, through `cortex exec`. It calls Snowflake itself."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from inspect_coco import snowflake
from inspect_coco.agents.chance import Attempt
from inspect_coco.agents.cli import CliAgent, Launch, Setting
from inspect_coco.agents.placement import Layout, listed_skills
from inspect_coco.agents.stream_json import StreamJson
from inspect_coco.box.shell import quote
from inspect_coco.errors import EpochError, NotReady, Problem
from inspect_coco.skills import Bundle
from inspect_coco.skills.layout import MANIFEST_FOLDERS
from inspect_coco.tasks.model import Task

_HOME = ".snowflake/cortex"
_WITHOUT = (
    "These agents need no Snowflake set-up: --agent claude-code, --agent codex, "
    "--agent react --model PROVIDER/NAME, --agent oracle, --agent nop and --agent-cmd CMD."
)


def _plugin_folders(bundle: Bundle) -> list[Path]:
    listed = listed_skills(bundle, *MANIFEST_FOLDERS) or ["skills"]
    return [bundle.root / path for path in listed if isinstance(path, str)]


class Cortex(CliAgent):
    name = "coco"
    uses_snowflake = True
    program = "cortex"
    install_advice = (
        "To install it: curl -LsS https://ai.snowflake.com/static/cc-scripts/install.sh | sh"
    )
    layout = Layout(f"{_HOME}/skills", f"{_HOME}/plugins", _plugin_folders, follows_links=False)
    survey = (
        'section version; timeout 20 "${cli[@]}" --version </dev/null 2>/dev/null | head -c 200\n'
        f"show settings {_HOME}/settings.json 1000000"
    )

    def problems(self, task: Task) -> list[Problem]:
        cause = "coco needs the network to reach Snowflake; claude-code and codex work without it"
        is_cut_off = task.settings.network_mode == "no-network"
        return [Problem(task.folder / "task.toml", cause, "network_mode")] if is_cut_off else []

    def log_in(self, tasks: Sequence[Task]) -> None:
        # The runner makes the login. It is looked for here so as to name all that is missing.
        for name in dict.fromkeys(task.settings.connection for task in tasks):
            snowflake.resolve_connection(name)

    @property
    def login_fix(self) -> str:
        return "Run `inspect-coco doctor` to check the Snowflake connection."

    def not_ready(self, missing: Sequence[str]) -> str:
        return f"{super().not_ready(missing)}\n{_WITHOUT}"

    def launch(self, setting: Setting) -> Launch:
        settings = setting.job.task.settings
        arguments = ["exec", "--file", "-", "--format", "json", "--bypass", "--no-history"]
        for flag, value in (
            ("--workdir", setting.job.box.workdir),
            ("--connection", settings.connection),
            ("--model", settings.model),
            ("--max-turns", settings.max_turns),
        ):
            arguments += [flag, str(value)] if value else []
        env = {"CORTEX_CHANNEL": os.environ.get("INSPECT_COCO_CHANNEL") or "stable"}
        if settings.remove_skills:
            env["CORTEX_DISABLE_BUNDLED_SKILLS"] = ",".join(settings.remove_skills)
        path = quote(f"{setting.home}/{_HOME}/settings.json")
        prelude = f"printf %s {quote(json.dumps(_settings(setting)))} >{path} || exit"
        return Launch(arguments, _prompt(setting), env, prelude=prelude)

    def reader(self, setting: Setting) -> StreamJson:
        return _Events(setting)

    def error(self, setting: Setting, attempt: Attempt) -> EpochError | NotReady | None:
        reader = attempt.reader
        said = f"{attempt.last_words} {reader.fault.reason if reader.fault else ''}".strip()
        has_answered = reader.started and reader.finished
        if not has_answered and snowflake.is_trial_refusal(said):
            return NotReady(
                f"coco: Snowflake does not let this account run the CLI unattended ({said}). "
                f"Use a paid account, or a dedicated Cortex Code trial. {_WITHOUT}"
            )
        # The variable that removes skills is not a documented one, so its effect is checked.
        ours = {placed.skill.name for placed in setting.placement.skills}
        for name in set(setting.job.task.settings.remove_skills) - ours:
            if name in reader.loaded:
                message = f"the agent loaded {name!r}, though remove_skills names it"
                return EpochError("skill_not_removed", message)
        return super().error(setting, attempt)


class _Events(StreamJson):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting.job.box.secrets, setting.placement.skills)
        version = re.search(r"\d+\.\d\S*", setting.found["version"])
        self.version = self._printed_version = version and self.transcript.name(version[0])
        self._invoked = re.findall(r"(?<!\S)\$([\w:-]+)", _prompt(setting))

    def event(self, event: dict[str, Any]) -> None:
        super().event(event)
        self.version = self._printed_version or self.version
        # `$name` in a prompt loads a skill, perhaps with no event.
        while self.started and self._invoked:
            name = self._invoked.pop(0)
            if any(name in (known, known.rpartition(":")[2]) for known in self.offered or ()):
                self.load(name)


def _prompt(setting: Setting) -> str:
    names = " ".join(f"${placed.skill.name}" for placed in setting.forced)
    return f"{names}\n\n{setting.job.instruction}" if names else setting.job.instruction


def _settings(setting: Setting) -> dict[str, Any]:
    """The image's own, with our plugins: `exec` has no flag for those."""
    try:
        own = dict(json.loads(setting.found["settings"]))
    except (ValueError, TypeError):
        own = {}
    if plugins := [f"{setting.home}/{folder}" for folder in setting.placement.plugins]:
        own["plugins"] = [*(own.get("plugins") or ()), *plugins]
    return own | {"autoUpdate": False}
