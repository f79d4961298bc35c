"""The commands that run no sandbox."""

import json
import random
from functools import partial

from speed_cases.bench import INSTRUCTION, faster, medians, within
from support import logs

FORMATS = ("text", "json", "markdown", "junit", "html")
# 1 is a gate that failed, which is as much work as one that passed.
FINISHED = (0, 1)


def start_up(bench):
    task = bench.task("task")
    help_, one, harbor = medians(
        [
            lambda: bench.coco("--help").seconds,
            lambda: bench.coco("idd-check", task).seconds,
            lambda: bench.time(bench.options.harbor, "--help").seconds,
        ],
        rounds=bench.size(7, 3),
    )
    yield faster("`--help`", help_, "`harbor --help`", harbor, 3)
    yield faster("`idd-check` on one task", one, "`harbor --help`", harbor, 3)


def bulk(bench):
    def against_import(work, *contenders):
        """The slowest of the contenders counts."""
        first = lambda: bench.time(bench.python, "-c", "import inspect_ai").seconds  # noqa: E731
        floor, *times = medians([first, *contenders], rounds=1)
        return within(work, max(times), "`import inspect_ai`", floor, 10)

    count = bench.size(1000, 100)
    for number in range(count):
        bench.task(f"suite/{number}", f"{INSTRUCTION}\nThis is task {number}.")

    def check_all():
        timed = bench.coco("idd-check", bench.folder / "suite", "--format=json", codes=FINISHED)
        assert len(json.loads(timed.out)["tasks"]) == count
        return timed.seconds

    def report(folder, output):
        return bench.coco("report", folder, f"--format={output}", codes=FINISHED).seconds

    yield against_import(f"`idd-check` on {count:,} tasks", check_all)
    tasks, epochs = bench.size(100, 10), 100
    folder = _write_logs(bench.folder / "logs", tasks, epochs)
    work = f"`report` on {tasks} tasks × {epochs} epochs, slowest format"
    yield against_import(work, *(partial(report, folder, output) for output in FORMATS))


def _write_logs(folder, tasks, epochs):
    """Pass rates are drawn evenly from 0 to 1, so nearly every task has failures to show."""
    draw = random.Random(0)
    rates = {f"evals/task-{number}": draw.random() for number in range(tasks)}
    marks = {key: draw.choices("PF", (rate, 1 - rate), k=epochs) for key, rate in rates.items()}
    return logs.store(folder, logs.run(marks))
