"""Decide which skills get a suite, and why the others don't."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from inspect_coco.errors import BadInput, Problem, did_you_mean
from inspect_coco.skills import layout
from inspect_coco.skills.document import Document, read_document
from inspect_coco.skills.layout import Plugin
from inspect_coco.skills.scaffold.ignores import ignored_by, read_rules
from inspect_coco.skills.scaffold.outline import Outline, read_outline


@dataclass(frozen=True)
class Found:
    entry: Path
    document: Document
    outline: Outline
    plugin: Plugin | None

    @property
    def names(self) -> list[str]:
        """Its names in the manifest, in the front matter and on disk."""
        alias = self.plugin.aliases.get(self.entry) if self.plugin else None
        return [name for name in (alias, self.document.name, layout.own_name(self.entry)) if name]


@dataclass(frozen=True)
class Choice:
    """`leaves` also holds those that `--skill` passed over. `notes` explain each skill left out."""

    chosen: list[Found]
    leaves: list[Found]
    notes: list[Problem]


def choose_skills(folder: Path, wanted: Sequence[str], ignore: Sequence[str]) -> Choice:
    root = layout.real(folder)
    if not os.path.isdir(root):
        raise BadInput(Problem(folder, "is not a folder"))
    found, notes = _read_skills(root, ignore)
    if not found and not notes:
        return Choice([], [], [Problem(folder, "holds no SKILL.md or *.skill.md file")])
    known = {name for skill in found for name in skill.names}
    if unknown := [name for name in wanted if name not in known]:
        causes = (f"no skill is named {name!r}{did_you_mean(name, known)}" for name in unknown)
        return Choice([], [], notes + [Problem("--skill", cause) for cause in causes])

    chosen, leaves = [], []
    originals: dict[tuple[str, Document, Path | None], Path] = {}
    for skill in found:
        named = any(name in wanted for name in skill.names)
        plugin = skill.plugin
        identity = (skill.names[0], skill.document, plugin.root if plugin else None)
        if skill.outline.is_router:
            reason = "it routes to other skills"
        elif (
            plugin
            and skill.entry not in plugin.entries
            and plugin.root.is_relative_to(root)
            and not named
        ):
            reason = f"the plugin {plugin.name!r} does not list it; name it with --skill"
        elif (original := originals.setdefault(identity, skill.entry)) != skill.entry:
            reason = f"it is a copy of {os.path.relpath(original)}"
        else:
            reason = ""
            leaves.append(skill)
        if named or not wanted:
            if reason:
                notes.append(Problem(skill.entry, f"skipped: {reason}"))
            else:
                chosen.append(skill)
    return Choice(chosen, leaves, notes)


def _read_skills(root: Path, ignore: Sequence[str]) -> tuple[list[Found], list[Problem]]:
    rules, read_plugin = read_rules(root, ignore), cache(layout.read_plugin)
    plugin = read_plugin(root)
    found, notes = [], []
    problems: list[Problem] = []
    for entry in layout.find_entries(*(plugin.entries if plugin else ()), root):
        if pattern := ignored_by(entry, rules):
            notes.append(Problem(entry, f"skipped: it matches the ignore pattern {pattern!r}"))
            continue
        try:
            document = read_document(entry)
            above = layout.nearest_plugin(entry.parent, read_plugin)
        except BadInput as error:
            problems += error.problems
        else:
            found.append(Found(entry, document, read_outline(document.body), above))
    if problems:
        raise BadInput(*problems)
    return found, notes
