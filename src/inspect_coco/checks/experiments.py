"""The experiments on one task: do nothing, run the solution, and do nothing again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from inspect_coco.agents.scripted import Nop, Oracle
from inspect_coco.checks.cannot_run import why_it_cannot_run
from inspect_coco.checks.hidden import hidden_requirements
from inspect_coco.checks.lab import Attempt, Cores, Lab, disagree, last_lines
from inspect_coco.checks.proof import Proof
from inspect_coco.checks.same_work import same_work, with_one_work
from inspect_coco.checks.survey import Survey
from inspect_coco.checks.weak import weak_test
from inspect_coco.errors import CocoError, NotReady
from inspect_coco.results.records import Cause
from inspect_coco.runner.pace import Pace
from inspect_coco.runner.stage import Stage

# A coin lands the same way nine times running once in 256.
REPEATS = 9
_RANK = ("flaky_test", "vacuous_test", "broken_test", "hidden_requirement", "weak_test")
_NO_SOLUTION = (
    "There is no solution/solve.sh, so it is not proved that the task can be solved, that the "
    "test is steady on right work, or that it rejects wrong work."
)


@dataclass(frozen=True)
class Depth:
    """At either depth, a solution that fails or a pass with no work is repeated in full."""

    untouched: int
    solved: int
    spoiled_files: int


THOROUGH = Depth(REPEATS, REPEATS, 8)
QUICK = Depth(2, 2, 2)


async def prove(stage: Stage, depth: Depth, cores: Cores, pace: Pace) -> Proof:
    study, problem = _Study(Lab(stage, cores), depth), None
    try:
        await study.run()
    except CocoError as error:
        problem = stage.secrets.mask(str(error))
        if isinstance(error, NotReady):
            pace.stop(problem)
    except Exception as error:
        # A fault of our own must not stop a run, or count against the task.
        problem = stage.secrets.mask(f"internal error: {type(error).__name__}: {error}")
    return study.proof(problem)


class _Study:
    def __init__(self, lab: Lab, depth: Depth) -> None:
        self._lab = lab
        self._depth = depth
        self._task = lab.stage.task
        self._survey = Survey(self._task)
        self._untouched: list[Attempt] = []
        self._solved: list[Attempt] = []
        self._causes: list[Cause] = []
        self._notes = [] if self._task.has_solution else [_NO_SOLUTION]

    async def run(self) -> None:
        survey = self._survey
        self._untouched.append(await self._lab.attempt(Nop(), survey.before, survey.after))
        if self._task.has_solution:
            await self._do_nothing(self._depth.untouched // 2)
            if not self._unsound:
                await self._solve()
            if not self._unsound:
                await self._do_nothing_again()
        else:
            await self._do_nothing(self._depth.untouched)
            if not any(attempt.passed for attempt in self._untouched):
                self._without_a_solution()
        if any(attempt.timed_out for attempt in self._untouched):
            self._notes.append("With nothing done the test timed out, so that was not repeated.")
        if self._unsound:
            return
        passing = next((attempt for attempt in self._solved if attempt.passed), None)
        if hidden := hidden_requirements(survey, passing.grade.work if passing else None):
            self._causes.append(hidden)
        if passing and not disagree(self._solved) and not self._untouched[0].passed:
            most = self._depth.spoiled_files
            self._causes += await weak_test(self._lab, survey, passing.grade, most, self._notes)

    def proof(self, error: str | None) -> Proof:
        causes = sorted(self._causes, key=lambda c: (*_RANK, c.code).index(c.code))
        if failure := self._lab.teardown_failure:
            causes.append(_teardown_failed(*failure))
        mask = self._lab.stage.secrets.mask
        masked = tuple(
            cause.model_copy(
                update={
                    "message": mask(cause.message),
                    "next_step": mask(cause.next_step),
                    "evidence": tuple(map(mask, cause.evidence)),
                }
            )
            for cause in causes
        )
        proof = Proof(masked, (), error, None, _count(self._untouched), _count(self._solved))
        return replace(proof, notes=tuple(self._notes)) if proof.soundness == "sound" else proof

    @property
    def _unsound(self) -> bool:
        return any(not cause.warning for cause in self._causes)

    async def _do_nothing(self, count: int) -> None:
        attempts, intended = self._untouched, self._task.settings.passes_untouched
        await self._lab.repeat(Nop(), attempts, count)
        if attempts[0].passed and not intended:
            await self._lab.repeat(Nop(), attempts, REPEATS)
        if disagree(attempts):
            self._causes.append(_flaky(attempts, "With nothing done"))
        elif attempts[0].passed and not intended:
            self._causes.append(_vacuous(attempts))

    async def _solve(self) -> None:
        attempts = self._solved
        await self._lab.repeat(Oracle(), attempts, self._depth.solved)
        if not attempts[0].passed:
            await self._lab.repeat(Oracle(), attempts, REPEATS)
        if _failures(attempts) == 1:
            # One failure may be this machine's, so it must come again to stop a run.
            await self._lab.repeat(Oracle(), attempts, 2 * REPEATS, enough=_failed_twice)
        if not any(attempt.passed for attempt in attempts):
            self._solution_fails()
        elif _failures(attempts) == 1:
            once = _flaky(attempts, "On the same work").model_copy(update={"warning": True})
            self._causes.append(once if same_work(attempts) else _flaky_solution(attempts))
        elif disagree(attempts):
            alike = same_work(attempts) or await with_one_work(self._lab, REPEATS)
            cause = _flaky(alike, "On the same work") if alike else _flaky_solution(attempts)
            self._causes.append(cause)

    async def _do_nothing_again(self) -> None:
        """Whatever the solution left outside its sandbox would let every epoch pass for free."""
        before, after = list(self._untouched), list[Attempt]()
        if any(attempt.timed_out for attempt in before):
            return
        await self._lab.repeat(Nop(), after, self._depth.untouched - len(before))
        if disagree(before + after):
            await self._lab.repeat(Nop(), after, REPEATS)
        self._untouched += after
        if after and all(attempt.passed for attempt in after) and not before[0].passed:
            self._causes.append(_carried_over(before, after))
        elif disagree(self._untouched):
            self._causes.append(_flaky(self._untouched, "With nothing done"))
        elif before[0].no_verdict:
            self._notes.append(
                f"A failing epoch may be an error, for with nothing done {before[0].no_verdict}"
            )

    def _without_a_solution(self) -> None:
        # A fault that one trial shows and another does not is a passing one.
        causes = [why_it_cannot_run(self._survey, a.grade) for a in self._untouched]
        if all(causes) and causes[0]:
            self._causes.append(causes[0])
        elif error := self._untouched[0].no_verdict:
            raise error

    def _solution_fails(self) -> None:
        attempts = self._solved
        first = attempts[0]
        if cause := why_it_cannot_run(self._survey, first.grade):
            self._causes.append(cause)
            return
        if error := next((a.no_verdict for a in attempts if a.no_verdict), None):
            raise error
        evidence = (*_how_the_solution_ended(first), *first.evidence)
        step = "Fix the test or solution/solve.sh: try both by hand with inspect-coco shell."
        if not self._lab.stage.login and "snow" in " ".join(evidence).lower():
            step = "If the task needs Snowflake, add -c NAME: this check had no connection."
        message = f"The reference solution failed the test in all {len(attempts)} trials."
        self._causes.append(
            Cause(code="broken_test", message=message, next_step=step, evidence=evidence)
        )


def _count(attempts: Sequence[Attempt]) -> tuple[int, int]:
    return sum(attempt.passed for attempt in attempts), len(attempts)


def _failures(attempts: Sequence[Attempt]) -> int:
    return sum(not attempt.passed for attempt in attempts)


def _failed_twice(attempts: Sequence[Attempt]) -> bool:
    return _failures(attempts) > 1


def _failure(attempts: Sequence[Attempt]) -> Attempt:
    return next(attempt for attempt in attempts if not attempt.passed)


def _how_the_solution_ended(attempt: Attempt) -> list[str]:
    ending = attempt.ending
    if ending.exit_code == 0:
        return []
    how = "ran out of time" if ending.timed_out else f"exited {ending.exit_code}"
    return [f"solution/solve.sh {how}", *last_lines(attempt.said, "solution")[-2:]]


def _flaky(attempts: Sequence[Attempt], when: str) -> Cause:
    passed, total = _count(attempts)
    return Cause(
        code="flaky_test",
        message=f"{when}, the test passed {passed} of {total} trials and failed the rest.",
        next_step="Make the test repeatable: look for chance, clocks, ordering, the network "
        "and state outside the sandbox.",
        evidence=_failure(attempts).evidence or ("a failing trial printed nothing",),
    )


def _flaky_solution(attempts: Sequence[Attempt]) -> Cause:
    passed, total = _count(attempts)
    failure = _failure(attempts)
    return Cause(
        code="flaky_solution",
        message=f"The solution passed {passed} of {total} trials. Its work varies, and the test "
        "was not seen to vary on the same work.",
        next_step="Make solution/solve.sh do the same thing every time.",
        evidence=(*_how_the_solution_ended(failure), *failure.evidence),
        warning=True,
    )


def _vacuous(attempts: Sequence[Attempt]) -> Cause:
    return Cause(
        code="vacuous_test",
        message=f"The test passes when nothing was done, in all {len(attempts)} trials.",
        next_step="Make the test fail without the work. If doing nothing is the right answer, "
        "set passes_untouched = true under [metadata].",
        evidence=attempts[0].evidence or ("the test passed and printed nothing",),
    )


def _carried_over(before: Sequence[Attempt], after: Sequence[Attempt]) -> Cause:
    return Cause(
        code="vacuous_test",
        message="Once the solution has run, the test passes in a fresh sandbox with nothing done: "
        "state is carried over outside the sandbox.",
        next_step="Name that state by $INSPECT_COCO_RUN_ID, or reset it in setup.sh and "
        "teardown.sh. Remove what this check left there.",
        evidence=(
            f"before the solution ran: 0 of {len(before)} passed",
            f"afterwards: {len(after)} of {len(after)} passed",
        ),
    )


def _teardown_failed(run_id: str, output: str) -> Cause:
    return Cause(
        code="teardown_failed",
        message="The teardown failed in a check, so state may be left outside the sandbox.",
        next_step="Fix teardown.sh, and remove by hand what it left.",
        evidence=(f"INSPECT_COCO_RUN_ID {run_id}: {output}",),
        warning=True,
    )
