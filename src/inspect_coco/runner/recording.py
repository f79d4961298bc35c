"""Turn what happened in a trial into the record and the score that the log keeps."""

from __future__ import annotations

import json
from collections.abc import Iterable

from inspect_ai.scorer import Score

from inspect_coco.agents.base import AgentResult
from inspect_coco.errors import CocoError, EpochError
from inspect_coco.results.logs import DETAIL_KEY
from inspect_coco.results.records import EpochDetail, EpochRecord, Label, Tokens
from inspect_coco.runner.skill_use import answer
from inspect_coco.runner.trial import Trial
from inspect_coco.scorers.grading import Grade
from inspect_coco.scorers.rewards import overall
from inspect_coco.skills import under_test

# The log's index drops any value past 1,024 characters, and `report` reads from the index.
_INDEX_ROOM = 900


def make_record(
    trial: Trial,
    result: AgentResult | None,
    verdict: Grade | CocoError,
    *,
    attempts: int,
    seconds: float,
) -> tuple[EpochRecord, EpochDetail]:
    secrets, skills = trial.stage.secrets, under_test(trial.task.bundles)
    graded = isinstance(verdict, Grade)
    grade = verdict if isinstance(verdict, Grade) else Grade(False, reason=str(verdict))
    code = verdict.code if isinstance(verdict, EpochError) else "not_ready"
    rewards = {secrets.mask(key): value for key, value in grade.rewards.items()}
    record = EpochRecord(
        id=trial.run_id,
        epoch=trial.epoch,
        outcome="error" if not graded else "pass" if grade.passed else "fail",
        labels=(*(_agent_labels(result) if result and graded else ()), *grade.labels),
        reason=" ".join(secrets.clip(grade.reason, _INDEX_ROOM).split()),
        error_code=None if graded else code,
        attempts=attempts,
        reward=overall(rewards) if rewards else None,
        seconds=round(seconds, 3),
        agent_seconds=round((result and result.ending.seconds) or trial.agent_seconds, 3),
        failed_checks=_as_many_as_fit(grade.failed_checks),
        files_written=_as_many_as_fit(c.path for c in grade.work.changes if c.status != "deleted"),
        work_digest=grade.work.digest,
        teardown_failed=trial.teardown_failure is not None,
    )
    if result:
        record = record.model_copy(
            update={
                "agent_exit": result.ending.exit_code,
                "agent_version": result.version,
                "model": result.model,
                "skill_offered": answer(skills, result.skills_offered),
                "skill_loaded": answer(skills, result.skills_loaded),
                "skills_loaded": _as_many_as_fit(result.skills_loaded or ()),
                "failed_commands": _as_many_as_fit(result.failed_commands),
                "tokens": tokens_of(result),
            }
        )
    detail = EpochDetail(
        test_output=grade.output,
        changes=grade.work.changes,
        changes_truncated=grade.work.truncated,
        rewards=rewards,
        agent_stderr=result.ending.stderr if result else "",
        teardown_output=trial.teardown_failure or "",
    )
    return record, detail


def make_score(record: EpochRecord, detail: EpochDetail) -> Score:
    metadata = record.model_dump(mode="json") | {DETAIL_KEY: detail.model_dump(mode="json")}
    explanation = "\n".join(filter(None, (record.reason, detail.test_output)))
    answer = ", ".join((record.outcome, *record.labels))
    if record.outcome == "error":
        return Score.unscored(answer=answer, explanation=explanation, metadata=metadata)
    value = int(record.outcome == "pass")
    return Score(value=value, answer=answer, explanation=explanation, metadata=metadata)


def without_detail(score: Score) -> Score:
    record = {key: value for key, value in (score.metadata or {}).items() if key != DETAIL_KEY}
    return score.model_copy(update={"explanation": None, "metadata": record})


def tokens_of(result: AgentResult) -> Tokens:
    usage = result.usage.values()
    return Tokens(
        input=sum(used.input_tokens for used in usage),
        output=sum(used.output_tokens for used in usage),
        cache_read=sum(used.input_tokens_cache_read or 0 for used in usage),
        cache_write=sum(used.input_tokens_cache_write or 0 for used in usage),
    )


def _agent_labels(result: AgentResult) -> tuple[Label, ...]:
    ending = result.ending
    if ending.timed_out:
        return ("timed_out",)
    if result.turn_limit:
        return ("turn_limit",)
    explained = ending.stopped or ending.flooded or ending.wrecked
    return () if ending.exit_code == 0 or explained else ("crashed",)


def _as_many_as_fit(names: Iterable[str]) -> tuple[str, ...]:
    kept, room = [], _INDEX_ROOM
    for name in dict.fromkeys(names):
        # As the index measures it: quoted, indented, and on a line of its own.
        room -= len(json.dumps(name)) + 6
        if room < 0:
            break
        kept.append(name)
    return tuple(kept)
