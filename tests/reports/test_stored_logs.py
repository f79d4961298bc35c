"""Logs that version 0.2 wrote in real runs. Every later version must open them: never remake."""

from pathlib import Path

import pytest

FORMAT_1 = Path(__file__).with_name("format_1")


def test_the_results_are_the_same(cli):
    result = cli("report", FORMAT_1, "--format", "json")
    task = result.tasks["normalise-dates"]
    assert (task["passed"], task["total"], task["diagnosis"]) == (4, 8, "agent_issue")
    assert (task["lift"]["gain"], task["lift"]["baseline"]["total"]) == (0.5, 8)
    assert "+2,2026-14-02" in task["epochs"][1]["detail"]["changes"][0]["diff"]
    assert result.tasks["monthly-summary"]["causes"][0]["code"] == "vacuous_test"
    assert result.json["unreadable_logs"] == []


@pytest.mark.parametrize("output", ["text", "markdown", "junit", "html"])
def test_every_format_shows_the_failure(cli, output):
    assert "At index 1 diff" in cli("report", FORMAT_1, "--format", output).out


def test_they_can_be_compared(cli):
    old, new = sorted(FORMAT_1.glob("*normalise-dates_*"))
    result = cli("compare", old, new, "--format", "json")
    assert (result.code, result.tasks["normalise-dates"]["old"]["total"]) == (0, 2)
