"""Across runs: how pass rates moved, and whether the IDD score predicted them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from inspect_coco.results.arms import ArmResult
from inspect_coco.results.logs import StoredLog
from inspect_coco.results.records import LogInfo
from inspect_coco.results.selection import group_runs
from inspect_coco.results.summary import RunResult
from inspect_coco.stats.hypothesis import Evidence, weigh_hypothesis
from inspect_coco.stats.rates import Counts

_MOST_RUNS = 20
_CONTROL_AGENTS = ("oracle", "nop")


@dataclass(frozen=True)
class PastRun:
    # Of one of its logs.
    info: LogInfo
    # By task, for those with a scored epoch.
    counts: Mapping[str, Counts]


@dataclass(frozen=True)
class AgentEvidence:
    agent: str
    model: str | None
    # The latest run, which tells apart two agents of one name.
    run_id: str
    epochs: int
    evidence: Evidence


@dataclass(frozen=True)
class Hypothesis:
    agents: Sequence[AgentEvidence]
    # Versions of tasks that could not be used, by the reason.
    left_out: Mapping[str, int]


def history(logs: Iterable[StoredLog], results: RunResult) -> list[PastRun]:
    """Earlier runs of these tasks by a real agent, oldest first, and then this run."""
    if not results.tasks:
        return []
    keys = {task.info.key for task in results.tasks}
    now = max((task.info for task in results.tasks), key=lambda info: info.started)
    earlier = (
        log
        for log in logs
        if log.info.arm == "skill"
        and log.info.key in keys
        and log.info.started < now.started
        and log.info.run_id not in results.run_ids
        and log.info.agent not in _CONTROL_AGENTS
    )
    runs = [
        PastRun(run[0].info, {log.info.key: log.counts for log in run if log.counts})
        for run in group_runs(earlier)
    ]
    scored = {task.info.key: task.main.counts for task in results.tasks if task.main.counts.total}
    return [*(run for run in runs if run.counts), PastRun(now, scored)][-_MOST_RUNS:]


def hypothesis(arms: Iterable[ArmResult]) -> Hypothesis:
    mains = sorted((a for a in arms if a.info.arm == "skill"), key=lambda arm: arm.info.started)
    unsound = {arm.info.task_digest for arm in mains if arm.info.skipped == "unsound"}
    left_out: defaultdict[str, set[str]] = defaultdict(set)
    by_agent: defaultdict[tuple[str, str, str | None], list[ArmResult]] = defaultdict(list)
    for arm in mains:
        info = arm.info
        if reason := _unusable(arm, unsound):
            left_out[reason].add(info.task_digest)
        else:
            command = info.agent_digest if info.agent == "command" else ""
            by_agent[info.agent, command, _model(arm)].append(arm)
    used = {arm.info.task_digest for group in by_agent.values() for arm in group}
    left_out["no scored epoch"] -= used
    return Hypothesis(
        [_weigh(group, model) for (_, _, model), group in by_agent.items()],
        {reason: len(versions) for reason, versions in left_out.items() if versions},
    )


def _unusable(arm: ArmResult, unsound: set[str]) -> str | None:
    if arm.info.agent in _CONTROL_AGENTS:
        return "run by oracle or nop, which read no instruction"
    if arm.info.task_digest in unsound:
        return "proved unsound"
    if not arm.info.idd.readable:
        return "in a language that the rubric cannot read"
    return None if arm.counts.total else "no scored epoch"


def _model(arm: ArmResult) -> str | None:
    """The model that answered. It is one for the whole log, as a crash may leave no name."""
    answered = Counter(epoch.model for epoch in arm.epochs if epoch.model)
    return answered.most_common(1)[0][0] if answered else arm.info.model


def _weigh(arms: Sequence[ArmResult], model: str | None) -> AgentEvidence:
    scores = {arm.info.task_digest: arm.info.idd.score for arm in arms}
    # By id, since a resumed run's log repeats the epochs that it reused.
    outcomes: defaultdict[str, dict[str, bool]] = defaultdict(dict)
    for arm in arms:
        outcomes[arm.info.task_digest] |= {e.id: e.outcome == "pass" for e in arm.scored}
    versions = [(scores[key], sum(ends.values()), len(ends)) for key, ends in outcomes.items()]
    latest, epochs = arms[-1].info, sum(total for _, _, total in versions)
    return AgentEvidence(latest.agent, model, latest.run_id, epochs, weigh_hypothesis(versions))
