"""Pair the tasks of two runs, and say what changed."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import Literal

from inspect_coco.results.arms import ArmResult
from inspect_coco.results.records import LogInfo
from inspect_coco.results.summary import RunResult, Status, TaskResult, exit_code
from inspect_coco.stats.regression import Change, Comparison, Outcomes, compare
from inspect_coco.stats.sequential import StoppingRule

State = Literal["compared", "reused", "added", "removed", "repaired", "unsound", "unmeasured"]

_TRAITS: dict[str, Callable[[ArmResult], object]] = {
    "skill": lambda arm: arm.info.skills_digest,
    "agent": lambda arm: (arm.info.agent, arm.info.agent_digest),
    "model": lambda arm: arm.info.model,
    "sandbox": lambda arm: arm.info.sandbox,
}
# What the epochs say about themselves. One that crashed early says nothing.
_SEEN_TRAITS = {"model": "model", "agent version": "agent_version"}


@dataclass(frozen=True)
class Pair:
    """One task in both runs, or in one. The arms hold only the epochs that were compared."""

    old: ArmResult | None
    new: ArmResult | None
    state: State
    # Epochs that both runs hold, through `--resume`.
    shared: int = 0
    change: Change | None = None

    @property
    def info(self) -> LogInfo:
        arm = self.new or self.old
        assert arm
        return arm.info

    @property
    def edited(self) -> bool:
        return bool(self.old and self.old.info.task_digest != self.info.task_digest)

    @cached_property
    def differences(self) -> list[str]:
        return (
            list(dict.fromkeys(_differences(self.old, self.new))) if self.old and self.new else []
        )

    @property
    def has_gaps(self) -> bool:
        """Whether an epoch of the new run that has no outcome may be hiding a failure."""
        new = self.new
        if new is None or self.state not in ("compared", "reused"):
            return False
        return bool(new.errors or new.missing or (new.decision and new.decision.verdict is None))

    @property
    def status(self) -> Status:
        if self.change and self.change.verdict == "regressed":
            return "failed"
        return "unmeasured" if self.has_gaps or self.state in ("unsound", "unmeasured") else "ok"


@dataclass(frozen=True)
class RunComparison:
    old: RunResult
    new: RunResult
    pairs: Sequence[Pair]
    # Over every task compared. With the tasks' own verdicts, this is the gate.
    overall: Change | None
    # These only describe: a verdict on each would raise more false alarms.
    suites: dict[str | None, Change]
    regressed: bool

    @property
    def exit_code(self) -> int:
        statuses = [pair.status for pair in self.pairs]
        anything = any(pair.state in ("compared", "reused") for pair in self.pairs)
        if not (anything and self.old.whole and self.new.whole):
            statuses.append("unmeasured")
        return exit_code([*statuses, "failed"] if self.regressed else statuses)


def compare_runs(old: RunResult, new: RunResult) -> RunComparison:
    pairs = [_pair(before, after, old, new) for before, after in _match(old.tasks, new.tasks)]
    compared = [pair for pair in pairs if pair.state == "compared"]
    result = _compare(compared)
    changes = iter(result.tasks)
    pairs = [replace(p, change=next(changes)) if p.state == "compared" else p for p in pairs]

    by_suite = defaultdict(list)
    for pair in compared:
        by_suite[pair.info.suite].append(pair)
    suites = {
        name: change
        for name, own in by_suite.items()
        if (change := result.suite if len(by_suite) == 1 else _compare(own).suite)
    }
    return RunComparison(old, new, pairs, result.suite, suites, result.regressed)


def _match(
    old: Sequence[TaskResult], new: Sequence[TaskResult]
) -> list[tuple[ArmResult | None, ArmResult | None]]:
    """By path. Runs that share no path, such as copies of a suite, go by the next best mark."""
    partners: dict[int, int] = {}
    for old_marks, new_marks in zip(_marks(old), _marks(new), strict=True):
        before, after = _unique(old_marks), _unique(new_marks)
        if partners := {index: before[mark] for mark, index in after.items() if mark in before}:
            break
    paired = set(partners.values())
    return [
        *((old[partners[i]].main if i in partners else None, t.main) for i, t in enumerate(new)),
        *((task.main, None) for index, task in enumerate(old) if index not in paired),
    ]


def _marks(tasks: Sequence[TaskResult]) -> Iterator[list[str]]:
    paths = [task.info.key.split("/") for task in tasks]
    levels = zip(*(parts[:-1] for parts in paths), strict=False)
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    yield [task.info.key for task in tasks]
    yield ["/".join(parts[depth:]) for parts in paths]
    yield [task.info.name for task in tasks]
    yield [task.info.task_digest for task in tasks]


def _unique(marks: Sequence[str]) -> dict[str, int]:
    uses = Counter(marks)
    return {mark: index for index, mark in enumerate(marks) if uses[mark] == 1}


def _pair(
    old: ArmResult | None, new: ArmResult | None, old_run: RunResult, new_run: RunResult
) -> Pair:
    if old is None:
        return Pair(old, new, "added" if old_run.whole else "unmeasured")
    if new is None:
        return Pair(old, new, "removed" if new_run.whole else "unmeasured")
    if new.info.skipped == "unsound":
        return Pair(old, new, "unsound")
    if old.info.skipped and new.counts.total:
        return Pair(old, new, "repaired")
    if any(set(_outcomes(arm)) <= {None} for arm in (old, new)):
        return Pair(old, new, "unmeasured")

    # An epoch on both sides is no evidence, and would water down the change in other tasks.
    shared = {epoch.id for epoch in old.scored} & {epoch.id for epoch in new.scored}
    if not shared:
        return Pair(old, new, "compared")
    for before, after in ((old, _without(new, shared)), (_without(old, shared), new)):
        # A stopping rule's sequence is no fair sample once its start is taken away.
        cut = after if before is old else before
        if cut.counts.total and cut.info.target is None:
            return Pair(before, after, "compared", len(shared))
    return Pair(old, new, "reused", len(shared))


def _without(arm: ArmResult, ids: set[str]) -> ArmResult:
    epochs = tuple(epoch for epoch in arm.epochs if epoch.id not in ids)
    info = arm.info.model_copy(update={"epochs": arm.info.epochs - len(ids)})
    return replace(arm, info=info, epochs=epochs)


def _compare(pairs: Sequence[Pair]) -> Comparison:
    arms = [(pair.old, pair.new) for pair in pairs if pair.old and pair.new]
    old_rule, new_rule = map(_rule, arms[0]) if arms else (None, None)
    outcomes = [(_outcomes(old), _outcomes(new)) for old, new in arms]
    return compare(outcomes, old_rule=old_rule, new_rule=new_rule)


def _rule(arm: ArmResult) -> StoppingRule | None:
    return None if arm.info.target is None else StoppingRule(arm.info.target, arm.info.epochs)


def _outcomes(arm: ArmResult) -> Outcomes:
    """Under a target, only the unbroken sequence that the rule read."""
    return [epoch.passed for epoch in arm.epochs[: arm.decision.used if arm.decision else None]]


def _differences(old: ArmResult, new: ArmResult) -> Iterator[str]:
    found = [name for name, trait in _TRAITS.items() if trait(old) != trait(new)]
    yield from found
    for name, field in _SEEN_TRAITS.items():
        before, after = ({getattr(e, field) for e in arm.epochs} - {None} for arm in (old, new))
        if before and after and before != after and "agent" not in found:
            yield name
    same_task = (old.info.key, old.info.task_digest) == (new.info.key, new.info.task_digest)
    ran = not (old.info.skipped or new.info.skipped)
    digests = {old.info.environment_digest, new.info.environment_digest}
    unexplained = not found and old.info.fingerprint != new.info.fingerprint
    if same_task and ran and (unexplained or len(digests - {""}) == 2):
        yield "environment"
