"""Run a random mix of faults, kill the harness again and again, and count what went wrong.

python benchmarks/soak.py --sandbox bwrap
python benchmarks/soak.py --sandbox docker --image NAME --epochs 500
"""

import argparse
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.cli import COMMAND, OBEY
from support.faults import FAULTS

FINISHED = re.compile(r"(\S+) epoch (\d+): (pass|fail)(?!.*reused)")
EPOCHS_A_TASK = 10


def write_suite(folder, epochs, rng):
    """Every fault once, then random draws. Faults that take seconds are drawn less often."""
    names = list(FAULTS)
    weights = [1 if FAULTS[name].heavy else 5 for name in names]
    names += rng.choices(names, weights, k=max(0, epochs // EPOCHS_A_TASK - len(names)))
    rng.shuffle(names)
    expected = {}
    for number, name in enumerate(names):
        fault = FAULTS[name]
        if "setup.sh" not in fault.files and rng.random() < 0.1:
            # An outage that usually passes, and now and then outlasts the retries.
            fault = replace(fault, files=fault.files | {"setup.sh": "(( RANDOM % 5 ))"})
        fault.write(folder / f"{number:03}-{name}")
        expected[f"{number:03}-{name}"] = fault
    return expected


def leftovers(token, sandbox):
    """What carries this benchmark's token, and the mounts and containers on the machine."""
    found = set()
    for process in psutil.process_iter(["environ", "cmdline"]):
        if (process.info["environ"] or {}).get("SOAK") == token:
            found.add(f"process {process.pid} {process.info['cmdline']}")
    found |= {f"mount {part.mountpoint}" for part in psutil.disk_partitions(all=True)}
    if sandbox == "docker":
        listed = subprocess.run(["docker", "ps", "-aq"], capture_output=True, text=True, check=True)
        found |= {f"container {name}" for name in listed.stdout.split()}
    return found


def run(command, folder, stop_after, how):
    """The epochs that the harness announced as newly finished, and its JSON if it printed any."""
    finished = []
    with tempfile.TemporaryFile() as out:
        process = subprocess.Popen(
            command, cwd=folder, stdout=out, stderr=subprocess.PIPE, text=True
        )
        for line in process.stderr:
            if match := FINISHED.match(line):
                finished.append((match[1], int(match[2])))
                if len(finished) == stop_after:
                    process.send_signal(how)
        process.wait()
        out.seek(0)
        return finished, json.loads(out.read() or "null")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sandbox", default="bwrap")
    parser.add_argument("--image")
    parser.add_argument("--epochs", type=int, default=2000)
    parser.add_argument("--kills", type=int, default=6)
    parser.add_argument("--jobs", default="8")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, token, started = random.Random(args.seed), os.urandom(8).hex(), time.monotonic()
    before = leftovers(token, args.sandbox)
    command = [*COMMAND, "run", ".", *OBEY, "--sandbox", args.sandbox, "--jobs", args.jobs]
    command += ["--epochs", str(EPOCHS_A_TASK), "--no-check", "--resume", "--format", "json"]
    command += ["--env", f"SOAK={token}", *(["--image", args.image] if args.image else [])]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        expected = write_suite(folder, args.epochs, rng)
        share = len(expected) * EPOCHS_A_TASK // (args.kills + 2)
        paid = []
        for kill in range(args.kills):
            how = signal.SIGINT if kill % 3 == 2 else signal.SIGKILL
            paid += run(command, folder, rng.randint(share // 2, share), how)[0]
            print(f"{how.name} after {len(paid)} epochs", file=sys.stderr)
        finished, result = run(command, folder, None, None)
        paid += finished
        clean_up = "from inspect_coco.sandboxes.choice import OURS\n"
        clean_up += "for backend in OURS.values(): backend.remove_leftovers()"
        subprocess.run([sys.executable, "-c", clean_up], check=True)

    epochs = [(task["name"], epoch) for task in result["tasks"] for epoch in task["epochs"]]
    wrong, outages = [], 0
    for name, epoch in epochs:
        fault = expected[name]
        if epoch["error_code"] == "setup" and "RANDOM" in fault.files.get("setup.sh", ""):
            outages += 1
        elif (epoch["outcome"], tuple(epoch["labels"])) != (fault.outcome, fault.labels):
            wrong.append(f"{name}: {epoch}")
    # An epoch that was announced twice had to be paid for again.
    lost = len(paid) - len(set(paid)) + len(expected) * EPOCHS_A_TASK - len(epochs)
    left = sorted(leftovers(token, args.sandbox) - before)
    print(*wrong, *left, sep="\n")
    print(
        f"{len(epochs)} epochs of {len(FAULTS)} kinds on {args.sandbox}, {args.kills} kills, "
        f"{outages} planted outages past their retries, {time.monotonic() - started:.0f} s\n"
        f"wrong outcomes: {len(wrong)}; finished epochs lost: {lost}; leftovers: {len(left)}"
    )
    sys.exit(bool(wrong or lost or left))


if __name__ == "__main__":
    main()
