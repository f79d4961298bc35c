"""The whole table of faults, as one suite run on each sandbox."""

import pytest
from inspect_ai.log import read_eval_log

from support.cli import OBEY, run
from support.faults import FAULTS


@pytest.fixture(scope="module")
def suite(sandbox, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    for name, fault in FAULTS.items():
        fault.write(folder / name)
    return run(".", *sandbox, *OBEY, "--epochs", 1, "--no-check", "--jobs", 4, cwd=folder), folder


def sample(suite, name):
    result, folder = suite
    return read_eval_log(folder / result.tasks[name]["log"], resolve_attachments=True).samples[0]


@pytest.mark.parametrize("name", FAULTS)
def test_right_result(suite, name):
    (epoch,) = suite[0].tasks[name]["epochs"]
    fault = FAULTS[name]
    assert (epoch["outcome"], tuple(epoch["labels"])) == (fault.outcome, fault.labels), epoch
    assert epoch["timed_out"] == ("timed_out" in fault.labels)


def test_errors_are_retried_and_stay_out_of_the_total(suite):
    for name, said in (("reports-outage", "provider says 429"), ("setup-fails", "no warehouse")):
        task = suite[0].tasks[name]
        assert (task["passed"], task["total"], task["errors"]) == (0, 0, 1)
        assert task["diagnosis"] == "not_measured"
        assert task["epochs"][0]["attempts"] == 3
        assert said in task["epochs"][0]["reason"]


def test_a_timeout_keeps_the_transcript_so_far(suite):
    assert sample(suite, "solves-then-hangs").messages[-1].text == "so far\n"


def test_long_output_keeps_both_ends_and_marks_the_cut(suite):
    text = sample(suite, "noisy").messages[-1].text
    assert text.startswith("first\n") and text.endswith("\nlast\n")
    assert "characters cut]" in text and len(text) < 1 << 20
    assert sample(suite, "noisy-test").scores["verification"].explanation.startswith("[earlier")


def test_the_failing_check_is_named(suite):
    (epoch,) = suite[0].tasks["plants-conftest"]["epochs"]
    assert epoch["failed_checks"] == ["test_add, line 5"]
