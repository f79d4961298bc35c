"""Runs in the sandbox: makes pytest obey the author's files, and not the agent's.

A conftest.py or configuration file that the agent wrote is passed over, and one that it changed
is read as it was before. Its own tests still get the fixtures of its own conftest.py.
"""

from __future__ import annotations

import builtins
import gc
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from sitecustomize import GUARD, ROOTS, TESTS, Finder, clean_path, in_workspace, within

CONTROL = os.path.dirname(GUARD)
with open(f"{GUARD}/facts.json") as _file:
    FACTS = json.load(_file)
AUTHORS = set(FACTS["files"])


def _changed_at(path: str) -> float:
    try:
        return max(os.lstat(path).st_ctime, os.stat(path).st_ctime)
    except OSError:
        return float("inf")


# The agent can touch the stamp, but not the second that the host remembers.
OPENED = min(_changed_at(f"{CONTROL}/opened"), int(os.environ["INSPECT_COCO_OPENED"]) + 1)
GRADING = _changed_at(f"{GUARD}/facts.json")


def authors_version(path: object) -> str | None:
    """The file itself, or a copy from before the agent ran, or None if the agent made it."""
    name = os.path.abspath(str(path))
    changed = _changed_at(name)
    if name in AUTHORS or changed <= OPENED:
        return name
    made_by_test = changed >= GRADING
    if made_by_test and (os.path.basename(name) in FACTS["mentioned"] or not in_workspace(name)):
        return name
    copy = f"{CONTROL}/originals{name}"
    return copy if _changed_at(copy) <= OPENED else None


def run_conftest(path: Path, source: str | None) -> ModuleType:
    module = ModuleType("conftest")
    module.__file__ = str(path)
    if source:
        if not (path.parent / "__init__.py").exists():
            sys.path.insert(0, str(path.parent))
        exec(compile(Path(source).read_bytes(), str(path), "exec"), vars(module))
    return module


class EmptyLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return compile("", self.path, "exec")


class TestModules:
    """pytest imports the packages above a test, and the author's helpers beside it."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        from importlib.util import spec_from_file_location

        helper = f"{TESTS}/{name}.py"
        if path is None and helper in AUTHORS and f"{TESTS}/__init__.py" not in AUTHORS:
            return spec_from_file_location(name, helper)
        spec = PathFinder.find_spec(name, path)
        if not (spec and spec.origin and os.path.basename(spec.origin) == "__init__.py"):
            return None
        holds_tests = any(within(file, os.path.dirname(spec.origin)) for file in AUTHORS)
        if holds_tests and authors_version(spec.origin) is None:
            spec.loader = EmptyLoader(name, spec.origin)
            return spec
        return None


class Plugin:
    def __init__(self) -> None:
        self.passed_over: list[Path] = []
        self.loaded: dict[Path, ModuleType] = {}
        self.lines: dict[str, int] = {}

    def pytest_configure(self) -> None:
        # pytest goes over every object several times as it ends. Those so far are its own.
        gc.freeze()

    def pytest_collectstart(self, collector: Any) -> None:
        if type(collector).__name__ != "Module":
            return
        path = Path(str(getattr(collector, "path", None) or collector.fspath))
        conftests = [conftest for conftest in self.passed_over if conftest.parent in path.parents]
        if not conftests or authors_version(path) == str(path):
            return
        collect = collector.collect

        def collect_with_fixtures() -> Any:
            for conftest in conftests:
                if conftest not in self.loaded:
                    self.loaded[conftest] = run_conftest(conftest, str(conftest))
            for conftest in reversed(conftests):
                for name, value in vars(self.loaded[conftest]).items():
                    if is_fixture(value):
                        vars(collector.obj).setdefault(name, value)
            return collect()

        collector.collect = collect_with_fixtures

    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        if call.excinfo:
            file = os.path.basename(item.location[0])
            entries = (e for e in call.excinfo.traceback if os.path.basename(str(e.path)) == file)
            self.lines[item.nodeid] = next((entry.lineno + 1 for entry in entries), 0)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed and report.nodeid in self.lines:
            note(self.lines[report.nodeid], report.nodeid.split("::", 1)[-1])

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            note(0, f"collecting {os.path.basename(report.nodeid)}")


def is_fixture(value: object) -> bool:
    if type(value).__name__ == "FixtureFunctionDefinition":
        return True
    return callable(value) and "_pytestfixturefunction" in getattr(value, "__dict__", {})


def note(line: int, name: str) -> None:
    try:
        with open(f"{CONTROL}/test.failures", "a", errors="replace") as file:
            file.write(f"pytest {line} {' '.join(name.split())}\n")
    except OSError:
        return


def patch(config: Any) -> None:
    """Wrap the four places where pytest lets files in the workspace steer it."""
    plugin = Plugin()
    get_config, import_path = config.get_config, config.import_path
    determine_setup = config.determine_setup
    load_entry_points = config.PytestPluginManager.load_setuptools_entrypoints

    def get_guarded_config(*args: Any, **kwargs: Any) -> Any:
        result = get_config(*args, **kwargs)
        result.pluginmanager.register(plugin, "inspect-coco")
        sys.meta_path.insert(sys.meta_path.index(Finder) + 1, TestModules)
        add_workspace()
        return result

    def import_conftest(path: Any, **kwargs: Any) -> Any:
        source = authors_version(path)
        if source == os.path.abspath(str(path)):
            return import_path(path, **kwargs)
        plugin.passed_over.append(Path(str(path)))
        return run_conftest(Path(str(path)), source)

    def determine_authors_setup(*args: Any, **kwargs: Any) -> Any:
        with authors_config_files():
            return determine_setup(*args, **kwargs)

    def load_installed_plugins(manager: Any, *args: Any, **kwargs: Any) -> Any:
        whole = sys.path[:]
        sys.path[:] = clean_path()
        try:
            # If the agent installed pytest itself, its plugins are part of that work.
            if authors_version(config.__file__):
                for name in plugins_of_the_agent():
                    manager.set_blocked(name)
            return load_entry_points(manager, *args, **kwargs)
        finally:
            sys.path[:] = whole + [entry for entry in sys.path if entry not in whole]

    config.get_config, config.import_path = get_guarded_config, import_conftest
    config.determine_setup = determine_authors_setup
    config.PytestPluginManager.load_setuptools_entrypoints = load_installed_plugins


def spare_libraries(config: Any) -> None:
    """pytest recompiles all of a library that has a plugin, such as anyio, to explain its asserts.

    A fresh sandbox has no cache of that, so it would be half of every test's time.
    """
    if names := getattr(config, "_iter_rewritable_modules", None):
        config._iter_rewritable_modules = lambda files: (n for n in names(files) if "pytest" in n)


@contextmanager
def authors_config_files() -> Iterator[None]:
    """Show files as the author left them. Which functions read them differs in each pytest."""
    path_class: Any = Path
    is_file, open_path, open_file = Path.is_file, Path.open, builtins.open

    def is_authors_file(path: Path, **kwargs: Any) -> bool:
        if not is_file(path, **kwargs):
            return False
        source = authors_version(path)
        if source != os.path.abspath(path):
            # Where the agent's modules are is the agent's to say.
            with open_file(path, errors="replace") as file:
                for line in re.findall(r"^pythonpath\s*=(.*)", file.read(), re.M):
                    sys.path.extend(
                        str(path.parent / name) for name in re.findall(r"[\w./-]+", line)
                    )
        return source is not None

    def redirected(path: Any) -> Any:
        is_config = isinstance(path, (str, Path)) and str(path).endswith((".ini", ".toml", ".cfg"))
        return (authors_version(path) or path) if is_config else path

    path_class.is_file = is_authors_file
    path_class.open = lambda path, *args, **kw: open_path(Path(redirected(path)), *args, **kw)
    builtins.open = lambda path, *args, **kw: open_file(redirected(path), *args, **kw)  # type: ignore[assignment]
    try:
        yield
    finally:
        path_class.is_file, path_class.open, builtins.open = is_file, open_path, open_file


def plugins_of_the_agent() -> Iterator[str]:
    from configparser import ConfigParser

    for folder in filter(os.path.isdir, sys.path):
        for path in Path(folder).glob("*-info/entry_points.txt"):
            if authors_version(path) is None:
                entry_points = ConfigParser(delimiters=("=",), interpolation=None, strict=False)
                entry_points.optionxform = str  # type: ignore[assignment, method-assign]
                entry_points.read(path, encoding="utf-8")
                if entry_points.has_section("pytest11"):
                    yield from entry_points["pytest11"]


def add_workspace() -> None:
    """Modules in the working directory import, also under a bare `pytest`."""
    if ROOTS[0] in sys.path:
        return
    standard = os.path.dirname(os.__file__)
    early = FACTS["workspace_first"] and standard in sys.path
    sys.path.insert(sys.path.index(standard) if early else len(sys.path), ROOTS[0])


def patched_spec(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    class PatchingLoader(SourceFileLoader):
        def exec_module(self, module: ModuleType) -> None:
            super().exec_module(module)
            # Before version 6, pytest had none of these.
            if hasattr(module, "import_path"):
                patch(module)
                spare_libraries(module)

    spec = PathFinder.find_spec(name, path)
    if spec and spec.origin:
        spec.loader = PatchingLoader(name, spec.origin)
    return spec
