"""The solution both passed and failed. Is it the test that varies, or the solution?"""

from __future__ import annotations

import base64
from collections import defaultdict
from collections.abc import Sequence

from inspect_coco.agents.scripted import Oracle
from inspect_coco.box.box import CONTROL
from inspect_coco.box.shell import array
from inspect_coco.checks.lab import Attempt, Lab, disagree
from inspect_coco.runner.trial import Trial
from inspect_coco.scorers.grading import workspace_roots

_MAX_SNAPSHOT = 4 << 20


def same_work(attempts: Sequence[Attempt], *, assume: bool = False) -> list[Attempt]:
    """Trials that disagree on the same files. `assume` counts work too large to compare as one."""
    groups = defaultdict(list)
    for attempt in attempts:
        if assume or attempt.grade.work.digest:
            groups[attempt.grade.work.digest, attempt.ending.exit_code].append(attempt)
    return next(filter(disagree, groups.values()), [])


async def with_one_work(lab: Lab, repeats: int) -> list[Attempt]:
    """Copy a passing trial's files over those of later ones, and give the trials that disagree.

    The solution still runs each time, for what it does beyond writing files.
    """
    snapshot = b""

    async def save(trial: Trial) -> None:
        nonlocal snapshot
        body = array("roots", workspace_roots(trial.task, trial.box.workdir)) + (
            f'section files; find "${{roots[@]}}" -xdev -type f -newer {CONTROL}/opened '
            f"| tar -cf - -T - 2>/dev/null | head -c {_MAX_SNAPSHOT} | base64"
        )
        found = await trial.box.script(body, user=trial.task.agent_phase.user)
        snapshot = base64.b64decode(found["files"])

    async def restore(trial: Trial) -> None:
        await trial.box.script("unpack - /", payload=snapshot, user=trial.task.agent_phase.user)

    for _ in range(repeats):
        if (first := await lab.attempt(Oracle(), save)).passed:
            break
    else:
        return []
    if len(snapshot) >= _MAX_SNAPSHOT:
        return []
    copies: list[Attempt] = []
    await lab.repeat(Oracle(), copies, repeats, before_test=restore)
    # A copy may not fit its new sandbox, so the original's pass is set only beside other passes.
    return same_work([first, *copies], assume=True) if disagree(copies) else []
