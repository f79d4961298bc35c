"""Find our logs and read records out of them. The only part of `results` that does I/O."""

from __future__ import annotations

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Awaitable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import TypeVar
from zipfile import BadZipFile

import fsspec  # type: ignore[import-untyped]
from inspect_ai.log import (
    EvalLog,
    EvalSample,
    EvalSampleSummary,
    RecoveryNotAvailable,
    list_eval_logs_async,
    read_eval_log_async,
    read_eval_log_sample_async,
    read_eval_log_sample_summaries_async,
    read_eval_log_samples_by_id_async,
    recover_eval_log,
)

from inspect_coco.errors import NotReady, Problem
from inspect_coco.results.arms import ArmResult, shown_epochs
from inspect_coco.results.records import (
    LOG_FORMAT,
    METADATA_KEY,
    EpochDetail,
    EpochRecord,
    LogInfo,
)
from inspect_coco.results.summary import RunResult, summarise
from inspect_coco.stats.rates import Counts

SCORER = "verification"
SAMPLE_ID = 1
DETAIL_KEY = "detail"
FAILURES_SHOWN = 3

T = TypeVar("T")
_READS_AT_ONCE = 16
# Inspect builds a new S3 client for each read, at a tenth of a second. fsspec keeps one.
_S3 = "s3://"
_HEADER_BYTES = 64 << 10


@dataclass(frozen=True)
class StoredLog:
    location: str
    info: LogInfo
    # False when its run was killed, or is still going.
    finished: bool
    # From the header, so a history costs no further read. None until the log is finished.
    counts: Counts | None


async def find_logs(source: str, damaged: list[Problem]) -> list[StoredLog]:
    """Our logs in a file, folder or remote store, oldest run first. Others' logs are passed over.

    Those that cannot be read are named in `damaged`: one such file must not block all the rest.
    """
    locations = [source] if is_file(source) else await list_logs(source)
    logs = await gather(_header(location, damaged) for location in locations)
    return sorted(
        (log for log in logs if log),
        key=lambda log: (log.info.started, log.info.position, log.location),
    )


async def list_logs(source: str) -> list[str]:
    if "://" not in source and not os.path.isdir(source):
        return []
    try:
        listed = await list_eval_logs_async(source, formats=["eval"])
    except Exception as error:
        # Each kind of store has errors of its own.
        raise NotReady(f"{source}: the logs cannot be listed: {error}") from error
    return [log.name.removeprefix("file://") for log in listed]


def is_file(source: str) -> bool:
    return os.path.isfile(source) or (source.endswith(".eval") and not os.path.isdir(source))


async def read_run(logs: Sequence[StoredLog], *, failures_shown: int = FAILURES_SHOWN) -> RunResult:
    """Results for these logs, with details for up to `failures_shown` failures in each."""
    damaged: list[Problem] = []
    arms = await gather(read_arm(log, damaged, failures_shown) for log in logs)
    results = summarise(arm for arm in arms if arm)
    return replace(results, damaged=tuple(damaged), doubtful=bool(damaged))


async def read_arm(
    log: StoredLog, damaged: list[Problem], failures_shown: int = 0
) -> ArmResult | None:
    try:
        async with _at_hand(log) as copy:
            epochs = await read_epochs(copy)
            shown = shown_epochs(epochs, failures_shown)
            details = {epoch: await _read_detail(copy.location, epoch) for epoch in shown}
    except Exception as error:
        damaged.append(_unreadable(log.location, error))
        return None
    return ArmResult(log.info, log.location, epochs, details)


async def read_epochs(log: StoredLog) -> tuple[EpochRecord, ...]:
    if not log.finished:
        await asyncio.to_thread(_recover, log.location)
    summaries = await read_eval_log_sample_summaries_async(log.location)
    records = (record for summary in summaries if (record := epoch_record(summary)))
    return tuple(sorted(records, key=lambda record: record.epoch))


async def read_samples(location: str, epochs: Iterable[int]) -> list[EvalSample]:
    """Only within an eval, whose file system Inspect uses for this."""
    keys = [(SAMPLE_ID, epoch) for epoch in epochs]
    return await read_eval_log_samples_by_id_async(location, keys, resolve_attachments=True)


def epoch_record(sample: EvalSample | EvalSampleSummary) -> EpochRecord | None:
    """None for a sample that holds no epoch: one that was cut short, or a skipped task's."""
    score = (sample.scores or {}).get(SCORER)
    if score and score.metadata and "outcome" in score.metadata:
        return EpochRecord.model_validate(score.metadata)
    return None


def epoch_detail(sample: EvalSample) -> EpochDetail:
    metadata = (sample.scores or {})[SCORER].metadata or {}
    return EpochDetail.model_validate(metadata[DETAIL_KEY])


async def gather(reads: Iterable[Awaitable[T]]) -> list[T]:
    limit = asyncio.Semaphore(_READS_AT_ONCE)

    async def limited(read: Awaitable[T]) -> T:
        async with limit:
            return await read

    return await asyncio.gather(*map(limited, reads))


@asynccontextmanager
async def _at_hand(log: StoredLog) -> AsyncIterator[StoredLog]:
    # An unfinished log is recovered where it lies.
    if not (log.finished and log.location.startswith(_S3)):
        yield log
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = os.path.join(folder, "copy.eval")
        await asyncio.to_thread(fsspec.filesystem("s3").get_file, log.location, copy)
        yield replace(log, location=copy)


async def _read_header(location: str) -> EvalLog:
    if not location.startswith(_S3):
        return await read_eval_log_async(location, header_only=True)
    store = fsspec.filesystem("s3")

    def read() -> EvalLog:
        with store.open(location, block_size=_HEADER_BYTES) as file:
            return asyncio.run(read_eval_log_async(file, header_only=True, format="eval"))

    return await asyncio.to_thread(read)


async def _read_detail(location: str, epoch: int) -> EpochDetail:
    bulk = {"messages", "events", "attachments"}
    sample = await read_eval_log_sample_async(location, SAMPLE_ID, epoch, exclude_fields=bulk)
    return epoch_detail(sample)


async def _header(location: str, damaged: list[Problem]) -> StoredLog | None:
    try:
        header = await _read_header(location)
        stored = (header.eval.metadata or {}).get(METADATA_KEY)
        if not isinstance(stored, dict):
            return None
        if stored.get("format", LOG_FORMAT) > LOG_FORMAT:
            cause = "was written by a newer inspect-coco; upgrade to read it"
            damaged.append(Problem(location, cause))
            return None
        info = LogInfo.model_validate(stored)
        if info.target is None and not info.skipped:
            # `inspect eval --epochs` overrides the task's own number.
            info = info.model_copy(update={"epochs": header.eval.config.epochs or info.epochs})
        return StoredLog(location, info, header.status != "started", _counts(header))
    except Exception as error:
        damaged.append(_unreadable(location, error))
        return None


def _counts(header: EvalLog) -> Counts | None:
    for score in header.results.scores if header.results else ():
        if score.name == SCORER and {"passed", "total"} <= score.metrics.keys():
            passed, total = (score.metrics[name].value for name in ("passed", "total"))
            return Counts(int(passed), int(total)) if total > 0 else None
    return None


def _unreadable(location: str, error: Exception) -> Problem:
    if isinstance(error, FileNotFoundError):
        return Problem(location, "not found")
    if isinstance(error, BadZipFile) or "EOCD" in str(error):
        return Problem(location, "cannot be read as an Inspect log: it is cut short, or no log")
    return Problem(location, f"cannot be read as an Inspect log: {error}")


def _recover(location: str) -> None:
    """Bring in the epochs that Inspect had buffered when the run was killed.

    A read-only log keeps what it has, and the rest count as missing.
    """
    with suppress(RecoveryNotAvailable, OSError):
        recover_eval_log(location, overwrite=True)
