"""`--target` through real sandboxes. The rule's own guarantees are tested in tests/stats."""

import pytest

from support.cli import OBEY, SOLVE, make_task, run


@pytest.fixture(scope="module")
def decided(embedded, tmp_path_factory):
    folder = tmp_path_factory.mktemp("target")
    make_task(folder / "always", toml="[metadata]\nepochs = 2")
    make_task(folder / "never", ":")
    # Taken as they finish, its first outcomes would all be failures.
    slow_passes = f"(( INSPECT_COCO_EPOCH > 16 )) || {{ sleep 0.5; {SOLVE}; }}"
    make_task(folder / "quick-failures", slow_passes)
    make_task(folder / "outage", f"(( INSPECT_COCO_EPOCH % 2 )) || exit 75; {SOLVE}")
    flags = [".", *embedded, *OBEY, "--no-check", "--target", 0.8, "--jobs", 8, "--retries", 0]
    return run(*flags, cwd=folder), folder, flags


def test_clear_cases_stop_early(decided):
    result, _, _ = decided
    verdicts = {name: (task["verdict"], task["total"]) for name, task in result.tasks.items()}
    assert verdicts["always"] == ("reliable", 16)
    assert verdicts["never"][0] == "unreliable" and verdicts["never"][1] <= 4
    assert verdicts["quick-failures"][0] == "reliable"
    assert result.code == 1


def test_errors_never_make_a_task_reliable(decided):
    assert decided[0].tasks["outage"]["verdict"] == "undecided"


def test_an_undecided_task_can_be_topped_up(embedded, tmp_path):
    retried_once = {"setup.sh": "(( RANDOM % 4 ))"}
    make_task(tmp_path / "always", files=retried_once)
    flags = [".", *embedded, *OBEY, "--no-check", "--target", 0.8, "--resume", "--retries", 10]
    first = run(*flags, "--epochs", 5, cwd=tmp_path)
    assert (first.code, first.tasks["always"]["verdict"]) == (3, "undecided")
    assert "5 epochs are too few" in first.err
    assert first.tasks["always"]["next_step"].endswith("--resume --epochs 40.")
    second = run(*flags, cwd=tmp_path)
    task = second.tasks["always"]
    assert (second.code, task["verdict"], task["total"]) == (0, "reliable", 16)
    assert sum(epoch["reused"] for epoch in task["epochs"]) == first.tasks["always"]["total"]
