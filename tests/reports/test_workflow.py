import re
import shlex
import subprocess
from pathlib import Path

import click
import pytest

from inspect_coco.cli import main
from support.programs import require

ROOT = Path(__file__).parents[2]
WORKFLOW = ROOT / "examples/github-workflow.yml"


def test_the_workflow_passes_actionlint():
    linted = subprocess.run([require("actionlint"), WORKFLOW], capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout + linted.stderr


@pytest.mark.parametrize("path", [WORKFLOW, ROOT / "docs/ci.md", ROOT / "docs/reports.md"])
def test_the_commands_shown_exist_with_those_flags(path):
    lines = re.findall(r"^ *(?:run: )?inspect-coco ([^|>#\n]+)", path.read_text(), re.M)
    assert lines
    for line in lines:
        name, *arguments = shlex.split(line.replace("$EPOCHS", "8"))
        main.get_command(click.Context(main), name).make_context(name, arguments)
