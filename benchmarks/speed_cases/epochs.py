"""What an epoch costs when the agent costs nothing, and how well a wide run overlaps."""

import json
import tempfile
from functools import partial
from pathlib import Path

from speed_cases.bench import (
    INSTANT,
    INSTRUCTION,
    NO_NETWORK,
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
    task, compose = bench.task("task"), compose_file(bench)

    offline = bench.task("offline", toml=NO_NETWORK)

    def ours(task, *flags):
        return lambda epochs: bench.run(task, epochs, *INSTANT, f"--jobs={JOBS}", *flags)

    def stock(epochs):
        return bench.inspect(bench.python, "stock_inspect.py", epochs, compose, JOBS, SOLVE, TEST)

    flags = ("--sandbox=docker", f"--image={bench.options.image}")
    on_docker, as_peers = ours(task, *flags), ours(offline, *flags)
    on_bwrap = ours(task, "--sandbox=bwrap")
    on_harbor = partial(_harbor, bench, _harbor_task(bench))
    # A first run fills caches, which would make the slope look flatter than it is.
    for run in (on_docker, as_peers, on_harbor, on_bwrap, stock):
        run(1)
    docker, harbor, bwrap, inspect, docker_offline = medians(
        [
            slope(on_docker, 2, bench.size(66, 18)),
            slope(on_harbor, 2, bench.size(18, 6)),
            slope(on_bwrap, 2, bench.size(194, 66)),
            slope(stock, 2, bench.size(18, 6)),
            slope(as_peers, 2, bench.size(66, 18)),
        ],
        rounds=1,
    )
    yield faster("Added time per epoch, Docker", docker, "Harbor", harbor, 4)
    yield faster("Added time per epoch, Docker", docker, "stock Inspect", inspect, 3)
    yield faster("The same, with no network", docker_offline, "stock Inspect", inspect, 3)
    yield faster("Added time per epoch, `bwrap`", bwrap, "Harbor", harbor, 25)


def wide_run(bench):
    tasks, epochs, sleep = 50, 3, bench.size(5, 1)
    for number in range(tasks):
        bench.task(f"suite/{number}", f"{INSTRUCTION}\nThis is task {number}.")
    flags = ("--sandbox=bwrap", f"--jobs={tasks}", "--agent-cmd", f"sleep {sleep}; {SOLVE}")
    for when in ("first run, with its checks", "later run"):
        timed = bench.run(bench.folder / "suite", epochs, *flags, tasks=tasks)
        work = f"{tasks} tasks × {epochs} epochs of {sleep} s, `--jobs {tasks}`, {when}"
        yield within(work, timed.seconds, "ideal", epochs * sleep, 1.5)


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
