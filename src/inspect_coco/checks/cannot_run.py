"""Tell a test that cannot run from one that fails only because the work is missing.

Calling a task broken stops its run, so the fault must lie on the way to a pass, and whatever the
agent might be meant to supply is excused.
"""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterator

from inspect_coco.checks.code import Module, runs_pytest
from inspect_coco.checks.needs_python import on_the_way_to_a_pass
from inspect_coco.checks.shell import UNKNOWN
from inspect_coco.checks.survey import Survey
from inspect_coco.checks.told import has_word
from inspect_coco.results.records import Cause
from inspect_coco.scorers.grading import Grade

_RUNNERS = re.compile(r"py\.?test\w*|nose\w*|tox|bats|jest|mocha|vitest|rspec|phpunit|shunit2|uvx")
# Nobody is asked to write these, so they are not the work under a name that the task forgot.
WELL_KNOWN = re.compile(
    rf"{_RUNNERS.pattern}|python[\d.]*|uv|poetry|node|np[mx]|go|cargo|mvn|gradle|java|ruby|php|"
    r"jq|yq|bc|xmllint|shellcheck|sqlite3|psql|sqlfluff|ruff|flake8|mypy|hypothesis|freezegun|"
    r"responses|requests(_mock)?|mock|faker|behave|numpy|pandas|polars|scipy|sklearn|matplotlib|"
    r"pyarrow|duckdb|openpyxl|yaml|toml|jsonschema|bs4|lxml|PIL|sqlglot|sqlparse|deepdiff|"
    r"playwright|selenium|torch|coverage"
)
_INSTALLS = re.compile(
    r"install|dependenc|\bset ?up\b|virtual ?env|\bvenv\b|\bpip\b|\bvendor|\bavailable\b.*\bPATH",
    re.I,
)
_WRITES_PYTHON = re.compile(r"\b(function|module|package|class|library|implement\w*)\b|\w\(", re.I)
_WRITES_COMMAND = re.compile(r"\b(command|executable|binary|CLI|PATH)\b|/bin\b")
_WRITES_TESTS = re.compile(
    r"\b(writ|add|creat|fix|repair|restor|renam|mov|generat|convert|port)\w*\b[^\n]{0,80}tests?\b"
    r"|\btest_\w|conftest|fixture",
    re.I,
)
_NO_TESTS = re.compile(r"^.*(no tests ran|^Ran 0 tests|^\W*\d+ deselected in ).*$", re.M)
_FETCHES = re.compile(
    r"(apt(-get)?|apk|yum|dnf|pip3?|python3? -m pip|uv|npm) .*(install|update|add)"
)
_Fault = tuple[str, str, str]


def why_it_cannot_run(survey: Survey, grade: Grade) -> Cause | None:
    finders = (_syntax, _commands, _modules, _files, _no_tests, _pytest_errors, _failed_install)
    for finder in finders:
        for what, evidence, step in finder(survey, grade):
            message = f"The test cannot run: {what}."
            return Cause(code="broken_test", message=message, next_step=step, evidence=(evidence,))
    return None


def _is_third_party(survey: Survey, module: str) -> bool:
    """For a module that nothing mentions: the test's own dependency, or the agent's to write?"""
    if WELL_KNOWN.fullmatch(module):
        return True
    taken = [need.value for need in survey.needs if need.owner == module]
    instruction = survey.task.instruction
    if any(has_word(instruction, name) for name in taken):
        return False
    imported = {need.value for need in survey.needs if need.kind == "module"}
    work_is_elsewhere = any(survey.told.has(f"{name}.py") for name in imported)
    return work_is_elsewhere or not _WRITES_PYTHON.search(instruction)


def _is_the_agents(survey: Survey, name: str) -> bool:
    if _INSTALLS.search(re.sub(r"(?i)\b(not|n't|no|never|already|pre)\W.*", "", _asked(survey))):
        return not _RUNNERS.fullmatch(name) or survey.told.has(name.removesuffix("x"))
    # An agent that is told of a tool may fetch it, but none is expected to fetch the test's runner.
    if WELL_KNOWN.fullmatch(name):
        return survey.told.names(name) and not _RUNNERS.fullmatch(name)
    return survey.told.has(name)


def _asked(survey: Survey) -> str:
    """The instruction with a sentence on each line, less what it only says is there."""
    text = re.sub(r"(?i)\b(is|are|comes?) (pre-?|already )?installed", "", survey.task.instruction)
    return re.sub(r"(?<=[.;,])\s+", "\n", text)


def _syntax(survey: Survey, grade: Grade) -> Iterator[_Fault]:
    for error in survey.lacking("syntax"):
        path = error.partition(":")[0]
        # Another Python, which the test installs, may know newer syntax.
        unsure = path.endswith(".py") and survey.code.brings_own_tools
        if not unsure or re.search(r"(Syntax|Indentation)Error", grade.output):
            shown = error.replace(survey.task.tests_dir, "tests", 1)
            yield "it has a syntax error", shown, f"Fix the syntax at {shown}."


def _commands(survey: Survey, grade: Grade) -> Iterator[_Fault]:
    code = survey.code
    functions = {name for script in code.scripts.values() for name in script.functions}
    for call in code.calls:
        name = call.command
        needed = call.needed or (call.captured and WELL_KNOWN.fullmatch(name))
        # A path may be the agent's to fill, unless it is a runner's, outside the workspace.
        is_runner = _RUNNERS.fullmatch(call.program) and name.startswith("/")
        is_path = "/" in name and (not is_runner or name.startswith(tuple(survey.roots)))
        if not needed or call.conditional or name in functions or is_path or UNKNOWN in name:
            continue
        is_runner = is_runner or any(word.strip("./").endswith("tests") for word in call.operands)
        seen = re.search(
            rf"(?<![\w-]){re.escape(name)}\W?: (command not found|No such)", grade.output
        )
        if name not in survey.lacking("command") or (code.brings_own_tools and not seen):
            continue
        is_tool = is_runner or WELL_KNOWN.fullmatch(name)
        unnamed = not is_tool and _WRITES_COMMAND.search(survey.task.instruction)
        if not (_is_the_agents(survey, name) or unnamed):
            evidence = f"{call.place}: {name}: command not found"
            yield f"it calls {name}, which the sandbox lacks", evidence, _provide(name)


def _modules(survey: Survey, grade: Grade) -> Iterator[_Fault]:
    own = {part.removesuffix(".py") for p in survey.task.tests.files for part in p.split("/")}
    for need in survey.needs:
        name = need.value
        if need.kind != "module" or name in (*own, "tests") or survey.supplied.has(f"{name}.py"):
            continue
        seen = re.search(rf"No module named '?{re.escape(name)}\b(?!\.)", grade.output)
        certain = name in survey.lacking("module") and not survey.code.brings_own_tools
        if (seen or certain) and not _is_the_agents(survey, name) and _is_third_party(survey, name):
            evidence = f"{need.place}: No module named '{name}'"
            yield f"it needs the module {name}, which the sandbox lacks", evidence, _provide(name)


def _provide(name: str) -> str:
    return (
        f"Install {name} in the image or in setup.sh, or do without it. If the agent is to "
        "supply it, say so in the instruction."
    )


def _files(survey: Survey, grade: Grade) -> Iterator[_Fault]:
    task = survey.task
    for need in survey.needs:
        if need.kind != "path" or need.value not in survey.lacking("path"):
            continue
        path = posixpath.normpath(posixpath.join(survey.roots[-1], need.value))
        name = posixpath.basename(path)
        moves = not need.value.startswith("/") and re.search(r"\bcd\b|chdir|cwd=", survey.code.text)
        excused = moves or survey.supplied.has(name) or _may_write_among_tests(survey, name)
        if path.startswith(f"{task.tests_dir}/") and not excused:
            evidence = f"{need.place}: {need.value}: No such file"
            yield (
                f"it needs {need.value}, which is not among the tests",
                evidence,
                (f"Add {name} to tests/, or correct the path at {need.place}."),
            )
    for call in survey.code.calls:
        denied = f"{call.words[0]}: Permission denied"
        if call.needed and survey.code.own_file(call.words[0]) and denied in grade.output:
            step = f"Make {call.program} executable, or call it through its interpreter."
            yield f"{call.program} is not executable", f"{call.place}: {denied}", step


def _may_write_among_tests(survey: Survey, name: str) -> bool:
    instruction = survey.task.instruction
    if survey.task.format == "harbor":
        return False
    named = survey.told.has(name) and re.search(r"\btests?\b", instruction, re.I)
    return bool(named or survey.told.has("tests/") or _WRITES_TESTS.search(instruction))


def _no_tests(survey: Survey, grade: Grade) -> Iterator[_Fault]:
    task, code = survey.task, survey.code
    calls = [call for call in code.calls if call.needed and runs_pytest(call)]
    has_python = any(path.endswith(".py") for path in task.tests.files)
    if not (calls and has_python) or _WRITES_TESTS.search(task.instruction):
        return
    step = "Name the test files test_*.py, their functions test_* and their classes Test*."
    if said := _NO_TESTS.search(grade.output):
        yield "pytest finds no tests", f"{calls[0].place}: {said[0].strip('= ')}", step
    plain = not re.search(r"doctest|python_(functions|classes|files)|pytest_", code.text)
    configured = any(path.endswith((".ini", ".toml", ".cfg")) for path in task.tests.files)
    others = re.search(r"test_\w*\.py|_test\.py|python_(functions|classes)", survey.told.text)
    if plain and not (configured or others) and not any(map(_has_tests, code.modules)):
        unread = [p for p in task.tests.files if re.search(r"test_.*\.py|_test\.py", p)]
        if len(unread) <= len(code.modules):
            yield "pytest finds no tests", f"{calls[0].place}: nothing to collect", step


def _has_tests(module: Module) -> bool:
    if module.tree is None:
        return True
    for node in ast.walk(module.tree):
        for field in ("name", "asname", "id"):
            if str(getattr(node, field, "")).lower().startswith(("test", "*", "globals", "unit")):
                return True
    return False


def _pytest_errors(survey: Survey, grade: Grade) -> Iterator[_Fault]:
    code, asked = survey.code, _asked(survey).lower()
    for name in re.findall(r"^E +fixture '(\w+)' not found", grade.output, re.M):
        if has_word(code.text, name) and not re.search("conftest|fixture|install", asked):
            step = f"Define the fixture {name}, or install the plugin that has it."
            yield f"it uses an unknown fixture, {name}", f"test: fixture '{name}' not found", step
    for flag in re.findall(r"error: unrecognized arguments: (--[\w-]+)", grade.output):
        for call in filter(runs_pytest, code.calls):
            given = any(word.partition("=")[0] == flag for word in call.words)
            if given and call.needed and not _is_the_agents(survey, flag):
                evidence = f"{call.place}: unrecognized arguments: {flag}"
                yield f"pytest does not know {flag}", evidence, _provide(f"the plugin for {flag}")
    for name in re.findall(r"NameError: name '(\w+)' is not defined", grade.output):
        for module in code.modules:
            if module.certain and (place := _undefined(module, name)):
                step = f"Import or define {name} in {module.name}."
                yield f"it never defines {name}", f"{place}: name '{name}' is not defined", step


def _undefined(module: Module, name: str) -> str | None:
    if not module.tree or re.search(r"import \*|exec\(|globals\(|builtins", module.text):
        return None
    nodes = list(ast.walk(module.tree))
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
    bound = any(isinstance(use.ctx, ast.Store) for use in uses) or any(
        str(getattr(node, field, "")).partition(".")[0] == name
        for node in nodes
        for field in ("name", "asname", "arg")
    )
    needed = on_the_way_to_a_pass(module, uses)
    return module.place(needed[0]) if needed and not bound else None


def _failed_install(survey: Survey, grade: Grade) -> Iterator[_Fault]:
    script = survey.code.scripts.get("tests/test.sh")
    for call in script.calls if script and script.stops_at_errors else ():
        line = " ".join(call.words)
        of_the_work = re.search(r" (-r|-e|\.|\S*/\S*|\S+\.\w{3})( |$)|\0|^npm (install|ci)$", line)
        stopped_here = grade.failed_checks == (f"test.sh, line {call.line}",)
        if not (stopped_here and _FETCHES.match(line)) or of_the_work:
            continue
        if not re.search(r"\b(pip|apt|npm|network|proxy|DNS)\b", survey.task.instruction):
            said = grade.output.strip().rpartition("\n")[2][:200]
            step = "Install the test's tools in the image, so that it needs no download."
            yield f"its own set-up fails at `{line}`", f"{call.place}: {said}", step
