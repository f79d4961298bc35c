"""How often the top cause is the planted one: python benchmarks/causes.py [CASES.yaml...]

Each case is written out as a task, checked in full, and run in real sandboxes. The cases are
model-written, and the agent is a script: the case's `agent`, else its solution. A script
stands in for an agent's events by printing @loaded, @turn_limit or `@failed PROGRAM`, and is
given the epoch as $N and the arm as $ARM.

A file holds cases by the code of their planted cause, or under `sound`. A case has `ask` (the
instruction), a test (`sh`, `py` or `cmd`), and perhaps `solve`, `starter`, `tests`, `toml`,
`setup`, `teardown`, `skill`, `harbor`, `epochs` and `lift`.
"""

import argparse
import asyncio
import json
import os
import re
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import yaml

from inspect_coco.agents.base import Agent
from inspect_coco.agents.scripted import CommandAgent
from inspect_coco.checks import checks_before_run
from inspect_coco.runner.options import RunOptions, SandboxOptions
from inspect_coco.runner.run import run_tasks
from inspect_coco.tasks.load import Selection, load_tasks

CASES = Path(__file__).with_name("cause_cases")
# The table names no cause, so it scores a hit whenever it points at the right culprit.
TABLE_HITS = {
    "broken": {"flaky_test", "vacuous_test", "broken_test", "weak_test"},
    "instruction_issue": {"hidden_requirement"},
    "not_measured": {"agent_reported", "setup"},
    "agent_issue": {"timeout", "turn_limit", "crashed", "tampering", "failing_check"}
    | {"failing_command", "files_differ", "skill_not_loaded"},
}
TABLE_HITS["mixed"] = TABLE_HITS["instruction_issue"] | TABLE_HITS["agent_issue"]


class Scripted(Agent):
    name = "scripted"

    def __init__(self, cases):
        self.cases = cases

    async def run(self, job):
        case = self.cases[job.task.name]
        arm = "forced" if job.force_skill else "skill" if job.bundles else "baseline"
        script = f"N=$INSPECT_COCO_EPOCH ARM={arm}\n{case.get('agent') or case['solve']}"
        result = await CommandAgent(script).run(job)
        said = "".join(message.text for message in result.messages)
        loaded = "@loaded" in said or "@loaded" not in script
        return replace(
            result,
            skills_loaded=["house"] if job.bundles and loaded else [],
            turn_limit="@turn_limit" in said,
            failed_commands=re.findall(r"@failed (\w+)", said),
        )


class Quiet:
    def say(self, message):
        print(message, file=sys.stderr)

    def expect(self, epochs):
        pass

    def epoch_finished(self, info, record):
        pass


def write_case(folder, case):
    toml = case.get("toml", "")
    if "cmd" in case:
        toml += f"\n[environment]\ntest_cmd = {json.dumps(case['cmd'])}"
    suite = {"defaults": {"epochs": case.get("epochs", 3)}}
    files = {
        "task.toml": toml,
        "instruction.md": case["ask"],
        "tests/test.sh": case.get("sh", "python -m pytest -q tests" if "py" in case else None),
        "tests/test_work.py": case.get("py"),
        "solution/solve.sh": case.get("solve") and f"#!/bin/bash\n{case['solve']}",
        "setup.sh": case.get("setup"),
        "teardown.sh": case.get("teardown"),
    }
    starter = "environment" if case.get("harbor") else "starter"
    files |= {f"{starter}/{name}": text for name, text in case.get("starter", {}).items()}
    files |= {f"tests/{name}": text for name, text in case.get("tests", {}).items()}
    files = {f"{folder.name}/{name}": text for name, text in files.items()}
    if "skill" in case:
        suite["skill"] = "./house"
        files["house/SKILL.md"] = f"---\nname: house\ndescription: Rules.\n---\n{case['skill']}\n"
    for name, text in (files | {"suite.yaml": yaml.safe_dump(suite)}).items():
        if text is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)


async def run(root, cases, names, sandbox, checker):
    results = {}
    for lift in (False, True):
        if paths := [root / name for name in names if cases[name].get("lift", False) == lift]:
            where = SandboxOptions(sandbox, jobs=os.cpu_count(), log_dir=str(root / "logs"))
            tasks, options = load_tasks(Selection(paths)), RunOptions(lift=lift, retries=0)
            ended = await run_tasks(tasks, Scripted(cases), where, options, Quiet(), checker)
            results |= {task.info.name: task for task in ended.results.tasks}
    return results


async def measure(root, cases, sandbox):
    for name, case in cases.items():
        write_case(root / name, case)
    results = await run(root, cases, cases, sandbox, partial(checks_before_run, thorough=True))
    # The table alone would have had these run.
    skipped = [name for name, task in results.items() if task.info.skipped]
    unchecked = results | await run(root, cases, skipped, sandbox, None)
    hits, totals, table = Counter(), Counter(), Counter()
    for name, case in cases.items():
        planted, causes = case["planted"], results[name].causes
        top, diagnosis = causes[0].code if causes else "sound", unchecked[name].diagnosis
        totals[planted] += 1
        hits[planted] += top == planted
        innocent = planted == "sound" and diagnosis in ("healthy", "passing")
        table[planted] += innocent or planted in TABLE_HITS.get(diagnosis, ())
        if top != planted:
            print(f"miss: {name}: {planted}, not {top}", *(c.message for c in causes[:1]))
    print(f"{'planted cause':<20}{'cases':>6}{'top cause':>11}{'table':>7}")
    for planted, total in totals.items():
        print(f"{planted:<20}{total:>6}{hits[planted]:>11}{table[planted]:>7}")
    sound, cleared, table_cleared = (count.pop("sound", 0) for count in (totals, hits, table))
    for name, count in (("Top cause right", hits), ("Diagnosis table right", table)):
        print(f"{name}: {count.total()} of {totals.total()} model-written cases")
    print(f"Sound tasks accused: {sound - cleared} of {sound} (table: {sound - table_cleared})")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition(":")[0])
    parser.add_argument("files", nargs="*", type=Path, default=sorted(CASES.glob("*.yaml")))
    parser.add_argument("--sandbox", default="bwrap")
    arguments = parser.parse_args()
    cases = {
        name: {"planted": planted, **case}
        for path in arguments.files
        for planted, group in yaml.safe_load(path.read_text()).items()
        for name, case in group.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(XDG_CACHE_HOME=f"{folder}/cache", INSPECT_DISPLAY="none")
        asyncio.run(measure(Path(folder).resolve(), cases, arguments.sandbox))


if __name__ == "__main__":
    main()
