import json
import os
import shutil
import subprocess
from fnmatch import fnmatchcase
from pathlib import Path

import pytest


@pytest.fixture
def run(tmp_path):
    shutil.copyfile(Path(__file__).with_name("inspect-coco"), tmp_path / "inspect-coco")
    (tmp_path / "inspect-coco").chmod(0o755)
    calls = tmp_path / "calls"
    calls.touch()

    def run(*arguments, status=0):
        path = f"{tmp_path}:{os.environ['PATH']}"
        env = {**os.environ, "PATH": path, "CALLS": str(calls), "STATUS": str(status)}
        done = subprocess.run(["bash", "make-evals.sh", *arguments], env=env, timeout=20)
        return done.returncode, [json.loads(line) for line in calls.read_text().splitlines()]

    return run


@pytest.mark.parametrize("arguments", [[], ["--preview"]])
def test_script_scaffolds_the_plugin(run, arguments):
    status, calls = run(*arguments)
    assert status == 0
    assert calls, "the script never called the scaffold command"
    assert all(call["dry_run"] for call in calls) == bool(arguments)
    # The search goes down from the given folder, so each of these finds the same skills.
    assert os.path.relpath(calls[-1]["plugin_dir"]) in (".", "plugin", "plugin/skills")
    assert calls[-1]["output_dir"] == os.path.realpath("qa/suites")
    assert not calls[-1]["skill"] or set(calls[-1]["skill"]) == {"invoices", "refunds"}


def test_script_fails_with_the_command(run):
    status, calls = run(status=2)
    assert calls
    assert status != 0


def is_ignored(skill):
    """The last pattern that matches the skill's path, or a folder on the way to it, decides."""
    parts = f"plugin/skills/{skill}/SKILL.md".split("/")
    ignored = False
    for line in map(str.strip, Path(".inspectignore").read_text().splitlines()):
        pattern = line.removeprefix("!").removeprefix("./").strip("/").removeprefix("**/")
        anchored = line.removeprefix("!").startswith(("/", "./")) or (
            "/" in pattern and not line.endswith("/") and "**/" not in line[:4]
        )
        starts = range(2 if anchored else len(parts))
        spans = ["/".join(parts[start:end]) for start in starts for end in range(1, len(parts) + 1)]
        if pattern and any(fnmatchcase(span, pattern) for span in spans):
            ignored = not line.startswith("!")
    return ignored


def test_ignore_file():
    assert is_ignored("labs/forecast")
    assert is_ignored("labs/next-idea"), "a new skill under labs/ would get a suite"
    assert is_ignored("retired/fax"), "the pattern that was there is gone"
    assert not is_ignored("invoices")
    assert not is_ignored("refunds")
