"""The way from a sandbox to the model, with a plain client in place of a CLI."""

import asyncio
import json
import shutil
from contextlib import asynccontextmanager

import pytest

from inspect_coco.agents.claude import ClaudeCode
from inspect_coco.agents.gateway import forward
from inspect_coco.agents.gateway.forward import Forwarder
from inspect_coco.agents.gateway.relay import Relay, start_script
from inspect_coco.agents.gateway.upstream import find_upstream
from inspect_coco.box.box import Box
from inspect_coco.secrets import Secrets
from support import bwrap
from support.bwrap import anyio_backend  # noqa: F401
from support.model_server import KEY, script

pytestmark = bwrap.MARKS
CLIENT = """
import http.client, json, sys
port, method, path, size, prompt = sys.argv[1:]
body = {"model": "m", "stream": True, "messages": [prompt], "padding": "é" * int(size)}
connection = http.client.HTTPConnection("127.0.0.1", int(port))
headers = {"x-api-key": "mine", "x-kept": "yes"}
connection.request(method, path, json.dumps(body, ensure_ascii=False).encode(), headers)
reply = connection.getresponse()
print(json.dumps([reply.status, reply.read().decode()]))
"""


@pytest.fixture(params=["python", "perl"])
def open_gateway(request, server, monkeypatch):
    if not shutil.which("perl") and request.param == "perl":
        pytest.skip("this machine has no perl")
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    upstream = find_upstream(ClaudeCode.api)
    hide = "python3() { return 127; }\n" if request.param == "perl" else ""

    @asynccontextmanager
    async def opened():
        async with bwrap.sandbox() as sandbox, upstream.client() as client:
            box = Box(sandbox, Secrets())
            await box.note_processes()
            port = (await box.script(hide + start_script()))["port"]
            calls = Forwarder(upstream, client, lambda *_: None, None)

            async def call(prompt, path="/v1/messages?beta=true", method="POST", size=0):
                done = await sandbox.exec(
                    ["python", "-c", CLIENT, port, method, path, str(size), prompt]
                )
                assert done.success, done.stderr
                return json.loads(done.stdout)

            async with Relay(box, None, int(port), 60, calls.answer):
                yield call
            assert (await box.script("find_strays; section n; echo ${#strays[@]}"))["n"] == "0\n"

    return opened


async def test_calls_pass_each_other_and_keep_their_bytes(open_gateway, server, monkeypatch):
    monkeypatch.setattr(forward, "FLUSH_SECONDS", 0.1)
    slow, large = script({"say": "slow", "pause": 1}), script({"say": "large"})
    quick = [script({"say": f"quick {number}"}) for number in range(4)]
    async with open_gateway() as call:
        replies = await asyncio.gather(call(slow), call(large, size=6 << 20), *map(call, quick))
    expected = ["slow", "large", *(f"quick {number}" for number in range(4))]
    for (status, text), word in zip(replies, expected, strict=True):
        assert (status, text.count("message_start"), f'"{word}"' in text) == (200, 2, True)
    (seen,) = server.calls_for(large)
    assert seen.body["padding"] == "é" * (6 << 20)
    assert (seen.path, seen.headers["x-kept"]) == ("/v1/messages?beta=true", "yes")
    assert seen.headers["x-api-key"] == KEY


async def test_only_the_models_paths_are_forwarded_and_the_key_never_returns(open_gateway, server):
    prompt, echo = script(), script({"status": 401, "message": f"{KEY} is wrong"})
    others = [
        "/v1/files",
        "/v1/messages/../files",
        "/v1/messages/batches",
        f"{server.url}/v1/messages",
    ]
    async with open_gateway() as call:
        refused = [await call(prompt, path) for path in others]
        refused.append(await call(prompt, method="DELETE"))
        status, text = await call(echo)
    assert [status for status, _ in refused] == [404] * 5
    assert not server.calls_for(prompt)
    assert (status, "[secret] is wrong" in text) == (401, True)
