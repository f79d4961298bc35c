"""Run the real Claude Code and Codex from their makers' packages, and never this machine's own."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

from inspect_ai.log import read_eval_log

CLIS = ("claude", "codex", "cortex")
PACKAGED = {
    "claude": ("claude_agent_sdk", "_bundled/claude"),
    "codex": ("codex_cli_bin", "bin/codex"),
}


def packaged(name):
    package, inside = PACKAGED[name]
    return Path(find_spec(package).origin).resolve().parent / inside


def isolated(folder):
    """A fresh HOME, and a PATH that has this machine's tools but none of its agents.

    Programs put in `folder/bin` are found first.
    """
    (folder / "home").mkdir(parents=True)
    (folder / "bin").mkdir()
    path = [str(folder / "bin")]
    for number, entry in enumerate(map(Path, os.get_exec_path())):
        if any(os.path.lexists(entry / name) for name in CLIS):
            copy = folder / f"bin{number}"
            copy.mkdir()
            for tool in entry.iterdir():
                if tool.name not in CLIS:
                    (copy / tool.name).symlink_to(tool)
            entry = copy
        path.append(str(entry))
    env = {"HOME": str(folder / "home"), "PATH": os.pathsep.join(path)}
    assert not any(shutil.which(name, path=env["PATH"]) for name in CLIS)
    # Docker's contexts are kept under the real HOME.
    docker = os.environ.get("DOCKER_CONFIG", str(Path.home() / ".docker"))
    return env | {"DOCKER_CONFIG": docker, "SNOWFLAKE_HOME": str(folder / "home/.snowflake")}


def sample(result, name, cwd):
    """The first epoch of a task, from its log."""
    return read_eval_log(str(cwd / result.tasks[name]["log"]), resolve_attachments=True).samples[0]


def record(result, name, cwd):
    return sample(result, name, cwd).scores["verification"].metadata
