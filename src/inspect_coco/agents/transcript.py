"""An agent's conversation as Inspect messages: masked, and of bounded size."""

from __future__ import annotations

import json
from collections import deque
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    ContentReasoning,
    ContentText,
)
from inspect_ai.tool import ToolCall, ToolCallError

from inspect_coco.secrets import Secrets

MAX_TEXT = 64 << 10
# For each end of the conversation. What lies between them is cut.
MAX_END = 2 << 20
_MAX_NAME = 200
_MAX_DEPTH = 20
_MESSAGE_OVERHEAD = 500


class Transcript:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._head: list[ChatMessage] = []
        self._tail: deque[tuple[ChatMessage, int]] = deque()
        self._head_size = self._tail_size = self._cut = 0

    def clean(self, text: str, limit: int = MAX_TEXT) -> str:
        # JSON can spell half of a surrogate pair, which no log can hold.
        return self._secrets.clip(text, limit).encode(errors="replace").decode()

    def name(self, text: str) -> str:
        return self.clean(text, _MAX_NAME)

    def say(self, text: str, model: str | None = None) -> None:
        text = self.clean(text)
        self._add(ChatMessageAssistant(content=[ContentText(text=text)], model=model), len(text))

    def think(self, text: str, model: str | None = None) -> None:
        content = ContentReasoning(reasoning=self.clean(text))
        self._add(ChatMessageAssistant(content=[content], model=model), len(content.reasoning))

    def call(self, id: str, tool: str, arguments: dict[str, Any], model: str | None = None) -> None:
        arguments = self._clean_json(arguments)
        text = json.dumps(arguments, ensure_ascii=False)
        if len(text) > 4 * MAX_TEXT:
            text = self.clean(text)
            arguments = {"input": text}
        call = ToolCall(self.name(id), self.name(tool), arguments)
        self._add(ChatMessageAssistant(content=[], tool_calls=[call], model=model), len(text))

    def result(self, id: str, tool: str, output: str, failed: bool) -> None:
        output = self.clean(output)
        message = ChatMessageTool(
            content=output,
            tool_call_id=self.name(id),
            function=self.name(tool),
            # Inspect's viewer shows the error in place of the content.
            error=ToolCallError("unknown", output) if failed else None,
        )
        self._add(message, len(output) * (1 + failed))

    def tell(self, text: str) -> None:
        """What the CLI put before the model in the user's name, such as a skill's body."""
        text = self.clean(text)
        self._add(ChatMessageUser(content=text), len(text))

    def note(self, text: str) -> None:
        """What the model never saw."""
        text = self.clean(text)
        self._add(ChatMessageSystem(content=text), len(text))

    def messages(self) -> list[ChatMessage]:
        cut = [ChatMessageSystem(content=f"[{self._cut:,} messages cut]")] if self._cut else []
        joined: list[ChatMessage] = []
        for message in (*self._head, *cut, *(message for message, _ in self._tail)):
            last = joined[-1] if joined else None
            # The CLIs report one reply block by block.
            if isinstance(last, ChatMessageAssistant) and isinstance(message, ChatMessageAssistant):
                last.content = [*last.content_list, *message.content_list]
                last.tool_calls = [*(last.tool_calls or ()), *(message.tool_calls or ())] or None
            else:
                joined.append(message.model_copy())
        return joined

    def _add(self, message: ChatMessage, size: int) -> None:
        size += _MESSAGE_OVERHEAD
        if self._head_size < MAX_END:
            self._head.append(message)
            self._head_size += size
            return
        self._tail.append((message, size))
        self._tail_size += size
        while self._tail_size > MAX_END:
            self._tail_size -= self._tail.popleft()[1]
            self._cut += 1

    def _clean_json(self, value: Any, depth: int = 0) -> Any:
        if depth > _MAX_DEPTH:
            return "[deeper levels cut]"
        if isinstance(value, list):
            return [self._clean_json(item, depth + 1) for item in value]
        if isinstance(value, dict):
            return {self.name(key): self._clean_json(v, depth + 1) for key, v in value.items()}
        if isinstance(value, str):
            return self.clean(value)
        # A secret may be all digits.
        text = json.dumps(value)
        return value if self._secrets.mask(text) == text else self._secrets.mask(text)
