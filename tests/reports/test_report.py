import shutil
import zipfile

import pytest
from inspect_ai.log import read_eval_log, write_eval_log

from inspect_coco.results.records import METADATA_KEY
from support.cli import OBEY, make_task
from support.logs import arm, at, idd, run, store


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "logs"


@pytest.fixture
def report(cli):
    return lambda *arguments: cli("report", *arguments, "--format", "json")


def counts(result):
    return [(task["name"], task["passed"], task["total"]) for task in result.json["tasks"]]


def shard(index, tasks, minute, **info):
    return run(tasks, run_id=f"run-{minute}", started=at(minute), shard=(index, 2), **info)


def test_a_folder_means_its_latest_run_and_an_id_another(folder, report):
    store(folder, run({"a": "PP", "b": "PP"}, run_id="aaaa1111"))
    store(folder, run({"a": "PF"}, run_id="bbbb2222", started=at(5)))
    latest = report()
    assert (latest.code, latest.json["exit_code"], counts(latest)) == (0, 1, [("a", 1, 2)])
    assert counts(report("--run", "aaaa")) == [("a", 2, 2), ("b", 2, 2)]
    unknown = report("--run", "aaaa1112")
    assert unknown.code == 2
    assert "did you mean 'aaaa1111'" in unknown.err


def test_no_logs_is_exit_1(folder, report):
    assert (report().code, report().out) == (1, "")
    assert "logs: not found" in report().err
    folder.mkdir()
    assert report().code == 1


def test_an_unknown_kind_of_store_is_refused(tmp_path, cli, embedded):
    task = make_task(tmp_path / "task")
    for command in (["report"], ["run", task, *embedded, *OBEY]):
        result = cli(*command, "--log-dir", "nostore://logs")
        assert result.code == 3
        assert "nostore://logs: the logs cannot be listed" in result.err


def test_a_task_is_never_counted_twice(tmp_path, folder, report):
    store(folder, run({"a": "FF", "b": "PP"}))
    store(folder, run({"a": "PP"}, run_id="new", started=at(5)))
    copy = shutil.copytree(folder, tmp_path / "copy")
    assert counts(report(folder, copy, "logs")) == [("a", 2, 2)]
    named = report(*folder.iterdir())
    assert counts(named) == [("a", 2, 2), ("b", 2, 2)]
    assert (len(named.json["superseded_logs"]), named.json["exit_code"]) == (1, 0)


def test_a_named_file_does_not_miss_the_rest_of_its_run(folder, report):
    arms = run({"a": "P", "b": "P"})
    store(folder, arms[:1])
    assert report(folder / arms[0].log).json["exit_code"] == 0
    assert (report().json["missing_tasks"], report().json["exit_code"]) == (1, 3)


def test_an_arm_alone_is_refused(folder, report):
    baseline = arm("a", "F", arm="baseline")
    result = report(store(folder, [baseline]) / baseline.log)
    assert result.code == 2
    assert "one arm of a --lift run" in result.err


def test_shards_are_joined_from_one_folder_or_several(tmp_path, folder, cli, report):
    one = store(folder / "1", shard(1, {"a": "P", "c": "P"}, 1))
    two = store(folder / "2", shard(2, {"b": "P"}, 0))
    for sources in ([folder], [two, one]):
        assert [name for name, _, _ in counts(report(*sources))] == ["a", "b", "c"]
        assert report(*sources).json["exit_code"] == 0
    assert (report(one).json["missing_shards"], report(one).json["exit_code"]) == ([2], 3)
    assert "no log from shard 2" in cli("report", one).out


def test_a_shard_that_ran_again_replaces_itself(folder, report):
    store(folder, [*shard(1, {"a": "P"}, 0), *shard(2, {"b": "E"}, 1), *shard(2, {"b": "P"}, 9)])
    assert counts(report()) == [("a", 1, 1), ("b", 1, 1)]


@pytest.mark.parametrize(
    ("minute", "change"),
    [(5, {"skills_digest": "edited"}), (5, {"model": "m"}), (5, {"agent_digest": "x"}), (3000, {})],
)
def test_a_stale_shard_does_not_stand_in_for_a_missing_one(folder, report, minute, change):
    store(folder, [*shard(1, {"a": "P"}, 0), *shard(2, {"b": "P"}, 1)])
    store(folder, shard(1, {"a": "F"}, minute, **change))
    assert (counts(report()), report().json["missing_shards"]) == ([("a", 0, 1)], [2])


def test_a_damaged_log_is_named_in_every_format(folder, cli, report):
    arms = run({"a": "P", "b": "P"})
    damaged = store(folder, arms) / arms[1].log
    damaged.write_bytes(damaged.read_bytes()[:200])
    assert (counts(report()), report().json["exit_code"]) == ([("a", 1, 1)], 3)
    for output in ("text", "json", "markdown", "junit", "html"):
        result = cli("report", "--format", output)
        assert result.code == 0
        assert damaged.name in result.out.replace("\\", "")
    assert report(damaged).code == 2


def test_a_log_with_a_damaged_index_does_not_hide_the_rest(folder, report):
    arms = run({"a": "P", "b": "P"})
    damaged = store(folder, arms) / arms[1].log
    with zipfile.ZipFile(damaged, "a") as archive, pytest.warns(UserWarning, match="Duplicate"):
        archive.writestr("summaries.json", "[{")
    result = report()
    assert (counts(result), result.json["missing_tasks"]) == ([("a", 1, 1)], 1)
    assert damaged.name in result.err


def test_only_a_damaged_log_that_may_be_later_casts_doubt(folder, report):
    store(folder, run({"a": "P"}))
    (folder / "2025-01-01T00-00-00_a_x.eval").write_text("cut")
    assert (report().json["exit_code"], len(report().json["unreadable_logs"])) == (0, 1)
    (folder / "2026-06-01T00-00-00_a_x.eval").write_text("cut")
    assert report().json["exit_code"] == 3


def test_other_tools_logs_are_passed_over_and_newer_ones_named(folder, report):
    arms = run({"a": "P", "b": "P", "c": "P"})
    store(folder, arms)
    for one, metadata in ((arms[1], None), (arms[2], {METADATA_KEY: {"format": 99}})):
        log = read_eval_log(folder / one.log)
        log.eval.metadata = metadata
        write_eval_log(log, folder / one.log)
    (problem,) = report().json["unreadable_logs"]
    assert problem.endswith("was written by a newer inspect-coco; upgrade to read it")


def test_an_unscored_epoch_keeps_its_detail(folder, report):
    store(folder, [arm("a", "E", record={"teardown_failed": True})])
    assert "detail" in report().tasks["a"]["epochs"][0]


def test_output_goes_to_a_file_and_never_over_a_log(tmp_path, folder, cli):
    one = arm("é", "PF")
    store(folder, [one])
    assert cli("report", "-o", "new/report.txt").out == ""
    assert (tmp_path / "new/report.txt").read_text("utf-8") == cli("report").out
    assert cli("report", "-o", "new/report.txt/under-a-file").code == 2
    assert cli("report", "-o", folder / one.log).code == 2
    assert read_eval_log(folder / one.log).status == "success"


def test_the_hypothesis_keeps_agents_and_models_apart(folder, cli, report):
    for model, good, bad in (("x", "PPP", "PFF"), ("y", "PFF", "PPP")):
        for n in range(6):
            info = {"run_id": model, "record": {"model": model}}
            store(folder, [arm(f"good-{n}", good, idd=idd(0.85 + n / 100), **info)])
            store(folder, [arm(f"bad-{n}", bad, idd=idd(0.2 + n / 100), **info)])
    for command in ("one", "two"):
        store(folder, [arm("a", "P", agent="command", agent_digest=command, run_id=command)])
    agents = report("--hypothesis").json["agents"]
    assert sorted((one["agent"], one["model"] or "", one["verdict"]) for one in agents) == [
        ("coco", "x", "supported"),
        ("coco", "y", "not supported"),
        *[("command", "", "too little data")] * 2,
    ]
    output = cli("report", "--hypothesis").out
    assert "Agent coco, model x: supported" in output
    assert "Rank correlation +0.8" in output


def test_the_hypothesis_counts_each_version_and_epoch_once(folder, report):
    store(
        folder,
        [
            arm("a", "PF"),
            arm("a", "pfPP", run_id="resumed", started=at(1)),
            arm("a", "FFFF", run_id="resumed", started=at(1), arm="baseline"),
            arm("a", "P", run_id="edited", task_digest="a2"),
            arm("a", "PPPP", run_id="oracle", agent="oracle"),
            arm("foreign", "PP", idd=idd(0, readable=False)),
            arm("vacuous", "PP"),
            arm("vacuous", "", run_id="checked", skipped="unsound"),
        ],
    )
    found = report("--hypothesis").json
    (agent,) = found["agents"]
    assert (agent["tasks"], agent["epochs"]) == (2, 5)
    assert agent["bands"][2]["pass_rate"] == (3 / 4 + 1) / 2
    assert list(found["left_out"].values()) == [1, 1, 1]


def test_the_hypothesis_refuses_what_it_cannot_do(cli):
    assert cli("report", "--hypothesis", "--format", "html").code == 2
    assert cli("report", "--hypothesis", "--run", "abcd").code == 2


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        ("a.HTML", "<!doctype html>"),
        ("a.json", "{"),
        ("a.md", "## "),
        ("a.xml", "<?xml"),
        ("a.txt", "Task "),
        ("a.md --format text", "Task "),
    ],
)
def test_a_files_name_chooses_the_format(folder, cli, arguments, start):
    store(folder, run({"a": "PP"}))
    assert cli("report", "-o", *arguments.split()).code == 0
    assert (folder.parent / arguments.split()[0]).read_text().lower().startswith(start.lower())


@pytest.mark.parametrize(("marks", "cap"), [("PP", 10), ("PPPPF" * 8, 40), ("PFPPFP", 6)])
def test_an_undecided_task_is_told_a_cap_that_lets_it_go_on(folder, report, marks, cap):
    store(folder, run({"a": marks}, target=0.8, epochs=cap))
    (task,) = report().json["tasks"]
    larger = arm("a", marks, target=0.8, epochs=cap).cap_to_go_on
    assert task["verdict"] == "undecided"
    assert arm("a", marks, target=0.8, epochs=larger).decision.verdict is None
