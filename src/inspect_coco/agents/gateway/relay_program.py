"""Runs in the sandbox, on Python 3.7 or newer: holds model calls until the host fetches them.

`relay_program.pl` does the same for images with no Python. The argument is the port, or 0 for
any. It prints the port and goes into the background.

The host's messages come in by the same port, as requests whose first line is one of:

    RELAY ID OFFSET more   the body goes to call ID, unless that has had it already
    RELAY ID OFFSET last   the same, and the call is closed. The answer is the next piece of a call,
                           once there is one: a line "ID OFFSET TOTAL", and the bytes.
    RELAY - 0 quit
"""

from __future__ import annotations

import os
import select
import signal
import socket
import sys
from contextlib import suppress

PIECE = 4 << 20
MAX_CALL = 64 << 20
PR_SET_NAME = 15


def send(connection: socket.socket, data: bytes | bytearray) -> None:
    try:
        connection.sendall(data)
    except OSError:
        connection.close()


def body_start(data: bytearray) -> int | None:
    """Where the body starts, once the whole request is there."""
    end = data.find(b"\r\n\r\n")
    length = data[: max(end, 0)].lower().partition(b"\ncontent-length:")[2].split()
    size = int(length[0]) if length and length[0].isdigit() else 0
    return end + 4 if end >= 0 and len(data) >= end + 4 + size else None


def serve(server: socket.socket) -> None:
    reading: dict[socket.socket, bytearray] = {}
    # Each with how much of its reply it has had.
    calls: dict[bytes, tuple[socket.socket, int]] = {}
    pieces: list[bytes] = []
    waiter = None
    while True:
        watched = [server, *reading, *([waiter] if waiter else [])]
        for connection in select.select(watched, [], [])[0]:
            if connection is server:
                client = server.accept()[0]
                client.settimeout(30)
                reading[client] = bytearray()
                continue
            try:
                more = connection.recv(1 << 20)
            except OSError:
                more = b""
            data = reading.pop(connection, None)
            if not more or data is None or len(data) > MAX_CALL:
                connection.close()
                waiter = None if connection is waiter else waiter
                continue
            data += more
            start = body_start(data)
            if start is None:
                reading[connection] = data
            elif not data.startswith(b"RELAY "):
                name = os.urandom(8).hex().encode()
                calls[name] = connection, 0
                for at in range(0, len(data), PIECE):
                    pieces.append(b"%s %d %d\n" % (name, at, len(data)) + data[at : at + PIECE])
            else:
                name, offset, kind = bytes(data[:start]).split()[1:4]
                if kind == b"quit":
                    os._exit(0)
                call = calls.get(name)
                if call and call[1] == int(offset):
                    calls[name] = call[0], call[1] + len(data) - start
                    send(call[0], data[start:])
                if call and kind == b"last":
                    calls.pop(name)[0].close()
                # Only the newest waiter is sure to have the host behind it.
                waiter, spent = (connection, waiter) if kind == b"last" else (waiter, connection)
                if spent:
                    spent.close()
        if waiter and pieces:
            send(waiter, pieces.pop(0))
            waiter.close()
            waiter = None


def main() -> None:
    server = socket.socket()
    server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server.bind(("127.0.0.1", int(sys.argv[1])))
    server.listen(128)
    os.write(1, b"%d" % server.getsockname()[1])
    if os.fork():
        os._exit(0)
    os.setsid()
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nothing, descriptor)
    # An agent's `pkill python` is meant for its own programs.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    with suppress(ImportError, OSError, AttributeError):
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_NAME, b"coco-relay", 0, 0, 0)
    serve(server)


if __name__ == "__main__":
    main()
