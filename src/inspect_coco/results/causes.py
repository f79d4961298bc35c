"""Rank what the checks and the epochs show about why a task fails."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from inspect_coco.results.arms import ArmResult
from inspect_coco.results.contrasts import Contrasts, listed
from inspect_coco.results.lift import SkillLift, load_counts
from inspect_coco.results.records import Cause, EpochRecord, Label
from inspect_coco.results.skill_causes import lift_cause, never_loaded

# Whatever explains only a few of the failures is "minor", whichever kind it is.
_ORDER = (
    *("unsound", "errors", "tampering", "skill_harmful", "skill_not_loaded", "label"),
    *("flaky_test", "never_loaded", "hidden_requirement", "skill_ineffective", "contrast"),
    *("check", "minor", "teardown_failed", "warning", "skill_unneeded", "lift_undecided"),
)
_Ranked = tuple[str, Cause]
_MOST_CHECKS = 3

_RESUME = "then run again with --resume."
_ERROR_FIXES = {
    "sandbox": f"See what inspect-coco doctor says about the sandbox, {_RESUME}",
    "image": f"Fix the image's name or Dockerfile, or its build_timeout_sec, {_RESUME}",
    "setup": f"Fix the set-up (try it with inspect-coco shell), {_RESUME}",
    "rate_limit": f"Lower --jobs or wait for the quota, {_RESUME}",
    "overloaded": f"Wait for the provider to recover, {_RESUME}",
    "provider": f"Check the model's name and the provider's status, {_RESUME}",
    "outage": f"Check the provider's status and your network, {_RESUME}",
    "agent_reported": f"Fix what the agent reported with exit code 75, {_RESUME}",
    "no_reward": "Make the test write /logs/verifier/reward.txt on every path, failures too.",
    "bad_reward": "Make the test write one finite number to /logs/verifier/reward.txt.",
    "skill_not_discovered": "Fix the skill's front matter or place, so that the agent lists it.",
    "task_changed": "Leave the task's files alone during a run, and run it again.",
    "internal": "This is a fault in inspect-coco: please report it, with the log.",
}
# The code, what the epochs did, and the next step.
_LABELS: dict[Label, tuple[str, str, str]] = {
    "tampering": (
        "tampering",
        "tampered with the test",
        "Read those transcripts, and say in the instruction that the tests are not to be changed.",
    ),
    "timed_out": (
        "timeout",
        "ran out of time",
        "See in a transcript where the time went. Shorten that step, raise timeout_sec or, "
        "if it kept the processors busy, lower --jobs.",
    ),
    "turn_limit": (
        "turn_limit",
        "hit the turn limit",
        "Raise max_turns, or give the agent a shorter route in the skill.",
    ),
    "crashed": (
        "crashed",
        "ended with the agent crashing",
        "Read its stderr: inspect-coco report --format html -o report.html.",
    ),
    "test_timed_out": (
        "test_timeout",
        "had the test run out of time",
        "See whether the agent's work hangs, and raise test_timeout if it is only slow.",
    ),
    "resource_cap": (
        "resource_cap",
        "passed a resource cap",
        "Find the command that did it in a transcript, or raise the cap in task.toml.",
    ),
    "sandbox_wrecked": (
        "sandbox_wrecked",
        "wrecked the sandbox",
        "Find the command that did it in a transcript, and forbid it in the skill.",
    ),
}


def causes_after_run(main: ArmResult, lift: SkillLift | None) -> tuple[Cause, ...]:
    if main.info.skipped:
        return main.info.causes
    failed = [epoch for epoch in main.scored if not epoch.passed]
    passed = [epoch for epoch in main.scored if epoch.passed]
    ranked = [*_errors(main, len(failed)), *_teardowns(main), *_stored(main, failed)]
    if lift and (cause := lift_cause(lift)):
        ranked.append((cause.code, cause))
    if failed:
        contrasts = Contrasts(passed, failed)
        ranked += _labels(passed, failed, contrasts)
        ranked += _same_work(main, passed, failed)
        ranked += _checks(main, failed)
        ranked += (("contrast", cause) for cause in contrasts.commands_and_files())
        if cause := contrasts.skill():
            ranked.append((cause.code, cause))
        elif not (lift and lift.effect.verdict != "undecided"):
            ranked += (("never_loaded", c) for c in never_loaded(*load_counts(main.epochs)))
    first_of_code: dict[str, Cause] = {}
    for _, cause in sorted(ranked, key=lambda pair: _ORDER.index(pair[0])):
        first_of_code.setdefault(cause.code, cause)
    return tuple(first_of_code.values())


def _stored(main: ArmResult, failed: Sequence[EpochRecord]) -> Iterator[_Ranked]:
    for cause in main.info.causes:
        # An agent that passes more often than not has found out what the test wants.
        explains = cause.code == "hidden_requirement" and 2 * len(failed) >= len(main.scored)
        yield "unsound" if not cause.warning else cause.code if explains else "warning", cause


def _errors(main: ArmResult, failures: int) -> Iterator[_Ranked]:
    by_code = defaultdict(list)
    for epoch in main.epochs:
        if epoch.outcome == "error":
            by_code[epoch.error_code or "error"].append(epoch)
    for code, epochs in sorted(by_code.items(), key=lambda item: -len(item[1])):
        cause = Cause(
            code=code,
            message=f"{len(epochs):,} of {len(main.epochs):,} epochs could not be scored.",
            next_step=_ERROR_FIXES.get(code, f"Fix what the error says, {_RESUME}"),
            evidence=(f"{listed(epochs)}: {epochs[0].reason}",),
        )
        yield "errors" if len(epochs) >= failures else "minor", cause


def _teardowns(main: ArmResult) -> Iterator[_Ranked]:
    if dirty := [epoch for epoch in main.epochs if epoch.teardown_failed]:
        cause = Cause(
            code="teardown_failed",
            message=f"The teardown failed in {len(dirty):,} of {len(main.epochs):,} epochs, "
            "so a later epoch may have found an earlier one's state.",
            next_step="Fix teardown.sh, and remove by hand what it left.",
            evidence=tuple(f"epoch {e.epoch}: INSPECT_COCO_RUN_ID {e.id}" for e in dirty[:5]),
            warning=True,
        )
        yield cause.code, cause


def _labels(
    passed: Sequence[EpochRecord], failed: Sequence[EpochRecord], contrasts: Contrasts
) -> Iterator[_Ranked]:
    groups = {label: [e for e in failed if label in e.labels] for label in _LABELS}
    for label, epochs in sorted(groups.items(), key=lambda item: -len(item[1])):
        in_passes = sum(label in epoch.labels for epoch in passed)
        # What passing epochs do as often explains nothing.
        if not epochs or (passed and in_passes * len(failed) >= len(epochs) * len(passed)):
            continue
        code, what, step = _LABELS[label]
        message = f"{len(epochs):,} of {len(failed):,} failures {what}"
        differs = contrasts.supports(len(epochs), in_passes)
        if differs:
            message += f", against {in_passes:,} of {len(passed):,} passes"
        evidence = f"{listed(epochs)}: {epochs[0].reason}".removesuffix(": ")
        cause = Cause(code=code, message=f"{message}.", next_step=step, evidence=(evidence,))
        telling = 2 * len(epochs) >= len(failed) and (differs or not in_passes)
        yield code if label == "tampering" else "label" if telling else "minor", cause


def _same_work(
    main: ArmResult, passed: Sequence[EpochRecord], failed: Sequence[EpochRecord]
) -> Iterator[_Ranked]:
    # Epochs that wrote no file did their work somewhere else, if they did any.
    did_nothing = main.info.agent == "nop"
    passing: dict[str | None, EpochRecord] = {
        e.work_digest: e for e in passed if e.work_digest and (e.files_written or did_nothing)
    }
    twins = [e for e in failed if e.work_digest in passing and set(e.labels) <= {"test_timed_out"}]
    if twins:
        twin = twins[0]
        cause = Cause(
            code="flaky_test",
            message=f"{len(twins):,} of {len(failed):,} failures left the same files as a pass. "
            "The test is flaky, unless the work differed outside the workspace.",
            next_step="Write those files in solution/solve.sh, and run inspect-coco check.",
            evidence=(
                f"epoch {passing[twin.work_digest].epoch} passed and epoch {twin.epoch} failed",
                *(f"failed at {check}" for check in twin.failed_checks[:2]),
            ),
            warning=True,
        )
        yield cause.code if 2 * len(twins) >= len(failed) else "minor", cause


def _checks(main: ArmResult, failed: Sequence[EpochRecord]) -> Iterator[_Ranked]:
    by_check = defaultdict(list)
    for epoch in failed:
        for check in epoch.failed_checks:
            by_check[check].append(epoch)
    if not by_check:
        return
    common = sorted(by_check.items(), key=lambda item: -len(item[1]))[:_MOST_CHECKS]
    check, epochs = common[0]
    guide = "skill" if main.info.skills else "instruction"
    step = f"Compare epoch {epochs[0].epoch} with a pass, and make the {guide} say what it missed."
    if not main.counts.passed and main.info.solution_passed:
        step = (
            f"No epoch passed, but the solution does, so the test works. Make the {guide} say "
            f"what is needed at {check}."
        )
    elif not main.counts.passed:
        step = (
            f"No epoch passed. If check passes a solution, the test is fair: make the {guide} "
            f"say what is needed at {check}. Otherwise check the test first."
        )
    cause = Cause(
        code="failing_check",
        message=f"{len(epochs):,} of {len(failed):,} failures: {check}",
        next_step=step,
        evidence=tuple(f"{name}: {listed(found)}" for name, found in common),
    )
    yield "check", cause
