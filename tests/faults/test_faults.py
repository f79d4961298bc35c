"""The whole table of faults, as one suite run on each sandbox."""

import pytest
from inspect_ai.log import read_eval_log

from support import bwrap
from support.cli import OBEY, SOLVE, make_task, run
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


def test_a_wild_epoch_fails_alone(sandbox, tmp_path):
    """Each load is bounded, and a little past its cap."""
    caps = "[agent]\ntimeout_sec = 20\n[environment]\nmemory_mb = {}\nstorage_mb = 32"
    wild = {
        "memory": (f"python -c 'b\"x\" * (600 << 20)' && {SOLVE}", 128),
        "disk": (f"head -c 100000000 /dev/zero > big && {SOLVE}", 512),
        "processes": (
            f"perl -e 'for (1..2500) {{ $p = fork // exit 1; $p or sleep(30), exit }}' && {SOLVE}",
            2048,
        ),
    }
    for name, (agent, memory) in (wild | {"tame": (SOLVE, 128)}).items():
        make_task(tmp_path / name, agent, toml=caps.format(memory))
    result = run(".", *sandbox, *OBEY, "--epochs", 1, "--no-check", cwd=tmp_path)
    outcomes = {name: result.outcomes(name) for name in result.tasks}
    assert outcomes == {"tame": ["pass"], **{name: ["fail"] for name in wild}}


def test_a_library_with_a_plugin_works_and_is_not_recompiled(tmp_path):
    test = """
        import anyio.pytest_plugin, pytest, pytest_timeout

        @pytest.mark.anyio
        async def test_waits():
            await anyio.sleep(0)
            assert open("out.txt").read() == "hello\\n"

        def test_only_plugins_proper_explain_their_asserts():
            assert "@pytest_ar" in vars(pytest_timeout)
            assert "@pytest_ar" not in vars(anyio.pytest_plugin)
    """
    for name, agent in (("right", SOLVE), ("wrong", "echo bye > out.txt")):
        make_task(tmp_path / name, agent, "pytest tests", files={"tests/test_it.py": test})
    result = run(".", *bwrap.flags(), *OBEY, "--epochs", 1, "--no-check", cwd=tmp_path)
    assert result.outcomes("right") == ["pass"]
    (failed,) = result.tasks["wrong"]["epochs"][0]["failed_checks"][:1]
    assert failed.startswith("test_waits")
