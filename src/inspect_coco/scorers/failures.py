"""Name the checks that failed, so that failures can be counted by check."""

from __future__ import annotations

import re
from collections.abc import Sequence

_FAILURE_LINE = re.compile(r"^\W*(?:FAIL(?:ED|URE)?|ERROR|not ok)\b.*", re.I | re.M)
# `exit "$failures"` at the end of a script says nothing about which check failed.
_SUMMING_UP = re.compile(r"\bexit\s+\"?\$|^\s*exit\b")
_NAME_LENGTH = 100


def quoted_line(checks: Sequence[str], script: Sequence[str]) -> str:
    """The line of test.sh that failed, for a test that printed nothing."""
    match = re.fullmatch(r"test\.sh, line (\d+)", checks[0]) if checks else None
    # A pytest item may have such a name too, and then the number need not be one of the script's.
    if not match or int(match[1]) > len(script):
        return ""
    return f"`{script[int(match[1]) - 1].strip()}`"


def failed_checks(notes: str, script: Sequence[str], output: str) -> tuple[str, ...]:
    """`notes` is what the guard wrote down; `script` holds the lines of test.sh."""
    tests, lines = [], []
    for note in notes.splitlines():
        match note.split(" ", 2):
            case ["pytest", line, name] if line.isdecimal():
                tests.append(name[:_NAME_LENGTH] + (f", line {line}" if int(line) else ""))
            case ["shell", _, line] if line.isdecimal() and 0 < int(line) <= len(script):
                lines.append(int(line))
    if tests:
        return tuple(dict.fromkeys(tests))
    said = tuple(dict.fromkeys(m.strip()[:_NAME_LENGTH] for m in _FAILURE_LINE.findall(output)))
    if lines and not (said and _SUMMING_UP.search(script[lines[-1] - 1])):
        return (f"test.sh, line {lines[-1]}",)
    return said
