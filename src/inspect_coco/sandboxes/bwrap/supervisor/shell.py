"""An interactive bash in a live sandbox."""

from __future__ import annotations

import json
import os
import pty
import shutil
import signal
import sys

# Loaded on first use otherwise, when the file system is already the agent's.
import warnings  # noqa: F401

from . import cgroups
from .confine import Namespaces


def main() -> None:
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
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
    namespaces.enter(sandbox["entry"], [])
    os.chdir(sandbox["entry"]["workdir"])
    # The shell gets a terminal of the sandbox's own, so nothing inside ever holds the user's.
    script = f"stty rows {rows} columns {columns}; exec bash"
    # A server left running holds that terminal open, so we leave a moment after the shell does.
    signal.signal(signal.SIGCHLD, lambda *_: signal.alarm(1))
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        status = pty.spawn(["/bin/bash", "-c", script], stdin_read=_read_input)
    except KeyboardInterrupt:
        status = os.wait()[1]
    code = os.waitstatus_to_exitcode(status)
    os._exit(code if code >= 0 else 128 - code)


def _read_input(fd: int) -> bytes:
    """Piped input may end without an `exit`, and a terminal has no end-of-file to pass on."""
    if data := os.read(fd, 4096):
        return data
    # From now on the input is a pipe that stays silent.
    os.dup2(os.pipe()[0], fd)
    return b"\nexit\n"
