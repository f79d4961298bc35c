"""An interactive bash in a live sandbox."""

from __future__ import annotations

import json
import os
import pty
import shutil
import sys

# Loaded on first use otherwise, when the file system is already the agent's.
import warnings  # noqa: F401

from . import cgroups
from .confine import Namespaces


def main() -> None:
    sandbox = json.loads(sys.argv[1])
    try:
        namespaces = Namespaces(sandbox["init"])
        if os.fstat(namespaces.fds["pid"]).st_ino != sandbox["identity"]:
            raise ProcessLookupError
    except OSError:
        sys.exit("The sandbox is no longer running.")
    for folder in sandbox["cgroups"]:
        cgroups.join(folder)
    columns, rows = shutil.get_terminal_size()
    env = sandbox["entry"]["env"] | {"TERM": os.environ.get("TERM", "dumb")}
    os.environ.clear()
    os.environ.update(env)
    os.closerange(3, min(namespaces.fds.values()))
    namespaces.enter(sandbox["entry"], [])
    os.chdir(sandbox["entry"]["workdir"])
    # The shell gets a terminal of the sandbox's own, so nothing inside ever holds the user's.
    script = f"stty rows {rows} columns {columns}; exec bash"
    # Piped input ends without an `exit`, so the terminal has to be told.
    status = pty.spawn(["/bin/bash", "-c", script], stdin_read=_read_input)
    code = os.waitstatus_to_exitcode(status)
    os._exit(code if code >= 0 else 128 - code)


def _read_input(fd: int) -> bytes:
    if data := os.read(fd, 4096):
        return data
    # From now on the input is a pipe that stays silent.
    os.dup2(os.pipe()[0], fd)
    return b"\nexit\n"
