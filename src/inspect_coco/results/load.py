"""What `report` and `compare` read, from the places that the user names."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from inspect_coco.errors import BadInput, NotReady, Problem
from inspect_coco.results.comparison import RunComparison, compare_runs
from inspect_coco.results.history import Hypothesis, hypothesis
from inspect_coco.results.logs import gather, read_arm
from inspect_coco.results.selection import Found, choose, find, read_chosen
from inspect_coco.results.summary import RunResult


async def load_comparison(old: str, new: str, log_dir: str) -> RunComparison:
    return compare_runs(await _side(old, log_dir), await _side(new, log_dir))


async def load_hypothesis(found: Found) -> tuple[Hypothesis, Sequence[Problem]]:
    damaged = list(found.damaged)
    mains = (log for log in found.logs if log.info.arm == "skill")
    arms = await gather(read_arm(log, damaged) for log in mains)
    return hypothesis(arm for arm in arms if arm), damaged


async def _side(name: str, log_dir: str) -> RunResult:
    is_place = "://" in name or os.path.exists(name)
    if not is_place and not re.fullmatch("[0-9a-f]{4,}", name):
        raise BadInput(Problem(name, "is not a log, a folder of logs or a run's id"))
    found = await find([name if is_place else log_dir])
    if is_place and not found.logs:
        raise NotReady(f"{name}: holds no log of inspect-coco's, so nothing could be compared")
    return await read_chosen(found, choose(found, None if is_place else name), failures_shown=0)
