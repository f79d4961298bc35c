"""The commands that run no agent, against what it costs to start a peer or Inspect."""

import json
import random

from speed_cases.bench import faster, medians, within
from support import logs
from support.cli import write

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
    suite = bench.suite("suite", count)

    def check_all():
        timed = bench.coco("idd-check", suite, "--format=json", codes=FINISHED)
        assert len(json.loads(timed.out)["tasks"]) == count
        return timed.seconds

    def seconds(*arguments, **rest):
        return lambda: bench.coco(*arguments, **rest).seconds

    yield against_import(f"`idd-check` on {count:,} tasks", check_all)
    yield against_import(f"`run --dry-run` on {count:,} tasks", seconds("run", suite, "--dry-run"))
    plugin = _write_plugin(bench.folder / "plugin", count)
    scaffold = seconds("scaffold", f"--plugin-dir={plugin}", f"--output-dir={plugin}/evals")
    yield against_import(f"`scaffold` on {count:,} skills", scaffold)
    assert len(list(plugin.glob("evals/*/suite.yaml"))) == count
    yield against_import("`doctor`", seconds("doctor"))
    yield against_import("`shell`, `bwrap`", seconds("shell", suite / "0", "--sandbox=bwrap"))
    tasks, epochs = bench.size(100, 10), 100
    old, new = (_write_logs(bench.folder / name, tasks, epochs) for name in ("old", "new"))
    reports = (seconds("report", old, f"--format={output}") for output in FORMATS)
    yield against_import(f"`report` on {tasks} tasks × {epochs} epochs, slowest format", *reports)
    yield against_import("`compare` on two such runs", seconds("compare", old, new, codes=FINISHED))


def _write_plugin(folder, skills):
    text = "---\nname: skill-{0}\ndescription: Use when asked for report {0}.\n---\nBe brief.\n"
    files = {f"skills/skill-{number}/SKILL.md": text.format(number) for number in range(skills)}
    return write(folder, files | {".claude-plugin/plugin.json": '{"name": "reports"}'})


def _write_logs(folder, tasks, epochs):
    """Pass rates are drawn evenly from 0 to 1, so nearly every task has failures to show."""
    draw = random.Random(0)
    rates = {f"evals/task-{number}": draw.random() for number in range(tasks)}
    marks = {key: draw.choices("PF", (rate, 1 - rate), k=epochs) for key, rate in rates.items()}
    return logs.store(folder, logs.run(marks, run_id=folder.name))
