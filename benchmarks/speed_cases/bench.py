"""Run a contender, time it, and make sure that it did the work."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from support.agent_clis import isolated
from support.cli import SOLVE, make_task

INSTRUCTION = (Path(__file__).parents[2] / "examples/fix-slugify/instruction.md").read_text()
NO_NETWORK = '[environment]\nnetwork_mode = "no-network"'
SOLUTION = {"solution/solve.sh": SOLVE}
INSTANT = ("--agent-cmd", SOLVE)


@dataclass(frozen=True)
class Line:
    work: str
    measured: str
    result: str
    target: str
    met: bool


def faster(work, ours, peer, theirs, times):
    measured = f"{shown(ours)}; {peer} {shown(theirs)}"
    # A slope at or under zero is noise, and proves nothing.
    return Line(
        work, measured, f"{theirs / ours:.1f}× less", f"{times}×", 0 < ours <= theirs / times
    )


def within(work, ours, yardstick, theirs, times):
    measured = f"{shown(ours)}; {yardstick} {shown(theirs)}"
    return Line(work, measured, f"{ours / theirs:.2f}×", f"≤ {times}×", ours <= theirs * times)


def shown(seconds):
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: int
    out: str


class Bench:
    def __init__(self, options, folder):
        self.options = options
        self.folder = folder
        self.python = options.coco.with_name("python")
        docker = {name: value for name, value in os.environ.items() if name.startswith("DOCKER_")}
        self.env = isolated(folder) | docker | {"HARBOR_TELEMETRY": "0", "LANG": "C.UTF-8"}

    def size(self, full, quick):
        return quick if self.options.quick else full

    def task(self, name, instruction=INSTRUCTION, **rest):
        return make_task(self.folder / name, instruction, **rest)

    def suite(self, name, count, **rest):
        for number in range(count):
            self.task(f"{name}/{number}", f"{INSTRUCTION}\nTask {number}: write out.txt.", **rest)
        return self.folder / name

    def time(self, *argv, env=None, codes=(0,)):
        """In a new folder, which takes the logs."""
        with tempfile.TemporaryDirectory(dir=self.folder) as cwd:
            out, err = Path(cwd, "out"), Path(cwd, "err")
            with out.open("wb") as stdout, err.open("wb") as stderr:
                streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
                started = time.perf_counter()
                process = subprocess.Popen(
                    [*map(str, argv)], cwd=cwd, env=self.env | (env or {}), **streams
                )
                _, status, usage = os.wait4(process.pid, 0)
                seconds = time.perf_counter() - started
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode not in codes:
                said = err.read_text()[-2000:] + out.read_text()[-2000:]
                sys.exit(f"{argv} exited {process.returncode}:\n{said}")
            return Timed(seconds, usage.ru_maxrss >> 10, out.read_text())

    def coco(self, *arguments, **rest):
        return self.time(self.options.coco, *arguments, **rest)

    def run(self, path, epochs, *flags, tasks=1, env=None):
        timed = self.coco("run", path, f"--epochs={epochs}", "--format=json", *flags, env=env)
        passed = sum(task["passed"] for task in json.loads(timed.out)["tasks"])
        require_passes("inspect-coco", passed, tasks * epochs)
        return timed

    def inspect(self, python, script, epochs, *arguments):
        """A script of this package that prints how many of its epochs passed."""
        timed = self.time(python, Path(__file__).with_name(script), epochs, *arguments)
        require_passes(script, int(timed.out.split()[-1]), epochs)
        return timed


def require_passes(who, passed, expected):
    if passed != expected:
        sys.exit(f"{who} passed {passed} of {expected} epochs, so its time means nothing.")


def medians(contenders, rounds):
    """Each is a function that gives seconds. They take turns, so that a slow spell hits all."""
    times = [[contender() for contender in contenders] for _ in range(rounds)]
    return [median(column) for column in zip(*times, strict=True)]


def slope(run, small, large):
    """A contender for the seconds that one more epoch adds. Start-up cancels out."""

    def contender():
        few = run(small).seconds
        return (run(large).seconds - few) / (large - small)

    return contender
