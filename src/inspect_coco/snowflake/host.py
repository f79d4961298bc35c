"""What logins need from this machine: the optional packages, a browser and a place for locks."""

from __future__ import annotations

import hashlib
import importlib.util
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

import platformdirs

from inspect_coco.errors import NotReady
from inspect_coco.snowflake.connections import Connection
from inspect_coco.text import printable

Say = Callable[[str], None]
BROWSER_SECONDS = 300


def has_extra() -> bool:
    try:
        return all(map(importlib.util.find_spec, ("keyring", "snowflake.connector")))
    except ModuleNotFoundError:
        return False


def require_extra(connection: Connection) -> None:
    if not has_extra():
        raise NotReady(
            f"The {connection.login} login of connection {connection.name!r} needs Snowflake's "
            'connector. In a clone of inspect-coco, run: pip install ".[snowflake]"\n'
            "A connection with a programmatic access token (PAT) works without it."
        )


def open_browser(url: str, say: Say) -> None:
    say(f"Log in to Snowflake in your browser. If none opens, go to:\n{printable(url)}")
    # In a process of its own, because browsers write to stdout, which may be a JSON report.
    quiet = subprocess.DEVNULL
    launcher = subprocess.Popen(
        [sys.executable, "-I", "-m", "webbrowser", "--", url],
        stdin=quiet,
        stdout=quiet,
        stderr=quiet,
        start_new_session=True,
    )
    threading.Thread(target=launcher.wait, daemon=True).start()


def state_folder(connection: Connection) -> Path:
    """A folder for this user of this account. It holds empty lock files, never a secret."""
    identity = f"{connection.url} {connection.account} {connection.user or ''}".upper()
    digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
    return platformdirs.user_state_path("inspect-coco") / "snowflake" / digest


def make_state_folder(connection: Connection) -> Path:
    folder = state_folder(connection)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise NotReady(
            f"Cannot create {folder}: {error.strerror}. Set XDG_STATE_HOME to a writable folder."
        ) from error
    return folder
