"""What the agents that are a vendor's CLI share: all but the launch command and the event reader.

An epoch goes: install the skills and find the CLI (one script), run it, and judge whether it had
a fair chance.
"""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from typing import ClassVar

from inspect_coco.agents.base import Agent, AgentResult, Job
from inspect_coco.agents.chance import Attempt, unfair
from inspect_coco.agents.events import Reader
from inspect_coco.agents.gateway.forward import Forwarder
from inspect_coco.agents.gateway.relay import Relay, start_script
from inspect_coco.agents.gateway.upstream import Api, Upstream, find_upstream
from inspect_coco.agents.locate import HostCli, find_cli
from inspect_coco.agents.placement import Layout, Placed, Placement, place
from inspect_coco.box.archive import Archive
from inspect_coco.box.box import CONTROL, Command, Wrecked
from inspect_coco.box.shell import array, quote
from inspect_coco.box.stream import stream
from inspect_coco.errors import EpochError, NotReady
from inspect_coco.skills import under_test
from inspect_coco.tasks.model import Task

# In `remove_skills`: every skill that comes with the CLI.
ALL_SKILLS = "__all__"
# On these a host program can be shown.
_OWN_SANDBOXES = ("bwrap", "docker", "k8s")
_CANNOT_EXECUTE = (126, 127)


@dataclass(frozen=True)
class Setting:
    """What a launch command is made from."""

    job: Job
    home: str
    placement: Placement
    # What the agent's `survey` printed, by section.
    found: Mapping[str, str]
    # Where the CLI reaches its model, if that is through the host.
    url: str

    @property
    def forced(self) -> list[Placed]:
        return [one for one in self.placement.skills if one.under_test and self.job.force_skill]

    @property
    def has_network(self) -> bool:
        return self.job.task.settings.network_mode == "public"


@dataclass(frozen=True)
class Launch:
    arguments: Sequence[str]
    # Goes to standard input.
    prompt: str
    env: Mapping[str, str] = field(default_factory=dict)
    # Variables of the image or the task that would send the CLI elsewhere.
    unset: Sequence[str] = ()
    # Bash to run first.
    prelude: str = ""


class CliAgent(Agent):
    program: ClassVar[str]
    # The maker's Python package that holds the binary, and its path there.
    packaged: ClassVar[str | None] = None
    install_advice: ClassVar[str]
    layout: ClassVar[Layout]
    # Set if model calls go through the host.
    api: ClassVar[Api | None] = None
    # Otherwise the host refuses calls past the limit.
    limits_turns: ClassVar[bool] = True
    # More bash for the set-up script. It runs in `$home`, with `$workdir` and `${cli[@]}` set.
    survey: ClassVar[str] = ""

    def __init__(self) -> None:
        self.upstream: Upstream | None = None
        self._host: HostCli | None = None
        self._host_first = False

    def launch(self, setting: Setting) -> Launch:
        raise NotImplementedError

    def reader(self, setting: Setting) -> Reader:
        raise NotImplementedError

    def log_in(self, tasks: Sequence[Task]) -> None:
        """Find the login on the host. Raises NotReady."""
        if self.api:
            self.upstream = find_upstream(self.api)
            self.secrets = self.upstream.secrets

    @property
    def login_fix(self) -> str:
        upstream = self.upstream
        return f"Check {upstream.login} and {upstream.api.url_variable}." if upstream else ""

    def check(self, tasks: Sequence[Task], sandbox: str) -> None:
        missing = []
        # bwrap has no image: a CLI in the host's /usr would only pass for one.
        self._host_first = sandbox == "bwrap"
        if sandbox in _OWN_SANDBOXES and (host := find_cli(self.program, self.packaged)):
            self._host, self.programs = host, (host.program,)
            self.identity = f"{self.program} {host.digest}"
        elif self._host_first:
            missing.append(f"`{self.program}` is not on PATH. {self.install_advice}")
        try:
            self.log_in(tasks)
        except NotReady as error:
            missing.append(str(error))
        if missing:
            raise NotReady(self.not_ready(missing))

    def not_ready(self, missing: Sequence[str]) -> str:
        return "\n".join([f"The {self.name} agent cannot run yet:", *(f"- {m}" for m in missing)])

    async def run(self, job: Job) -> AgentResult:
        setting = await self._set_up(job)
        launch, reader = self.launch(setting), self.reader(setting)
        limit, stop_when = job.task.settings.timeout_sec, job.stop_when
        cli = setting.found["cli"].split("\0")[:-1]
        command = Command(
            "agent",
            "exec " + " ".join(map(quote, [*cli, *launch.arguments])),
            limit,
            {**job.env, "HOME": setting.home, **launch.env},
            job.user,
            prelude=self._prelude(launch),
        )
        attempt = Attempt(reader, limit)
        async with AsyncExitStack() as stack:
            if self.upstream:
                turns = None if self.limits_turns else job.task.settings.max_turns
                client = await stack.enter_async_context(self.upstream.client())
                attempt.calls = calls = Forwarder(self.upstream, client, reader.request, turns)
                relay = Relay(job.box, job.user, int(setting.found["port"]), limit, calls.answer)
                attempt.relay = await stack.enter_async_context(relay)
            done = (lambda: stop_when(_spelled(job, reader, reader.loaded))) if stop_when else None
            ending = await stream(job.box, command, launch.prompt.encode(), reader.line, done)
            attempt.end(ending)
        if not (attempt.has_worked or self.upstream or attempt.reader.finished):
            attempt.has_worked = await _wrote_files(job)
        error = self.error(setting, attempt)
        if ending.exit_code in _CANNOT_EXECUTE and not attempt.has_worked:
            error = self._cannot_run(cli[-1], attempt.last_words)
        return _result(job, attempt, error)

    def error(self, setting: Setting, attempt: Attempt) -> EpochError | NotReady | None:
        return unfair(attempt, self.name, self.login_fix)

    async def _set_up(self, job: Job) -> Setting:
        box, placement = job.box, place(job.bundles, self.layout)
        skills = f'"$home"/{self.layout.skills}'
        body = (
            f"home={quote(box.home)} workdir={quote(box.workdir)}\n"
            f"[[ -d $home && -w $home ]] || home={CONTROL}/home\n"
            f'mkdir -p {skills} && cd "$home" || exit\n'
            'section home; printf %s "$home"\n'
        )
        if folder := job.task.image_skills_dir:
            body += _copy_image_skills(folder, skills, _tested_names(job))
        payload = b""
        if placement.members:
            archive = await asyncio.to_thread(Archive, placement.members)
            source, payload = await box.stage(archive, job.user)
            body += array("old", placement.folders)
            body += f'rm -rf "${{old[@]}}" && unpack {source} . || exit\n'
        body += self._choose_cli() + f"if [[ $cli ]]; then\n{self.survey}\n"
        body += f"{start_script() if self.api else ''}:\nfi"
        found = await box.script(body, payload=payload, user=job.user)
        if not found["cli"].strip("\0"):
            raise NotReady(
                f"The sandbox has no `{self.program}`, and this machine has no Linux build of it "
                f"that can be shown there. Install it in the image. {self.install_advice}"
            )
        if self.api and not found["port"].isdecimal():
            raise EpochError("sandbox", f"{self.name} needs python3 or perl in the sandbox")
        url = f"http://127.0.0.1:{found['port']}" if self.api else ""
        return Setting(job, found["home"], placement, found, url)

    def _choose_cli(self) -> str:
        """Bash that sets `cli`: the image's own if it has one, else the host's."""
        own = f"PATH=$PATH:$home/.local/bin type -P {self.program}"
        body = "cli=()\n" if self._host_first else f'cli=("$({own})")\n'
        if host := self._host:
            body += f"if [[ ! $cli ]]; then\ncli=({quote(host.inside)})\n"
            if interpreter := host.interpreter:
                # As when a script names the Python of a virtual environment on the host.
                name = "python3" if interpreter.name.startswith("python") else interpreter.name
                body += f'[[ -x {quote(str(interpreter))} ]] || cli=({quote(name)} "$cli")\n'
            body += "fi\n"
        return body + 'section cli; printf "%s\\0" "${cli[@]}"\n'

    def _prelude(self, launch: Launch) -> str:
        unset = [name for name in launch.unset if name not in launch.env]
        lines = [f"unset {' '.join(unset)}" if unset else "", launch.prelude]
        if self.api:
            lines.append("no_proxy=127.0.0.1,${no_proxy:-$NO_PROXY}; no_proxy=${no_proxy%,}")
            lines.append("export no_proxy NO_PROXY=$no_proxy")
        return "\n".join(lines)

    def _cannot_run(self, path: str, said: str) -> NotReady:
        if self._host and path == self._host.inside:
            return NotReady(
                f"This machine's {self._host.file} cannot run in the sandbox ({said}). "
                f"Use an image that has `{self.program}`. {self.install_advice}"
            )
        return NotReady(f"The sandbox's {path} cannot run ({said}). {self.install_advice}")


def _result(job: Job, attempt: Attempt, error: EpochError | NotReady | None) -> AgentResult:
    reader, calls = attempt.reader, attempt.calls
    usage = (calls and calls.usage) or reader.usage
    usage = {reader.transcript.name(model): used for model, used in usage.items()}
    busiest = max(usage, key=lambda model: usage[model].total_tokens, default=reader.model)
    offered, loaded = reader.offered, _spelled(job, reader, reader.loaded)
    is_known = reader.started or (reader.finished and reader.offered is not None)
    return AgentResult(
        attempt.ending,
        reader.transcript.messages(),
        usage,
        # The CLI may know its model by an alias, such as "auto".
        model=reader.model if reader.model in usage else busiest,
        version=reader.version,
        turn_limit=attempt.turn_limit,
        skills_offered=offered and _spelled(job, reader, offered),
        skills_loaded=loaded if loaded or is_known else None,
        failed_commands=reader.failed_commands,
        error=error,
        load_errors=reader.load_errors,
    )


def _tested_names(job: Job) -> set[str]:
    """Also in the arm that does not install them."""
    skills = under_test(job.task.bundles)
    return {name for skill in skills for name in (skill.name, skill.folder_name)}


def _spelled(job: Job, reader: Reader, names: Sequence[str]) -> list[str]:
    """A skill that comes with the CLI, such as `code-review`, may have the name of ours."""
    namesakes = {name for name in _tested_names(job) if reader.is_built_in(name)}
    return [f"{name} (built in)" if name in namesakes else name for name in names]


def _copy_image_skills(folder: str, target: str, names: set[str]) -> str:
    """The skills under test come from the host or, in the arm without them, not at all."""
    return (
        f"for path in {quote(folder)}/*; do\n"
        f"case ${{path##*/}} in {'|'.join(map(quote, ['', *sorted(names)]))}) continue; esac\n"
        f'[[ ! -e $path || $path -ef {target}/${{path##*/}} ]] || cp -RH "$path" {target} || exit\n'
        "done\n"
    )


async def _wrote_files(job: Job) -> bool:
    """A CLI that is killed may not have printed what it did. Hidden files are its own."""
    body = (
        f"cd {quote(job.box.workdir)}; section new\n"
        f"find . -xdev -name '.?*' -prune -o -type f -newer {CONTROL}/opened -print | head -n 1"
    )
    with suppress(Wrecked):
        return bool((await job.box.script(body, user=job.user))["new"].strip())
    return True
