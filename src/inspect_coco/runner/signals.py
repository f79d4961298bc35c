"""Ctrl-C stops a run in good order: teardowns run, sandboxes go, and the logs are closed."""

from __future__ import annotations

import asyncio
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inspect_coco.runner.pace import Pace
    from inspect_coco.runner.stage import Say

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# A terminal and a wrapper such as make may both pass on the one Ctrl-C.
_SAME_PRESS_SECONDS = 1.0


@contextmanager
def raising_on_signals() -> Iterator[None]:
    """For blocking work, such as a build or a login: asyncio would wait for it to end."""
    before = {
        n: signal.signal(n, signal.default_int_handler) for n in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def stop_on_signals(pace: Pace, say: Say) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    first = 0.0

    def handle(number: int) -> None:
        nonlocal first
        if not pace.interrupted:
            first = loop.time()
            pace.interrupt()
            say("Stopping: running teardowns and removing sandboxes. Ctrl-C again quits at once.")
        elif loop.time() - first > _SAME_PRESS_SECONDS:
            os._exit(128 + number)

    # Under nohup, a hang-up is to be ignored.
    handled = [n for n in _SIGNALS if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN]
    for number in handled:
        loop.add_signal_handler(number, handle, number)
    try:
        yield
    finally:
        for number in handled:
            loop.remove_signal_handler(number)
