"""Time `report` on 10,000 epochs, against the time that importing Inspect takes.

    python benchmarks/report_speed.py [FOLDER]

The logs are written to FOLDER, or kept if they are there. Each task's pass rate is drawn evenly
from 0 to 1, so that nearly every task has failures to show.
"""

import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import logs

SHAPES = ((1, 10_000), (100, 100), (500, 20))
FORMATS = ("text", "json", "markdown", "junit", "html")
REPEATS = 3


def best_seconds(*arguments):
    """The least wall time and the least processor time, which a busy machine disturbs less."""
    times = []
    for _ in range(REPEATS):
        start, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
        used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
        times.append((time.perf_counter() - start, used))
    return [min(column) for column in zip(*times, strict=True)]


def write_logs(folder, tasks, epochs):
    draw = random.Random(0)
    rates = {f"evals/task-{number}": draw.random() for number in range(tasks)}
    marks = {key: draw.choices("PF", (rate, 1 - rate), k=epochs) for key, rate in rates.items()}
    logs.store(folder, logs.run(marks))


def main(root):
    for tasks, epochs in SHAPES:
        folder = root / f"{tasks}x{epochs}"
        if not folder.exists():
            write_logs(folder, tasks, epochs)
        floor = best_seconds("-c", "import inspect_ai")
        print(f"{folder.name}: import inspect_ai takes {floor[0]:.2f} s")
        for output in FORMATS:
            wall, used = best_seconds("-m", "inspect_coco", "report", folder, "--format", output)
            ratios = f"{wall / floor[0]:.1f}x, processor time {used / floor[1]:.1f}x"
            print(f"  {output:<9}{wall:6.2f} s  {ratios}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
