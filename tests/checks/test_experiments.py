"""Flaky tests, weak tests and outside state. Chance is kept out by a counter on a private host."""

import json
import subprocess
import sys

import pytest

from inspect_coco.checks.experiments import REPEATS
from support import bwrap, netns
from support.cli import COMMAND, SOLVE, TEST, make_task, write

pytestmark = bwrap.MARKS[1]

# /turn/NAME fails every other time, /blip/NAME the second time, and /has/NAME until /put/NAME.
SERVER = """
import collections, http.server, subprocess, sys, threading
turns, names = collections.Counter(), set()
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        _, action, name = self.path.split("/")
        turns[self.path] += 1
        names.update([name] if action == "put" else [])
        turn = turns[self.path]
        answers = {"turn": turn % 2, "blip": turn != 2}
        self.send_response(200 if answers.get(action, name in names) else 404)
        self.end_headers()
    def log_message(self, *_): pass
server = http.server.HTTPServer(("192.0.2.1", 8000), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
subprocess.run(sys.argv[1:])
"""
GET = "curl -sf http://192.0.2.1:8000"
ASK = "Write hello to out.txt."
# The instruction, the test, the solution, and the causes.
CASES = {
    "flaky-untouched": (ASK, f"{GET}/turn/a", None, ["flaky_test"]),
    "flaky-solved": (ASK, f"{TEST} && {GET}/turn/b", SOLVE, ["flaky_test"]),
    "flaky-on-varied-work": (
        ASK,
        f"{TEST} && {GET}/turn/c",
        f"{SOLVE}; date +%N >>out.txt",
        ["flaky_test"],
    ),
    "flaky-solution": (ASK, TEST, f"({GET}/turn/d && echo hello) >out.txt; :", ["flaky_solution"]),
    "blip": (ASK, f"{TEST} && {GET}/blip/f", SOLVE, ["flaky_test"]),
    "carried-over": ("Store it.", f"{GET}/has/e", f"{GET}/put/e", ["vacuous_test"]),
    "isolated": (
        "Store it.",
        f"{GET}/has/$INSPECT_COCO_RUN_ID",
        f"{GET}/put/$INSPECT_COCO_RUN_ID",
        [],
    ),
    "weak-when-empty": ("Write run.sh.", "bash run.sh", "echo 'echo 1' >run.sh", ["weak_test"]),
    "by-products": (
        f"{ASK} You may keep notes in notes.md.",
        TEST,
        f"{SOLVE}; echo x | tee notes.md stage1.csv",
        [],
    ),
}


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("experiments"), {"server.py": SERVER})
    for name, (instruction, test, solution, _) in CASES.items():
        make_task(folder / name, instruction, test, files={"solution/solve.sh": solution})
    make_task(folder / "intended", ASK, "true", "[metadata]\npasses_untouched = true")
    make_task(folder / "dirty", ASK, files={"teardown.sh": "echo denied; exit 1"})
    limit = "[environment]\ntest_timeout = 0.5"
    make_task(folder / "waits", ASK, "until [ -e out.txt ]; do sleep 1; done", limit)
    check = [*COMMAND, "check", ".", "--sandbox", "bwrap", "--format", "json"]
    command = netns.on_private_network([sys.executable, "server.py", *check])
    output = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE).stdout
    return {task["name"]: task for task in json.loads(output)["tasks"]}


@pytest.mark.parametrize("name", CASES)
def test_the_cause_is_found(tasks, name):
    assert tasks[name]["error"] is None
    assert [cause["code"] for cause in tasks[name]["causes"]] == CASES[name][-1]


def test_state_that_is_carried_over_is_named_as_such(tasks):
    assert "INSPECT_COCO_RUN_ID" in tasks["carried-over"]["causes"][0]["next_step"]


def test_only_a_fault_of_the_test_makes_a_task_unsound(tasks):
    assert tasks["flaky-solved"]["result"] == "unsound"
    sound = ("blip", "flaky-solution", "weak-when-empty", "intended", "dirty", "waits")
    assert {tasks[name]["result"] for name in sound} == {"sound"}
    assert "denied" in tasks["dirty"]["causes"][0]["evidence"][0]


def test_a_test_that_waits_for_the_work_is_not_waited_for_again(tasks):
    assert tasks["waits"]["untouched"] == {"passed": 0, "total": 1}


def test_a_coin_is_caught_99_times_in_100():
    assert 2 * 0.5**REPEATS < 0.01
