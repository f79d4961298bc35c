"""Find our logs and read records out of them. The only part of `results` that does I/O."""

from __future__ import annotations

import asyncio
import os
from collections import defaultdict
from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from inspect_ai.log import (
    EvalSample,
    EvalSampleSummary,
    RecoveryNotAvailable,
    list_eval_logs_async,
    read_eval_log_async,
    read_eval_log_sample_async,
    read_eval_log_sample_summaries_async,
    recover_eval_log,
)
from pydantic import ValidationError

from inspect_coco.errors import BadInput, Problem
from inspect_coco.results.arms import ArmResult, shown_epochs
from inspect_coco.results.records import (
    LOG_FORMAT,
    METADATA_KEY,
    EpochDetail,
    EpochRecord,
    LogInfo,
)
from inspect_coco.results.summary import RunResult, summarise

SCORER = "verification"
SAMPLE_ID = 1
DETAIL_KEY = "detail"

T = TypeVar("T")
_READS_AT_ONCE = 16


@dataclass(frozen=True)
class StoredLog:
    location: str
    info: LogInfo
    # False when its run was killed, or is still going.
    finished: bool


async def find_logs(source: str, damaged: list[Problem]) -> list[StoredLog]:
    """Our logs in a file, folder or remote store, oldest run first. Others' logs are passed over.

    Those that cannot be read are named in `damaged`: one such file must not block all the rest.
    """
    if source.endswith(".eval"):
        locations = [source]
    elif "://" in source or os.path.isdir(source):
        listed = await list_eval_logs_async(source, formats=["eval"])
        locations = [log.name.removeprefix("file://") for log in listed]
    else:
        locations = []
    logs = await _gather(_header(location, damaged) for location in locations)
    return sorted(
        (log for log in logs if log),
        key=lambda log: (log.info.started, log.info.position, log.location),
    )


def group_runs(logs: Iterable[StoredLog]) -> list[list[StoredLog]]:
    """Logs by run, oldest first. The shards of one split count as one run."""
    by_id: defaultdict[str, list[StoredLog]] = defaultdict(list)
    for log in logs:
        by_id[log.info.run_id].append(log)
    runs: list[list[StoredLog]] = []
    for part in sorted(by_id.values(), key=lambda part: part[0].info.started, reverse=True):
        if runs and _are_shards(runs[-1], part):
            runs[-1] += part
        else:
            runs.append(part)
    return runs[::-1]


async def read_run(logs: Sequence[StoredLog], *, failures_shown: int = 3) -> RunResult:
    """Results for these logs, with details for up to `failures_shown` failures in each."""
    return summarise(await _gather(_read_arm(log, failures_shown) for log in logs))


async def read_epochs(log: StoredLog) -> tuple[EpochRecord, ...]:
    if not log.finished:
        await asyncio.to_thread(_recover, log.location)
    summaries = await read_eval_log_sample_summaries_async(log.location)
    records = (record for summary in summaries if (record := epoch_record(summary)))
    return tuple(sorted(records, key=lambda record: record.epoch))


async def read_sample(location: str, epoch: int) -> EvalSample:
    return await read_eval_log_sample_async(location, SAMPLE_ID, epoch, resolve_attachments=True)


def epoch_record(sample: EvalSample | EvalSampleSummary) -> EpochRecord | None:
    """None for a sample that holds no epoch: one that was cut short, or a skipped task's."""
    score = (sample.scores or {}).get(SCORER)
    if score and score.metadata and "outcome" in score.metadata:
        return EpochRecord.model_validate(score.metadata)
    return None


def epoch_detail(sample: EvalSample) -> EpochDetail:
    metadata = (sample.scores or {})[SCORER].metadata or {}
    return EpochDetail.model_validate(metadata[DETAIL_KEY])


async def _read_arm(log: StoredLog, failures_shown: int) -> ArmResult:
    try:
        epochs = await read_epochs(log)
        details = {
            epoch: epoch_detail(await read_sample(log.location, epoch))
            for epoch in shown_epochs(epochs, failures_shown)
        }
    except Exception as error:
        raise BadInput(_unreadable(log.location, error)) from error
    return ArmResult(log.info, log.location, epochs, details)


async def _header(location: str, damaged: list[Problem]) -> StoredLog | None:
    try:
        header = await read_eval_log_async(location, header_only=True)
    except Exception as error:
        damaged.append(_unreadable(location, error))
        return None
    stored = (header.eval.metadata or {}).get(METADATA_KEY)
    if not isinstance(stored, dict):
        return None
    if stored.get("format", LOG_FORMAT) > LOG_FORMAT:
        damaged.append(Problem(location, "was written by a newer inspect-coco; upgrade to read it"))
        return None
    try:
        return StoredLog(location, LogInfo.model_validate(stored), header.status != "started")
    except ValidationError as error:
        damaged.append(_unreadable(location, error))
        return None


def _unreadable(location: str, error: Exception) -> Problem:
    if isinstance(error, FileNotFoundError):
        return Problem(location, "not found")
    return Problem(location, f"cannot be read as an Inspect log: {error}")


def _recover(location: str) -> None:
    """Bring in the epochs that Inspect had buffered when the run was killed."""
    try:
        recover_eval_log(location, overwrite=True)
    except RecoveryNotAvailable:
        return


def _are_shards(run: Sequence[StoredLog], part: Sequence[StoredLog]) -> bool:
    first, other = run[0].info, part[0].info
    if not (first.shard and other.shard):
        return False
    is_new = all(log.info.shard != other.shard for log in run)
    return is_new and (first.shard[1], first.agent) == (other.shard[1], other.agent)


async def _gather(reads: Iterable[Awaitable[T]]) -> list[T]:
    limit = asyncio.Semaphore(_READS_AT_ONCE)

    async def limited(read: Awaitable[T]) -> T:
        async with limit:
            return await read

    return await asyncio.gather(*map(limited, reads))
