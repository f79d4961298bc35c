"""What there is to say about a task and a run. Each format only lays these out."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from inspect_coco.errors import Problem
from inspect_coco.reports import words
from inspect_coco.results.arms import ArmResult
from inspect_coco.results.comparison import Pair
from inspect_coco.results.lift import SkillLift
from inspect_coco.results.records import Arm, Cause, EpochRecord, LogInfo
from inspect_coco.results.summary import RunResult, Status, TaskResult

ARM_NAMES: dict[Arm, str] = {
    "skill": "with the skill",
    "baseline": "without the skill",
    "forced": "with the skill forced",
}
# The most urgent first.
STATUSES: dict[Status, str] = {"failed": "failed", "unmeasured": "not fully measured", "ok": "ok"}
_OUTPUT_LINES = 8
_MOST_OF_A_KIND = 3


@dataclass(frozen=True)
class Note:
    """A sentence, and the lines that back it. All of it is printable."""

    kind: Literal["cause", "failure", "error", "warning", "fact"]
    text: str
    quoted: tuple[str, ...] = ()


@dataclass(frozen=True)
class Table:
    header: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]


def task_names(tasks: Sequence[TaskResult] | Sequence[Pair]) -> list[str]:
    """A task goes by its name, or by its path where another shares the name."""
    uses = Counter(task.info.name for task in tasks)
    return [words.one_line(t.info.name if uses[t.info.name] == 1 else t.info.key) for t in tasks]


def task_table(results: RunResult) -> Table:
    header = ("Task", "Epochs", "Passed", "95% CI", "IDD", "Diagnosis", "Verdict")
    width = len(header) - (not any(task.verdict for task in results.tasks))
    rows = [
        (
            name,
            words.marks(task.main),
            words.passed(task.main),
            words.span(task.interval),
            words.idd(task.info.idd),
            task.diagnosis,
            task.verdict or "-",
        )[:width]
        for name, task in zip(task_names(results.tasks), results.tasks, strict=True)
    ]
    return Table(header[:width], rows)


def lift_table(results: RunResult) -> Table:
    named = zip(task_names(results.tasks), results.tasks, strict=True)
    rows = [_lift_row(name, task.arms["baseline"], task.lift) for name, task in named if task.lift]
    return Table(("Task", "Without", "Gain (95% CI)", "Tokens", "Time", "Lift"), rows)


def lift_legend(results: RunResult) -> str:
    unsettled = any(task.lift and task.lift.effect.more_epochs for task in results.tasks)
    more = " (+N): about N more epochs per arm would settle it."
    return "Gains are in points." + more * unsettled


def by_urgency(results: RunResult) -> list[tuple[str, TaskResult]]:
    """Named tasks, what to fix first at the top: a wrong test spoils every other number."""

    def urgency(named: tuple[str, TaskResult]) -> tuple[object, ...]:
        task = named[1]
        counts = task.main.counts
        return (
            list(STATUSES).index(task.status),
            task.info.skipped != "unsound",
            counts.rate if counts.total else 0,
            not findings(task),
        )

    return sorted(zip(task_names(results.tasks), results.tasks, strict=True), key=urgency)


def noted_tasks(results: RunResult) -> list[tuple[str, TaskResult, list[Note]]]:
    """The tasks that there is something to say about, the most urgent first."""
    # After Ctrl-C, the table says all there is to say of those that never began.
    begun = (named for named in by_urgency(results) if named[1].main.epochs or named[1].causes)
    return [(name, task, found) for name, task in begun if (found := task_notes(task))]


def next_steps(tasks: Iterable[tuple[str, TaskResult]]) -> list[str]:
    names = defaultdict(list)
    for name, task in tasks:
        names[words.one_line(task.next_step)].append(name)
    return [f"Next for {words.some(sharing)}: {step}" for step, sharing in names.items()]


def reading(task: TaskResult) -> str:
    """A row of the table as a sentence."""
    counts, text = task.main.counts, "Not run" if task.info.skipped else "No epoch was scored"
    if counts.total:
        text = f"{counts.passed} of {counts.total} passed (95% CI {words.span(task.interval)})"
    return f"{text}: {', '.join(filter(None, (task.diagnosis, task.verdict)))}"


def findings(task: TaskResult) -> list[Cause]:
    """The causes that point at a fault. That lift is undecided is said in the table of lifts."""
    return [cause for cause in task.causes if cause.code != "lift_undecided"]


def task_notes(task: TaskResult) -> list[Note]:
    """Evidence first, as it outranks the diagnosis."""
    # For these, later notes give the same epochs, with their output.
    told_below = {"failing_check", "teardown_failed", *(e.error_code for e in task.main.epochs)}
    notes = []
    for cause in findings(task):
        evidence = () if cause.code in told_below else cause.evidence
        # Where it failed comes first, and the end of the output says why.
        evidence = (*evidence[:1], *evidence[1:][1 - _MOST_OF_A_KIND :])
        quoted = tuple(words.one_line(line, 300) for line in evidence)
        notes.append(Note("cause", words.one_line(f"{cause.code}: {cause.message}"), quoted))
    notes += _failures(task.main)
    for name, arm in sorted(task.arms.items(), key=lambda item: item[0] != "skill"):
        prefix = "" if arm is task.main else f"{ARM_NAMES[name]}, "
        notes += [Note(n.kind, _capital(prefix + n.text), n.quoted) for n in _troubles(arm)]
    return [*notes, *_facts(task)]


def lift_text(lift: SkillLift) -> str:
    effect = lift.effect
    if effect.gain is None:
        return "not measured, as an arm has no scored epoch."
    parts = [f"{effect.verdict}, {words.change(effect.gain.estimate, effect.gain.interval)}"]
    if forced := effect.forced_gain:
        parts.append(f"forced {words.change(forced.estimate, forced.interval)}")
    for name, cost in (("tokens", lift.tokens), ("time", lift.seconds)):
        if cost:
            parts.append(f"{name} {words.change(cost.estimate, cost.interval, '%')}")
    text = "; ".join(parts) + "."
    if effect.more_epochs:
        text += f" About {words.plural(effect.more_epochs, 'more epoch')} per arm would settle it."
    return text


def run_notes(results: RunResult) -> list[Note]:
    notes = []
    for suite, lift in results.suite_lifts.items():
        if len(lift.counts) > 1:
            name = f"suite {words.one_line(suite)}, " if suite else ""
            notes.append(
                Note("fact", f"Lift over {name}{len(lift.counts)} tasks: {lift_text(lift)}")
            )
    return notes + joining_notes(results) + gap_notes(results)


def joining_notes(results: RunResult) -> list[Note]:
    runs = {task.info.run_id: task.info for task in results.tasks}.values()
    text = f"Joined from {words.some(map(_run_name, runs), 8)}."
    return [Note("fact", text)] if len(runs) > 1 else []


def gap_notes(results: RunResult) -> list[Note]:
    texts = []
    if count := results.missing_tasks:
        texts.append(f"Missing: no log for {words.plural(count, 'task')}.")
    if shards := results.missing_shards:
        texts.append(f"Missing: no log from shard {words.some(shards)}.")
    if count := len(results.superseded):
        texts.append(f"Left out: {words.plural(count, 'log')} of tasks that a later run also has.")
    return [Note("warning", text) for text in texts] + damage_notes(results.damaged)


def damage_notes(damaged: Iterable[Problem]) -> list[Note]:
    return [Note("warning", words.one_line(f"Left out: {problem}", 1000)) for problem in damaged]


def headline(results: RunResult) -> str:
    count = words.plural(len(results.tasks) + results.missing_tasks, "task")
    return f"{count}: {tally(results.tasks, results.missing_tasks) or 'nothing ran'}"


def tally(tasks: Iterable[TaskResult], missing: int = 0) -> str:
    counts = Counter(task.status for task in tasks)
    counts["unmeasured"] += missing
    return ", ".join(f"{counts[key]:,} {name}" for key, name in STATUSES.items() if counts[key])


def setting(results: RunResult) -> str:
    """Which run this is, and what it ran with."""
    infos = [task.info for task in results.tasks]
    facts = {
        "run": results.run_ids,
        "agent": [info.agent for info in infos],
        "model": [info.model for info in infos if info.model],
        "sandbox": [info.sandbox for info in infos],
        "target": [f"{info.target:g}" for info in infos if info.target],
    }
    parts = (f"{name} {words.some(dict.fromkeys(v), 3)}" for name, v in facts.items() if v)
    return _capital(words.one_line(", ".join(parts)))


def failure_text(epoch: EpochRecord) -> str:
    labels = ", ".join(label.replace("_", " ") for label in epoch.labels)
    reasons = [epoch.reason] if epoch.reason else []
    why = "; ".join([*reasons, *epoch.failed_checks[:_MOST_OF_A_KIND]])
    return words.one_line(f"failed{f' ({labels})' if labels else ''}{f': {why}' if why else ''}")


def _failures(arm: ArmResult) -> Iterator[Note]:
    kinds: defaultdict[object, list[EpochRecord]] = defaultdict(list)
    for epoch in arm.epochs:
        if epoch.outcome == "fail":
            kinds[epoch.failed_checks, epoch.labels].append(epoch)
    groups = list(kinds.values())
    for epochs in groups[:_MOST_OF_A_KIND]:
        first = epochs[0]
        text = f"{_capital(words.epoch_numbers(epochs))} {failure_text(first)}"
        quoted: tuple[str, ...] = ()
        if detail := arm.details.get(first.epoch):
            quoted = words.last_lines(detail.test_output, _OUTPUT_LINES)
            if not quoted:
                text = text.removesuffix(".") + ". The test printed nothing."
            if "crashed" in first.labels:
                quoted += tuple(f"agent: {x}" for x in words.last_lines(detail.agent_stderr, 2))
        yield Note("failure", text, quoted)
    if rest := [epoch for epochs in groups[_MOST_OF_A_KIND:] for epoch in epochs]:
        labels = dict.fromkeys(label.replace("_", " ") for e in rest for label in e.labels)
        text = f"{words.plural(len(rest), 'more epoch')} failed in other ways"
        yield Note("failure", f"{text} ({', '.join(labels)})." if labels else f"{text}.")


def _troubles(arm: ArmResult) -> Iterator[Note]:
    """What went wrong around the agent, in any arm."""
    errors: defaultdict[str | None, list[EpochRecord]] = defaultdict(list)
    for epoch in arm.epochs:
        if epoch.outcome == "error":
            errors[epoch.error_code].append(epoch)
    for code, epochs in errors.items():
        text = f"{words.epoch_numbers(epochs)} not scored ({code or 'error'}): {epochs[0].reason}"
        yield Note("error", words.one_line(text, 1000))
    if arm.missing:
        yield Note("error", f"{words.plural(arm.missing, 'epoch')} never finished.")
    if dirty := [epoch for epoch in arm.epochs if epoch.teardown_failed]:
        detail = next((arm.details[e.epoch] for e in dirty if e.epoch in arm.details), None)
        yield Note(
            "warning",
            f"the teardown failed in {words.epoch_numbers(dirty)}: state may be left behind "
            f"under INSPECT_COCO_RUN_ID {words.one_line(words.some(e.id for e in dirty))}.",
            words.last_lines(detail.teardown_output, 3) if detail else (),
        )


def _facts(task: TaskResult) -> Iterator[Note]:
    main = task.main
    labelled = [epoch for epoch in main.epochs if epoch.outcome == "pass" and epoch.labels]
    if labelled:
        labels = dict.fromkeys(label.replace("_", " ") for e in labelled for label in e.labels)
        text = f"{words.epoch_numbers(labelled)} passed, but: {', '.join(labels)}."
        yield Note("warning", _capital(text))
    if partial := [e for e in main.scored if e.reward is not None and e.reward not in (0, 1)]:
        rewards = words.some(f"{epoch.reward} (epoch {epoch.epoch})" for epoch in partial)
        yield Note("fact", f"Partial rewards: {rewards}.")
    if main.decision and task.verdict == "undecided":
        text = f"Undecided against the target of {task.info.target:g}"
        if main.decision.verdict is None:
            text += ": the run was cut short"
        elif needed := main.decision.runs_needed:
            text += f": about {words.plural(needed, 'more run')} would settle it"
            if cap := main.cap_to_go_on:
                text += f", with --resume --epochs {cap}"
        yield Note("fact", f"{text}.")
    if task.lift and (forced := task.lift.effect.forced_gain):
        gain = words.change(forced.estimate, forced.interval)
        counts = words.passed(task.arms["forced"])
        yield Note("fact", f"With the skill forced, {counts} passed: a gain of {gain}.")


def _lift_row(name: str, baseline: ArmResult, lift: SkillLift) -> tuple[str, ...]:
    gain, more = lift.effect.gain, lift.effect.more_epochs
    return (
        name,
        words.passed(baseline),
        words.change(gain.estimate, gain.interval, "") if gain else "-",
        *(words.change(c.estimate, None, "%") if c else "-" for c in (lift.tokens, lift.seconds)),
        lift.effect.verdict + (f" (+{more})" if more else ""),
    )


def _run_name(info: LogInfo) -> str:
    name = "shard {}/{}".format(*info.shard) if info.shard else f"run {info.run_id}"
    return words.one_line(f"{name} ({words.moment(info.started)})")


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
