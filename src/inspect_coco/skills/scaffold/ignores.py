"""`.inspectignore` and `--ignore`: which skills get no suite."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from pathspec import GitIgnoreSpec

from inspect_coco.errors import BadInput, Problem
from inspect_coco.text import read_text

IGNORE_FILE = ".inspectignore"
_ALWAYS = ("shared/", "references/", "venv/", "__pycache__/", ".pytest_cache/", "*.draft.md")


@dataclass(frozen=True)
class Rule:
    """One pattern, tried on a skill's path from each of `bases`."""

    text: str
    bases: tuple[Path, ...]
    spec: GitIgnoreSpec

    def matches(self, entry: Path) -> bool:
        pattern = self.text.removeprefix("!")
        paths = [entry.relative_to(b).as_posix() for b in self.bases if entry.is_relative_to(b)]
        # Beyond .gitignore's rules, `*` crosses slashes and `a/b/` matches at any depth.
        return any(
            self.spec.match_file(path)
            or fnmatchcase(path, pattern)
            or (pattern.endswith("/") and f"/{pattern}" in f"/{path}")
            for path in paths
        )


def read_rules(root: Path, patterns: Iterable[str]) -> list[Rule]:
    bases = tuple(dict.fromkeys((root, Path.cwd())))
    rules = [_rule(pattern, (root,), "built-in patterns") for pattern in _ALWAYS]
    for file in (base / IGNORE_FILE for base in bases):
        lines = read_text(file).splitlines() if os.path.lexists(file) else []
        for number, line in enumerate(map(str.strip, lines), 1):
            if line and not line.startswith("#"):
                rules.append(_rule(line, bases, file, f"line {number}"))
    return rules + [_rule(pattern, bases, "--ignore") for pattern in patterns]


def ignored_by(entry: Path, rules: list[Rule]) -> str | None:
    """The pattern that leaves this skill out. The last match decides, so `!` takes one back."""
    last = next((rule.text for rule in reversed(rules) if rule.matches(entry)), None)
    return None if last is None or last.startswith("!") else last


def _rule(text: str, bases: tuple[Path, ...], source: Path | str, place: str = "") -> Rule:
    pattern = text.removeprefix("!")
    pattern = pattern[1:] if pattern.startswith("./") else pattern
    try:
        return Rule(text, bases, GitIgnoreSpec.from_lines([pattern]))
    except ValueError as error:
        raise BadInput(Problem(source, f"{text!r} is not a valid pattern", place)) from error
