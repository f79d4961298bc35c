"""The agents that are plain programs: `--agent-cmd`, `oracle` and `nop`."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from inspect_ai.model import ChatMessageAssistant

from inspect_coco.agents.base import Agent, AgentResult, Job
from inspect_coco.agents.install import install_plainly
from inspect_coco.box.archive import Archive, members
from inspect_coco.box.box import CONTROL, Command
from inspect_coco.box.shell import quote
from inspect_coco.box.stream import Ending, stream
from inspect_coco.errors import BadInput, EpochError, NotReady, Problem
from inspect_coco.filetree import Entry
from inspect_coco.sandboxes.request import PROGRAMS_DIR, Program
from inspect_coco.tasks.model import Task

# EX_TEMPFAIL, by which a program says that it had no fair chance.
INFRASTRUCTURE_EXIT = 75
_CANNOT_START = (126, 127)
# What bash, env and the loader say of a program whose interpreter or libraries are missing.
_START_FAILURE = re.compile(
    rf"bash: (line 1: )?{PROGRAMS_DIR}/.*|(/usr/bin/)?env: .*|.*error while loading shared libr.*"
)
_SYSTEM = ("/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/etc/", "/proc/", "/dev/")
_KEPT = 256 << 10
_INTERPRETER = re.compile(r"(ba|z)?sh|python[\d.]*|node|perl|ruby")
_WORD = re.compile(r"""\s*((?:[^\s'"\\;&|<>()$`]|'[^']*'|"[^"$`\\]*")+)(?=[\s;&|<>]|$)""")
_ASSIGNMENT = re.compile(r"\w+=")


class Nop(Agent):
    name = "nop"
    observable = False

    async def run(self, job: Job) -> AgentResult:
        return AgentResult(Ending(exit_code=0))


class Oracle(Agent):
    name = "oracle"
    observable = False

    def problems(self, task: Task) -> list[Problem]:
        cause = "is missing, and the oracle agent has nothing else to run"
        return [] if task.has_solution else [Problem(task.folder / "solution/solve.sh", cause)]

    async def run(self, job: Job) -> AgentResult:
        task = job.task
        is_harbor = task.format == "harbor"
        folder = "/solution" if is_harbor else f"{CONTROL}/solution"
        files = [
            replace(member, mode=member.mode | 0o555) if member.path == "solve.sh" else member
            for member in members(task.solution, mend_scripts=True)
        ]
        await job.box.upload(Archive(files), folder, job.user)
        await install_plainly(job.box, job.bundles, job.user)
        line = f"{folder}/solve.sh" if is_harbor else f"bash {folder}/solve.sh"
        return await _run_program(job, line, b"")


class CommandAgent(Agent):
    """Any program. If it lives on the host, it is shown read-only in the sandbox."""

    name = "command"
    observable = False

    def __init__(self, line: str) -> None:
        self.identity = self._line = line

    def check(self, tasks: Sequence[Task], sandbox: str) -> None:
        words = _leading_words(self._line)
        if words and _INTERPRETER.fullmatch(Path(_unquoted(words[0])).name):
            found = words[1:2] and _host_file(_unquoted(words[1]), tasks)
            word = words[1] if found else None
        else:
            found = words and _host_program(_unquoted(words[0]), tasks)
            word = words[0] if found else None
        if not (word and found):
            return
        _require_runnable(found, directly=word is words[0])
        self.programs = (Program(self.name, found),)
        self.identity = f"{self._line}\n{Entry('', found, 0).sha256}"
        inside = quote(f"{PROGRAMS_DIR}/{self.name}/{found.name}")
        if word is words[0] and "/" not in word[1]:
            # The sandbox's own program of that name comes first.
            inside = f'"$(type -P {word[1]} || echo {inside})"'
        self._line = self._line[: word.start(1)] + inside + self._line[word.end(1) :]

    async def run(self, job: Job) -> AgentResult:
        await install_plainly(job.box, job.bundles, job.user)
        settings = job.task.settings
        hints = {
            "INSPECT_COCO_MODEL": settings.model,
            "INSPECT_COCO_MAX_TURNS": settings.max_turns,
        }
        env = {**job.env, **{name: str(value) for name, value in hints.items() if value}}
        result = await _run_program(replace(job, env=env), self._line, job.instruction.encode())
        ending = result.ending
        if ending.exit_code == INFRASTRUCTURE_EXIT:
            said = ending.stderr.strip() or "".join(m.text for m in result.messages).strip()
            message = f"the agent exited {INFRASTRUCTURE_EXIT}: {said[-600:]}".rstrip(": ")
            return replace(result, error=EpochError("agent_reported", message, transient=True))
        if ending.exit_code in _CANNOT_START and (why := await self._never_started(job, result)):
            fix = "Install it in the image, or give its path here, in quotes if it has spaces."
            return replace(result, error=NotReady(f"--agent-cmd: {why}. {fix}"))
        return result

    async def _never_started(self, job: Job, result: AgentResult) -> str | None:
        """Tell a program that could not start from one that failed with the same code."""
        said = result.ending.stderr.strip()
        if self.programs and not result.messages and _START_FAILURE.fullmatch(said):
            return f"the program cannot start in the sandbox ({said})"
        for word in _leading_words(self._line)[:1]:
            program = _unquoted(word)
            body = f"cd {quote(job.box.workdir)}; section kind; type -t {quote(program)}"
            if not (await job.box.script(body, user=job.user))["kind"].strip():
                return f"{program} was not found"
        return None


def _require_runnable(path: Path, *, directly: bool) -> None:
    if not os.access(path, os.R_OK | (os.X_OK if directly else 0)):
        raise BadInput(Problem(path, "cannot be run as the agent; chmod +rx it"))
    with path.open("rb") as file:
        first = file.readline(1000)
    is_shell = path.suffix in (".sh", ".bash") or (directly and b"#!" in first[:5])
    if is_shell and first.endswith(b"\r\n"):
        raise BadInput(Problem(path, "has Windows line ends; save it with LF", "line 1"))


async def _run_program(job: Job, line: str, stdin: bytes) -> AgentResult:
    output = _BothEnds()
    command = Command("agent", line, job.task.settings.timeout_sec, job.env, job.user)
    ending = await stream(job.box, command, stdin, output.add)
    head, cut, tail = output.parts()
    secrets = job.box.secrets
    text = secrets.mask(head + tail)
    if cut:
        text = (
            f"{secrets.mask_excerpt(head)}\n[{cut:,} characters cut]\n{secrets.mask_excerpt(tail)}"
        )
    return AgentResult(ending, [ChatMessageAssistant(content=text)] if text else [])


class _BothEnds:
    """The start and the end of a text of any length."""

    def __init__(self) -> None:
        self._head: list[str] = []
        self._tail: deque[str] = deque()
        self._size = self._tail_size = 0

    def add(self, text: str) -> None:
        room = max(0, _KEPT - self._size)
        self._size += len(text)
        if room:
            self._head.append(text[:room])
        if rest := text[room:][-_KEPT:]:
            self._tail.append(rest)
            self._tail_size += len(rest)
            while self._tail_size - len(self._tail[0]) >= _KEPT:
                self._tail_size -= len(self._tail.popleft())

    def parts(self) -> tuple[str, int, str]:
        head, tail = "".join(self._head), "".join(self._tail)[-_KEPT:]
        return head, self._size - len(head) - len(tail), tail


def _leading_words(line: str) -> list[re.Match[str]]:
    """The program and its first argument, where they are plain words."""
    words: list[re.Match[str]] = []
    position = 0
    while len(words) < 2 and (word := _WORD.match(line, position)):
        position = word.end()
        if words or not _ASSIGNMENT.match(word[1]):
            words.append(word)
    return words


def _unquoted(word: re.Match[str]) -> str:
    return os.path.expanduser("".join(shlex.split(word[1])))


def _host_program(word: str, tasks: Sequence[Task]) -> Path | None:
    if "/" in word:
        return _host_file(word, tasks)
    # Builtins and system tools are the sandbox's own; only what the user installed is brought in.
    if word in ("pytest", "pip", "pip3", "uv") or shutil.which(word, path=os.defpath):
        return None
    found = shutil.which(word)
    return _host_file(found, tasks) if found else None


def _host_file(word: str, tasks: Sequence[Task]) -> Path | None:
    path = Path(os.path.realpath(word))
    if not os.path.isfile(path) or str(path).startswith(_SYSTEM):
        return None
    for task in tasks:
        is_starter = os.path.normpath(word) in task.starter.files
        hidden = (task.folder / part for part in ("tests", "solution"))
        if is_starter or any(path.is_relative_to(folder) for folder in hidden):
            return None
    return path
