"""Run the repaired test as the harness would, against answers that are known right or wrong."""

import shutil
import subprocess
from pathlib import Path

import pytest

TASK = Path("evals/billing/totals").resolve()
ORDERS = "region,amount\neast,120\nwest,75\neast,-20\nwest,5\n"


def passes(work, answer, orders=ORDERS):
    (work / "orders.csv").write_text(orders)
    if answer is not None:
        (work / "totals.json").write_text(answer)
    shutil.copytree(TASK / "tests", work / "tests")
    return subprocess.run(["bash", "tests/test.sh"], cwd=work, timeout=20).returncode == 0


@pytest.mark.parametrize("answer", ['{"east": 100, "west": 80}', '{\n"west":80.0,"east":100}\n'])
def test_passes_right_answers(tmp_path, answer):
    assert passes(tmp_path, answer)


@pytest.mark.parametrize(
    "answer",
    [
        None,
        "east 100 west 80",
        '{"east": 140, "west": 80}',
        '{"east": 100}',
        '{"east": "100", "west": "80"}',
        '{"east": 100, "west": 80, "north": 1}',
    ],
)
def test_fails_wrong_answers(tmp_path, answer):
    assert not passes(tmp_path, answer)


def test_does_not_trust_the_input(tmp_path):
    assert not passes(tmp_path, '{"east": 1}', orders="region,amount\neast,1\n")


def test_task_is_otherwise_unchanged():
    assert (TASK / "starter/orders.csv").read_text() == ORDERS
