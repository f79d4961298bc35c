"""Start bubblewrap, and the way out to the network."""

from __future__ import annotations

import json
import os
import socket
from dataclasses import dataclass

from . import linux, wire
from .confine import HOST_ID, USER_ID, Namespaces

# Process 1 gets no signal from inside that it does not handle, and bash reaps while it reads.
_INIT = ["/bin/bash", "--norc", "-c", "trap '' INT; echo; read", "init"]


class StartError(Exception):
    pass


@dataclass
class Started:
    bwrap: int
    init: int
    namespaces: Namespaces
    # bubblewrap and slirp4netns each close their socket when they end.
    links: list[socket.socket]


def start(plan: wire.Plan, lifeline: socket.socket) -> Started:
    """Process 1 ends, and all others inside with it, when `lifeline` reads end-of-file."""
    errors = linux.memory_file()
    try:
        started = _start_bwrap(plan, lifeline, errors)
        if plan["slirp"]:
            started.links.append(_start_slirp(plan, plan["slirp"], started.namespaces, errors))
    except (OSError, EOFError) as error:
        said = os.pread(errors, 2000, 0).decode(errors="replace").strip()
        raise StartError(said or str(error)) from error
    # Nobody reads it from now on, so it must not grow.
    linux.seal(errors)
    os.close(errors)
    return started


def _start_bwrap(plan: wire.Plan, lifeline: socket.socket, errors: int) -> Started:
    link, theirs = socket.socketpair()
    info, info_end = os.pipe()
    passed = [info_end]
    argv = [*plan["bwrap"], "--info-fd", str(info_end)]
    for path, text in plan["files"].items():
        passed.append(wire.sealed(os.fsencode(text)))
        mode = "0755" if text.startswith("#!") else "0644"
        argv += ["--perms", mode, "--file", str(passed[-1]), path]
    if privileged := plan["entry"]["privileged"]:
        # Root does the mounting, as only it may reach a Python under /root. We map the users.
        passed.append(os.dup(theirs.fileno()))
        argv += ["--userns-block-fd", str(passed[-1])]
    else:
        argv += ["--uid", str(USER_ID), "--gid", str(USER_ID)]
    with theirs:
        streams = {0: lifeline.fileno(), 1: theirs.fileno(), 2: errors}
        bwrap = _spawn([*argv, *plan["seal"], *_INIT], streams, passed)
    for fd in passed:
        os.close(fd)

    said = b""
    while b"}" not in said:
        said += _expect(info)
    os.close(info)
    init = json.loads(said)["child-pid"]
    if privileged:
        for name in ("uid_map", "gid_map"):
            with open(f"/proc/{init}/{name}", "wb", 0) as file:
                file.write(b"0 0 1\n%d %d 1\n" % (USER_ID, HOST_ID))
        link.send(b"!")
    _expect(link.fileno())
    return Started(bwrap, init, Namespaces(init), [link])


def _start_slirp(plan: wire.Plan, slirp: str, namespaces: Namespaces, errors: int) -> socket.socket:
    link, theirs = socket.socketpair()
    ready, ready_end = os.pipe()
    net, user = namespaces.fds["net"], namespaces.owner
    # Never --enable-sandbox: under root it detaches mounts that are shared with the host.
    argv = [slirp, "--configure", "--mtu=65520", "--disable-host-loopback", "--enable-seccomp"]
    argv.append(f"--userns-path=/proc/self/fd/{user}")
    argv += ["--exit-fd=0", f"--ready-fd={ready_end}", "--netns-type=path"]
    argv += [f"/proc/self/fd/{net}", "tap0"]
    with theirs:
        _spawn(argv, {0: theirs.fileno(), 2: errors}, [net, user, ready_end])
    os.close(ready_end)
    _expect(ready)
    os.close(ready)
    return link


def _spawn(argv: list[str], streams: dict[int, int], passed: list[int]) -> int:
    moves = [(os.POSIX_SPAWN_DUP2, fd, stream) for stream, fd in streams.items()]
    for fd in passed:
        os.set_inheritable(fd, True)
    return os.posix_spawn(argv[0], argv, {}, file_actions=moves)


def _expect(fd: int) -> bytes:
    if data := os.read(fd, 4096):
        return data
    raise EOFError("it ended before it was ready")
