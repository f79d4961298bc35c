"""The plugin at the root of this repository, and its own evals."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest

from inspect_coco.idd import score_instruction
from inspect_coco.skills import load_trigger_cases
from inspect_coco.tasks.load import Selection, load_tasks

ROOT = Path(__file__).parents[2]
SKILLS = ["create-task", "scaffold"]
TASKS = sorted(path.parent for path in ROOT.glob("evals/*/*/task.toml"))


def bash(work, *arguments):
    env = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
    env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    return subprocess.run(["bash", *arguments], cwd=work, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("name", SKILLS)
def test_each_skill_has_a_suite(name):
    tasks = load_tasks(Selection([ROOT / "evals" / name]))
    assert len(tasks) == 2
    for task in tasks:
        (bundle,) = task.bundles
        assert [(item.name, item.front_matter_problem) for item in bundle.under_test] == [
            (name, None)
        ]
        assert not any(path.startswith("evals/") for path in bundle.files.files)
        assert not task.unfinished
        assert score_instruction(task.instruction).score >= 0.8
    cases = load_trigger_cases(ROOT / "evals" / name / "triggers.json")
    assert {case.should_trigger for case in cases} == {True, False}


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_each_test_fails_until_the_solution_has_run(tmp_path, task):
    work = shutil.copytree(task / "starter", tmp_path / "work")
    shutil.copytree(task / "tests", work / "tests")
    assert bash(work, "tests/test.sh").returncode == 1
    assert bash(work, task / "solution/solve.sh").returncode == 0
    result = bash(work, "tests/test.sh")
    assert result.returncode == 0, result.stdout


def test_manifests_carry_the_package_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    for folder in (".cortex-plugin", ".claude-plugin"):
        assert json.loads((ROOT / folder / "plugin.json").read_text())["version"] == version


def test_claude_code_validates_and_installs_it(tmp_path):
    binary = Path(find_spec("claude_agent_sdk").origin).parent / "_bundled/claude"
    plugin = tmp_path / "plugin"
    for folder in (".claude-plugin", "skills"):
        shutil.copytree(ROOT / folder, plugin / folder)
    env = {"HOME": tmp_path, "PATH": os.defpath, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    offline = ["unshare", "-rn"]
    if not shutil.which("unshare") or subprocess.run([*offline, "true"]).returncode:
        pytest.skip("needs a network namespace, to keep the binary offline")

    def claude(*arguments):
        command = [*offline, binary, "plugin", *arguments]
        result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    claude("validate", "--strict", plugin)
    claude("validate", "--strict", plugin / "skills")
    claude("marketplace", "add", plugin)
    claude("install", "inspect-coco@inspect-coco")
    assert ", ".join(SKILLS) in claude("details", "inspect-coco")
