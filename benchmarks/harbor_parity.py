"""Run the same tasks through Harbor and through inspect-coco, and compare the verdicts.

    python benchmarks/harbor_parity.py --harbor PATH/TO/harbor --image IMAGE

The image needs bash, curl, python, pytest and useradd. Exits 1 on a difference that the task does
not declare; docs/harbor.md gives the reason for those that it does.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.cli import run
from support.harbor_tasks import CASES, our_verdict, write_cases

AGENTS = ("oracle", "nop")


def ours(tasks, agent, jobs):
    flags = ["--sandbox=docker", "--epochs=1", "--no-check", f"--jobs={jobs}"]
    result = run(tasks, f"--agent={agent}", *flags, cwd=tasks.parent)
    return {name: our_verdict(task["epochs"][0]) for name, task in result.tasks.items()}


def harbors(harbor, tasks, agent, jobs):
    folder = tasks.parent / f"harbor-{agent}"
    flags = [f"--path={tasks}", f"--agent={agent}", f"--jobs-dir={folder}", "--yes", "--quiet"]
    subprocess.run(
        [harbor, "run", *flags, f"--n-concurrent={jobs}"],
        env=os.environ | {"HARBOR_TELEMETRY": "0"},
        stdout=sys.stderr,
        check=True,
    )
    verdicts = {}
    for file in folder.glob("*/*/result.json"):
        trial = json.loads(file.read_bytes())
        rewards = (trial["verifier_result"] or {}).get("rewards") or {}
        verdicts[trial["task_name"]] = rewards.get("reward", "error")
    return verdicts


def shown(verdicts):
    return ", ".join(v if isinstance(v, str) else f"{v:g}" for v in verdicts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--harbor", default="harbor")
    parser.add_argument("--image", required=True)
    parser.add_argument("--jobs", type=int, default=4)
    parser.add_argument("names", nargs="*", help="the only tasks to run")
    options = parser.parse_args()
    cases = {name: CASES[name] for name in options.names or CASES}
    with tempfile.TemporaryDirectory() as scratch:
        tasks = write_cases(Path(scratch, "tasks"), cases, options.image)
        here = [ours(tasks, agent, options.jobs) for agent in AGENTS]
        there = [harbors(options.harbor, tasks, agent, options.jobs) for agent in AGENTS]
    print("| Task | Harbor (oracle, no-op) | inspect-coco | Verdicts |\n|---|---|---|---|")
    surprises = 0
    for name, case in cases.items():
        mine, theirs = (tuple(r.get(name, "not run") for r in runs) for runs in (here, there))
        declared = (mine, theirs) == (case.verdicts, case.in_harbor or case.verdicts)
        surprises += not declared
        word = "UNEXPECTED" if not declared else "agree" if mine == theirs else "differ on purpose"
        print(f"| {name} | {shown(theirs)} | {shown(mine)} | {word} |")
    return int(surprises > 0)


if __name__ == "__main__":
    sys.exit(main())
