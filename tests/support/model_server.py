"""A scripted model on loopback that speaks Anthropic's Messages API and OpenAI's Responses API.

By default it obeys the steps that `script` put in the prompt, so one server and one run can hold
many cases. Give it a `policy`, a function from a Call to a step, to decide in Python instead.

    {"bash": LINE}                   run a command
    {"skill": NAME}                  load a skill, if it is on offer
    {"tool": NAME, "input": {...}}   call any tool
    {"say": TEXT}                    answer, which ends the run
    {"status": 429}                  refuse, with optional "type", "message" and "headers"
    {"broken": TYPE}                 an error event inside a 200 reply
    {"drop": true}                   close the connection with no reply

A step may have "sleep" (seconds before the reply), "pause" (seconds in the middle of it), "times"
(a fault goes away after so many requests), "if_seen" (passed over unless the request holds this
text) and "forever".
"""

import base64
import json
import re
import threading
import time
import uuid
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "dummy-key-6b1f0c9e47d2"
# What every reply claims to have used.
INPUT, OUTPUT, CACHE_READ, CACHE_WRITE = 100, 20, 1000, 50
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def script(*steps):
    """A prompt that makes the default policy take these steps, and then say that it is done."""
    document = json.dumps({"id": uuid.uuid4().hex, "steps": steps})
    return f"Follow plan-{base64.b32encode(document.encode()).decode().rstrip('=')}."


@dataclass
class Call:
    path: str
    headers: dict
    text: str

    @cached_property
    def body(self):
        return json.loads(self.text)

    @property
    def is_anthropic(self):
        return "/messages" in self.path

    @property
    def taken(self):
        """The number of the step that made each tool call so far."""
        return sorted({int(number) for number in re.findall(r'"call_step(\d+)_', self.text)})

    @cached_property
    def plan(self):
        found = re.findall(r"plan-([A-Z2-7]+)\.", self.text)
        code = found[0] if found else ""
        return json.loads(base64.b32decode(code + "=" * (-len(code) % 8)) or "{}")

    def skill_step(self, name):
        """The tool call that loads a skill, or None if the request does not offer it."""
        prefix = r"\\n- ((?:[\w-]+:)?" + re.escape(name) + ")"
        if self.is_anthropic:
            alias = r"\\n- ([\w:-]+) \((?:[\w-]+:)?" + re.escape(name) + r"\)"
            offer = re.search(prefix + r"(?=: | \(|\\n)", self.text) or re.search(alias, self.text)
            return offer and {"tool": "Skill", "input": {"skill": offer[1]}}
        offer = re.search(prefix + r": (?:(?!\\n).)*?\(file: ([^)]+)\)", self.text)
        if not offer:
            return None
        root, _, rest = offer[2].partition("/")
        alias = re.search(rf"`{root}` = `([^`]+)`", self.text) if root else None
        return {"bash": f"cat {alias[1] if alias else root}/{rest}"}


class ModelServer(ThreadingHTTPServer):
    """Use it in a `with`, and hand `env` to whatever should call it."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, policy=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.policy = policy or self._obey
        self.calls = []
        self._faults = Counter()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def calls_for(self, prompt):
        return [call for call in self.calls if prompt.split()[-1] in call.text]

    def _obey(self, call):
        last = max(call.taken, default=-1)
        for number, step in enumerate(call.plan.get("steps", ())):
            is_past = number < last or (number == last and not step.get("forever"))
            if is_past or step.get("if_seen", "") not in call.text:
                continue
            if "skill" in step and not call.skill_step(step["skill"]):
                continue
            if "times" in step:
                self._faults[call.plan["id"], number] += 1
                if self._faults[call.plan["id"], number] > step["times"]:
                    continue
            return {**step, "number": number}
        return {"say": "Done."}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        text = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = Call(self.path, headers, text)
        self.server.calls.append(call)
        if headers.get("x-api-key") != KEY and headers.get("authorization") != f"Bearer {KEY}":
            return self._refuse({"status": 401, "message": "invalid key"})
        if "count_tokens" in self.path:
            return self._send(200, json.dumps({"input_tokens": INPUT}))
        step = self.server.policy(call)
        if "skill" in step:
            step = {**step, **call.skill_step(step["skill"])}
        time.sleep(step.get("sleep", 0))
        if "drop" in step:
            self.close_connection = True
        elif "status" in step:
            self._refuse(step)
        elif call.is_anthropic and not call.body.get("stream"):
            self._whole_message(call, step)
        else:
            events = (_anthropic if call.is_anthropic else _openai)(call, step)
            first, *rest = (f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
            self._send(200, first, "".join(rest), "text/event-stream", step.get("pause", 0))

    def _whole_message(self, call, step):
        if "broken" in step:
            return self._refuse({"status": 529, "type": step["broken"]})
        message = _message(call, [_block(step)], OUTPUT)
        self._send(200, json.dumps(message | {"stop_reason": _stop_reason(step)}))

    def _refuse(self, step):
        kind = step.get("type") or _ERROR_TYPES.get(step["status"], "api_error")
        error = {"type": kind, "code": kind, "message": step.get("message", f"scripted {kind}")}
        body = json.dumps({"type": "error", "error": error})
        self._send(step["status"], body, headers=step.get("headers"))

    def _send(self, status, first, rest="", kind="application/json", pause=0, headers=None):
        self.send_response(status)
        own = {"content-type": kind, "content-length": len((first + rest).encode())}
        for name, value in (own | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(first.encode())
        time.sleep(pause)
        self.wfile.write(rest.encode())


def _call_id(step):
    return f"call_step{step.get('number', 0)}_{uuid.uuid4().hex[:8]}"


def _stop_reason(step):
    return "end_turn" if "say" in step else "tool_use"


def _block(step):
    if "say" in step:
        return {"type": "text", "text": step["say"]}
    arguments = step["input"] if "tool" in step else {"command": step["bash"]}
    name = step.get("tool", "Bash")
    return {"type": "tool_use", "id": _call_id(step), "name": name, "input": arguments}


def _message(call, content, output):
    usage = {
        "input_tokens": INPUT,
        "output_tokens": output,
        "cache_read_input_tokens": CACHE_READ,
        "cache_creation_input_tokens": CACHE_WRITE,
    }
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": call.body["model"],
        "content": content,
        "usage": usage,
    }


def _anthropic(call, step):
    yield {"type": "message_start", "message": _message(call, [], 1)}
    if "broken" in step:
        yield {"type": "error", "error": {"type": step["broken"], "message": "scripted break"}}
        return
    block = _block(step)
    if "say" in step:
        empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        empty = {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    yield {"type": "content_block_start", "index": 0, "content_block": block | empty}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    usage = {"output_tokens": OUTPUT}
    yield {"type": "message_delta", "delta": {"stop_reason": _stop_reason(step)}, "usage": usage}
    yield {"type": "message_stop"}


def _openai(call, step):
    response = {"id": f"resp_{uuid.uuid4().hex}", "model": call.body["model"]}
    yield {"type": "response.created", "response": response}
    if "broken" in step:
        error = {"code": step["broken"], "message": "scripted break"}
        yield {"type": "response.failed", "response": response | {"error": error}}
        return
    if "say" in step:
        content = [{"type": "output_text", "text": step["say"]}]
        item = {"type": "message", "role": "assistant", "content": content}
    elif "bash" in step and '"name":"exec_command"' not in call.text:
        # Newer models get one JavaScript tool, through which they call the others.
        code = f"text((await tools.exec_command({json.dumps({'cmd': step['bash']})})).output)"
        item = {
            "type": "custom_tool_call",
            "call_id": _call_id(step),
            "name": "exec",
            "input": code,
        }
    else:
        arguments = json.dumps(step["input"] if "tool" in step else {"cmd": step["bash"]})
        name = step.get("tool", "exec_command")
        item = {"type": "function_call", "call_id": _call_id(step), "name": name}
        item["arguments"] = arguments
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    usage = {
        "input_tokens": INPUT + CACHE_READ,
        "input_tokens_details": {"cached_tokens": CACHE_READ},
        "output_tokens": OUTPUT,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": INPUT + CACHE_READ + OUTPUT,
    }
    yield {"type": "response.completed", "response": response | {"usage": usage}}
