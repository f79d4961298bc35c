"""The paths, names and strings that a test cannot pass without, and what it supplies itself."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from inspect_coco.checks.code import PYTHON, SHELLS, TestCode, module_run_by, runs_pytest
from inspect_coco.checks.shell import UNKNOWN, Call

# A `result` is what a function must return for given arguments.
# An `input` is something that the test makes or hands to the work, and may well expect back.
Kind = Literal["path", "module", "name", "key", "option", "text", "result", "input"]

_READERS = (
    *("cat", "head", "tail", "wc", "diff", "cmp", "sort", "uniq", "cut", "stat", "ls", "cd"),
    *("md5sum", "sha256sum", "zcat", "file"),
)
_PROGRAM_FIRST = ("grep", "egrep", "fgrep", "jq", "awk", "sed")
_FILE_FIRST = (*SHELLS, "node", "ruby", "perl", "sqlite3", "tar", "unzip")
_FILE_TESTS = ("-f", "-e", "-s", "-d", "-x", "-r", "-L")
_FILE_NAME = re.compile(r"[\w./-]*(/[\w.-]+|\w\.[A-Za-z]\w{0,7})/?")
_JQ_KEY = re.compile(r"(?<![\w\"])\.([A-Za-z_]\w*)|has\(\"(\w+)\"\)")


@dataclass(frozen=True)
class Need:
    kind: Kind
    value: str
    place: str
    # The module that a name is taken from. A method has none.
    owner: str = ""


def is_file_name(word: str) -> bool:
    return bool(_FILE_NAME.fullmatch(word))


def literal_parts(pattern: str) -> list[str]:
    """The fixed text that a regular expression demands. Alternatives demand none."""
    if "|" in pattern:
        return []
    pattern = re.sub(r"\[(?:\[:\w+:\]|[^]])*\]|\\[A-Za-z]|\([^)]*\)[?*]|.[?*]", UNKNOWN, pattern)
    return [part.replace("\\", "") for part in re.split(r"[\0^$+(){}]", pattern)]


def shell_needs(code: TestCode) -> Iterator[Need]:
    functions = {name for script in code.scripts.values() for name in script.functions}
    for call in code.calls:
        supplied = [*call.writes, call.heredoc]
        found = list(_demands(call, code))
        if (call.needed or call.captured) and not call.conditional:
            yield from (Need(kind, value, call.place) for kind, value in found)
        only_speaks = call.program in functions or (call.program == "echo" and not call.writes)
        if not (only_speaks or call.program in ("test", *_READERS, *_PROGRAM_FIRST)):
            demanded = {value for _, value in found}
            supplied += [word for word in call.words[1:] if word not in demanded]
            if PYTHON.fullmatch(call.program) and not any(map(is_file_name, call.operands[:1])):
                supplied = list(call.writes)
        elif call.program == "echo" and "|" in _line(code, call).partition("echo")[2].split():
            supplied += call.operands
        yield from (Need("input", value, call.place) for value in supplied)


def _line(code: TestCode, call: Call) -> str:
    return code.scripts[call.place.rpartition(":")[0]].text.split("\n")[call.line - 1]


def _demands(call: Call, code: TestCode) -> Iterator[tuple[Kind, str]]:
    program, operands = call.program, call.operands
    files = list(call.reads)
    if program == "test":
        yield from _test_demands(call.words[1:])
    elif program in _PROGRAM_FIRST and operands:
        files += operands[1:]
        if program == "jq" and "//" not in operands[0]:
            yield from (("key", a or b) for a, b in _JQ_KEY.findall(operands[0]))
        elif program.endswith("grep"):
            yield from (("text", text) for text in _grep_texts(call))
    elif program in _READERS:
        files += operands
    elif runs_pytest(call):
        files += [word.partition("::")[0] for word in operands if ".py" in word]
    elif module := module_run_by(call):
        yield "module", module.partition(".")[0]
        files += operands[1:2] if module == "json.tool" else []
    elif "/" in call.words[0] or program in _FILE_FIRST or PYTHON.fullmatch(program):
        direct = "/" in call.words[0] and not (program in SHELLS or PYTHON.fullmatch(program))
        script = call.words[0] if direct else next(filter(is_file_name, operands[:2]), "")
        if "-c" not in call.words and not (program == "tar" and "c" in call.words[1]):
            files.append(script)
        if script.endswith((".py", ".sh", ".js")) and not code.own_file(script):
            rest = call.words[call.words.index(script) :]
            yield from (("option", word.partition("=")[0]) for word in rest if word[:2] == "--")
    yield from (("path", word) for word in files if is_file_name(word))


def _test_demands(words: tuple[str, ...]) -> Iterator[tuple[Kind, str]]:
    if len(words) == 2 and words[0] in _FILE_TESTS and re.fullmatch(r"[\w./-]+", words[1]):
        yield "path", words[1]
    elif len(words) == 3 and words[1] in ("=", "==") and UNKNOWN in words[0]:
        yield "text", words[2].replace("*", UNKNOWN)


def _grep_texts(call: Call) -> list[str]:
    flags = [word for word in call.words[1:] if word.startswith("-")]
    letters = "".join(flag for flag in flags if not flag.startswith("--"))
    if set(letters) & set("vLcfABCm") or flags.count("-e") > 1 or "--invert-match" in flags:
        return []
    fixed = "F" in letters or call.program == "fgrep"
    return call.operands[:1] if fixed else literal_parts(call.operands[0])
