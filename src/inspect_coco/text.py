"""Read the text files that users write, and make untrusted text safe to show."""

from __future__ import annotations

import re
import tomllib
from pathlib import Path
from typing import Any

import yaml

from inspect_coco.errors import BadInput, Problem

# What `scaffold` leaves wherever the author still has to write something.
UNFINISHED = "TODO(inspect-coco)"

MAX_CONFIG_BYTES = 1 << 20
MAX_INSTRUCTION_BYTES = 16 << 20
MAX_NESTING = 50
MAX_YAML_NODES = 200_000

_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def read_text(path: Path, limit: int = MAX_CONFIG_BYTES) -> str:
    """The file as UTF-8, less a byte order mark, with its line ends as they are."""
    try:
        if path.exists() and not path.is_file():
            raise BadInput(Problem(path, "is not a regular file"))
        if path.stat().st_size > limit:
            raise BadInput(Problem(path, f"is larger than the limit of {limit >> 20} MiB"))
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise BadInput(Problem(path, f"cannot be read: {error.strerror}")) from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = "is not UTF-8 text; save the file as UTF-8"
        raise BadInput(Problem(path, cause, f"line {line}")) from error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except ValueError as error:
        raise BadInput(Problem(path, f"is not valid TOML: {error}")) from error
    except RecursionError as error:
        raise BadInput(Problem(path, "is nested too deeply")) from error


def read_yaml(path: Path) -> Any:
    text = read_text(path)
    try:
        _check_yaml_size(path, text)
        return yaml.load(text, _UniqueKeyLoader)
    except yaml.MarkedYAMLError as error:
        place = f"line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise BadInput(Problem(path, f"is not valid YAML: {error.problem}", place)) from error
    except (yaml.YAMLError, ValueError) as error:
        raise BadInput(Problem(path, f"is not valid YAML: {error}")) from error


def as_printed(name: str) -> str:
    """A file's name with the bytes that are not UTF-8 replaced, as in a sandbox's output."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def printable(text: str) -> str:
    """Text that cannot drive a terminal or break XML: colours go, other controls show as U+FFFD."""
    return _CONTROL.sub("\ufffd", _ESCAPE_SEQUENCE.sub("", text).replace("\r\n", "\n"))


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, which would drop a setting without a word."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    problem = f"the key {key.value!r} appears twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return node


def _check_yaml_size(path: Path, text: str) -> None:
    """Count nodes as aliases would expand them, without expanding anything."""
    sizes: dict[str | None, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    count = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, count))
            count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_nodes.pop()
            sizes[anchor] = count - start
        elif isinstance(event, yaml.AliasEvent):
            count += sizes.get(event.anchor, 1)
        else:
            count += 1
        if len(open_nodes) > MAX_NESTING:
            cause = f"is nested deeper than the limit of {MAX_NESTING} levels"
        elif count > MAX_YAML_NODES:
            cause = f"has more than {MAX_YAML_NODES:,} values once its aliases are expanded"
        else:
            continue
        mark = event.start_mark
        raise BadInput(Problem(path, cause, f"line {mark.line + 1}" if mark else ""))
