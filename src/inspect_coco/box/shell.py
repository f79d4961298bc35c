"""Write bash, and read what our scripts print."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

_PLAIN = re.compile(r"[A-Za-z0-9_@%+=:,./-]+")
_NEEDS_ESCAPE = re.compile(rb"[^ -~]|['\\]")


def quote(text: str) -> str:
    """One bash word, in ASCII: a script's length is then the same in every locale."""
    if _PLAIN.fullmatch(text):
        return text
    raw = text.encode(errors="surrogateescape")
    return "$'" + _NEEDS_ESCAPE.sub(lambda match: b"\\x%02x" % match[0][0], raw).decode() + "'"


def array(name: str, items: Iterable[str]) -> str:
    return f"{name}=({' '.join(map(quote, items))})\n"


def exports(variables: Mapping[str, str]) -> str:
    return "".join(f"export {name}={quote(value)}\n" for name, value in variables.items())


@cache
def library(path: Path) -> str:
    """A file of bash functions, less its comments and indentation."""
    lines = map(str.strip, path.read_text().splitlines())
    return "".join(f"{line}\n" for line in lines if line and not line.startswith("#"))


def sections(output: str, mark: str) -> dict[str, str]:
    """What `section` divided, by name."""
    parts = (part.partition("\n") for part in output.split(f"\n{mark} ")[1:])
    return {name: text for name, _, text in parts}
