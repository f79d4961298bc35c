"""Run scripts and supervised commands in one sandbox.

Scripts travel on standard input, so their variables are on no command line, and they go
straight to the provider, so Inspect's transcript holds neither them nor their output.
"""

from __future__ import annotations

import asyncio
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakKeyDictionary

import anyio
from inspect_ai.util import SandboxEnvironment, SandboxUserUnsupportedError

from inspect_coco.box.archive import CHUNK, Archive
from inspect_coco.box.shell import exports, library, quote, sections
from inspect_coco.errors import EpochError
from inspect_coco.secrets import Secrets

# Our own files in the sandbox.
CONTROL = "/var/tmp/.inspect-coco"
# Runs every script. It is told its input's length, so a provider need not end that input.
LOADER = ("bash", "-c", 'read -r n bytes; IFS= read -r -N "$n" s; exec 8<&0 </dev/null; eval "$s"')
# For housekeeping that takes milliseconds, unless a machine is badly overloaded.
SCRIPT_TIMEOUT = 300.0
TAIL_BYTES = 64 << 10
# How long past a command's own limit the host waits for its supervisor.
_GRACE = 20.0
_LIBRARY = Path(__file__).with_name("lib.sh")
_large_uploads: WeakKeyDictionary[object, asyncio.Semaphore] = WeakKeyDictionary()


class Wrecked(Exception):
    """The sandbox answers, but cannot run our script. Whose fault that is depends on when."""


@dataclass(frozen=True)
class Command:
    """A bash command line, run under a time limit."""

    # Its output is in CONTROL/<name>.out and .err.
    name: str
    line: str
    timeout: float
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    user: str | None = None
    # A file in the sandbox.
    stdin: str = "/dev/null"
    # Bash that runs in the command's own process just before it, as to extend its PATH.
    prelude: str = ""

    @property
    def stem(self) -> str:
        return f"{CONTROL}/{self.name}"


@dataclass(frozen=True)
class Finished:
    # None when the command was killed by us, or killed its supervisor.
    exit_code: int | None
    timed_out: bool
    flooded: bool
    sections: Mapping[str, str]


class Box:
    def __init__(self, sandbox: SandboxEnvironment, secrets: Secrets) -> None:
        self.sandbox = sandbox.as_type(SandboxEnvironment)  # type: ignore[type-abstract]
        self.secrets = secrets
        # These are learnt when the sandbox is opened.
        self.workdir = "."
        self.home = "/root"
        self.is_root = False
        self.opened_at = 0
        self.known_pids = ""

    async def script(
        self,
        body: str,
        *,
        payload: bytes = b"",
        user: str | None = None,
        timeout: float = SCRIPT_TIMEOUT,
    ) -> dict[str, str]:
        """Run bash with lib.sh's functions, of which `payload` prints that. Gives its sections.

        Raises Wrecked if it stops early or hangs, and EpochError if the sandbox is out of reach.
        """
        with anyio.move_on_after(timeout):
            return await self._script(body, payload, user)
        raise Wrecked("the sandbox stopped answering")

    async def stage(self, archive: Archive, user: str | None = None) -> tuple[str, bytes]:
        """The first argument for `unpack`, and the payload of the script that calls it."""
        if archive.size <= CHUNK:
            return "-", archive.read()
        path = f"{CONTROL}/{os.urandom(8).hex()}.tar"
        # Only a few at once, or a wide run would hold a chunk in memory for each of its epochs.
        async with _large_uploads.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(3)):
            for offset in range(0, archive.size, CHUNK):
                body = f"mkdir -p -m 777 {CONTROL} && payload >>{path} || exit"
                await self.script(body, payload=archive.read(offset), user=user)
        return path, b""

    async def upload(self, archive: Archive, folder: str, user: str | None = None) -> None:
        source, payload = await self.stage(archive, user)
        body = f"mkdir -p {quote(folder)} && unpack {source} {quote(folder)} || exit"
        await self.script(body, payload=payload, user=user)

    async def run(
        self,
        command: Command,
        *,
        before: str = "",
        after: str = "",
        payload: bytes = b"",
        housekeeping: float = 0,
    ) -> Finished:
        """Run the command once, between two pieces of bash, all in one call to the sandbox.

        When it is over its limit, it and all that it started are dead before this returns.
        `housekeeping` is how long `before` and `after` may take.
        """
        whole = math.floor(command.timeout)
        fraction = max(command.timeout - whole, 0.001)
        body = (
            f"start() {{\ncd {quote(self.workdir)} || exit\n{exports(command.env)}"
            f"{command.prelude}\nexec bash -c {quote(command.line)}\n}}\n{before}\n"
            f"supervise {command.stem} {command.stdin} {whole} {fraction:.3f}\n"
            f'section code; printf %s "$code"\n{after}'
        )
        found = None
        with anyio.move_on_after(command.timeout + _GRACE + housekeeping):
            found = await self._script(body, payload, command.user)
        if found is None:
            await self.kill_strays(command.user)
            return Finished(None, timed_out=True, flooded=False, sections={})
        code = found["code"]
        if code == "unstoppable":
            try:
                # They may be another user's, as after `sudo`.
                await self.kill_strays("root")
            except (Wrecked, EpochError):
                raise Wrecked(f"the processes of the {command.name} could not be killed") from None
            code = "timeout"
        exit_code = int(code) if code.isdecimal() else None
        return Finished(exit_code, code == "timeout", code == "flood", found)

    async def run_for_output(
        self, command: Command, files: Mapping[str, str] | None = None
    ) -> tuple[Finished, str]:
        """Run a command with `files` in place, and leave neither them nor its output behind."""
        before = f"mkdir -p -m 777 {CONTROL}\n"
        for path, content in (files or {}).items():
            before += f"printf %s {quote(content)} >{path} || exit\n"
        after = f"show output {command.stem}.out {TAIL_BYTES}; rm -f {command.stem}.*"
        finished = await self.run(command, before=before, after=after)
        return finished, self.tail(finished.sections.get("output", ""))

    async def note_processes(self) -> None:
        """Whatever runs now is not ours to kill."""
        self.known_pids = (await self.script("show_processes"))["known"]

    async def kill_strays(self, user: str | None = None) -> None:
        await self.script("kill_strays || exit", user=user, timeout=_GRACE)

    def tail(self, text: str, limit: int = TAIL_BYTES) -> str:
        """What `show` printed, masked, and marked if it is only the end of something longer."""
        if len(text.encode()) < limit:
            return self.secrets.mask(text)
        return "[earlier output cut]\n" + self.secrets.mask_excerpt(text)

    async def _script(self, body: str, payload: bytes, user: str | None) -> dict[str, str]:
        mark = os.urandom(12).hex()
        script = (
            f"mark={mark} control={CONTROL} known={quote(self.known_pids)}\n"
            f"{library(_LIBRARY)}{body}\nsection end"
        )
        sizes = f"{len(script)} {len(payload)}\n"
        try:
            result = await self.sandbox.exec(
                list(LOADER),
                input=(sizes + script).encode("ascii") + payload,
                # Once we know the working directory, we do not count on its still being there.
                cwd=None if self.workdir == "." else "/",
                user=user,
                timeout_retry=False,
                concurrency=False,
            )
        except SandboxUserUnsupportedError as error:
            raise EpochError("sandbox", f"the sandbox cannot run as {user}: {error}") from None
        except (PermissionError, UnicodeDecodeError) as error:
            raise Wrecked(self.secrets.mask(str(error))) from None
        except Exception as error:
            # Providers raise what they like. Whatever it is, the sandbox did not answer.
            message = self.secrets.clip(f"the sandbox was lost: {error}", 900)
            raise EpochError("sandbox", message, transient=True) from None
        found = sections(result.stdout, mark)
        if "end" not in found:
            complaint = result.stderr.strip() or ("" if found else result.stdout.strip())
            raise Wrecked(self.secrets.clip(complaint or f"exit code {result.returncode}", 600))
        return found
