"""Find the finished epochs of earlier runs that a new run may count as its own."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, islice, takewhile

from inspect_ai.log import EvalSample
from inspect_ai.scorer import Score
from inspect_ai.solver import TaskState

from inspect_coco.errors import Problem
from inspect_coco.results.logs import StoredLog, epoch_detail, read_epochs, read_samples
from inspect_coco.results.records import EpochRecord, LogInfo
from inspect_coco.runner.recording import make_score
from inspect_coco.runner.replay import replay

_MOST_READS = 100


class _Source:
    """Hands out a log's samples. A read goes through the whole index, so it reads ahead."""

    def __init__(self, location: str, epochs: Sequence[int]) -> None:
        self._location = location
        self._unread = dict.fromkeys(epochs)
        self._extra = len(epochs) // _MOST_READS
        self._ahead: dict[int, EvalSample] = {}
        self._lock = asyncio.Lock()

    async def take(self, epoch: int) -> EvalSample:
        async with self._lock:
            if epoch not in self._ahead:
                wanted = {epoch, *islice(self._unread, self._extra)}
                for number in wanted:
                    self._unread.pop(number, None)
                samples = await read_samples(self._location, wanted)
                self._ahead |= {sample.epoch: sample for sample in samples}
            return self._ahead.pop(epoch)


@dataclass(frozen=True)
class Reusable:
    source: _Source
    record: EpochRecord


async def find_reusable(
    info: LogInfo, same: Sequence[StoredLog], damaged: list[Problem]
) -> dict[int, Reusable]:
    """For each epoch number, the newest scored epoch in the logs with the same fingerprint.

    The choice never looks at whether an epoch passed.
    """
    found: dict[int, Reusable] = {}
    for log in reversed(same):
        if len(found) == info.epochs:
            break
        try:
            records = await read_epochs(log)
        except Exception as error:
            damaged.append(Problem(log.location, f"cannot be read: {error}"))
            continue
        if info.target is not None:
            # Those that finished while an earlier one was cut short are the quick ones, and
            # failures are often quick. The stopping rule needs a fair draw.
            by_number = {record.epoch: record for record in records}
            unbroken = takewhile(lambda n: n in by_number or n in found, count(1))  # noqa: B023
            records = tuple(by_number[n] for n in unbroken if n in by_number)
        usable = [
            record
            for record in records
            if record.outcome != "error"
            and record.epoch <= info.epochs
            and record.epoch not in found
        ]
        source = _Source(log.location, [record.epoch for record in usable])
        found |= {record.epoch: Reusable(source, record) for record in usable}
    return found


async def restore(old: Reusable, state: TaskState) -> Score:
    """Copy an epoch's conversation, usage and score into the new log."""
    sample = await old.source.take(old.record.epoch)
    usage = {name.removeprefix("agent/"): used for name, used in sample.model_usage.items()}
    if len(sample.messages) > 1 or usage:
        state.messages = list(sample.messages)
        state.output = await replay(state.messages, usage, old.record.model or "unknown")
    return make_score(old.record.model_copy(update={"reused": True}), epoch_detail(sample))
