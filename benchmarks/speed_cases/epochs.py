"""What an epoch costs when the agent costs nothing, and how well a wide run overlaps."""

import json
import tempfile
from functools import partial
from pathlib import Path

from speed_cases.bench import (
    INSTANT,
    INSTRUCTION,
    SOLUTION,
    faster,
    medians,
    require_passes,
    slope,
    within,
)
from support.cli import SOLVE, TEST, write
from support.harbor_tasks import SOLVED, rewarding

JOBS = 16
# What makes compose quickest: no network to create, and no wait for the container to stop.
QUICKEST = {"network_mode": "none", "stop_grace_period": "0s"}


def compose_file(bench, **extra):
    """For Inspect's own Docker provider."""
    service = {"image": bench.options.image, "x-local": True, "command": "sleep infinity"}
    service |= QUICKEST | {"working_dir": "/workspace"} | extra
    path = bench.folder / "compose.yaml"
    path.write_text(json.dumps({"services": {"default": service}}))
    return path


def added_time(bench):
    task, compose, image = bench.task("task"), compose_file(bench), bench.options.image

    def ours(*flags):
        return lambda epochs: bench.run(task, epochs, *INSTANT, f"--jobs={JOBS}", *flags)

    def on_inspect(epochs):
        return bench.inspect(bench.python, "stock_inspect.py", epochs, compose, JOBS, SOLVE, TEST)

    def on_engine(epochs):
        return bench.inspect(bench.python, "bare_engine.py", epochs, image, JOBS)

    # Each with a number of epochs that takes it about as long as the others.
    sizes = {
        ours("--sandbox=docker", f"--image={image}"): bench.size(98, 18),
        partial(_harbor, bench, _harbor_task(bench)): bench.size(34, 6),
        ours("--sandbox=bwrap"): bench.size(194, 66),
        on_inspect: bench.size(34, 6),
        on_engine: bench.size(98, 18),
    }
    # A first run fills caches, which would make the slope look flatter than it is.
    for run in sizes:
        run(1)
    slopes = [slope(run, 2, epochs) for run, epochs in sizes.items()]
    docker, harbor, bwrap, inspect, engine = medians(slopes, rounds=bench.size(3, 1))
    yield faster("Added time per epoch, Docker", docker, "Harbor", harbor, 4)
    yield faster("Added time per epoch, Docker", docker, "stock Inspect", inspect, 3)
    yield within("Added time per epoch, Docker", docker, "the bare engine", engine, 1.25)
    yield faster("Added time per epoch, `bwrap`", bwrap, "Harbor", harbor, 25)


def wide_run(bench):
    tasks, epochs, sleep = 50, 3, bench.size(5, 1)
    plain, solved = bench.suite("plain", tasks), bench.suite("solved", tasks, files=SOLUTION)
    flags = ("--sandbox=bwrap", f"--jobs={tasks}", "--agent-cmd", f"sleep {sleep}; {SOLVE}")
    for suite, when in (
        (plain, "first run, with its checks"),
        (solved, "first run, with solutions to check too"),
        (plain, "later run"),
    ):
        timed = bench.run(suite, epochs, *flags, tasks=tasks)
        work = f"{tasks} tasks × {epochs} epochs of {sleep} s, `--jobs {tasks}`, {when}"
        yield within(work, timed.seconds, "ideal", epochs * sleep, 1.5)


def pytest_epoch(bench):
    """Against the same test on the host, where pytest keeps its caches from run to run."""
    test = 'def test_it():\n    assert open("out.txt").read() == "hello\\n"\n'
    task = bench.task("task", test="pytest -q tests", files={"tests/test_it.py": test})
    line = f"{SOLVE}; {bench.python} -m pytest -q {task}/tests"

    def ours(epochs):
        return bench.run(task, epochs, *INSTANT, "--sandbox=bwrap", "--jobs=1")

    def bare():
        return bench.time("bash", "-c", line).seconds

    ours(1), bare()
    epoch, alone = medians([slope(ours, 1, bench.size(21, 6)), bare], rounds=bench.size(5, 1))
    yield within("An epoch with a pytest test, `bwrap`", epoch, "pytest alone", alone, 1.5)


def _harbor_task(bench):
    files = {
        "task.toml": f'[environment]\ndocker_image = "{bench.options.image}"\nworkdir = "/tmp"\n',
        "instruction.md": INSTRUCTION,
        "environment/docker-compose.yaml": json.dumps({"services": {"main": QUICKEST}}),
        "solution/solve.sh": f"#!/bin/bash\n{SOLVE}\n",
        "tests/test.sh": f"#!/bin/bash\n{rewarding(SOLVED)}\n",
    }
    return write(bench.folder / "harbor-task", files)


def _harbor(bench, task, epochs):
    with tempfile.TemporaryDirectory(dir=bench.folder) as jobs:
        flags = [f"--path={task}", f"--jobs-dir={jobs}", "--agent=oracle", "--yes", "--quiet"]
        flags += [f"--n-attempts={epochs}", f"--n-concurrent={JOBS}", "--no-delete"]
        timed = bench.time(bench.options.harbor, "run", *flags)
        trials = [json.loads(file.read_bytes()) for file in Path(jobs).glob("*/*/result.json")]
    rewards = [(trial["verifier_result"] or {}).get("rewards") for trial in trials]
    require_passes("Harbor", rewards.count({"reward": 1}), epochs)
    return timed
