"""A task's tests, packed once with the guard that goes in beside them."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from pathlib import Path

from inspect_coco.box.archive import Archive, Member, members
from inspect_coco.box.box import CONTROL
from inspect_coco.tasks.model import Task
from inspect_coco.text import as_printed

GUARD = f"{CONTROL}/guard"
# Files that steer pytest. A copy of each is kept before the agent can change it.
PYTEST_FILES = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)

_GUARD_SOURCE = Path(__file__).with_name("guard")
_GUARD_FILES = ("sitecustomize.py", "usercustomize.py", "coco_pytest.py", "lines.sh", "shims.sh")
_CODE = (".sh", ".bash", ".py")
_MAX_CODE_BYTES = 1 << 20
_BARE_EXIT = re.compile(r"""\bexit\b(?![ \t]+"?[\d$])""")


class Kit:
    def __init__(self, task: Task) -> None:
        self.task = task
        entry_point = f"{task.tests_dir}/test.sh".lstrip("/")
        # A folder or archive that came from Windows has lost its executable bits.
        self.tests = [
            replace(member, mode=member.mode | 0o555) if member.path == entry_point else member
            for member in members(task.tests, task.tests_dir, mend_scripts=True)
        ]
        sources = {
            path: entry.source.read_bytes().decode(errors="replace")
            for path, entry in task.tests.files.items()
            if path.endswith(_CODE) and entry.size <= _MAX_CODE_BYTES
        }
        self.script_lines = sources.get("test.sh", "").split("\n")
        self._code = "\n".join([task.settings.test_cmd, *sources.values()])
        facts = {
            "files": [f"/{member.path}" for member in self.tests if member.is_file],
            "mentioned": [name for name in PYTEST_FILES if self.mentions(name)],
            # Harbor's own runner adds nothing, so there the workspace may only come last.
            "workspace_first": task.format != "harbor",
        }
        guard = {name: (_GUARD_SOURCE / name).read_bytes() for name in _GUARD_FILES}
        guard["facts.json"] = json.dumps(facts).encode()
        everything = self.tests + [Member(f"{GUARD[1:]}/{n}", data) for n, data in guard.items()]
        self.archive = Archive(everything)
        self.hashes = {f"/{m.path}": m.sha256 for m in everything if m.is_file}
        self.folders = [task.tests_dir] if task.tests else []
        self.files: list[str] = []
        for entry in task.tests.entries:
            (self.folders if entry.is_dir else self.files).append(f"{task.tests_dir}/{entry.path}")

    @property
    def has_bare_exit_and_trap(self) -> bool:
        return self.mentions("trap") and bool(_BARE_EXIT.search(self._code))

    def mentions(self, word: str) -> bool:
        return word in self._code

    def changed(self, listing: str) -> set[str]:
        """The watched files that `sha256sum` did not list with their own hash."""
        seen = set(listed_hashes(listing))
        escapes = {ord("\\"): "\\\\", ord("\n"): "\\n", ord("\r"): "\\r"}
        return {
            path
            for path, digest in self.hashes.items()
            if seen.isdisjoint({(digest, as_printed(p)) for p in (path, path.translate(escapes))})
        }


def listed_hashes(listing: str) -> list[tuple[str, str]]:
    """The hash and name on each line that `sha256sum` printed."""
    return re.findall(r"^\\?([0-9a-f]{64}) [ *](.*)$", listing, re.M)


def is_code(path: str) -> bool:
    return path.endswith(_CODE) or path.startswith(GUARD)
