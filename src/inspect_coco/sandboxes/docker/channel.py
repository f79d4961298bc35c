"""The two-way stream to a process in a container, which the engine opens over HTTP."""

from __future__ import annotations

import socket
import struct
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import anyio
import httpcore
import httpx

from inspect_coco.sandboxes.docker.engine import Engine, EngineError

STDOUT, STDERR = 1, 2
_HEADER = struct.Struct(">BxxxI")
_CHUNK = 1 << 18


class Channel:
    def __init__(self, client: httpx.AsyncClient, response: httpx.Response) -> None:
        self._client = client
        self._response = response
        self._stream: httpcore.AsyncNetworkStream = response.extensions["network_stream"]

    @classmethod
    async def open(cls, engine: Engine, path: str, **options: Any) -> Channel:
        client = engine.client()
        headers = {"Connection": "Upgrade", "Upgrade": "tcp"}
        try:
            request = client.build_request("POST", path, headers=headers, **options)
            response = await client.send(request, stream=True)
            if response.status_code != httpx.codes.SWITCHING_PROTOCOLS:
                raise EngineError(response.reason_phrase, response.status_code)
            return cls(client, response)
        except BaseException as error:
            with anyio.CancelScope(shield=True):
                await client.aclose()
            if isinstance(error, httpx.HTTPError):
                raise engine.unreachable(error) from error
            raise

    async def send(self, *parts: bytes, last: bool) -> None:
        """Write to the process, which need not read everything. `last` ends its input."""
        with suppress(httpcore.NetworkError, OSError):
            for part in parts:
                for start in range(0, len(part), _CHUNK):
                    await self._stream.write(part[start : start + _CHUNK])
            if last:
                # httpcore has no half-close. The engine accepts a bare one under TLS too.
                with self._stream.get_extra_info("socket").dup() as raw:
                    raw.shutdown(socket.SHUT_WR)

    async def frames(self) -> AsyncIterator[tuple[int, bytes]]:
        """STDOUT or STDERR, and what was written there, until the stream ends or breaks."""
        buffer = bytearray()
        with suppress(httpcore.NetworkError, OSError):
            while data := await self._stream.read(_CHUNK):
                buffer += data
                while len(buffer) >= _HEADER.size:
                    stream, size = _HEADER.unpack_from(buffer)
                    end = _HEADER.size + size
                    if len(buffer) < end:
                        break
                    yield stream, bytes(buffer[_HEADER.size : end])
                    del buffer[:end]

    async def close(self) -> None:
        with anyio.CancelScope(shield=True):
            await self._response.aclose()
            await self._client.aclose()
