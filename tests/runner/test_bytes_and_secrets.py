"""What goes into a sandbox arrives unchanged, and what is secret comes out nowhere."""

import gzip
import hashlib
import os
import shlex
from concurrent.futures import ThreadPoolExecutor

import psutil
from inspect_ai.log import read_eval_log

from support.cli import OBEY, finish, make_task, run, start

BOM = b"\xef\xbb\xbf"
SECRET = "plain words, no known shape"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def test_instructions_and_files_keep_their_bytes(sandbox, tmp_path):
    text = (
        "-n $(touch x) `x` \\ {a} %s 'é' \"日本\"\r\n\0\x1b[31m attachment://1\n".encode() * 60_000
    )
    make_task(tmp_path / "instruction", text, f"sha256sum got | grep {sha256(text)}")

    odd = ["a b", "-n", "é'\"$x*", "new\nline", "back\\slash", "x" * 200, os.fsdecode(b"\xff")]
    data = b"a,b\r\n\xff\0" + BOM
    checks = [
        f"[ \"$(cat -- {name} | sha256sum)\" = '{sha256(data)}  -' ]"
        for name in [*map(shlex.quote, odd[:-1]), "$'\\xff'", "tests/data.csv"]
    ]
    checks += [
        '[ "$(stat -c %a private tool empty)" = "$(printf "600\\n755\\n750")" ]',
        '[ "$(readlink link)" = private -a "$(readlink dangling)" = nowhere ]',
        "grep -q $'\\r' crlf.sh",
        "[ ! -e .DS_Store -a $(wc -c < big) = 20000000 ]",
    ]
    files = {f"starter/{name}": data for name in [*odd, "private", "tool", ".DS_Store"]}
    files |= {f"tests/{name}": data for name in ["data.csv", *odd]}
    files |= {"starter/crlf.sh": b"true\r\n", "starter/big": bytes(20_000_000)}
    starter = make_task(tmp_path / "files", ":", "\n".join(["set -e", *checks]), files=files)
    starter /= "starter"
    (starter / "empty").mkdir()
    for name, mode in (("private", 0o600), ("tool", 0o755), ("empty", 0o750)):
        (starter / name).chmod(mode)
    (starter / "link").symlink_to("private")
    (starter / "dangling").symlink_to("nowhere")

    def windows(text):
        return BOM + text.replace("\n", "\r\n").encode()

    make_task(
        tmp_path / "windows",
        windows("Say hello.\n"),
        windows("set -e\n./tests/helper\n./run.sh\ntest -e ready\n[ $(head -c 3 got) = Say ]\n"),
        windows('[metadata]\nname = "windows"\n'),
        {
            "tests/helper": windows("#!/bin/sh\ntrue\n"),
            "starter/run.sh": windows("#!/bin/sh\ntrue\n"),
            "setup.sh": windows("touch ready\n"),
        },
    )
    agent = "cat > got; sleep 5 &"
    result = run(".", *sandbox, "--agent-cmd", agent, "--epochs", 1, "--no-check", cwd=tmp_path)
    assert result.code == 0, [task["epochs"] for task in result.json["tasks"]]


def test_secrets_reach_the_sandbox_and_nowhere_else(sandbox, tmp_path):
    agent = """
        printf %s "${TOKEN:0:9}"; sleep 0.5; printf '%s\\n' "${TOKEN:9}"
        echo "$TOKEN" | tee "leak $TOKEN" >&2; echo "Bearer $TOKEN" | base64
        env > seen; head -c 32760 /dev/zero | tr '\\0' x > long; echo "$TOKEN" >> long
    """
    test = f"""
        echo "FAIL: $TOKEN"
        [ ${{#TOKEN}} = {len(SECRET)} -a "$PLAIN" = shown ] &&
          ! grep -q UNSHARED seen && echo arrived
        exit 1
    """
    make_task(tmp_path / "leaky", agent, test, files={"teardown.sh": 'echo "$TOKEN"; exit 1'})
    make_task(tmp_path / "broken", files={"setup.sh": 'echo "$TOKEN"; exit 1'})
    flags = ["--env", "TOKEN", "--env", "PLAIN=shown", "--epochs", 1, "--retries", 1, "--no-check"]
    env = {"TOKEN": SECRET, "UNSHARED": "1", "XDG_DATA_HOME": tmp_path / "data"}
    process = start("run", ".", *sandbox, *OBEY, *flags, "--format", "json", cwd=tmp_path, env=env)
    command_lines = set()
    finishing = ThreadPoolExecutor(1).submit(finish, process)
    while not finishing.done():
        for other in psutil.process_iter(["cmdline"]):
            # The agent's own `tee` has it in an argument; ours must not.
            if (other.info["cmdline"] or ["tee"])[0] != "tee":
                command_lines.add(" ".join(other.info["cmdline"]))
    result = finishing.result()
    assert "arrived" in result.tasks["leaky"]["epochs"][0]["detail"]["test_output"]

    written = [result.out, result.err, *command_lines]
    for path in (*tmp_path.glob("logs/*"), *tmp_path.glob("data/**/*.*")):
        if path.suffix == ".eval":
            written.append(read_eval_log(path).model_dump_json())
        elif path.is_file():
            content = path.read_bytes()
            written.append((gzip.decompress(content) if path.suffix == ".gz" else content).decode())
    assert "[secret]" in written[0]
    assert not [text for text in written if SECRET[:8] in text or SECRET[-8:] in text]
