"""The code that a task's test runs, from the test command down."""

from __future__ import annotations

import ast
import posixpath
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from inspect_coco.checks.shell import Call, Script
from inspect_coco.filetree import Entry
from inspect_coco.tasks.model import Task

PYTHON = re.compile(r"python[\d.]*")
SHELLS = ("bash", "sh", "source", ".")
_MAX_BYTES = 1 << 20
_PYTEST_FILE = re.compile(r"test_.*\.py|.*_test\.py|conftest\.py")
_DATA_FOLDER = re.compile(r"(^|/)(fixtures?|data|samples?|examples?|expected|inputs?|cases)/")
_OWN_TOOLS = re.compile(
    r"\b(install|uvx?|venv|virtualenv|conda|poetry|npx|nvm|source|alias|eval)\b|PATH=|^\s*\. ", re.M
)


@dataclass(frozen=True)
class Module:
    """Python that the test runs: one of its files, or code inside a script."""

    name: str
    text: str
    # The lines of the script that come before it.
    offset: int = 0
    in_file: bool = True
    # A pass cannot do without it.
    certain: bool = True

    @cached_property
    def tree(self) -> ast.Module | None:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.text)
        except (SyntaxError, ValueError, RecursionError):
            return None

    def place(self, node: ast.stmt | ast.expr) -> str:
        return f"{self.name}:{node.lineno + self.offset}"


def read_start(entry: Entry) -> str:
    with entry.source.open("rb") as file:
        return file.read(_MAX_BYTES).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def runs_pytest(call: Call) -> bool:
    launched = PYTHON.fullmatch(call.program) or call.program in ("uv", "uvx", "poetry")
    return call.program in ("pytest", "py.test") or bool(launched and "pytest" in call.words)


def module_run_by(call: Call) -> str | None:
    if PYTHON.fullmatch(call.program) and "-m" in call.words[1:3]:
        return next(iter(call.words[call.words.index("-m") + 1 :]), None)
    return None


class TestCode:
    def __init__(self, task: Task) -> None:
        self._task = task
        self.scripts: dict[str, Script] = {}
        self.modules: list[Module] = []
        self._add_script("test_cmd", task.settings.test_cmd, certain=True)

    @cached_property
    def calls(self) -> list[Call]:
        return [call for script in self.scripts.values() for call in script.calls]

    @cached_property
    def text(self) -> str:
        sources = [script.text for script in self.scripts.values()]
        return "\n".join([*sources, *(module.text for module in self.modules)])

    @cached_property
    def brings_own_tools(self) -> bool:
        """Then what the sandbox lacks says little about what the test will find."""
        return bool(re.search(r"sys\.modules|meta_path|['\"]pip['\" ]", self.text)) or any(
            _OWN_TOOLS.search(re.sub(r"(#|\becho\b).*", "", script.text))
            for script in self.scripts.values()
        )

    def own_file(self, word: str) -> str | None:
        """The author's test file that a word names, as a path within tests/."""
        path = posixpath.normpath(word.partition("::")[0])
        inside = path.rpartition("tests/")[2]
        return inside if inside in self._task.tests.files else None

    def _add_script(self, name: str, text: str, *, certain: bool) -> None:
        task = self._task
        variables = {"0/..": task.tests_dir, "PWD": ".", "TEST_DIR": task.tests_dir}
        self.scripts[name] = script = Script(name, text, variables)
        for call in script.calls:
            sure = certain and (call.needed or call.captured) and not call.conditional
            for path in self._files_run_by(call):
                self._add_file(path, by_bash=call.program in SHELLS, certain=sure)
            if PYTHON.fullmatch(call.program) and (code := _inline_code(call)):
                offset = call.line - ("-c" in call.words)
                self.modules.append(Module(name, code, offset, False, sure))

    def _add_file(self, path: str, *, by_bash: bool, certain: bool) -> None:
        name, entry = f"tests/{path}", self._task.tests.files[path]
        known = name in self.scripts or any(module.name == name for module in self.modules)
        if known or entry.size > _MAX_BYTES:
            return
        text = read_start(entry)
        shebang = text.partition("\n")[0] if text.startswith("#!") else ""
        if by_bash or re.search(r"\b(ba)?sh\b", shebang) or (path.endswith(".sh") and not shebang):
            # The others may be helpers whose failure the test shrugs off.
            if certain:
                self._add_script(name, text, certain=True)
        elif path.endswith(".py") or "python" in shebang:
            self.modules.append(Module(name, text, certain=certain))

    def _files_run_by(self, call: Call) -> Iterator[str]:
        if runs_pytest(call) or module_run_by(call) == "unittest":
            named = [word for word in call.operands if ".py" in word]
            yield from filter(None, map(self.own_file, named))
            chooses = any(word.startswith(("--ignore", "--deselect")) for word in call.words)
            for path in self._task.tests.files:
                is_test = _PYTEST_FILE.fullmatch(posixpath.basename(path))
                found = is_test and not (named or chooses or _DATA_FOLDER.search(path))
                if found or path == "conftest.py":
                    yield path
        elif call.program in SHELLS or PYTHON.fullmatch(call.program):
            if not {"-m", "-c"} & set(call.words[1:3]):
                yield from filter(None, map(self.own_file, call.operands[:1]))
        elif "/" in call.words[0]:
            yield from filter(None, [self.own_file(call.words[0])])


def _inline_code(call: Call) -> str:
    if "-c" in call.words[1:3]:
        return "".join(call.words[call.words.index("-c") + 1 :][:1])
    return call.heredoc if "-" in call.words or not call.operands else ""
