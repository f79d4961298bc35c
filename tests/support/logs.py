"""Inspect logs with chosen outcomes, for cases that would take hours to run."""

import os
from datetime import UTC, datetime, timedelta

from inspect_ai.log import (
    EvalConfig,
    EvalDataset,
    EvalLog,
    EvalMetric,
    EvalResults,
    EvalSample,
    EvalScore,
    EvalSpec,
    write_eval_log,
)

from inspect_coco.results.arms import ArmResult, shown_epochs
from inspect_coco.results.records import (
    METADATA_KEY,
    Change,
    EpochDetail,
    EpochRecord,
    Idd,
    LogInfo,
    Tokens,
)
from inspect_coco.results.summary import summarise
from inspect_coco.runner.recording import make_score

_OUTCOMES = {"P": "pass", "F": "fail", "E": "error"}


def idd(score, **fields):
    parts = dict.fromkeys(("goal", "requirements", "constraints", "output"), score)
    return Idd(score=score, **parts, **fields)


def at(minutes):
    moment = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minutes)
    return moment.isoformat(timespec="microseconds")


def arm(key, marks, *, record=None, detail=None, **info):
    """`marks` has P, F or E for each epoch, and "." for one that never finished.

    Lower case is an epoch reused from the run called "old".
    """
    info = LogInfo(
        **{
            "run_id": "old",
            "started": at(0),
            "fingerprint": key,
            "task_digest": key,
            "key": key,
            "name": key.rpartition("/")[2],
            "agent": "coco",
            "sandbox": "bwrap",
            "idd": idd(0.9),
            "epochs": len(marks),
        }
        | info
    )
    epochs = tuple(
        _epoch(info, number, mark, record or {})
        for number, mark in enumerate(marks, 1)
        if mark != "."
    )
    details = {e.epoch: detail or _detail(e) for e in epochs}
    name = f"{info.started[:19].replace(':', '-')}_{os.urandom(6).hex()}.eval"
    return ArmResult(info, name, epochs, details)


def run(tasks, **info):
    """The arms of one run, from each task's marks."""
    return [
        arm(key, marks, **{"position": position, "task_count": len(tasks)} | info)
        for position, (key, marks) in enumerate(tasks.items())
    ]


def results(*arms):
    """As if the arms had been written and read back."""
    return summarise(
        ArmResult(a.info, a.log, a.epochs, {n: a.details[n] for n in shown_epochs(a.epochs, 3)})
        for a in arms
    )


def store(folder, arms):
    folder.mkdir(parents=True, exist_ok=True)
    for one in arms:
        write_eval_log(_log(one), folder / one.log)
    return folder


def _epoch(info, number, mark, fields):
    outcome = _OUTCOMES[mark.upper()]
    own = {"error_code": "rate_limit", "reason": "429 from the provider"} if mark == "E" else {}
    return EpochRecord(
        id=f"{'old' if mark.islower() else info.run_id}-{info.key}-{info.arm}-{number}",
        epoch=number,
        outcome=outcome,
        reused=mark.islower(),
        **{
            "tokens": Tokens(input=1000 + number % 7, output=200),
            "seconds": 12.0,
            "agent_seconds": 10.0 + number % 3,
            "failed_checks": ("test_dates, line 31",) if outcome == "fail" else (),
            "files_written": ("out.txt",),
        }
        | own
        | fields,
    )


def _detail(epoch):
    written = Change(path="out.txt", status="added", diff=f"@@ -0,0 +1 @@\n+a {epoch.outcome}\n")
    return EpochDetail(test_output=f"checking\nthe test says {epoch.outcome}\n", changes=(written,))


def _log(one):
    counts = {"passed": one.counts.passed, "total": one.counts.total}
    metrics = {name: EvalMetric(name=name, value=value) for name, value in counts.items()}
    score = EvalScore(name="verification", scorer="verification", metrics=metrics)
    return EvalLog(
        status="success",
        eval=EvalSpec(
            created=one.info.started,
            task=one.info.name,
            dataset=EvalDataset(),
            model="none/none",
            config=EvalConfig(),
            metadata={METADATA_KEY: one.info.model_dump(mode="json")},
        ),
        results=EvalResults(scores=[score]),
        samples=[
            EvalSample(
                id=1,
                epoch=epoch.epoch,
                input="The instruction.",
                target="",
                scores={"verification": make_score(epoch, one.details[epoch.epoch])},
            )
            for epoch in one.epochs
        ],
    )
