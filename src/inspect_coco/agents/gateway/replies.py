"""Read the model, the usage and any error from an Anthropic or OpenAI reply as it passes."""

from __future__ import annotations

import json
from typing import Any

from inspect_ai.model import ModelUsage

from inspect_coco.agents.events import anthropic_usage, usage_of
from inspect_coco.agents.faults import Fault, fault_of

_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete")
# Nearly all events are text deltas, which need not be parsed.
_WORTH_READING = (b'"usage"', b'"error"', *(name.encode() for name in _LAST_EVENTS))


class Reply:
    def __init__(self, status: int, is_stream: bool) -> None:
        self.status = status
        self.model: str | None = None
        self.fault: Fault | None = None
        self._is_stream = is_stream
        self._is_complete = False
        self._usage: dict[str, Any] = {}
        self._unread = bytearray()

    @property
    def usage(self) -> ModelUsage:
        match self._usage:
            case {"input_tokens": int(total), "input_tokens_details": dict(details)}:
                # OpenAI counts cached tokens within the input.
                cached = usage_of(0, 0, *map(details.get, ("cached_tokens", "cache_write_tokens")))
                fresh = total - cached.total_tokens
                return cached + usage_of(fresh, self._usage.get("output_tokens"), 0, 0)
        return anthropic_usage(self._usage)

    def feed(self, data: bytes) -> None:
        self._unread += data
        if self._is_stream and b"\n" in data:
            *lines, self._unread = self._unread.split(b"\n")
            for line in lines:
                if line.startswith(b"data:") and any(word in line for word in _WORTH_READING):
                    self._read(line[5:])

    def end(self) -> None:
        if self._is_stream:
            self.feed(b"\n")
        else:
            self._read(self._unread)
        if self.fault or (self.status < 300 and self._is_complete):
            return
        if self.status < 300:
            self.fault = Fault("outage", "its reply was cut short, or was not the API's")
        else:
            words = self._unread[:300].decode(errors="replace")
            self.fault = fault_of(" ".join(f"HTTP {self.status} {words}".split()), self.status)

    def _read(self, text: bytearray) -> None:
        try:
            event = json.loads(text)
        except (ValueError, RecursionError):
            return
        if not isinstance(event, dict):
            return
        self._is_complete |= not self._is_stream or event.get("type") in _LAST_EVENTS
        inner = (event.get(key) for key in ("message", "response"))
        body = next((value for value in inner if isinstance(value, dict)), event)
        if isinstance(model := body.get("model"), str):
            self.model = model
        if isinstance(usage := body.get("usage"), dict):
            self._usage |= {key: value for key, value in usage.items() if value is not None}
        error = body.get("error") or (event if event.get("type") == "error" else None)
        if isinstance(error, dict):
            codes = error.get("code"), error.get("type")
            status = f"HTTP {self.status} " if self.status >= 300 else ""
            reason = f"{status}{codes[0] or codes[1] or 'error'}: {error.get('message')}"
            self.fault = fault_of(reason, self.status, *codes)
