"""The parts of the Docker back end that need no engine."""

import hashlib
import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspect_coco.sandboxes import docker
from inspect_coco.sandboxes.base import Output
from inspect_coco.sandboxes.docker import ownership
from inspect_coco.sandboxes.docker.engine import find_engine
from inspect_coco.sandboxes.docker.supervisor import MarkedStream

MARK = b"\x1eabcdef"
NOISE = st.lists(st.sampled_from([b"\x1e", b"\x1eab", b"\x1eabcde", b"x", b"\xff", b"12"]))


@pytest.fixture
def config(tmp_path, monkeypatch):
    for name in ("HOST", "CONTEXT", "TLS", "TLS_VERIFY"):
        monkeypatch.delenv(f"DOCKER_{name}", raising=False)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    return tmp_path


@settings(derandomize=True, deadline=None)
@given(NOISE, NOISE, st.none() | st.integers(0, 255), st.integers(1, 20))
def test_output_and_code_survive_any_split(before, after, code, size):
    written = b"".join(before)
    data = written if code is None else written + MARK + b"%03d" % code + b"".join(after)
    output = Output(1 << 20)
    stream = MarkedStream(MARK, output)
    for start in range(0, len(data), size):
        stream.write(data[start : start + size])
    stream.close()
    assert (output.data(), stream.code) == (written, code)


def test_the_host_variable_beats_the_context(config, monkeypatch):
    meta = config / "contexts/meta" / hashlib.sha256(b"mine").hexdigest()
    meta.mkdir(parents=True)
    (meta / "meta.json").write_text(json.dumps({"Endpoints": {"docker": {"Host": "unix:///a"}}}))
    (config / "config.json").write_text('{"currentContext": "mine"}')
    assert find_engine().host == "unix:///a"
    monkeypatch.setenv("DOCKER_HOST", "unix:///b")
    assert find_engine().host == "unix:///b"


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [("DOCKER_HOST", "ssh://me@box.invalid", "ssh -NL"), ("DOCKER_CONTEXT", "gone", "context ls")],
)
def test_missing_gives_the_fix(config, monkeypatch, name, value, words):
    monkeypatch.setenv(name, value)
    assert words in docker.missing()


def test_missing_does_not_import_inspect(config, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{config}/none")
    script = (
        "import sys; from inspect_coco.sandboxes import docker;"
        "assert docker.missing() and 'inspect_ai' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_only_an_owner_known_to_be_gone_is_dead():
    script = "from inspect_coco.sandboxes.docker.ownership import owner; print(owner())"
    ended = subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    pid, started, machine = ownership.owner().split(" ", 2)
    assert ownership.is_dead(ended)
    assert ownership.is_dead(f"{pid} {int(started) - 60} {machine}")
    assert not ownership.is_dead(ownership.owner())
    assert not ownership.is_dead(ended + "-elsewhere")
