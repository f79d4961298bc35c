"""One result for each task of a run, and the gates that decide the exit code."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from inspect_coco.errors import Problem
from inspect_coco.results.arms import ArmResult
from inspect_coco.results.causes import causes_after_run
from inspect_coco.results.diagnosis import NEXT_STEPS, Diagnosis, diagnose
from inspect_coco.results.lift import SkillLift, skill_lift
from inspect_coco.results.records import Arm, Cause, LogInfo
from inspect_coco.stats.rates import Interval, rate_interval
from inspect_coco.stats.sequential import Verdict

Status = Literal["ok", "failed", "unmeasured"]
EXIT_CODES: dict[Status, int] = {"ok": 0, "failed": 1, "unmeasured": 3}


@dataclass(frozen=True)
class TaskResult:
    """Counts, diagnosis and gate are about `main`, the task as given, and no other arm."""

    arms: Mapping[Arm, ArmResult]

    @property
    def main(self) -> ArmResult:
        return self.arms["skill"]

    @property
    def info(self) -> LogInfo:
        return self.main.info

    @property
    def interval(self) -> Interval | None:
        counts, decision = self.main.counts, self.main.decision
        if decision and counts.total:
            return decision.interval
        return rate_interval(counts.passed, counts.total)

    @property
    def verdict(self) -> Verdict | None:
        decision = self.main.decision
        return (decision.verdict or "undecided") if decision else None

    @property
    def complete(self) -> bool:
        decision = self.main.decision
        cut_short = decision is not None and decision.verdict is None
        return not (self.main.errors or self.main.missing or cut_short)

    @property
    def diagnosis(self) -> Diagnosis:
        counts, unsound = self.main.counts, self.info.skipped == "unsound"
        return diagnose(
            counts.passed, counts.total, self.info.idd, unsound=unsound, complete=self.complete
        )

    @cached_property
    def lift(self) -> SkillLift | None:
        return skill_lift([self.arms])

    @cached_property
    def causes(self) -> tuple[Cause, ...]:
        """Most telling first."""
        return causes_after_run(self.main, self.lift)

    @property
    def next_step(self) -> str:
        """Evidence outranks the table."""
        # Which check failed says where, not why, so the instruction's own faults still come first.
        vague = self.diagnosis in ("instruction_issue", "mixed") and self.info.idd.readable
        if self.causes and not (vague and self.causes[0].code == "failing_check"):
            return self.causes[0].next_step
        if not (self.complete or self.main.errors):
            return "Run again with --resume."
        if self.complete and (cap := self.main.cap_to_go_on):
            return f"To settle the target, run again with --resume --epochs {cap}."
        if self.verdict == "reliable" and self.diagnosis == "healthy":
            return "Keep it as a regression test."
        if self.complete and self.diagnosis == "broken" and self.info.solution_passed:
            return "The solution passes, so the test works: read a transcript for what was missed."
        return NEXT_STEPS[self.diagnosis if self.complete else "not_measured"]

    @property
    def status(self) -> Status:
        counts, skipped = self.main.counts, self.info.skipped
        if skipped:
            return "unmeasured" if skipped == "unsupported" else "failed"
        if self.verdict:
            if self.verdict != "reliable":
                return "failed" if self.verdict == "unreliable" else "unmeasured"
        elif counts.total and counts.passed / counts.total < self.info.min_pass_rate:
            return "failed"
        # A verdict of reliable already holds with every error counted as a failure.
        others = [arm for arm in self.arms.values() if not (self.verdict and arm is self.main)]
        return "unmeasured" if any(arm.errors or arm.missing for arm in others) else "ok"


@dataclass(frozen=True)
class RunResult:
    tasks: tuple[TaskResult, ...]
    # Tasks of the run that have no log here, as after a kill.
    missing_tasks: int = 0
    missing_shards: tuple[int, ...] = ()
    # Logs that could not be read, and whether they may hold more of this run, or a later one.
    damaged: tuple[Problem, ...] = ()
    doubtful: bool = False
    # Logs that were left out because a later run has the same task.
    superseded: tuple[str, ...] = ()

    @property
    def run_ids(self) -> list[str]:
        """More than one only when shards were joined."""
        return list(dict.fromkeys(task.info.run_id for task in self.tasks))

    @cached_property
    def suite_lifts(self) -> dict[str | None, SkillLift]:
        suites = defaultdict(list)
        for task in self.tasks:
            suites[task.info.suite].append(task.arms)
        return {name: lift for name, arms in suites.items() if (lift := skill_lift(arms))}

    @property
    def whole(self) -> bool:
        return not (self.missing_tasks or self.missing_shards or self.doubtful)

    @property
    def exit_code(self) -> int:
        statuses = [task.status for task in self.tasks]
        return exit_code(statuses if self.whole else [*statuses, "unmeasured"])


def exit_code(statuses: Sequence[Status]) -> int:
    worst: Status = "unmeasured" if "unmeasured" in statuses else "ok"
    return EXIT_CODES["failed" if "failed" in statuses else worst]


def summarise(arms: Iterable[ArmResult]) -> RunResult:
    by_task: defaultdict[tuple[str, str], dict[Arm, ArmResult]] = defaultdict(dict)
    for arm in arms:
        by_task[arm.info.run_id, arm.info.key][arm.info.arm] = arm
    tasks = [TaskResult(found) for found in by_task.values() if "skill" in found]
    tasks.sort(key=lambda task: (task.info.position, task.info.shard or ()))
    planned = {task.info.run_id: task.info.task_count for task in tasks}
    return RunResult(tuple(tasks), missing_tasks=max(0, sum(planned.values()) - len(tasks)))
