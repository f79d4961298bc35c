"""What the harness and the supervisors send each other."""

from __future__ import annotations

import json
import os
import socket
from contextlib import suppress
from typing import Any, TypedDict

from . import linux


class Cgroup(TypedDict):
    """The caps to set in a new child of `parent`, as file names and contents."""

    parent: str
    settings: dict[str, str]


class Entry(TypedDict):
    """How a process becomes one of the sandbox's."""

    # Root must map the sandbox's user to a host user who owns nothing.
    privileged: bool
    # None where a cgroup does the job.
    process_rlimit: int | None
    workdir: str
    env: dict[str, str]


class Plan(TypedDict):
    entry: Entry
    bwrap: list[str]
    # Paths and contents. They are made after the mounts, and before the options in `seal`.
    files: dict[str, str]
    seal: list[str]
    writable: list[str]
    slirp: str | None
    cgroups: list[Cgroup]
    # None where a cgroup does the job.
    watched_memory: int | None


def pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def tell(peer: socket.socket, **message: Any) -> None:
    """A peer that has gone needs no answer."""
    with suppress(ConnectionError):
        peer.send(json.dumps(message).encode())


def hear(peer: socket.socket) -> dict[str, Any]:
    """The next message, which is empty once the peer has gone."""
    try:
        message: dict[str, Any] = json.loads(peer.recv(1 << 16) or b"{}")
    except ConnectionError:
        return {}
    return message


def sealed(data: bytes) -> int:
    """A file in memory that nobody can change. Anyone could add to a pipe, through /proc."""
    fd = linux.memory_file()
    try:
        written = 0
        while written < len(data):
            written += os.pwrite(fd, memoryview(data)[written:], written)
        linux.seal(fd)
    except OSError:
        os.close(fd)
        raise
    return fd


def pack(value: object) -> int:
    """A value of any size as a descriptor, since a message has to fit the socket's buffer."""
    return sealed(json.dumps(value).encode())


def unpack(fd: int) -> Any:
    try:
        return json.loads(os.read(fd, os.fstat(fd).st_size))
    finally:
        os.close(fd)


def receive(peer: socket.socket) -> list[int]:
    """The descriptors of the next request, or none once the peer has gone."""
    try:
        return socket.recv_fds(peer, 1, 8)[1]
    except ConnectionError:
        return []
