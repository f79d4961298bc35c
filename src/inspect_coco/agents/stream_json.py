"""The event stream that Claude Code and Cortex Code both print."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from inspect_ai.model import ModelUsage

from inspect_coco.agents.events import Reader, anthropic_usage, text_of, usage_of
from inspect_coco.agents.faults import fault_in, fault_of
from inspect_coco.agents.placement import Placed
from inspect_coco.secrets import Secrets

_MODEL_USAGE = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_API_ERROR = "API Error"
_MAX_REASON = 600


class StreamJson(Reader):
    def __init__(self, secrets: Secrets, placed: Sequence[Placed] = ()) -> None:
        super().__init__(secrets, placed)
        self._has_spoken = False
        # The blocks of one reply each repeat its usage.
        self._counted: object = None
        self._has_reply_usage = False

    def event(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "system", "subtype": "init"}:
                self._init(event)
            case {"type": "system", "subtype": "api_retry"}:
                status, code = event.get("error_status"), event.get("error")
                reason = self.transcript.clean(f"{status or 'no reply'} {code}", _MAX_REASON)
                self.fault = fault_of(reason, status or 500, code)
                self.transcript.note(f"The model call failed ({reason}), and is tried again.")
                if isinstance(delay := event.get("retry_delay_ms"), int | float):
                    self.waited += delay / 1000
            case {"subtype": "context_usage", "latest_input_tokens": int(tokens)}:
                # All that Cortex Code tells before its result, which a timeout would cut off.
                if not (self._has_reply_usage or self.finished):
                    self._add_usage(usage_of(tokens, 0, 0, 0))
            case {"type": "assistant", "message": dict(message)}:
                self._assistant(event, message)
            case {"type": "user", "message": {"content": content}}:
                for block in content if isinstance(content, list) else [content]:
                    self._user_block(block)
            case {"type": "result"}:
                self._result(event)

    def _init(self, event: dict[str, Any]) -> None:
        self._note_model(event.get("model"))
        if isinstance(version := event.get("claude_code_version"), str):
            self.version = self.transcript.name(version)
        if isinstance(skills := event.get("skills"), list):
            self.offer(skills)
        errors = event.get("plugin_errors")
        for error in errors[:5] if isinstance(errors, list) else ():
            if isinstance(error, dict):
                self.load_errors.append(self.transcript.clean(str(error.get("message")), 400))

    def _assistant(self, event: dict[str, Any], message: dict[str, Any]) -> None:
        content = message.get("content")
        if event.get("error") or message.get("model") == "<synthetic>":
            # The CLI's own words, in the model's place.
            reason = self.transcript.clean(text_of(content), _MAX_REASON)
            self.transcript.note(reason)
            if event.get("error"):
                self.fault = fault_of(reason, event.get("api_error_status"), event["error"])
            return
        self.started, self.finished, self.fault = True, False, None
        if not event.get("parent_tool_use_id"):
            self._note_model(message.get("model"))
        reply = message.get("id") or object()
        if isinstance(usage := message.get("usage"), dict) and reply != self._counted:
            if not self._has_reply_usage:
                self.usage.clear()
            self._counted, self._has_reply_usage = reply, True
            self._add_usage(anthropic_usage(usage))
        for block in content if isinstance(content, list) else [content]:
            match block:
                case {"type": "tool_use", "name": str(tool), **rest}:
                    given = rest.get("input")
                    arguments = given if isinstance(given, dict) else {"input": given}
                    self.call(str(rest.get("id")), tool, arguments)
                case {"type": "thinking", "thinking": str(text)} if text:
                    self.transcript.think(text, self.model)
                case {"type": "text", "text": str(text)} | str(text):
                    self._has_spoken = True
                    self.transcript.say(text, self.model)

    def _user_block(self, block: object) -> None:
        match block:
            case {"type": "tool_result", **rest}:
                output = text_of(rest.get("content"))
                self.result(str(rest.get("tool_use_id")), output, bool(rest.get("is_error")))
            case {"type": "text", "text": str(text)} | str(text):
                self.transcript.tell(text)

    def _result(self, event: dict[str, Any]) -> None:
        self._total_usage(event)
        subtype, answer = event.get("subtype"), text_of(event.get("result"))
        self.turn_limit = subtype == "error_max_turns"
        failed = bool(event.get("is_error")) or str(subtype).startswith("error")
        self.finished = not failed
        if self.turn_limit or not failed:
            self.fault = None
            if answer and not self._has_spoken:
                self.transcript.say(answer, self.model)
            return
        # Cortex Code's `result` joins all that the model said, which is no evidence of a fault.
        own = answer if not self._has_spoken or answer.startswith(_API_ERROR) else ""
        reason = self.transcript.clean(text_of(event.get("errors")) or own, _MAX_REASON)
        if reason and not (self.fault and self.fault.reason == reason):
            self.transcript.note(reason)
        status = event.get("api_error_status")
        fault = fault_of(reason or f"status {status}", status) if status else fault_in(reason)
        if not self.fault or self.fault.kind == "other" or reason != self.fault.reason:
            self.fault = self.fault if self.fault and fault.kind == "other" else fault

    def _total_usage(self, event: dict[str, Any]) -> None:
        by_model, total = event.get("modelUsage"), event.get("usage")
        usage = {
            self.transcript.name(model): usage_of(*map(counts.get, _MODEL_USAGE))
            for model, counts in (by_model.items() if isinstance(by_model, dict) else ())
            if isinstance(counts, dict)
        }
        if not any(used.total_tokens for used in usage.values()) and isinstance(total, dict):
            usage = {next(iter(usage), self.model or "unknown"): anthropic_usage(total)}
        if any(used.total_tokens for used in usage.values()):
            self.usage = usage

    def _add_usage(self, used: ModelUsage) -> None:
        model = self.model or "unknown"
        self.usage[model] = self.usage.get(model, ModelUsage()) + used

    def _note_model(self, model: object) -> None:
        if isinstance(model, str) and model:
            self.model = self.transcript.name(model)
