"""The host's end of the relay: fetch calls from the sandbox, and hand their replies back.

It needs nothing of a sandbox but `exec`. Each one blocks until there is a call, and the one that
delivers a reply stays to wait for the next.
"""

from __future__ import annotations

import asyncio
import base64
import binascii
import re
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import anyio

from inspect_coco.box.box import SCRIPT_TIMEOUT, Box, Wrecked
from inspect_coco.box.shell import quote
from inspect_coco.errors import EpochError

# A second exec, for calls in parallel, is started only when a reply takes longer than this.
_SPARE_AFTER = 0.05
_CLOSE_SECONDS = 5.0
# Whatever runs in the sandbox can reach the relay, so the host's memory needs its own limits.
_MAX_CALLS = 64
_MAX_PARTS = 32
_PIECE = re.compile(rb"([\w-]{1,40}) (\d{1,9}) (\d{1,9})\n")

Answer = Callable[[bytes], AsyncIterator[tuple[bytes, bool]]]


def start_script(port: int = 0) -> str:
    """Bash that starts the relay, and prints its port as the section `port`, or nothing."""
    return (
        f"section port\n"
        f"{{ printf %s {_source('py')} | python3 -IS - {port} ||\n"
        f"printf %s {_source('pl')} | perl - {port}; }} 2>/dev/null 8<&-\n"
    )


@cache
def _source(suffix: str) -> str:
    return quote(Path(__file__).with_name(f"relay_program.{suffix}").read_text())


class Relay:
    """`answer` takes a raw request, and yields the raw reply in pieces, marking the last."""

    def __init__(self, box: Box, user: str | None, port: int, limit: float, answer: Answer) -> None:
        # Why the relay is out of order now, and for how long it has been in all.
        self.failure: Wrecked | EpochError | None = None
        self.seconds_down = 0.0
        self._box, self._user, self._port, self._limit = box, user, port, limit
        self._answer = answer
        self._parts: dict[tuple[bytes, int], bytes] = {}
        self._execs: set[asyncio.Task[None]] = set()
        self._calls: set[asyncio.Task[None]] = set()
        self._waiters = 0
        self._closing = False
        self._mending = asyncio.Lock()
        self._bug: BaseException | None = None

    async def __aenter__(self) -> Relay:
        self._spawn(self._execs, self._wait())
        return self

    async def __aexit__(self, *_: object) -> None:
        """Leave no process behind: grading would take it for the agent's."""
        self._closing = True
        for call in self._calls:
            call.cancel()
        with anyio.move_on_after(_CLOSE_SECONDS, shield=True), suppress(Wrecked, EpochError):
            async with self._mending:
                await self._send(b"RELAY - 0 quit", b"")
            await asyncio.gather(*self._execs, return_exceptions=True)
        for task in self._execs:
            task.cancel()
        with anyio.CancelScope(shield=True):
            await asyncio.gather(*self._execs, *self._calls, return_exceptions=True)
        if self._bug:
            raise self._bug

    def _spawn(self, group: set[asyncio.Task[None]], work: Coroutine[Any, Any, None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            group.discard(task)
            self._bug = self._bug or (None if task.cancelled() else task.exception())

        task = asyncio.create_task(work)
        group.add(task)
        task.add_done_callback(ended)

    async def _wait(self, line: bytes = b"RELAY - 0 last", data: bytes = b"") -> None:
        self._waiters += 1
        try:
            piece = await self._exchange(line, data)
        finally:
            self._waiters -= 1
        if self._closing:
            return
        has_call = self._take(piece)
        asyncio.get_running_loop().call_later(_SPARE_AFTER if has_call else 0, self._keep_a_waiter)

    def _keep_a_waiter(self) -> None:
        if not (self._waiters or self._closing):
            self._spawn(self._execs, self._wait())

    def _take(self, piece: bytes) -> bool:
        if not (head := _PIECE.match(piece)):
            return False
        name, offset, total = head[1], int(head[2]), int(head[3])
        self._parts[name, offset] = piece[head.end() :]
        if len(self._parts) > _MAX_PARTS:
            del self._parts[next(iter(self._parts))]
        keys = sorted(key for key in self._parts if key[0] == name)
        if sum(len(self._parts[key]) for key in keys) < total:
            return False
        request = b"".join(map(self._parts.pop, keys))
        if len(self._calls) < _MAX_CALLS:
            self._spawn(self._calls, self._serve(name, request))
        else:
            self._spawn(self._execs, self._wait(b"RELAY %s 0 last" % name))
        return True

    async def _serve(self, name: bytes, request: bytes) -> None:
        offset = 0
        async for data, is_last in self._answer(request):
            line = b"RELAY %s %d %s" % (name, offset, b"last" if is_last else b"more")
            if is_last:
                self._spawn(self._execs, self._wait(line, data))
            else:
                await self._exchange(line, data)
            offset += len(data)

    async def _exchange(self, line: bytes, data: bytes) -> bytes:
        """Try until it works or the agent ends. The relay passes over what it has had already."""
        pause = 0.02
        while not self._closing:
            try:
                if (piece := await self._send(line, data)) is not None:
                    self.failure = None
                    return piece
                if await self._restart():
                    self.failure = None
                    continue
                self.failure = Wrecked("the relay was killed, and could not be started again")
            except (Wrecked, EpochError) as error:
                self.failure = error
            started = time.monotonic()
            if not self._closing:
                await asyncio.sleep(pause)
            self.seconds_down += time.monotonic() - started
            pause = min(2 * pause, 0.5)
        return b""

    async def _send(self, line: bytes, data: bytes) -> bytes | None:
        """None if the relay is not there."""
        body = (
            f"if {{ exec 3<>/dev/tcp/127.0.0.1/{self._port}; }} 2>/dev/null; then\n"
            "payload >&3 || exit; section piece; base64 <&3 2>/dev/null || (($? == 1)) || exit\nfi"
        )
        payload = b"%s\r\nContent-Length: %d\r\n\r\n%s" % (line, len(data), data)
        limit = self._limit + SCRIPT_TIMEOUT
        found = await self._box.script(body, payload=payload, user=self._user, timeout=limit)
        try:
            return base64.b64decode(found["piece"]) if "piece" in found else None
        except binascii.Error:
            raise Wrecked("the relay's output was garbled") from None

    async def _restart(self) -> bool:
        async with self._mending:
            if self._closing:
                return True
            found = await self._box.script(start_script(self._port), user=self._user)
            return found["port"].isdecimal()
