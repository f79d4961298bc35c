"""System calls that Python lacks, or that portable builds such as conda's leave out."""

from __future__ import annotations

import ctypes
import fcntl
import os
import signal
import struct
from typing import NamedTuple


class Machine(NamedTuple):
    """The numbers that differ between processors."""

    audit: int
    memfd_create: int
    ptrace: int
    prlimit: int
    process_vm_writev: int
    # add_key, request_key and keyctl.
    keys: tuple[int, int, int]


MACHINES = {
    "x86_64": Machine(0xC000003E, 319, 101, 302, 311, (248, 249, 250)),
    "aarch64": Machine(0xC00000B7, 279, 117, 261, 271, (217, 218, 219)),
}
PIDFD_GETFD = 438
_PIDFD_SEND_SIGNAL = 424
_CAPABILITY_VERSION_3 = 0x20080522
_PR_SET_CHILD_SUBREAPER = 36
_MFD_CLOEXEC, _MFD_ALLOW_SEALING = 1, 2
_F_ADD_SEALS = 1033
_F_SEAL_SHRINK, _F_SEAL_GROW, _F_SEAL_WRITE = 2, 4, 8

_libc = ctypes.CDLL(None, use_errno=True)
_setns, _capset = _libc.setns, _libc.capset
_prctl, _syscall = _libc.prctl, _libc.syscall
_prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]


def machine() -> Machine:
    return MACHINES[os.uname().machine]


def prctl(option: int, first: int, second: int = 0) -> None:
    _check(_prctl(option, first, second, 0, 0))


def setns(fd: int) -> None:
    _check(_setns(fd, 0))


def adopt_orphans() -> None:
    """Our descendants' orphans become ours to reap: a container may have nobody else to do it."""
    prctl(_PR_SET_CHILD_SUBREAPER, 1)


def drop_capabilities() -> None:
    _check(_capset(struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24)))


def memory_file() -> int:
    return _check(_syscall(machine().memfd_create, b"stream", _MFD_CLOEXEC | _MFD_ALLOW_SEALING))


def seal(fd: int) -> None:
    fcntl.fcntl(fd, _F_ADD_SEALS, _F_SEAL_SHRINK | _F_SEAL_GROW | _F_SEAL_WRITE)


def kill(process_folder: int) -> None:
    _check(_syscall(_PIDFD_SEND_SIGNAL, process_folder, int(signal.SIGKILL), None, 0))


def _check(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
