"""The commands that run no agent."""

import os
import pty
import subprocess
import sys

import pytest

from support.cli import SOLVE, coco, finish, make_task, start, write
from support.instructions import instructions

CLEAR, FOREIGN = instructions("four_part")[0], instructions("foreign")[0]


def test_idd_check(tmp_path):
    make_task(tmp_path / "clear", CLEAR)
    write(tmp_path, {"a,b/instruction.md": "Make it\nbetter, as appropriate."})
    result = coco("idd-check", ".", "--format", "json", cwd=tmp_path)
    assert result.code == 1
    assert result.tasks["clear"]["idd_score"] >= 0.9 > 0.4 >= result.tasks["a,b"]["idd_score"]
    assert "a,b/instruction.md:2: " in coco("idd-check", ".", cwd=tmp_path).out
    assert (
        "::error file=a%2Cb/instruction.md,"
        in coco("idd-check", ".", "--format", "github", cwd=tmp_path).out
    )
    assert coco("idd-check", ".", "--threshold", 0, cwd=tmp_path).code == 0


def test_idd_check_takes_a_tasks_own_threshold_and_passes_no_foreign_text(tmp_path):
    make_task(tmp_path / "lax", "Make it better.", toml="[metadata]\nidd_threshold = 0")
    assert coco("idd-check", ".", cwd=tmp_path).code == 0
    make_task(tmp_path / "foreign", FOREIGN)
    result = coco("idd-check", ".", cwd=tmp_path)
    assert (result.code, "UNREADABLE" in result.out) == (3, True)


def test_dry_run_shows_where_each_setting_came_from(tmp_path):
    make_task(tmp_path / "a", toml="[agent]\nmax_turns = 7")
    write(tmp_path, {".env": b"\xef\xbb\xbfINSPECT_COCO_MODEL=from-dotenv\r\n"})
    shown = coco("run", ".", "--dry-run", "--epochs", 5, cwd=tmp_path).out
    rows = {tuple(line.split(None, 2)) for line in shown.splitlines()}
    assert rows >= {
        ("epochs", "5", "command line"),
        ("max_turns", "7", "task.toml"),
        ("model", "from-dotenv", "$INSPECT_COCO_MODEL"),
        ("test_timeout", "300", "built-in"),
    }
    assert not (tmp_path / "logs").exists()


@pytest.mark.parametrize("arguments", ["--help", "idd-check .", "run . --dry-run", "scaffold"])
def test_light_commands_never_import_inspect(tmp_path, arguments):
    make_task(tmp_path / "a")
    command = [sys.executable, "-X", "importtime", "-m", "inspect_coco", *arguments.split()]
    imported = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    assert "| inspect_coco" in imported
    assert not [name for name in ("inspect_ai", "scipy", "numpy") if f" {name}\n" in imported]


def test_shell_takes_commands_from_a_pipe(sandbox, tmp_path):
    make_task(tmp_path / "a", files={"starter/x": "start", "setup.sh": "echo ready > y"})
    process = start("shell", "a", *sandbox, cwd=tmp_path, stdin=subprocess.PIPE)
    result = finish(process, f"cat x y; run-test && exit; {SOLVE}; run-test && exit 7")
    assert (result.code, result.out.startswith("startready\n")) == (7, True)


def test_shell_on_a_terminal(sandbox, tmp_path):
    make_task(tmp_path / "a", files={"solution/solve.sh": SOLVE})
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "inspect_coco", "shell", "a", "--solved", *sandbox]
    process = subprocess.Popen(command, cwd=tmp_path, stdin=theirs, stdout=theirs, stderr=theirs)
    seen = b""
    while not seen.endswith((b"$ ", b"# ")):
        seen += os.read(ours, 4096)
    os.write(ours, b"run-test && exit 7\n")
    assert process.wait(60) == 7


def test_the_default_agent_can_be_set(tmp_path):
    make_task(tmp_path / "task")

    def agent(variable, *flags):
        env = {"INSPECT_COCO_AGENT": variable}
        return coco("run", "task", "--dry-run", "--format=json", *flags, cwd=tmp_path, env=env)

    assert agent("codex").json["agent"] == "codex"
    assert agent("codex", "--agent=nop").json["agent"] == "nop"
    assert agent("").json["agent"] == "coco"
    assert agent("claude").code == 2 and "INSPECT_COCO_AGENT" in agent("claude").err
