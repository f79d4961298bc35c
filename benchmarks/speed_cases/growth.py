"""Ten times the work: does the time keep pace, and does the memory stay down?"""

import random

from speed_cases.bench import INSTANT, NO_NETWORK, Line, within

MOST_MEGABYTES = 500
FLAGS = (*INSTANT, "--sandbox=bwrap", "--jobs=16")
FILE_BYTES = 100_000


def more_epochs(bench):
    task = bench.task("task", toml=NO_NETWORK)
    few = bench.size(1000, 40)
    small, large = (bench.run(task, epochs, *FLAGS) for epochs in (few, 10 * few))
    yield from _compare(f"{10 * few:,} epochs", large, f"{few:,} epochs", small)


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
