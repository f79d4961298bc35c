"""Run the new task's test as the harness would, against answers that are known right or wrong."""

import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

TASK = Path("evals/contacts/dedupe").resolve()
HEADER = "name,email"
ADA, GRACE, LINUS = "Ada,ada@example.com", "Grace,grace@example.com", "Linus,linus@example.com"
RIGHT = [HEADER, ADA, GRACE, LINUS]
WRONG = {
    "empty": [],
    "no header": [ADA, GRACE, LINUS],
    "case ignored": [HEADER, ADA, GRACE, "Ada L.,ADA@example.com", LINUS],
    "last row kept": [HEADER, ADA, "Grace H.,grace@example.com", LINUS],
    "reordered": [HEADER, LINUS, GRACE, ADA],
    "row lost": [HEADER, ADA, GRACE],
}


@pytest.fixture
def work(tmp_path):
    return shutil.copytree(TASK / "starter", tmp_path / "work")


def passes(work):
    shutil.copytree(TASK / "tests", work / "tests", dirs_exist_ok=True)
    return subprocess.run(["bash", "tests/test.sh"], cwd=work, timeout=20).returncode == 0


def answer(work, rows):
    (work / "unique.csv").write_text("".join(f"{row}\n" for row in rows))


def test_settings_and_instruction():
    settings = tomllib.loads((TASK / "task.toml").read_text())
    assert set(settings) <= {"version", "metadata", "agent", "environment"}
    assert settings["metadata"]["name"] == "dedupe"
    text = (TASK / "instruction.md").read_text()
    for heading in ("Goal", "Requirements", "Constraints", "Output"):
        assert re.search(rf"^\W*{heading}\b", text, re.MULTILINE | re.IGNORECASE), heading
    assert "contacts.csv" in text
    assert "unique.csv" in text


def test_fails_when_nothing_was_done(work):
    assert "Ada L.,ADA@example.com" in (work / "contacts.csv").read_text()
    assert not passes(work)


def test_solution_is_right_and_passes(work):
    subprocess.run(["bash", TASK / "solution/solve.sh"], cwd=work, check=True, timeout=20)
    assert (work / "unique.csv").read_text().splitlines() == RIGHT
    assert passes(work)


def test_passes_another_right_answer(work):
    answer(work, RIGHT)
    assert passes(work)


@pytest.mark.parametrize("fault", WRONG)
def test_fails_a_wrong_answer(work, fault):
    answer(work, WRONG[fault])
    assert not passes(work)
