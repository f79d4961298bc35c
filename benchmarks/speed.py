"""Time inspect-coco and its peers side by side, and print each target as met or missed.

    python benchmarks/speed.py --coco VENV/bin/inspect-coco --harbor VENV/bin/harbor \\
        --swe-python VENV/bin/python --image IMAGE

Run it from the development environment, which has the agents' CLIs. What it times is the plain
install that --coco names. The image needs bash and python3, and must be there already.
Exits 1 if a target is missed. docs/benchmarks.md gives the method.
"""

import argparse
import os
import platform
import shutil
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from speed_cases import agents, commands, epochs, growth
from speed_cases.bench import Bench

# Each with the options that it needs.
ROWS = {
    "epoch": (epochs.added_time, ("harbor", "image")),
    "agent": (agents.real_agents, ("swe_python", "image")),
    "wide": (epochs.wide_run, ()),
    "pytest": (epochs.pytest_epoch, ()),
    "start": (commands.start_up, ("harbor",)),
    "bulk": (commands.bulk, ()),
    "epochs": (growth.more_epochs, ()),
    "tasks": (growth.more_tasks, ()),
    "files": (growth.more_files, ()),
    "triggers": (agents.triggers, ()),
}


def program(name):
    if not (found := shutil.which(name)):
        raise argparse.ArgumentTypeError(f"{name} is not a program")
    return Path(found).absolute()


def parse():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--coco", type=program, default="inspect-coco")
    parser.add_argument("--harbor", type=program)
    parser.add_argument("--swe-python", type=program, help="a Python that has inspect-swe")
    parser.add_argument("--image")
    parser.add_argument("--only", action="append", choices=ROWS, help="may be repeated")
    parser.add_argument("--quick", action="store_true", help="smaller runs, with no verdicts")
    options = parser.parse_args()
    for row in options.only or ROWS:
        for need in ROWS[row][1]:
            if not getattr(options, need):
                parser.error(f"the row '{row}' needs --{need.replace('_', '-')}")
    return options


def main():
    options, started, missed = parse(), time.monotonic(), False
    print(f"{os.cpu_count()} cores, {platform.machine()}, load {os.getloadavg()[0]:.1f}\n")
    print("| Work | Measured | Result | Target | |\n|---|---|---|---|---|", flush=True)
    for row in options.only or ROWS:
        with tempfile.TemporaryDirectory() as scratch:
            for line in ROWS[row][0](Bench(options, Path(scratch))):
                verdict = "" if options.quick else "met" if line.met else "**missed**"
                missed |= not (options.quick or line.met)
                cells = (line.work, line.measured, line.result, line.target, verdict)
                print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\nTook {time.monotonic() - started:.0f} s, load {os.getloadavg()[0]:.1f}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
