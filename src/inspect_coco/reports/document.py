"""A run as the JSON document that `run` and `report` print."""

from __future__ import annotations

import json
import math
from typing import Any

from inspect_coco.results.arms import ArmResult
from inspect_coco.results.lift import SkillLift, load_counts
from inspect_coco.results.records import EpochRecord, Tokens
from inspect_coco.results.summary import RunResult, TaskResult
from inspect_coco.stats.difference import Difference
from inspect_coco.stats.lift import RelativeChange
from inspect_coco.stats.rates import Interval, pass_all_k, pass_at_k

SCHEMA = 1
_MOST_K = 10
Json = dict[str, Any]


def dump(fields: Json) -> str:
    """ASCII only, so that it survives any terminal and holds no control code."""
    return json.dumps(_finite({"schema": SCHEMA, **fields}), indent=2) + "\n"


def run_json(results: RunResult) -> str:
    return dump(
        {
            "run_id": results.run_ids[0] if results.tasks else None,
            "run_ids": results.run_ids,
            "started": min((task.info.started for task in results.tasks), default=None),
            "exit_code": results.exit_code,
            "missing_tasks": results.missing_tasks,
            "missing_shards": results.missing_shards,
            "unreadable_logs": [str(problem) for problem in results.damaged],
            "superseded_logs": results.superseded,
            "suite_lifts": [
                {"suite": suite, "tasks": len(lift.counts), **_lift(lift)}
                for suite, lift in results.suite_lifts.items()
            ],
            "tasks": [_task(task) for task in results.tasks],
        }
    )


def bounds(interval: Interval | None) -> list[float] | None:
    return [interval.low, interval.high] if interval else None


def _task(task: TaskResult) -> Json:
    info, counts, decision = task.info, task.main.counts, task.main.decision
    ks = range(1, min(counts.total, _MOST_K) + 1)
    others = {name: _arm(arm) for name, arm in task.arms.items() if arm is not task.main}
    return {
        "name": info.name,
        "path": info.key,
        "suite": info.suite,
        "status": task.status,
        "diagnosis": task.diagnosis,
        "next_step": task.next_step,
        "causes": [cause.model_dump() for cause in task.causes],
        "skipped": info.skipped,
        "interval": bounds(task.interval),
        "pass_at_k": {k: pass_at_k(counts.passed, counts.total, k) for k in ks},
        "pass_all_k": {k: pass_all_k(counts.passed, counts.total, k) for k in ks},
        "target": info.target,
        "verdict": task.verdict,
        "runs_needed": decision.runs_needed if decision else None,
        "idd_score": info.idd.score,
        "idd_goal": info.idd.goal,
        "idd_requirements": info.idd.requirements,
        "idd_constraints": info.idd.constraints,
        "idd_output": info.idd.output,
        "idd_readable": info.idd.readable,
        "agent": info.agent,
        "model": info.model,
        "sandbox": info.sandbox,
        "skills": info.skills,
        "lift": _lift(task.lift) | others if task.lift else None,
        **_arm(task.main),
    }


def _arm(arm: ArmResult) -> Json:
    loaded, not_loaded = load_counts(arm.epochs)
    return {
        "passed": arm.counts.passed,
        "total": arm.counts.total,
        "errors": arm.errors,
        "missing": arm.missing,
        "pass_rate": arm.counts.rate if arm.counts.total else None,
        "skill_loaded": loaded,
        "skill_not_loaded": not_loaded,
        "tokens": {
            name: sum(getattr(epoch.tokens, name) for epoch in arm.epochs)
            for name in (*Tokens.model_fields, "total")
        },
        "log": arm.log,
        "epochs": [_epoch(epoch, arm) for epoch in arm.epochs],
    }


def _epoch(epoch: EpochRecord, arm: ArmResult) -> Json:
    fields = {"epoch": epoch.epoch, "outcome": epoch.outcome}
    fields |= {"timed_out": "timed_out" in epoch.labels, **epoch.model_dump()}
    if detail := arm.details.get(epoch.epoch):
        return fields | {"detail": detail.model_dump()}
    return fields


def _lift(lift: SkillLift) -> Json:
    effect = lift.effect
    return {
        "verdict": effect.verdict,
        "more_epochs": effect.more_epochs,
        **_estimate("gain", effect.gain, "interval"),
        **_estimate("forced_gain", effect.forced_gain, "forced_interval"),
        **_estimate("tokens_change", lift.tokens, "tokens_interval"),
        **_estimate("seconds_change", lift.seconds, "seconds_interval"),
    }


def _estimate(name: str, found: Difference | RelativeChange | None, interval: str) -> Json:
    return {name: found and found.estimate, interval: bounds(found.interval if found else None)}


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return value
