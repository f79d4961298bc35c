"""Write tasks, and run the real command on them. A start costs seconds, so run many at once."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from textwrap import dedent

import psutil

COMMAND = [sys.executable, "-m", "inspect_coco"]
# An agent that does what its instruction says, when the instruction is a bash script.
OBEY = ["--agent-cmd", 'eval "$(cat)"']
SOLVE = "echo hello > out.txt"
TEST = "grep -qx hello out.txt"


def write(folder, files):
    """Text is dedented; bytes are kept as they are; None leaves the file out."""
    for name, content in files.items():
        if content is not None:
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            is_text = isinstance(content, str)
            path.write_bytes(dedent(content).lstrip("\n").encode() if is_text else content)
    return folder


def make_task(folder, instruction=SOLVE, test=TEST, toml="", files=None):
    own = {"task.toml": toml, "instruction.md": instruction, "tests/test.sh": test}
    return write(folder, own | (files or {}))


@dataclass
class Result:
    code: int
    out: str
    err: str

    @cached_property
    def json(self):
        assert self.out.strip(), self.err
        return json.loads(self.out)

    @cached_property
    def tasks(self):
        return {task["name"]: task for task in self.json["tasks"]}

    def outcomes(self, name):
        return [epoch["outcome"] for epoch in self.tasks[name]["epochs"]]


def start(*arguments, cwd, env=None, **options):
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        **{"stdin": subprocess.DEVNULL, "encoding": "utf-8", **options},
    )


def finish(process, stdin=None, timeout=600):
    try:
        out, err = process.communicate(stdin, timeout)
    finally:
        process.kill()
    assert "Traceback (most recent call last)" not in err, err
    return Result(process.returncode, out, err)


def await_children(process, count, wanted):
    """The processes below a command whose arguments are `wanted`, once there are that many."""
    while process.poll() is None:
        time.sleep(0.2)
        found = []
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.Error):
                found += [child] if wanted(child.cmdline()) else []
        if len(found) >= count:
            return found
    raise AssertionError(finish(process))


def coco(*arguments, cwd, env=None):
    return finish(start(*arguments, cwd=cwd, env=env))


def run(*arguments, cwd, env=None):
    return coco("run", *arguments, "--format", "json", cwd=cwd, env=env)
