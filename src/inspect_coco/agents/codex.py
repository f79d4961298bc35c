"""OpenAI's Codex, through `codex exec`."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from inspect_coco.agents.cli import ALL_SKILLS, CliAgent, Launch, Setting
from inspect_coco.agents.events import Reader, text_of, texts_of
from inspect_coco.agents.faults import Fault
from inspect_coco.agents.gateway.upstream import Api
from inspect_coco.agents.placement import Layout

_API = Api(
    url_variable="OPENAI_BASE_URL",
    default_url="https://api.openai.com/v1",
    paths=("/responses", "/responses/compact"),
    logins={"CODEX_API_KEY": "authorization", "OPENAI_API_KEY": "authorization"},
    advice="A ChatGPT login cannot go through the host: make an API key.",
)
_BUNDLED = "/.codex/skills/.system"
_SPEECH = ("agent_message", "reasoning", "error")


class Codex(CliAgent):
    name = "codex"
    program = "codex"
    packaged = "codex_cli_bin/bin/codex"
    install_advice = "On Linux, `pip install openai-codex-cli-bin` brings it."
    # Codex loads plugins only from a marketplace, so their skills are linked in one by one.
    layout = Layout(".agents/skills", ".agents/local-plugins", lambda _: None)
    api = _API
    limits_turns = False

    def launch(self, setting: Setting) -> Launch:
        settings = setting.job.task.settings
        # The host waits out refusals. These retries are for a reply that breaks off.
        provider = (
            f'{{name="host",base_url="{setting.url}",wire_api="responses",'
            "request_max_retries=0,stream_max_retries=4}"
        )
        config = [f"model_providers.host={provider}", "model_provider=host"]
        # Both would call other hosts, at the start and at the end.
        config += ["analytics.enabled=false", "features.plugins=false"]
        if not setting.has_network:
            # The search is the provider's, and would get past the sandbox.
            config.append("web_search=disabled")
        if ALL_SKILLS in settings.remove_skills:
            config.append("skills.bundled.enabled=false")
        elif settings.remove_skills:
            paths = (f"{setting.home}{_BUNDLED}/{name}/SKILL.md" for name in settings.remove_skills)
            off = (
                f"{{path={json.dumps(path, ensure_ascii=False)},enabled=false}}" for path in paths
            )
            config.append(f"skills.config=[{','.join(off)}]")
        arguments = ["exec", "--json", "--skip-git-repo-check", "--ephemeral"]
        arguments += ["--dangerously-bypass-approvals-and-sandbox"]
        arguments += [f"--model={settings.model}"] if settings.model else []
        arguments += [*(f"--config={line}" for line in config), "-"]
        mentions = "".join(
            f"[${one.skill.folder_name}]({setting.home}/{one.folder}/SKILL.md)\n\n"
            for one in setting.forced
        )
        unset = (*_API.logins, "CODEX_HOME")
        return Launch(arguments, mentions + setting.job.instruction, unset=unset)

    def reader(self, setting: Setting) -> Reader:
        return _Events(setting)


class _Events(Reader):
    """The events name neither the model, the version nor any skill. The calls do."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting.job.box.secrets, setting.placement.skills)
        self._open: set[str] = set()
        self._bundled: set[str] = set()
        self._own: set[str] = set()

    def is_built_in(self, name: str) -> bool:
        return name in self._bundled - self._own

    def request(self, headers: Mapping[str, str], body: dict[str, Any]) -> None:
        if version := re.match(r"codex\w*/(\S+)", headers.get("user-agent", "")):
            self.version = self.transcript.name(version[1])
        self.model = self.model or self.transcript.name(str(body.get("model")))
        for text in texts_of(body.get("input"), "developer", "user"):
            if named := re.match(r"<skill>\s*<name>(.+?)</name>", text):
                self.load(named[1])
            listing = text.partition("### Available skills\n")[2]
            roots = dict(re.findall(r"^- `(\w+)` = `(.+)`$", text, re.M))
            for name, path in re.findall(r"^- (.+?):(?: .*)? \(file: (.+)\)$", listing, re.M):
                is_bundled = _BUNDLED in roots.get(path.partition("/")[0], path)
                (self._bundled if is_bundled else self._own).add(name)
                self.offer([name])
        if self.offered is None and "/SKILL.md" not in json.dumps(body.get("input")):
            # With no skill at all there is no list. One in a form unknown here tells nothing.
            self.offer([])

    def event(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "item.started" | "item.completed", "item": dict(item)}:
                kind = str(item.pop("type", "unknown"))
                is_done = event["type"] == "item.completed"
                if kind not in _SPEECH:
                    self._tool(kind, item, is_done)
                elif is_done:
                    self._speech(kind, text_of(item.get("text") or item.get("message")))
            case {"type": "error", "message": str(message)}:
                self.transcript.note(message)
            case {"type": "turn.completed"}:
                self.finished = True
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                self.fault = Fault("other", self.transcript.clean(message))

    def _speech(self, kind: str, text: str) -> None:
        if kind == "error":
            self.transcript.note(text)
        else:
            self.started = True
            (self.transcript.think if kind == "reasoning" else self.transcript.say)(
                text, self.model
            )

    def _tool(self, kind: str, item: dict[str, Any], is_done: bool) -> None:
        id, status = str(item.pop("id", "")), item.pop("status", None)
        outputs = [item.pop(key, None) for key in ("aggregated_output", "result", "error")]
        if id not in self._open:
            self._open.add(id)
            if kind == "command_execution":
                self.call(id, "bash", {"command": _unwrapped(str(item.get("command")))})
            else:
                self.call(id, kind, item)
        if is_done:
            self._open.discard(id)
            output = text_of(next(filter(None, outputs), ""))
            if code := item.get("exit_code"):
                output = f"Exit code {code}\n{output}".strip()
            self.result(id, output, status in ("failed", "declined"))


def _unwrapped(command: str) -> str:
    """The model's own line, from `bash -lc LINE`. Splitting a long one would take too long."""
    with suppress(ValueError):
        if len(command) < 100_000 and (words := shlex.split(command))[1:-1] in (["-lc"], ["-c"]):
            return words[-1]
    return command
