import asyncio
import os
from itertools import count as numbers
from types import SimpleNamespace

import psutil
import pytest
from inspect_ai.log import read_eval_log

from inspect_coco.agents.scripted import Nop
from inspect_coco.runner import trial
from inspect_coco.runner.processors import turn_to_test, usable_processors
from inspect_coco.runner.stage import open_stages, plan_stages
from inspect_coco.snowflake import Grant
from inspect_coco.tasks.load import Selection, load_tasks
from support import bwrap
from support.agent_clis import options_from
from support.cli import OBEY, TEST, finish, make_task, start

BUSY = """
    began=$(date +%s%N)
    until (($(date +%s%N) - began > 300000000)); do :; done
    echo $began $(date +%s%N)
"""


def test_busy_tests_do_not_crowd_one_processor(tmp_path):
    flags = (*bwrap.flags(), *OBEY, "--epochs=12", "--jobs=12", "--no-check", "--format=json")
    make_task(tmp_path / "busy", test=BUSY + TEST)
    one = {min(usable_processors())}
    process = start(
        "run", "busy", *flags, cwd=tmp_path, preexec_fn=lambda: os.sched_setaffinity(0, one)
    )
    task = finish(process).tasks["busy"]
    assert task["passed"] == 12
    samples = read_eval_log(tmp_path / task["log"]).samples
    spans = [[*map(int, sample.scores["verification"].explanation.split())] for sample in samples]
    assert max(sum(began <= at < ended for began, ended in spans) for at, _ in spans) <= 2


@pytest.mark.parametrize(("load", "extra"), [(100, 0), (0, 3)])
def test_more_start_only_while_a_processor_is_idle(monkeypatch, load, extra):
    monkeypatch.setattr(psutil, "cpu_percent", lambda percpu: [load] * os.cpu_count())
    count, inside = len(usable_processors()), []

    async def main():
        release = asyncio.Event()

        async def test(number):
            async with turn_to_test():
                inside.append(number)
                await release.wait()

        tests = asyncio.gather(*map(test, range(count + 3)))
        for _ in range(20):
            await asyncio.sleep(0.05)
        at_once = len(inside)
        release.set()
        await tests
        return at_once

    assert asyncio.run(main()) == count + extra
    assert inside == list(range(count + 3))


@pytest.mark.parametrize(("margin", "seen"), [(1000, "token-1"), (0, "token-2")])
def test_a_test_that_waited_long_gets_a_new_token(embedded, tmp_path, monkeypatch, margin, seen):
    monkeypatch.setattr(trial, "MARGIN_SECONDS", margin)
    make_task(tmp_path, test='cat "$SNOWFLAKE_HOME/token"')
    where, tokens = options_from(embedded), (b"token-%d" % n for n in numbers(1))
    (stage,) = plan_stages(load_tasks(Selection([tmp_path])), Nop(), where)
    stage.login = SimpleNamespace(grant=lambda _: Grant({"token": next(tokens)}, ()))

    async def main():
        async with open_stages([stage], where, print), trial.fresh_trial(stage) as one:
            return await one.grade()

    assert asyncio.run(main()).output == seen
