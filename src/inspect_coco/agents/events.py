"""What all event readers share: JSON among noise, tool calls, and signs of a skill's use."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from inspect_ai.model import ModelUsage

from inspect_coco.agents.faults import Fault
from inspect_coco.agents.placement import Placed
from inspect_coco.agents.transcript import Transcript
from inspect_coco.secrets import Secrets

_OBJECT = re.compile(r'\{\s*"')
# Each false start may cost a pass over the line.
_MAX_STARTS = 50
_NOISE_KEPT = 2000
_MAX_NAMES = 2000
_MAX_COMMAND = 20_000
_DECODER = json.JSONDecoder(strict=False)
_SEPARATOR = re.compile(r"&&|\|\||[;|\n]")
_NOT_THE_PROGRAM = re.compile(r"\w+=.*|sudo|env|time|exec|timeout|\d+[smh]?")
_SHELL_STEPS = ("cd", "export", "set", "source", ".")
_READERS = ("cat", "sed", "head", "tail", "nl", "less", "more", "bat", "awk")
_SKILL_FILE = re.compile(r"\.(?:claude|agents|codex|cortex|snowflake)/(?:\S*/)?([^\s/]+)/SKILL\.md")


@dataclass(frozen=True)
class _Call:
    tool: str
    command: str
    path: str
    skill: str


class Reader:
    """Reads one run of one CLI. A subclass turns its events into calls of these methods."""

    def __init__(self, secrets: Secrets, placed: Sequence[Placed] = ()) -> None:
        self.transcript = Transcript(secrets)
        self.usage: dict[str, ModelUsage] = {}
        self.model: str | None = None
        self.version: str | None = None
        # The model has replied; it has used a tool; the CLI has ended its run in good order.
        self.started = self.acted = self.finished = False
        self.turn_limit = False
        # Why the CLI gave up, or is waiting to try again, and for how long it has waited in all.
        self.fault: Fault | None = None
        self.waited = 0.0
        self.offered: list[str] | None = None
        # Why the CLI passed over a plugin or a skill.
        self.load_errors: list[str] = []
        self.failed_commands: list[str] = []
        self._secrets = secrets
        self._placed = placed
        self._loaded: list[str] = []
        self._calls: dict[str, _Call] = {}
        self._noise = ""
        self._noise_size = 0

    def event(self, event: dict[str, Any]) -> None:
        raise NotImplementedError

    def request(self, headers: Mapping[str, str], body: dict[str, Any]) -> None:
        """Look at a model call, when calls go through the host. Only the first few are shown."""

    def is_built_in(self, name: str) -> bool:
        """Whether this name is known to stand for a skill that comes with the CLI."""
        return False

    @property
    def loaded(self) -> list[str]:
        """A skill call counts from when it is made, and no longer if it fails."""
        pending = (call.skill for call in self._calls.values() if call.skill)
        return list(dict.fromkeys([*self._loaded, *pending]))

    def line(self, line: str) -> None:
        position = 0
        for start, end, event in _objects(line):
            self._add_noise(line[position:start])
            self.note_noise()
            position = end
            self.event(event)
        self._add_noise(line[position:])

    def note_noise(self) -> None:
        """Put what was printed since the last event in the transcript."""
        text = self._noise
        if (cut := self._noise_size - len(text)) > 0:
            text = f"{self._secrets.mask_excerpt(text)}\n[{cut:,} characters of output cut]"
        self._noise, self._noise_size = "", 0
        if text:
            self.transcript.note(text.strip())

    def offer(self, names: Sequence[object]) -> None:
        more = (self.transcript.name(name) for name in names if isinstance(name, str))
        self.offered = list(dict.fromkeys([*(self.offered or ()), *more]))[:_MAX_NAMES]

    def load(self, name: str) -> None:
        _remember(self._loaded, self.transcript.name(name))

    def call(self, id: str, tool: str, arguments: dict[str, Any]) -> None:
        self.started = self.acted = True
        self.transcript.call(id, tool, arguments, self.model)

        def argument(of: str, *keys: str) -> str:
            values = (arguments.get(key) for key in keys if tool.lower() == of)
            text = next((value for value in values if isinstance(value, str)), "")
            return self.transcript.clean(text, _MAX_COMMAND)

        skill = argument("skill", "skill", "command", "name").strip().lstrip("/$").split()
        if len(self._calls) < _MAX_NAMES:
            self._calls[id] = _Call(
                tool,
                argument("bash", "command"),
                argument("read", "file_path"),
                self.transcript.name(skill[0]) if skill else "",
            )

    def result(self, id: str, output: str, failed: bool) -> None:
        call = self._calls.pop(id, _Call("unknown", "", "", ""))
        self.transcript.result(id, call.tool, output, failed)
        if call.skill and not failed:
            self.load(call.skill)
        for name in self._skills_read(call, output):
            self.load(name)
        programs = [name for name, _ in _steps(call.command) if name not in _SHELL_STEPS]
        if failed and programs:
            _remember(self.failed_commands, self.transcript.name(programs[0]))

    def _skills_read(self, call: _Call, output: str) -> Iterator[str]:
        """To read a skill's file is to load it: Codex has no other way, and routers ask for it."""
        if "SKILL.md" not in call.command + call.path:
            return
        ours = [placed for placed in self._placed if placed.is_shown_in(output)]
        yield from (placed.skill.name for placed in ours)
        if "description" in output:
            reads = (step for program, step in _steps(call.command) if program in _READERS)
            named = {placed.folder.rpartition("/")[2] for placed in ours}
            for folder in _SKILL_FILE.findall(" ".join([call.path, *reads])):
                if folder not in named and not re.search(r"[*?$]", folder):
                    yield folder

    def _add_noise(self, text: str) -> None:
        if text.strip():
            self._noise += text[: _NOISE_KEPT - len(self._noise)]
            self._noise_size += len(text)


def usage_of(input: object, output: object, read: object, written: object) -> ModelUsage:
    """Counts as events give them, perhaps null. Cached tokens lie outside `input`."""
    counts = [n if isinstance(n, int) and n > 0 else 0 for n in (input, output, read, written)]
    return ModelUsage(
        input_tokens=counts[0],
        output_tokens=counts[1],
        input_tokens_cache_read=counts[2],
        input_tokens_cache_write=counts[3],
        total_tokens=sum(counts),
    )


def anthropic_usage(usage: Mapping[str, Any]) -> ModelUsage:
    kinds = ("input", "output", "cache_read_input", "cache_creation_input")
    return usage_of(*(usage.get(f"{kind}_tokens") for kind in kinds))


def text_of(content: object) -> str:
    """The text of content that may be a string, a block or a list of blocks."""
    match content:
        case str() | None:
            return content or ""
        case {"text": str(text)}:
            return text
        case list():
            return "\n".join(text_of(block) for block in content if not isinstance(block, list))
        case {"type": "image"}:
            return "[image]"
    return json.dumps(content, ensure_ascii=False)


def texts_of(messages: object, *roles: str) -> Iterator[str]:
    """What some roles say in a model call."""
    for message in messages if isinstance(messages, list) else ():
        if isinstance(message, dict) and message.get("role") in roles:
            yield text_of(message.get("content"))


def _objects(line: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Each event in a line, with its start and end. Noise with no line end may come before it."""
    position = misses = 0
    while match := _OBJECT.search(line, position):
        try:
            value, end = _DECODER.raw_decode(line, match.start())
        except (ValueError, RecursionError):
            value, end = {}, match.end()
            misses += 1
        if isinstance(value.get("type"), str):
            yield match.start(), end, value
        position = end
        if misses == _MAX_STARTS:
            # Past this much broken JSON, only an event at the line's end is looked for.
            misses += 1
            starts = [found.start() for found in re.finditer(r'\{\s*"type"', line[position:])]
            position += starts[-_MAX_STARTS:][0] if starts else len(line)
        elif misses > 2 * _MAX_STARTS:
            return


def _steps(command: str) -> Iterator[tuple[str, str]]:
    """Roughly, each simple command of a line with its program."""
    for step in _SEPARATOR.split(command):
        words = (word.strip("'\"(){}") for word in step.split())
        program = next((w for w in words if w and not _NOT_THE_PROGRAM.fullmatch(w)), "#")
        if not program.startswith("#"):
            yield program.rpartition("/")[2], step


def _remember(names: list[str], name: str) -> None:
    if name not in names and len(names) < _MAX_NAMES:
        names.append(name)
