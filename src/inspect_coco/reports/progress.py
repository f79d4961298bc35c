"""Live progress on stderr: a bar on a terminal, and a line for each epoch elsewhere."""

from __future__ import annotations

import sys
from collections import Counter
from contextlib import suppress

from rich import progress
from rich.console import Console

from inspect_coco.results.records import EpochRecord, LogInfo
from inspect_coco.text import printable


class Progress:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._console = Console(stderr=True, highlight=False, markup=False, emoji=False)
        self._bar = progress.Progress(
            progress.SpinnerColumn(),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn("{task.description}"),
            progress.TimeElapsedColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=4,
        )
        self._row = self._bar.add_task("epochs", total=None)
        self._expected = 0
        self._live = False

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bar.stop()

    def say(self, message: str) -> None:
        # A closed terminal must not stop a run from cleaning up.
        with suppress(OSError):
            if self._live:
                self._console.print(printable(message), soft_wrap=True)
            else:
                # In one write, since builds speak from several threads.
                print(f"{printable(message)}\n", end="", file=sys.stderr, flush=True)

    def expect(self, epochs: int | None) -> None:
        if epochs is not None:
            self._expected += epochs
            self._bar.update(self._row, total=self._expected)
        if sys.stderr.isatty() and not self._live:
            self._live = True
            self._bar.start()

    def epoch_finished(self, info: LogInfo, record: EpochRecord) -> None:
        self._counts[record.outcome] += 1
        tally = ", ".join(f"{self._counts[name]} {name}" for name in ("pass", "fail", "error"))
        self._bar.update(self._row, advance=1, description=tally)
        if self._live and record.outcome == "pass":
            return
        notes = [
            *(label.replace("_", " ") for label in record.labels),
            *(["reused"] if record.reused else []),
            *([record.reason[:200]] if record.outcome == "error" else []),
        ]
        arm = "" if info.arm == "skill" else f" [{info.arm}]"
        line = f"{info.name}{arm} epoch {record.epoch}: {record.outcome}"
        self.say(f"{line} ({', '.join(notes)})" if notes else line)
