"""Read a SKILL.md: its front matter, as loosely as agents do, and its body."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from inspect_coco.text import MAX_INSTRUCTION_BYTES, read_text

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_MAX_FRONT_MATTER = 1 << 16
_KEYS = ("name", "description", "user-invocable", "disable-model-invocation", "paths")


@dataclass(frozen=True)
class Document:
    """`name` and `description` are empty when missing. `problem` says what may hide the skill."""

    name: str
    description: str
    body: str
    problem: str | None
    # The front matter's top-level keys. A value that is not text is empty.
    fields: Mapping[str, str] = field(default_factory=dict, hash=False)

    @property
    def is_for_users(self) -> bool:
        return self.fields.get("user-invocable", "").lower() not in ("false", "no", "off")


def read_document(path: Path) -> Document:
    return parse_document(read_text(path, MAX_INSTRUCTION_BYTES))


def parse_document(text: str) -> Document:
    text = re.sub(r"\r\n?", "\n", text)
    match = _FRONT_MATTER.match(text)
    if not match:
        return Document("", "", text, "it has no front matter between two --- lines")
    block, problem = match[1][:_MAX_FRONT_MATTER], None
    fields = _yaml_fields(block)
    if fields is None:
        fields = {key: _loose_field(block, key) for key in _KEYS if f"\n{key}" in f"\n{block}"}
        problem = "its front matter is not valid YAML; put quotes around values that hold ': '"
    name, description = fields.get("name", ""), fields.get("description", "")
    if not text.startswith("---"):
        problem = "its front matter does not start on the first line"
    elif not description:
        problem = "its front matter has no description"
    elif not name:
        problem = "its front matter has no name"
    return Document(name, description, text[match.end() :], problem, fields)


def _yaml_fields(block: str) -> dict[str, str] | None:
    """Top-level text values. Nodes are read, not built, so `name: 007` stays as typed."""
    try:
        node = yaml.compose(block, yaml.SafeLoader)
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError):
        return None
    if not isinstance(node, yaml.MappingNode):
        return None if node else {}
    return {
        key.value: value.value.strip() if isinstance(value, yaml.ScalarNode) else ""
        for key, value in node.value
        if isinstance(key, yaml.ScalarNode) and not value.tag.endswith(":null")
    }


def _loose_field(block: str, key: str) -> str:
    """One key with its indented lines: as YAML if that part is valid, else as plain text."""
    match = re.search(rf"^{key}[ \t]*:(.*(?:\n+[ \t].*)*)", block, re.MULTILINE)
    if not match:
        return ""
    plain = " ".join(match[1].split())
    return (_yaml_fields(match[0]) or {}).get(key) or re.sub(r"""^(["'])(.*)\1$""", r"\2", plain)
