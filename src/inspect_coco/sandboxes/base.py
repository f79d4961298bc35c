"""Inspect's sandbox interface, built once on a single way to run a command."""

from __future__ import annotations

import abc
import errno
import os
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, overload

import anyio
from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentLimits,
    SandboxTimeoutError,
)

# A named pipe in place of a file would otherwise hang a read or a write for ever.
FILE_TIMEOUT = 600
_MAX_ERROR_BYTES = 1 << 16
_FILE_ERRORS = (errno.ENOENT, errno.EACCES, errno.EISDIR, errno.ENOTDIR, errno.EROFS, errno.ENOSPC)
_WRITE = 'case $1 in ?*/*) [ -d "${1%/*}" ] || mkdir -p -- "${1%/*}" || exit;; esac; cat >"$1"'
# The tools' messages are matched in English, and no folder of the agent's supplies the tools.
_TOOL_ENV = {"LC_ALL": "C", "PATH": "/usr/sbin:/usr/bin:/sbin:/bin:/run/current-system/sw/bin"}


class Output:
    """The end of a stream: at most `limit` bytes, however much is written."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._chunks: deque[bytearray] = deque()
        self._size = 0

    def write(self, data: bytes) -> None:
        # Small writes are joined, or a byte at a time would cost many times its size.
        if self._chunks and len(self._chunks[-1]) < 1 << 16:
            self._chunks[-1] += data
        else:
            self._chunks.append(bytearray(data))
        self._size += len(data)
        while self._size - len(self._chunks[0]) >= self._limit:
            self._size -= len(self._chunks.popleft())

    def data(self) -> bytes:
        return b"".join(self._chunks)[-self._limit :]

    def text(self) -> str:
        return self.data().decode(errors="replace")


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    # After these bytes the command reads end-of-file.
    stdin: bytes
    # None is the working directory, and a relative path starts there.
    cwd: str | None
    # On top of the sandbox's own variables. May hold secrets.
    env: Mapping[str, str]
    user: str | None
    stdout: Output
    stderr: Output


class CommandSandbox(SandboxEnvironment):
    """A provider supplies `run`, and gets `exec`, `read_file` and `write_file`."""

    @abc.abstractmethod
    async def run(self, command: Command) -> int:
        """Run the command once, feed its outputs as they arrive, and return its exit code.

        Returns when the command's own process exits, whoever still holds its outputs. As in a
        shell, signal N gives 128 + N, a missing program 127, and one that cannot be executed 126.
        When cancelled, which is also how a timeout arrives, kills the command's process group.
        Raises SandboxUnavailableError only for a cause outside the sandbox.
        """

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        """Never retries. Of output past Inspect's limit, the end is kept."""
        limit = SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE
        command = Command(cmd, _encode(input), cwd, env or {}, user, Output(limit), Output(limit))
        code = await self._run_within(timeout, command)
        stdout, stderr = command.stdout.text(), command.stderr.text()
        if code == 126 and _was_refused(cmd[0], stdout + stderr):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), cmd[0])
        return ExecResult(success=code == 0, returncode=code, stdout=stdout, stderr=stderr)

    async def write_file(
        self, file: str, contents: str | bytes, *, user: str | None = None
    ) -> None:
        await self._use_file(file, ["sh", "-c", _WRITE, "sh", file], _encode(contents), 1, user)

    @overload
    async def read_file(
        self, file: str, text: Literal[True] = True, *, user: str | None = None
    ) -> str: ...

    @overload
    async def read_file(
        self, file: str, text: Literal[False], *, user: str | None = None
    ) -> bytes: ...

    async def read_file(
        self, file: str, text: bool = True, *, user: str | None = None
    ) -> str | bytes:
        limit = SandboxEnvironmentLimits.MAX_READ_FILE_SIZE
        argv = ["head", "-c", str(limit + 1), "--", "./-" if file == "-" else file]
        data = await self._use_file(file, argv, b"", limit + 1, user)
        if len(data) > limit:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None)
        return data.decode() if text else data

    async def _use_file(
        self, file: str, argv: list[str], stdin: bytes, limit: int, user: str | None
    ) -> bytes:
        stdout, stderr = Output(limit), Output(_MAX_ERROR_BYTES)
        command = Command(argv, stdin, None, _TOOL_ENV, user, stdout, stderr)
        if await self._run_within(FILE_TIMEOUT, command) == 0:
            return stdout.data()
        message = stderr.text().strip()
        for number in _FILE_ERRORS:
            if message.endswith(os.strerror(number)):
                # OSError picks the subclass, such as FileNotFoundError, from the number.
                raise OSError(number, os.strerror(number), file)
        raise OSError(f"{file}: {message}")

    async def _run_within(self, timeout: float | None, command: Command) -> int:
        with anyio.move_on_after(timeout):
            return await self.run(command)
        raise SandboxTimeoutError(
            f"Command timed out after {timeout} seconds",
            command.stdout.text() + command.stderr.text(),
            reason="command",
        )


def _encode(contents: str | bytes | None) -> bytes:
    return contents.encode() if isinstance(contents, str) else contents or b""


def _was_refused(program: str, output: str) -> bool:
    """Whether the program itself could not start, unlike a script that merely exits with 126."""
    lines = output.strip().splitlines()
    # A bare name was found by a search for programs that can start, and may be part of any word.
    if "/" not in program or len(lines) != 1 or "permission denied" not in lines[0].lower():
        return False
    # A shell starts its own complaints with its name; a launcher names the program later on.
    return program in lines[0] and not lines[0].startswith(f"{program}:")
