"""Claude Code, through `claude -p`."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from inspect_coco.agents.cli import ALL_SKILLS, CliAgent, Launch, Setting
from inspect_coco.agents.events import texts_of
from inspect_coco.agents.gateway.upstream import Api
from inspect_coco.agents.placement import Layout, Placed, listed_skills, manifest
from inspect_coco.agents.stream_json import StreamJson
from inspect_coco.skills import Bundle
from inspect_coco.skills.bundle import safe_name
from inspect_coco.skills.document import read_document

_API = Api(
    url_variable="ANTHROPIC_BASE_URL",
    default_url="https://api.anthropic.com",
    paths=("/v1/messages", "/v1/messages/count_tokens"),
    logins={
        "ANTHROPIC_AUTH_TOKEN": "authorization",
        "ANTHROPIC_API_KEY": "x-api-key",
        "CLAUDE_CODE_OAUTH_TOKEN": "authorization",
    },
    advice="For a subscription, `claude setup-token` prints the last of these.",
    refused=("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"),
)
_ENV = {
    # Without this, root may not skip the permission prompts.
    "IS_SANDBOX": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    # The host waits out refusals. These are for a reply that breaks off, or a lost connection.
    "CLAUDE_CODE_MAX_RETRIES": "4",
    # Or an epoch could be taken by another model than the one that is being measured.
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
}
_MANIFEST = ".claude-plugin"
_LISTING = "skills are available for use with the Skill tool"


def _plugin_folders(bundle: Bundle) -> list[Path] | None:
    listed = listed_skills(bundle, _MANIFEST)
    paths = [path for path in listed if isinstance(path, str) and path.startswith("./")]
    # Claude Code refuses a whole plugin whose `skills` has any other form.
    return [bundle.root / path for path in ("skills", *paths)] if paths == listed else None


class ClaudeCode(CliAgent):
    name = "claude-code"
    program = "claude"
    packaged = "claude_agent_sdk/_bundled/claude"
    install_advice = "On Linux, `pip install claude-agent-sdk` brings it."
    layout = Layout(".claude/skills", ".claude/local-plugins", _plugin_folders)
    api = _API
    survey = 'section on_disk; printf "%s\\n" .claude/skills/* "$workdir"/.claude/skills/*'

    def launch(self, setting: Setting) -> Launch:
        settings = setting.job.task.settings
        arguments = ["-p", "--output-format", "stream-json", "--verbose"]
        arguments += ["--dangerously-skip-permissions"]
        for flag, value in (("--model", settings.model), ("--max-turns", settings.max_turns)):
            arguments += [f"{flag}={value}"] if value else []
        for folder in setting.placement.plugins:
            arguments += ["--plugin-dir", f"{setting.home}/{folder}"]
        if not setting.has_network:
            # The search is the provider's, and would get past the sandbox.
            arguments += ["--disallowedTools=WebSearch,WebFetch"]
        # The CLI shapes its calls by the kind of login, so it gets an empty shell of ours.
        login = {self.upstream.login: "added-by-the-host"} if self.upstream else {}
        env = {**_ENV, **login, _API.url_variable: setting.url}
        ours = {one.skill.folder_name for one in setting.placement.skills if not one.plugin}
        if off := {name: "off" for name in settings.remove_skills if name not in ours}:
            arguments += ["--settings", json.dumps({"skillOverrides": off})]
        if ALL_SKILLS in off:
            env["CLAUDE_CODE_DISABLE_BUNDLED_SKILLS"] = "1"
        unset = (*_API.logins, *_API.refused, "CLAUDE_CONFIG_DIR")
        return Launch(arguments, _prompt(setting), env, unset)

    def reader(self, setting: Setting) -> StreamJson:
        return _Events(setting)


class _Events(StreamJson):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting.job.box.secrets, setting.placement.skills)
        self._on_disk = {path.rpartition("/")[2] for path in setting.found["on_disk"].splitlines()}

    def is_built_in(self, name: str) -> bool:
        return name in (self.offered or ()) and name not in self._on_disk

    def request(self, headers: Mapping[str, str], body: dict[str, Any]) -> None:
        """The events miss skills that only the model may load, and a `/name` in the prompt."""
        for text in texts_of(body.get("messages"), "user", "system"):
            if listing := text.partition(_LISTING)[2].partition("</system-reminder>")[0]:
                self.offer(re.findall(r"^- (\S+?)(?: \(|: |:?$)", listing, re.M))
            if "Base directory for this skill" in text:
                for name in re.findall(r"<command-name>/(\S+?)</command-name>", text):
                    self.load(name)


def _prompt(setting: Setting) -> str:
    """A prompt can invoke only one skill, and only one that users may. Others are quoted."""
    forced, instruction = setting.forced, setting.job.instruction
    if len(forced) == 1 and read_document(forced[0].skill.source).is_for_users:
        return f"/{_command(forced[0])} {instruction}"
    return "".join(_quoted(one, setting.home) for one in forced) + instruction


def _command(placed: Placed) -> str:
    name = placed.folder.rpartition("/")[2]
    if not (plugin := placed.plugin):
        return name
    return f"{manifest(plugin, _MANIFEST).get('name') or safe_name(plugin.name)}:{name}"


def _quoted(placed: Placed, home: str) -> str:
    return (
        f"<command-name>/{_command(placed)}</command-name>\n"
        f"Base directory for this skill: {home}/{placed.folder}\n\n{placed.body}\n\n"
    )
