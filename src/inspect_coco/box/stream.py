"""Run an agent's program, and hand its output over line by line in bounded memory."""

from __future__ import annotations

import asyncio
import base64
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import anyio

from inspect_coco.box.box import Box, Command, Finished, Wrecked

_FIRST_READ = 1 << 20
_READ = 4 << 20
# Past this much output only the end is read, since that is where a result is.
_MAX_READ = 128 << 20
_MAX_LINE = 32 << 20
_STDERR_BYTES = 16 << 10
_WATCH_INTERVAL = 0.2


@dataclass(frozen=True)
class Ending:
    exit_code: int | None = None
    timed_out: bool = False
    flooded: bool = False
    # Ended early because `done` said so.
    stopped: bool = False
    # Why the sandbox no longer works, if the program broke it.
    wrecked: str = ""
    stderr: str = ""
    # The program's own time, without the set-up around it.
    seconds: float | None = None


async def stream(
    box: Box,
    command: Command,
    stdin: bytes,
    on_line: Callable[[str], None],
    done: Callable[[], bool] | None = None,
) -> Ending:
    """Run `command` on `stdin`. Lines are not yet masked, and a cut is a line that says so.

    With `done`, output is followed as it comes, and the program is killed once that is true.
    """
    command = replace(command, stdin=f"{command.stem}.in")
    lines = _Lines(box, command, on_line)
    started = time.monotonic()
    try:
        finished = await (_run(box, command, stdin) if not done else _watch(lines, stdin, done))
        seconds = time.monotonic() - started
        if finished is None:
            await box.kill_strays(command.user)
        found = finished.sections if finished else {}
        first = found.get("stdout")
        # Decoding only ever lengthens the bytes, so a short text is the whole output.
        if first is not None and not lines.offset and len(first.encode()) < _FIRST_READ:
            lines.feed(first.encode())
        else:
            found = await lines.read_rest()
    except Wrecked as error:
        return Ending(wrecked=str(error))
    finally:
        lines.flush()
    stderr = box.tail(found["stderr"], _STDERR_BYTES)
    if finished is None:
        return Ending(stopped=True, stderr=stderr)
    return Ending(
        finished.exit_code, finished.timed_out, finished.flooded, stderr=stderr, seconds=seconds
    )


async def _run(box: Box, command: Command, stdin: bytes) -> Finished:
    stem, deadline = command.stem, time.monotonic() + command.timeout
    after = (
        f"section stdout; [[ ! -s {stem}.out ]] || head -c {_FIRST_READ} {stem}.out\n"
        f"show stderr {stem}.err {_STDERR_BYTES}"
    )
    before = f"payload >{stem}.in || exit" if stdin else f": >{stem}.in || exit"
    # The program may kill its supervisor, as with `kill -9 -1`, and still be at work.
    with suppress(Wrecked):
        finished = await box.run(command, before=before, after=after, payload=stdin)
        if finished.exit_code is not None or finished.timed_out or finished.flooded:
            return finished
    line = f'read -r pid <{stem}.pid; while kill -0 "$pid" 2>/dev/null; do sleep 0.2; done'
    left = max(0.1, deadline - time.monotonic())
    waited = await box.run(Command(f"{command.name}-wait", line, left, user=command.user))
    return Finished(None, waited.timed_out, flooded=False, sections={})


async def _watch(lines: _Lines, stdin: bytes, done: Callable[[], bool]) -> Finished | None:
    running = asyncio.ensure_future(_run(lines.box, lines.command, stdin))
    try:
        while not done():
            await asyncio.wait([running], timeout=_WATCH_INTERVAL)
            if running.done():
                return running.result()
            await lines.read_rest()
        return None
    finally:
        running.cancel()
        with anyio.CancelScope(shield=True):
            await asyncio.gather(running, return_exceptions=True)


class _Lines:
    def __init__(self, box: Box, command: Command, on_line: Callable[[str], None]) -> None:
        self.box = box
        self.command = command
        self.offset = 0
        self._on_line = on_line
        self._partial = bytearray()

    def feed(self, data: bytes) -> None:
        *whole, rest = data.split(b"\n")
        for line in whole:
            self._on_line((self._partial + line).decode(errors="replace") + "\n")
            self._partial.clear()
        self._partial += rest
        if len(self._partial) > _MAX_LINE:
            # Its end is kept, since an event may follow noise that has no line end.
            self._cut(len(self._partial) - _READ, keep=_READ)

    def flush(self) -> None:
        if self._partial:
            self._on_line(self._partial.decode(errors="replace"))
            self._partial.clear()

    async def read_rest(self) -> dict[str, str]:
        """Read up to where the output ends now. A server may go on writing for ever."""
        stem, end = self.command.stem, None
        while True:
            found = await self.box.script(
                f"section size; stat -c %s {stem}.out 2>/dev/null\n"
                f"section data; tail -c +{self.offset + 1} {stem}.out 2>/dev/null"
                f" | head -c {_READ} | base64\nshow stderr {stem}.err {_STDERR_BYTES}",
                user=self.command.user,
            )
            end = end or int(found["size"].strip() or 0)
            data = base64.b64decode(found["data"])
            self.offset += len(data)
            self.feed(data)
            if not data or self.offset >= end:
                return found
            if _MAX_READ <= self.offset < end - _READ:
                self._cut(len(self._partial) + end - _READ - self.offset, keep=0)
                self.offset = end - _READ

    def _cut(self, size: int, keep: int) -> None:
        del self._partial[: len(self._partial) - keep]
        self._on_line(f"[{size:,} bytes of output cut]\n")
