"""Runs in the sandbox, at the start of every Python process of a test.

It keeps files in the workspace from standing in for the standard library or pytest, and hands
pytest to `coco_pytest`. It must start quickly, and work on Python 3.7 with no packages.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType

GUARD = os.path.dirname(__file__)
TESTS, *ROOTS = os.environ.get("INSPECT_COCO_GUARD", GUARD).split(os.pathsep)

# pytest, what it needs, and what it or the standard library imports if it happens to be there.
RUNNER = {
    *("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments", "attr", "attrs"),
    *("exceptiongroup", "tomli", "toml", "typing_extensions", "colorama", "argcomplete", "org"),
}
STANDARD = getattr(sys, "stdlib_module_names", None) or {
    name.partition(".")[0] for name in os.listdir(os.path.dirname(os.__file__))
} - {"test"}


def within(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder.rstrip("/") + "/")


def in_workspace(path: str) -> bool:
    """Whether the agent was meant to write here. A virtual environment in use does not count."""
    path = os.path.abspath(path)
    if any(within(path, place) for place in (sys.prefix, sys.base_prefix, GUARD)):
        # Unless the workspace itself lies there, as /usr/src/app does.
        return any(within(path, root) and within(root, sys.prefix) for root in (TESTS, *ROOTS))
    return any(within(path, root) for root in (TESTS, *ROOTS)) and "site-packages" not in path


def clean_path() -> list[str]:
    return [entry for entry in sys.path if not in_workspace(entry)]


def runs_agents_program() -> bool:
    """The agent's own script may have a `calendar.py` beside it, and is left alone."""
    script = os.path.abspath(sys.argv[0]) if getattr(sys, "argv", None) else ""
    is_test = within(script, TESTS) or "_pytest" in sys.modules
    return os.path.isfile(script) and in_workspace(script) and not is_test


class Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name == "_pytest.config":
            import coco_pytest

            patched: ModuleSpec | None = coco_pytest.patched_spec(name, path)
            return patched
        if path is not None or not (name in STANDARD or name in RUNNER):
            return None
        if runs_agents_program():
            return None
        spec = PathFinder.find_spec(name, clean_path())
        if spec is None and PathFinder.find_spec(name):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec


def run_systems_own() -> None:
    """This file hides any other of its name, which the image may rely on."""
    others = [entry for entry in clean_path() if entry != GUARD]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        module = type(sys)("sitecustomize")
        module.__file__ = spec.origin
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    sys.meta_path.insert(sys.meta_path.index(PathFinder), Finder)
    run_systems_own()
