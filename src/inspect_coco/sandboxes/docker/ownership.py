"""Label what we create with the process that owns it, and remove it by those labels."""

from __future__ import annotations

import json
import os
import shutil
import socket
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from inspect_coco.sandboxes.docker.engine import Engine, EngineError

OWNER = "inspect-coco.owner"
SANDBOX = "inspect-coco.sandbox"
_SCRATCH = "inspect-coco-build-"
_GONE, _BUSY = 404, 409


def labels(sandbox: str) -> dict[str, str]:
    return {OWNER: owner(), SANDBOX: sandbox}


def owner() -> str:
    return f"{os.getpid()} {_started(psutil.Process())} {_machine()}"


def is_dead(label: str) -> bool:
    """An owner on another machine that shares the engine cannot be seen, and is spared."""
    try:
        pid, started, machine = label.split(" ", 2)
        if machine != _machine():
            return False
        process = psutil.Process(int(pid))
        reused = abs(_started(process) - int(started)) > 2
        return reused or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
    except (psutil.AccessDenied, ValueError):
        return False


@contextmanager
def scratch_folder() -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix=_SCRATCH) as folder:
        Path(folder, OWNER).write_text(owner())
        yield folder


def remove_dead_scratch() -> list[str]:
    removed = []
    for label in Path(tempfile.gettempdir()).glob(f"{_SCRATCH}*/{OWNER}"):
        with suppress(OSError, UnicodeError):
            if label.lstat().st_uid == os.getuid() and is_dead(label.read_text()):
                shutil.rmtree(label.parent)
                removed.append(f"build folder {label.parent}")
    return removed


def with_label(label: str) -> dict[str, str]:
    """The query that lists only what has `label`, which is NAME or NAME=VALUE."""
    return {"all": "1", "filters": json.dumps({"label": [label]})}


def remove(
    engine: Engine, label: str, chosen: Callable[[Mapping[str, str]], bool] = lambda _: True
) -> list[str]:
    """Remove and name the containers, networks and volumes that have `label`."""
    removed = []
    for kind, name, found in _labelled(engine, label):
        if chosen(found):
            try:
                engine.call("DELETE", f"/{kind}s/{name}", params={"force": "1", "v": "1"})
                removed.append(f"{kind} {name}")
            except EngineError as error:
                # Someone else got there first.
                if error.status not in (_GONE, _BUSY):
                    raise
    return removed


def _labelled(engine: Engine, label: str) -> Iterator[tuple[str, str, Mapping[str, str]]]:
    query = with_label(label)
    for container in engine.call("GET", "/containers/json", params=query):
        name = min(container["Names"] or [container["Id"]], key=len)
        yield "container", name.lstrip("/"), container["Labels"]
    for network in engine.call("GET", "/networks", params=query):
        yield "network", network["Name"], network["Labels"]
    for volume in engine.call("GET", "/volumes", params=query)["Volumes"] or ():
        yield "volume", volume["Name"], volume["Labels"]


def _started(process: psutil.Process) -> int:
    # Linux counts from the boot, whose date moves whenever the clock is set.
    return round(process.create_time() - (psutil.boot_time() if psutil.LINUX else 0))


def _machine() -> str:
    """Where a process id has its meaning."""
    with suppress(OSError):
        return f"{socket.gethostname()} {os.readlink('/proc/self/ns/pid')}"
    return socket.gethostname()
