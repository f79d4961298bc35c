"""Ten times the work: does the time keep pace, and does the memory stay down?"""

import random

from speed_cases.bench import INSTANT, NO_NETWORK, SOLUTION, Line, within

MOST_MEGABYTES = 500
FLAGS = (*INSTANT, "--sandbox=bwrap", "--jobs=16")
FILE_BYTES = 100_000


def more_epochs(bench):
    task = bench.task("task", toml=NO_NETWORK)
    few = bench.size(1000, 40)
    for how, flags in (("", ()), (", all reused by `--resume`", ("--resume",))):
        small, large = (
            bench.run(task, epochs, *FLAGS, *flags, f"--log-dir={bench.folder}/{epochs}")
            for epochs in (few, 10 * few)
        )
        yield from _compare(f"{10 * few:,} epochs{how}", large, f"{few:,} epochs", small)


def more_tasks(bench):
    few = bench.size(100, 4)
    small, large = (
        bench.run(bench.suite(f"run-{count}", count), 1, *FLAGS, tasks=count)
        for count in (few, 10 * few)
    )
    yield from _compare(f"{10 * few:,} tasks, with their checks", large, f"{few} tasks", small)
    few = bench.size(5, 1)
    small, large = (
        bench.coco("check", bench.suite(f"check-{count}", count, files=SOLUTION), "--sandbox=bwrap")
        for count in (few, 10 * few)
    )
    yield within(f"`check` on {10 * few} tasks", large.seconds, f"{few} tasks", small.seconds, 10)


def more_files(bench):
    def run(megabytes):
        draw, count = random.Random(0), megabytes * 1_000_000 // FILE_BYTES
        files = {f"starter/{n // 100}/{n}.bin": draw.randbytes(FILE_BYTES) for n in range(count)}
        return bench.run(bench.task(f"{megabytes}-mb", files=files), 16, *FLAGS)

    few = bench.size(10, 2)
    small, large = run(few), run(10 * few)
    yield from _compare(f"{10 * few} MB of starter files, 16 epochs", large, f"{few} MB", small)


def _compare(work, large, yardstick, small):
    yield within(work, large.seconds, yardstick, small.seconds, 10)
    yield Line(
        f"{work}: peak memory",
        f"{yardstick} {small.megabytes} MB",
        f"{large.megabytes} MB",
        f"< {MOST_MEGABYTES} MB",
        large.megabytes < MOST_MEGABYTES,
    )
