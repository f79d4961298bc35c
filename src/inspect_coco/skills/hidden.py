"""What lies in a skill's or plugin's folder but must not reach the agent.

A leaked test or solution gives a wrong verdict, a leaked `.env` gives away a secret, and
anything that a run writes would change the fingerprint of the next run.
"""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path

from inspect_coco.filetree import FileTree, scan
from inspect_coco.skills.triggers import TRIGGERS_FILE

_NAMES = {
    *("evals", ".evals", "evals.json", "suite.yaml", "suite.yml", "task.toml", ".inspectignore"),
    *(".git", ".hg", ".svn", ".jj", ".venv", "venv", ".tox", ".nox"),
    *(".cache", ".hypothesis", ".mypy_cache", ".ruff_cache"),
    *(".envrc", "settings.local.json", ".eval-set-id"),
}
# A folder that holds one of these is a task, a suite, a virtual environment or a cache.
_MARKERS = {"task.toml", "suite.yaml", "suite.yml", "pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}
_TASK_PARTS = {"instruction.md", "tests", "solution", "starter", "setup.sh", "teardown.sh"}
_ENV_FILE = re.compile(r"(?!.*\b(example|sample|template)\b)(.*\.env|\.env\..*)")
_INSPECT_LOG = re.compile(r".*\.eval|\d{4}-\d\d-\d\dT\d\d[-:]\d\d[-:]\d\d.*_.*\.json")
_REPORT_SUFFIXES = (".json", ".md", ".xml", ".html", ".htm", ".txt", ".log", ".out", ".err")
# How each thing that our commands print begins, or ends.
_REPORTS = (
    rb'\A\{\s*"schema": 1,\s*"(run_id|tasks|agents?|exit_code|regressed|skills)"',
    rb"\A## inspect-coco[: ]",
    rb"<title>inspect-coco: ",
    rb'<testsuites name="inspect-coco"',
    rb"^(Old: )?Run [0-9a-f]{12}, agent ",
    rb"\AAgent: \S+ Sandbox: |\ASandbox: \S+\.\n(Checked|Warning|Building|Pulling)",
    rb"^[\d,]+ tasks?: [\d,]+ (sound|unsound|unfinished|idd strict|unsupported|not measured)[.,]",
    rb"^\d+ checked, \d+ below the threshold\.$",
    rb"^Query +Should load +Loaded",
    rb"\A(Dry run of \d+ task|Hypothesis: a higher IDD)",
)
_REPORT = re.compile(b"|".join(_REPORTS), re.MULTILINE)
_MAYBE_TRIGGERS = re.compile(r".*(trigger|eval|quer).*\.json", re.IGNORECASE)


def is_hidden(path: Path) -> bool:
    """Whether this file or folder stays out, whatever the folders above it are."""
    name = path.name
    if name.lower() in _NAMES:
        return True
    if os.path.isdir(path):
        return _is_hidden_folder(path)
    if _ENV_FILE.fullmatch(name) or _INSPECT_LOG.fullmatch(name):
        return True
    if name == TRIGGERS_FILE and os.path.exists(path.with_name("suite.yaml")):
        return True
    if name.endswith(_REPORT_SUFFIXES) and _is_report(path):
        return True
    # By content, since a skill about database triggers may have a triggers.json of its own.
    return bool(_MAYBE_TRIGGERS.fullmatch(name)) and _mentions(path, b'"should_trigger"')


def visible_files(
    root: Path, *, within: Path, skills: Iterable[Path], leave_out: Iterable[Path] = ()
) -> FileTree:
    """List `root` for the agent. The `skills` folders stay, whatever they are called or hold."""
    skill_folders, left_out = set(skills), set(leave_out)
    needed = {above for folder in (root, *skill_folders) for above in (folder, *folder.parents)}

    def hides(path: Path) -> bool:
        if path in needed:
            return False
        if path.name in _TASK_PARTS and os.path.exists(path.with_name("task.toml")):
            return True
        if path.name == "node_modules" and skill_folders.isdisjoint(path.parents):
            # With only development tools in it, nothing in the plugin can need it.
            return not _mentions(path.with_name("package.json"), b'"dependencies"')
        return path in left_out or is_hidden(path)

    def skip(path: Path) -> bool:
        if hides(path):
            return True
        if not os.path.islink(path):
            return False
        target = Path(os.path.realpath(path))
        return target.is_relative_to(within) and any(map(hides, (target, *target.parents)))

    return scan(root, within=within, skip=skip)


def _is_hidden_folder(folder: Path) -> bool:
    try:
        names = os.listdir(folder)
    except OSError:
        return False  # The scan reports it.
    if not _MARKERS.isdisjoint(names) or folder.parts[-2:] == (".claude", "worktrees"):
        return True
    if folder.name.endswith("-workspace") and "iteration-1" in names:
        return True  # skill-creator keeps graded answers here.
    logs = [name for name in names if _INSPECT_LOG.fullmatch(name)]
    if folder.name == "logs":
        return bool(logs) or all(
            name.startswith(".") or _is_log_folder(folder / name) for name in names
        )
    return bool(logs) and all(name in logs or name.startswith(".") for name in names)


def _is_report(path: Path) -> bool:
    """A saved report quotes the tests and the passing work, and changes with every run."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return False
        # With `> results.json`, the file is there, and still empty, before the run begins.
        if any(os.path.samestat(status, os.fstat(stream)) for stream in (1, 2)):
            return True
        with path.open("rb") as file:
            start = file.read(1024)
            file.seek(max(0, status.st_size - 1024))
            return bool(_REPORT.search(start + b"\n" + file.read()))
    except OSError:
        return False  # The scan reports it.


def _is_log_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path) and _is_hidden_folder(path)


def _mentions(path: Path, word: bytes) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return word in file.read(1 << 16)
