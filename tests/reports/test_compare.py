import json
import random

import pytest

from inspect_coco.reports.comparison import FORMATS
from inspect_coco.results.comparison import compare_runs
from support.logs import arm, at, results, run, store

GOOD, BAD = "P" * 10, "F" * 10


def new(tasks, **info):
    return run(tasks, run_id="new", started=at(5), **info)


def compare(before, after):
    comparison = compare_runs(results(*before), results(*after))
    found = json.loads(FORMATS["json"](comparison))
    found["tasks"] = {task["path"]: task for task in found["tasks"]}
    return found | {"text": " ".join(FORMATS["markdown"](comparison).split())}


def states(found):
    return {path: task["state"] for path, task in found["tasks"].items()}


def test_one_task_that_collapses_is_a_regression():
    found = compare(run({"a": GOOD, "b": GOOD}), new({"a": GOOD, "b": BAD}, skills_digest="x"))
    assert (found["exit_code"], found["differences"]) == (1, ["skill"])
    assert [task["verdict"] for task in found["tasks"].values()] == ["undecided", "regressed"]
    assert found["tasks"]["b"]["change"] == -1
    assert "Regressed: b." in found["text"]


def test_a_small_drop_everywhere_is_a_regression():
    names = [f"t{n}" for n in range(20)]
    found = compare(run(dict.fromkeys(names, "PPP")), new(dict.fromkeys(names, "PPF")))
    assert (found["exit_code"], found["overall"]["verdict"]) == (1, "regressed")
    assert {task["verdict"] for task in found["tasks"].values()} == {"undecided"}


def test_luck_and_gains_pass_and_the_limit_is_stated():
    found = compare(run({"a": "PPP"}), new({"a": "PFF"}))
    assert (found["exit_code"], found["overall"]["detectable_drop"]) == (0, None)
    assert "not even a fall to zero" in found["text"]
    found = compare(run({"a": BAD, "b": GOOD}), new({"a": GOOD, "b": GOOD}))
    assert (found["exit_code"], found["tasks"]["a"]["verdict"]) == (0, "improved")
    assert 0 < found["tasks"]["b"]["detectable_drop"] < 1


def test_an_unchanged_suite_seldom_raises_an_alarm():
    draw, alarms = random.Random(1), 0
    for _ in range(40):
        rates = {f"t{n}": draw.betavariate(0.5, 0.5) for n in range(50)}
        old, again = (
            {k: draw.choices("PF", (p, 1 - p), k=3) for k, p in rates.items()} for _ in "12"
        )
        alarms += compare_runs(results(*run(old)), results(*new(again))).regressed
    assert alarms <= 2


def test_added_removed_and_edited_tasks_are_flagged():
    after = [*new({"kept": "P", "added": "F"}), arm("edit", "P", run_id="new", task_digest="x")]
    found = compare(run({"kept": "P", "edit": "P", "gone": "P"}), after)
    assert states(found) == {"kept": "compared", "edit": "compared"} | {
        "added": "added",
        "gone": "removed",
    }
    assert [path for path, task in found["tasks"].items() if task["edited"]] == ["edit"]
    assert found["exit_code"] == 0


def test_an_edit_to_a_task_does_not_excuse_its_regression():
    assert compare(run({"a": GOOD}), new({"a": BAD}, task_digest="x"))["exit_code"] == 1


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"model": "m"}, ["model"]),
        ({"agent": "codex"}, ["agent"]),
        ({"agent_digest": "other command"}, ["agent"]),
        ({"record": {"model": "next"}}, ["model"]),
        ({"fingerprint": "other image"}, ["environment"]),
        ({}, []),
    ],
)
def test_what_differs_is_named(change, named):
    before = run({"a": "P"}, record={"model": "first"})
    assert compare(before, new({"a": "P"}, **change))["differences"] == named


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["v1/x/t", "v1/y/t"], ["/tmp/v2/x/t", "/tmp/v2/y/t"]),
        (["v1/x/a", "v1/y/b"], ["v2/x/a"]),
        (["v1/a"], ["v2/a"]),
    ],
)
def test_copies_in_other_folders_are_paired(before, after):
    found = compare(run(dict.fromkeys(before, "P")), new(dict.fromkeys(after, "P")))
    assert [found["tasks"][path]["old"]["path"] for path in after] == before[: len(after)]


def test_unrelated_runs_are_not_a_pass():
    found = compare(run({"a": "P"}), new({"b": "P"}))
    assert (found["exit_code"], found["overall"]) == (3, None)
    assert "Nothing could be compared" in found["text"]


@pytest.mark.parametrize(
    ("marks", "info", "state"),
    [
        ("EEE", {}, "unmeasured"),
        ("PEE", {}, "compared"),
        ("P..", {}, "compared"),
        ("", {"skipped": "unsound"}, "unsound"),
    ],
)
def test_what_was_not_measured_is_exit_3(marks, info, state):
    after = [arm("a", "PPP", run_id="new"), arm("b", marks, run_id="new", **info)]
    found = compare(run({"a": "PPP", "b": "PPP"}), after)
    assert (found["exit_code"], states(found)["b"]) == (3, state)


def test_a_task_lost_to_a_kill_is_not_called_removed():
    found = compare(run({"a": "P", "b": "P"}), new({"a": "P"}, task_count=2))
    assert (found["exit_code"], states(found)["b"]) == (3, "unmeasured")


def test_a_regression_outranks_what_was_not_measured():
    assert compare(run({"a": GOOD, "b": "P"}), new({"a": BAD, "b": "E"}))["exit_code"] == 1


def test_repairing_an_unsound_task_passes():
    found = compare([arm("a", "P"), arm("b", "", skipped="unsound")], new({"a": "P", "b": "P"}))
    assert (found["exit_code"], states(found)["b"]) == (0, "repaired")


def test_reused_tasks_do_not_water_down_a_regression():
    same, changed = [f"same{n}" for n in range(40)], [f"changed{n}" for n in range(4)]
    before = run(dict.fromkeys(same, "PFP") | dict.fromkeys(changed, "PPP"))
    found = compare(before, new(dict.fromkeys(same, "pfp") | dict.fromkeys(changed, "FFF")))
    assert (found["exit_code"], found["overall"]["change"]) == (1, -1)
    assert states(found)["same0"] == "reused"


def test_a_topped_up_run_is_compared_on_its_own_epochs():
    before, after = run({"a": GOOD}), new({"a": GOOD.lower() + BAD})
    task = compare(before, after)["tasks"]["a"]
    assert (task["shared_epochs"], task["new"]["total"], task["new"]["missing"]) == (10, 10, 0)
    assert task["verdict"] == "regressed"
    assert compare(after, before)["tasks"]["a"]["verdict"] == "improved"


def test_runs_under_a_target():
    target = {"target": 0.8, "epochs": 40}
    before = run({"a": "P" * 18}, **target)
    assert compare(before, new({"a": "FFFF"}, **target))["exit_code"] == 1
    assert compare(before, new({"a": "P" * 18}, **target))["exit_code"] == 0
    # Those after a gap are the quick ones, and are no fair draw.
    cut = compare(before, new({"a": "P.FFFFFF"}, **target))
    assert (cut["exit_code"], cut["tasks"]["a"]["change"]) == (3, 0)
    resumed = compare(run({"a": "PPP"}), new({"a": "ppp" + "P" * 15}, **target))
    assert (resumed["exit_code"], states(resumed)) == (0, {"a": "reused"})


def test_each_suite_has_its_own_change():
    before = [arm("a", "PP", suite="one"), arm("b", "PP", suite="two")]
    after = [*new({"a": "PF"}, suite="one"), *new({"b": "PP"}, suite="two")]
    found = compare(before, after)
    assert {s["suite"]: s["change"] for s in found["suites"]} == {"one": -0.5, "two": 0}
    assert "Suite one, 1 task: -50 points (" in found["text"]


def test_names_stay_text(marked_up):
    comparison = compare_runs(results(marked_up), results(marked_up))
    assert "\\<script\\>" in FORMATS["markdown"](comparison)
    assert not any("\x07" in render(comparison) for render in FORMATS.values())


def test_the_command_takes_folders_files_and_ids(tmp_path, cli):
    old = arm("a", GOOD, run_id="aaaa11")
    folder = store(tmp_path / "logs", [old, arm("a", BAD, run_id="bbbb22", started=at(5))])
    for sides in (("aaaa11", "bbbb"), (folder / old.log, folder)):
        result = cli("compare", *sides)
        assert result.code == 1
        assert "10/10  0/10  -100 (" in result.out
        assert max(map(len, result.out.splitlines())) <= 80
    same = cli("compare", "logs", ".")
    assert same.code == 3 and "aaaa11" in same.err and "bbbb22" in same.err
    alone = cli("compare", folder / old.log, folder / old.log)
    assert alone.code == 0 and "both sides hold the same epochs" in alone.out
    assert cli("compare", "logs", "typo").code == 2
    assert cli("compare", "logs", "cccc33").code == 2
    (tmp_path / "empty").mkdir()
    assert cli("compare", "empty", "logs").code == 3


def test_a_run_of_only_some_tasks_does_not_read_as_all_clear():
    found = compare(run({"a": GOOD, "b": GOOD}), new({"a": GOOD}))
    assert found["exit_code"] == 0
    assert "No regression found, but the new run lacks 1 task of the old" in found["text"]
