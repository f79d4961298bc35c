"""Enter a conversation that happened elsewhere in Inspect's transcript and token counts.

A model call is the only public way to do that, so this is a model that says what it is told.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Any

from inspect_ai.model import (
    ChatCompletionChoice,
    ChatMessage,
    ChatMessageAssistant,
    GenerateConfig,
    Model,
    ModelAPI,
    ModelOutput,
    ModelUsage,
    get_model,
    modelapi,
)

_output: ContextVar[ModelOutput] = ContextVar("output")


@modelapi(name="agent")
class ReplayAPI(ModelAPI):
    def __init__(self, model_name: str, **_: Any) -> None:
        super().__init__(model_name)

    async def generate(self, *_: Any, **__: Any) -> ModelOutput:
        return _output.get()


def agent_model(name: str) -> Model:
    return get_model(f"agent/{name}", config=GenerateConfig(max_connections=1000))


async def replay(
    messages: Sequence[ChatMessage], usage: Mapping[str, ModelUsage], name: str
) -> ModelOutput:
    """One call that holds the conversation, and a bare one for each further model's usage."""
    last = messages[-1]
    reply = last if isinstance(last, ChatMessageAssistant) else ChatMessageAssistant(content="")
    earlier = list(messages[:-1] if reply is last else messages)
    ranked = sorted(usage.items(), key=lambda item: item[1].total_tokens)
    name, used = ranked.pop() if ranked else (name, None)
    for other, other_used in ranked:
        await _call(other, earlier[:1], ChatMessageAssistant(content=""), other_used)
    return await _call(name, earlier, reply, used)


async def _call(
    name: str, messages: list[ChatMessage], reply: ChatMessageAssistant, usage: ModelUsage | None
) -> ModelOutput:
    choice = ChatCompletionChoice(message=reply, stop_reason="stop")
    _output.set(ModelOutput(model=name, choices=[choice], usage=usage))
    return await agent_model(name).generate(messages)
