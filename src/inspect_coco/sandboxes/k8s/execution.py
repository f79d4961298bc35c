"""Run one command in a pod, through `kubectl exec`.

inspect-k8s-sandbox's own `exec` will not do. It runs a command again when a connection breaks,
carries on in a pod that has replaced ours, writes standard input to its logs and errors, and makes
commands queue for a few threads while their time runs.
"""

from __future__ import annotations

import os
import re
import signal
from contextlib import suppress
from dataclasses import dataclass, field

import anyio
from anyio.abc import ByteReceiveStream, Process
from anyio.streams.buffered import BufferedByteReceiveStream

from inspect_coco.box.shell import quote
from inspect_coco.sandboxes.base import Command, Output
from inspect_coco.sandboxes.docker.channel import STDERR, STDOUT
from inspect_coco.sandboxes.docker.supervisor import MarkedStream, supervised
from inspect_coco.sandboxes.k8s.cluster import Cluster, ClusterError
from inspect_coco.sandboxes.k8s.values import MAIN

NOT_ROOT = "Kubernetes can change users only in an image whose own user is root"
# `chroot /` changes user and groups, and leaves no process of its own behind.
_BECOME = f"""
if [[ ${{user%%:*}} != "$UID" && $(id -u -- "${{user%%:*}}" 2>/dev/null) != "$UID" ]]; then
  ((UID == 0)) || {{ echo {quote(NOT_ROOT)} >&2; exit 126; }}
  IFS=: read -r _ _ _ group _ HOME _ < <(getent passwd "${{user%%:*}}")
  [[ $group || $user == [0-9]* ]] || {{ echo "the image has no user $user" >&2; exit 126; }}
  [[ $user == *:* || $group ]] || user+=:0
  export HOME=${{HOME:-/}}
  set -- "$(PATH=$PATH:/usr/sbin type -P chroot || echo chroot)" "--userspec=$user" /
fi
"""
_EXITED = re.compile(r"command terminated with exit code (\d+)\s*$")
_NOT_STARTED = re.compile("OCI runtime exec failed|error finding executable|failed to load")
_KILL_TIMEOUT = 10


@dataclass
class Execution:
    cluster: Cluster
    pod: str
    command: Command
    cwd: str
    # The process group. The command does not start until we know it.
    group: int | None = None
    # Set if the command's supervisor saw it end.
    code: int | None = None
    # Otherwise kubectl's word, which may only mean that the pod is dying.
    reported: int | None = None
    _said: Output = field(default_factory=lambda: Output(2048))

    @property
    def complaint(self) -> str:
        return self._said.text().strip()

    async def run(self) -> None:
        argv, greeting, streams = supervised(self.command, self.cwd)
        # All goes on standard input: the API server logs an exec's arguments.
        script = f"user={quote(self.command.user)}{_BECOME}" if self.command.user else ""
        script += "".join(f"export {quote(f'{k}={v}')}\n" for k, v in self.command.env.items())
        script += f'exec "$@" {" ".join(map(quote, argv))}'
        reader = ["bash", "-c", f'IFS= read -r -N {len(script)} coco && eval "$coco"']
        process = await anyio.open_process(
            self.cluster.command(*self._exec("--stdin"), *reader),
            env=self.cluster.environment,
            start_new_session=True,
        )
        try:
            await self._talk(process, script.encode(), greeting, streams)
            self.code = streams[STDOUT].code
            if self.code is None:
                self.reported = self._report(await process.wait(), is_marked=greeting != b"\n")
        except anyio.get_cancelled_exc_class():
            if self.group and streams[STDOUT].code is None:
                await self._kill()
            raise
        finally:
            for stream in streams.values():
                stream.close()
            with anyio.CancelScope(shield=True):
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        os.kill(process.pid, signal.SIGKILL)
                await process.aclose()

    async def _talk(
        self, process: Process, script: bytes, greeting: bytes, streams: dict[int, MarkedStream]
    ) -> None:
        assert process.stdin and process.stdout and process.stderr
        stdin, stdout = process.stdin, BufferedByteReceiveStream(process.stdout)

        async def send(*parts: bytes, close: bool) -> None:
            with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, OSError):
                for part in parts:
                    await stdin.send(part)
                if close:
                    await stdin.aclose()

        async def pass_on(source: ByteReceiveStream, number: int) -> None:
            async for data in source:
                streams[number].write(data)
                if number == STDERR:
                    self._said.write(data)
                if streams[number].code is not None:
                    return

        async with anyio.create_task_group() as writers:
            async with anyio.create_task_group() as readers:
                readers.start_soon(pass_on, process.stderr, STDERR)
                await send(script, close=False)
                with suppress(anyio.IncompleteRead, anyio.DelimiterNotFound):
                    word = (await stdout.receive_until(b"\n", 4096)).rpartition(b" ")[2]
                    self.group = int(word) if word.isdigit() else None
                parts = (greeting, self.command.stdin) if self.group else ()
                writers.start_soon(lambda: send(*parts, close=True))
                await pass_on(stdout, STDOUT)
            writers.cancel_scope.cancel()

    def _report(self, kubectl_code: int, *, is_marked: bool) -> int | None:
        """None when it is the connection that failed."""
        if kubectl_code and (exited := _EXITED.search(self.complaint)):
            return int(exited[1])
        if not self.group:
            return 126 if not kubectl_code or _NOT_STARTED.search(self.complaint) else None
        return None if kubectl_code or is_marked else 0

    def _exec(self, *options: str) -> list[str]:
        return ["exec", *options, self.pod, f"--container={MAIN}", "--"]

    async def _kill(self) -> None:
        argv = [*self._exec(), "bash", "-c", f"kill -KILL -- -{self.group}"]
        with anyio.CancelScope(shield=True), suppress(ClusterError):
            await anyio.to_thread.run_sync(
                lambda: self.cluster.kubectl(*argv, timeout=_KILL_TIMEOUT)
            )
