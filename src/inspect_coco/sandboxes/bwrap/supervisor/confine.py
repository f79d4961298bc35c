"""Turn this process into one whose children are the sandbox's, with no privilege left."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import itertools
import os
import resource
import struct
from contextlib import suppress

from . import linux
from .wire import Entry

# The sandbox's user and group, and who they are on the host when root runs us. That is not
# `nobody`, whose daemons could then read the sandbox's secrets.
USER_ID = 1000
HOST_ID = 65533

_NS_GET_USERNS = 0xB701
_PR_SET_DUMPABLE, _PR_SET_SECCOMP, _PR_CAPBSET_DROP, _PR_SET_NO_NEW_PRIVS = 4, 22, 24, 38
_PTRACE_ATTACH, _PTRACE_SEIZE = 16, 0x4206
_SECCOMP_MODE_FILTER = 2


class Namespaces:
    """Handles on the namespaces of a sandbox's first process."""

    def __init__(self, pid: int) -> None:
        self.fds = {
            name: os.open(f"/proc/{pid}/ns/{name}", os.O_RDONLY)
            for name in ("net", "ipc", "uts", "pid", "mnt", "user")
        }
        # For an ordinary user bubblewrap nests two user namespaces, and the outer owns the rest.
        self.owner = fcntl.ioctl(self.fds["net"], _NS_GET_USERNS)

    def enter(self, entry: Entry, writable: list[str]) -> None:
        """After this the file system is the agent's, so nothing more may be imported."""
        sysctls = os.open("/proc/sys", os.O_PATH)
        linux.setns(self.owner)
        for name, fd in self.fds.items():
            if name != "user" or not os.path.sameopenfile(fd, self.owner):
                linux.setns(fd)
            if name == "net":
                _set_sysctl(sysctls, "net/ipv4/ip_unprivileged_port_start", b"0")
        # In a user namespace of its own a command would have capabilities again.
        _set_sysctl(sysctls, "user/max_user_namespaces", b"0")
        for fd in (sysctls, self.owner, *self.fds.values()):
            os.close(fd)

        # The kernel refuses the first number past its last capability.
        with suppress(OSError):
            for capability in itertools.count():
                linux.prctl(_PR_CAPBSET_DROP, capability)
        if entry["privileged"]:
            for folder in writable:
                os.chown(folder, USER_ID, USER_ID)
            os.setgroups([])
            os.setresgid(USER_ID, USER_ID, USER_ID)
            os.setresuid(USER_ID, USER_ID, USER_ID)
        linux.drop_capabilities()
        # Until it executes its program, a child holds our memory and descriptors.
        linux.prctl(_PR_SET_DUMPABLE, 0)
        linux.prctl(_PR_SET_NO_NEW_PRIVS, 1)
        steps = ctypes.create_string_buffer(_seccomp_filter())
        header = struct.pack("HP", len(steps) // 8, ctypes.addressof(steps))
        program = ctypes.create_string_buffer(header)
        linux.prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(program))

        os.umask(0o022)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if limit := entry["process_rlimit"]:
            # Refused only if the user's own limit is lower still.
            with suppress(ValueError):
                resource.setrlimit(resource.RLIMIT_NPROC, (limit, limit))


def _set_sysctl(sysctls: int, name: str, value: bytes) -> None:
    """These hold for the namespace that we are in. A container may have them read-only."""
    with suppress(OSError), open(os.open(name, os.O_WRONLY, dir_fd=sysctls), "wb", 0) as file:
        file.write(value)


def _seccomp_filter() -> bytes:
    """Keep one command from taking over another, or ending process 1 with a resource limit."""
    machine = linux.machine()
    load, equal, at_least, give = 0x20, 0x15, 0x35, 0x06
    number, architecture, first_argument = 0, 4, 16
    allow, refuse = (give, 0, 0, 0x7FFF0000), (give, 0, 0, 0x50000 | errno.EPERM)
    # 32-bit and x32 programs number the calls differently.
    steps = [(load, 0, 0, architecture), (equal, 1, 0, machine.audit), refuse]
    steps += [(load, 0, 0, number), (at_least, 0, 1, 0x40000000), refuse]
    # The user's keyrings belong to no namespace.
    for call in (machine.process_vm_writev, linux.PIDFD_GETFD, *machine.keys):
        steps += [(equal, 0, 1, call), refuse]
    for call, values in (
        (machine.ptrace, (_PTRACE_ATTACH, _PTRACE_SEIZE)),
        (machine.prlimit, (1,)),
    ):
        steps += [(equal, 0, 2 * len(values) + 2, call), (load, 0, 0, first_argument)]
        for value in values:
            steps += [(equal, 0, 1, value), refuse]
        steps.append(allow)
    return b"".join(struct.pack("HBBI", *step) for step in [*steps, allow])
