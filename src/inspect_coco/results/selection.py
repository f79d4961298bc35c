"""Which logs a report is about: the latest run in a folder, a run by its id, or named files."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from inspect_coco.errors import BadInput, Problem, did_you_mean
from inspect_coco.results.logs import StoredLog, find_logs, is_file, read_run
from inspect_coco.results.records import LogInfo
from inspect_coco.results.summary import RunResult

# Shards share no id, so a stale one must not stand in for one that never finished.
_SHARDS_WITHIN = timedelta(days=1)
_SHORTEST_ID = 4


@dataclass(frozen=True)
class Found:
    """The logs in some sources."""

    in_folders: Sequence[Sequence[StoredLog]]
    named: Sequence[StoredLog]
    damaged: Sequence[Problem]

    @property
    def logs(self) -> list[StoredLog]:
        return _once([*(log for logs in self.in_folders for log in logs), *self.named])


async def find(sources: Iterable[str]) -> Found:
    """With nothing readable, the logs that were damaged are an error."""
    in_folders, named, absent = [], [], []
    damaged: list[Problem] = []
    for source in dict.fromkeys(sources):
        if "://" not in source and not os.path.exists(source):
            absent.append(Problem(source, "not found"))
        elif is_file(source):
            named += await find_logs(source, damaged)
        elif logs := await find_logs(source, damaged):
            in_folders.append(logs)
        else:
            absent.append(Problem(source, "holds no log of inspect-coco's"))
    if damaged and not (in_folders or named):
        raise BadInput(*damaged)
    return Found(in_folders, named, list(dict.fromkeys([*damaged, *absent])))


def group_runs(logs: Iterable[StoredLog]) -> list[list[StoredLog]]:
    """Logs by run, oldest first. The latest run of each shard of a split make one run."""
    by_id: defaultdict[str, list[StoredLog]] = defaultdict(list)
    for log in logs:
        by_id[log.info.run_id].append(log)
    runs: list[list[StoredLog]] = []
    for part in sorted(by_id.values(), key=lambda part: part[0].info.started, reverse=True):
        if part[0].info.shard and (run := next((r for r in runs if _are_shards(r, part)), None)):
            run += part
        else:
            runs.append(part)
    return runs[::-1]


def choose(found: Found, run_id: str | None = None) -> list[StoredLog]:
    if run_id is None:
        latest = (log for logs in found.in_folders for log in group_runs(logs)[-1])
        return _once([*latest, *found.named])
    ids = sorted({log.info.run_id for log in found.logs})
    matches = [known for known in ids if known.startswith(run_id) and len(run_id) >= _SHORTEST_ID]
    if len(matches) != 1:
        cause = "starts the ids of several runs" if matches else "is not the id of a stored run"
        raise BadInput(Problem(run_id, cause + did_you_mean(run_id, ids)))
    runs = group_runs(found.logs)
    return next(run for run in runs if any(log.info.run_id == matches[0] for log in run))


async def read_chosen(found: Found, chosen: Sequence[StoredLog], failures_shown: int) -> RunResult:
    """Each task comes from one run alone: the latest that has it."""
    in_order = sorted(chosen, key=lambda log: log.info.started)
    latest = {log.info.key: log.info.run_id for log in in_order if log.info.arm == "skill"}
    kept = [log for log in chosen if latest.get(log.info.key) == log.info.run_id]
    results = await read_run(kept, failures_shown=failures_shown)

    # Whoever names a file does not ask for the rest of its run.
    in_folders = {log.location for logs in found.in_folders for log in logs}
    asked = {log.info.run_id: log.info for log in chosen if log.location in in_folders}
    present = sum(log.info.arm == "skill" and log.info.run_id in asked for log in chosen)
    unread = len({log.info.key for log in kept}) - len(results.tasks)
    # Names start with the time of writing, so an old damaged log casts no doubt on this run.
    first = min(os.path.basename(log.location) for log in chosen)
    later = any(not _is_older(problem, first) for problem in found.damaged)
    return replace(
        results,
        missing_tasks=max(0, sum(info.task_count for info in asked.values()) - present) + unread,
        missing_shards=_missing_shards([log.info for log in chosen]) if asked else (),
        damaged=(*found.damaged, *results.damaged),
        doubtful=results.doubtful or later,
        superseded=tuple(
            log.location
            for log in chosen
            if latest.get(log.info.key, log.info.run_id) != log.info.run_id
        ),
    )


def _is_older(problem: Problem, name: str) -> bool:
    other = os.path.basename(problem.source)
    return other[:4].isdigit() and other.endswith(".eval") and other[:19] < name[:19]


def _once(logs: Iterable[StoredLog]) -> list[StoredLog]:
    """A log may be reached by two paths, or copied. A finished copy is the better one."""
    unique: dict[tuple[str, str, str], StoredLog] = {}
    for log in logs:
        key = log.info.run_id, log.info.key, log.info.arm
        if key not in unique or (log.finished and not unique[key].finished):
            unique[key] = log
    return list(unique.values())


def _missing_shards(infos: Sequence[LogInfo]) -> tuple[int, ...]:
    shards = {info.shard for info in infos if info.shard}
    count = max((count for _, count in shards), default=0)
    return tuple(index for index in range(1, count + 1) if (index, count) not in shards)


def _are_shards(run: Sequence[StoredLog], part: Sequence[StoredLog]) -> bool:
    """Whether `part`, which is older, is another share of the same work."""
    first, other = run[0].info, part[0].info
    if not (first.shard and other.shard) or first.shard[1] != other.shard[1]:
        return False
    apart = datetime.fromisoformat(first.started) - datetime.fromisoformat(other.started)
    keys = {log.info.key for log in part}
    skills = {log.info.skills: log.info.skills_digest for log in run}
    return (
        apart <= _SHARDS_WITHIN
        and _method(first) == _method(other)
        and not any(log.info.shard == other.shard or log.info.key in keys for log in run)
        and not {log.info.model for log in run}.isdisjoint(log.info.model for log in part)
        and all(skills.get(log.info.skills) in (None, log.info.skills_digest) for log in part)
    )


def _method(info: LogInfo) -> tuple[object, ...]:
    return info.agent, info.agent_digest, info.target, info.target and info.epochs
