"""Forward one epoch's model calls, and keep account of their usage, faults and number."""

from __future__ import annotations

import asyncio
import json
import re
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import aclosing, suppress
from typing import Any

import httpx
from inspect_ai.model import ModelUsage

from inspect_coco.agents.faults import Fault
from inspect_coco.agents.gateway.replies import Reply
from inspect_coco.agents.gateway.upstream import Upstream
from inspect_coco.secrets import MASK

# A reply is handed over when it is whole, or this often, so that no CLI takes it for stalled.
FLUSH_SECONDS = 5.0
# A passing fault is waited out for as long as the agent has worked, within these bounds.
_LEAST_PATIENCE, _MOST_PATIENCE = 4.0, 60.0
_FIRST_PAUSE = 0.5
# A provider that has not begun to reply after this long is taken to be down.
_SILENCE = 60.0
_SHOWN_CALLS = 3
_END = b"0\r\n\r\n"
_REQUEST = re.compile(r"POST (/[\w/]*)(?:\?([\w=&.-]*))? HTTP/1\.[01]", re.ASCII)
_HEADER = re.compile(r"([\w-]+):[ \t]*([ -~]*?)[ \t]*", re.ASCII)
_NOT_PASSED_ON = re.compile(
    r"host|connection|keep-alive|upgrade|te|trailer|expect|(transfer|accept)-encoding"
    r"|retry-after.*|content-length|(set-)?cookie|(proxy-)?authorization|(x-)?api-key|location"
    r"|x-forwarded-.*|x-(http-)?method.*|x-(original|rewrite)-url"
)

Observer = Callable[[Mapping[str, str], dict[str, Any]], None]


class Forwarder:
    def __init__(
        self, upstream: Upstream, client: httpx.AsyncClient, observe: Observer, turns: int | None
    ) -> None:
        """Past `turns` replies, further calls are refused."""
        self.answered = 0
        self.turn_limit = False
        # Of the latest call, if it failed.
        self.fault: Fault | None = None
        self._upstream, self._client, self._observe, self._turns = upstream, client, observe, turns
        self._usage: dict[str, ModelUsage] = {}
        self._unanswered: list[float] = []
        self._shown = 0
        self._started = time.monotonic()
        self._failing_since: float | None = None
        self._last_transient: Fault | None = None
        self._lost = 0.0

    @property
    def usage(self) -> dict[str, ModelUsage]:
        return {model: used for model, used in self._usage.items() if used.total_tokens}

    def time_lost(self) -> tuple[float, Fault | None]:
        """How long the provider has kept the agent from working, and its latest reason."""
        now = time.monotonic()
        lost = self._lost + (now - self._failing_since if self._failing_since else 0)
        silence = now - min(self._unanswered, default=now)
        if silence > max(_SILENCE, lost):
            return silence, Fault("outage", f"no reply for {silence:.0f} s")
        return lost, self._last_transient

    async def answer(self, request: bytes) -> AsyncIterator[tuple[bytes, bool]]:
        pending = bytearray()
        work = asyncio.ensure_future(self._forward(request, pending))
        try:
            while not work.done():
                await asyncio.wait([work], timeout=FLUSH_SECONDS)
                if pending and not work.done():
                    data = bytes(pending)
                    pending.clear()
                    yield data, False
            work.result()
            yield bytes(pending), True
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)

    async def _forward(self, request: bytes, out: bytearray) -> None:
        head, _, body = request.partition(b"\r\n\r\n")
        first, *lines = head.decode("latin-1").split("\r\n")
        target, paths = _REQUEST.fullmatch(first), self._upstream.api.paths
        if not target or target[1] not in paths:
            out += _refusal(404, "Only the model's API can be reached through this address.")
            return
        is_turn = target[1] == paths[0]
        if is_turn and self._turns is not None and self.answered >= self._turns:
            self.turn_limit = True
            out += _refusal(400, f"The limit of {self._turns} turns has been reached.")
            return
        fields = (match.groups() for line in lines if (match := _HEADER.fullmatch(line)))
        headers = _passed_on((name, value) for name, value in fields)
        if is_turn and self._shown < _SHOWN_CALLS:
            self._shown += 1
            with suppress(ValueError, RecursionError):
                if isinstance(document := json.loads(body), dict):
                    self._observe(headers, document)
        address = self._upstream.address(target[1], target[2] or "")
        call = self._client.build_request(
            "POST", address, headers=headers | self._upstream.header, content=body
        )
        pause = _FIRST_PAUSE
        while True:
            started = time.monotonic()
            fault, refusal, asked = await self._attempt(call, out)
            if is_turn:
                self._note(fault, started)
            wait = max(pause, asked)
            if not (is_turn and refusal and fault and self._is_worth_waiting(fault, wait, pause)):
                out += refusal
                return
            await asyncio.sleep(wait)
            pause *= 2

    async def _attempt(
        self, call: httpx.Request, out: bytearray
    ) -> tuple[Fault | None, bytes, float]:
        """A good reply goes to `out`. A refusal is held back, with the pause that it asks for."""
        reply, has_begun = None, False
        try:
            async with aclosing(await self._send(call)) as response:
                is_stream = "event-stream" in response.headers.get("content-type", "")
                reply = Reply(response.status_code, is_stream and response.is_success)
                head = self._masked(_head(response.status_code, response.headers.items()))
                if not response.is_success:
                    # A provider may quote the key that it refuses.
                    reply.feed(content := self._masked(await response.aread()))
                    reply.end()
                    asked = response.headers.get("retry-after", "")
                    pause = float(asked) if re.fullmatch(r"\d+(\.\d+)?", asked) else 0
                    return reply.fault, head + _chunk(content) + _END, pause
                out += head
                has_begun = True
                async for data in response.aiter_bytes():
                    reply.feed(data)
                    out += _chunk(data)
            reply.end()
            out += _END
            return reply.fault, b"", 0
        except httpx.HTTPError as error:
            reason = f"{self._upstream.url.host}: {str(error) or type(error).__name__}"
            return Fault("outage", reason), b"" if has_begun else _refusal(502, "No reply."), 0
        finally:
            # Also when the agent's time is up in the middle of a reply.
            if reply and reply.model:
                self._usage[reply.model] = self._usage.get(reply.model, ModelUsage()) + reply.usage

    async def _send(self, call: httpx.Request) -> httpx.Response:
        self._unanswered.append(sent := time.monotonic())
        try:
            return await self._client.send(call, stream=True)
        finally:
            self._unanswered.remove(sent)

    def _note(self, fault: Fault | None, started: float) -> None:
        self.fault = fault
        self.answered += not fault
        if fault and fault.is_transient:
            self._last_transient = fault
            self._failing_since = self._failing_since or started
        elif self._failing_since:
            self._lost += max(0, started - self._failing_since)
            self._failing_since = None

    def _is_worth_waiting(self, fault: Fault, wait: float, pause: float) -> bool:
        """A new attempt at the epoch would pay again for all the work so far."""
        if not (fault.is_transient and self._failing_since):
            return False
        worked = self._failing_since - self._started
        patience = min(max(worked, _LEAST_PATIENCE), _MOST_PATIENCE)
        if pause == _FIRST_PAUSE and wait > pause:
            # The provider has said how long it will take, which is worth believing once.
            patience = _MOST_PATIENCE
        return time.monotonic() + wait - self._failing_since <= patience

    def _masked(self, data: bytes) -> bytes:
        return data.replace(self._upstream.key.encode(), MASK.encode())


def _passed_on(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    lowered = ((name.lower(), value) for name, value in headers)
    return {name: value for name, value in lowered if not _NOT_PASSED_ON.fullmatch(name)}


def _head(status: int, headers: Iterable[tuple[str, str]]) -> bytes:
    """Chunked, so that the CLI can tell a reply that broke off from a whole one."""
    fields = _passed_on(headers) | {"transfer-encoding": "chunked", "connection": "close"}
    # httpx has decoded the body.
    fields.pop("content-encoding", None)
    if status >= 400:
        # The host has tried all that is worth trying.
        fields["x-should-retry"] = "false"
    lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    return f"HTTP/1.1 {status} {httpx.codes.get_reason_phrase(status)}\r\n{lines}\r\n".encode()


def _chunk(data: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data), data) if data else b""


def _refusal(status: int, message: str) -> bytes:
    error = {"type": "api_error" if status >= 500 else "invalid_request_error", "message": message}
    body = json.dumps({"type": "error", "error": error}).encode()
    return _head(status, [("content-type", "application/json")]) + _chunk(body) + _END
