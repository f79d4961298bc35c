"""What `report` and `compare` read, from the places that the user names."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from inspect_coco.errors import BadInput, NotReady, Problem
from inspect_coco.results.comparison import RunComparison, compare_runs
from inspect_coco.results.history import Hypothesis, hypothesis
from inspect_coco.results.logs import gather, read_arm
from inspect_coco.results.selection import Found, choose, find, group_runs, read_chosen
from inspect_coco.results.summary import RunResult

_RUNS_LISTED = 5


async def load_comparison(old: str, new: str, log_dir: str) -> RunComparison:
    before, around_old = await _side(old, log_dir)
    after, around_new = await _side(new, log_dir)
    runs = max(group_runs(around_old.logs), group_runs(around_new.logs), key=len)
    if len(runs) > 1 and _files(before) == _files(after):
        infos = (run[0].info for run in runs[-_RUNS_LISTED:])
        listed = "".join(f"\n  {info.run_id}  {info.started[:19]}" for info in infos)
        raise NotReady(
            f"{old} and {new} are the same run, so nothing could be compared. A folder stands "
            f"for its latest run. Give two runs' ids, with --log-dir for their folder:{listed}"
        )
    return compare_runs(before, after)


async def load_hypothesis(found: Found) -> tuple[Hypothesis, Sequence[Problem]]:
    damaged = list(found.damaged)
    mains = (log for log in found.logs if log.info.arm == "skill")
    arms = await gather(read_arm(log, damaged) for log in mains)
    return hypothesis(arm for arm in arms if arm), damaged


def _files(run: RunResult) -> set[str]:
    return {os.path.abspath(task.main.log) for task in run.tasks}


async def _side(name: str, log_dir: str) -> tuple[RunResult, Found]:
    is_place = "://" in name or os.path.exists(name)
    if not is_place and not re.fullmatch("[0-9a-f]{4,}", name):
        raise BadInput(Problem(name, "is not a log, a folder of logs or a run's id"))
    found = await find([name if is_place else log_dir])
    if is_place and not found.logs:
        raise NotReady(f"{name}: holds no log of inspect-coco's, so nothing could be compared")
    chosen = choose(found, None if is_place else name)
    return await read_chosen(found, chosen, failures_shown=0), found
