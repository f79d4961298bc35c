"""Skills and plugins as the files that get installed."""

from __future__ import annotations

import glob
import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from inspect_coco.errors import BadInput, Problem, did_you_mean
from inspect_coco.filetree import Entry, FileTree
from inspect_coco.skills import layout
from inspect_coco.skills.document import read_document
from inspect_coco.skills.hidden import visible_files
from inspect_coco.skills.layout import ENTRY_FILE, Plugin


@dataclass(frozen=True)
class Skill:
    """`files` is rooted at the skill's folder, and holds `source` as `SKILL.md`."""

    name: str
    folder_name: str
    description: str
    source: Path
    files: FileTree
    front_matter_problem: str | None


@dataclass(frozen=True)
class Bundle:
    """What one `--skill PATH`, or a suite's `skill`, stands for.

    `files` is the whole plugin, or the one skill, or each skill under its `folder_name`.
    """

    name: str
    root: Path
    is_plugin: bool
    skills: tuple[Skill, ...]
    under_test: tuple[Skill, ...]
    files: FileTree

    @cached_property
    def digest(self) -> str:
        """Changes with what the agent gets. Folders don't count: a run may leave empty ones."""
        content = FileTree(tuple(entry for entry in self.files.entries if not entry.is_dir))
        names = [[skill.folder_name for skill in group] for group in (self.skills, self.under_test)]
        return hashlib.sha256(ascii((content.digest, names)).encode()).hexdigest()


def under_test(bundles: Sequence[Bundle]) -> list[Skill]:
    return [skill for bundle in bundles for skill in bundle.under_test]


def load_bundle(path: Path) -> Bundle:
    """Load a skill's folder or entry file, a plugin or its manifest, or a folder of skills."""
    if layout.is_entry(path):
        return skill_bundle(layout.real(path.parent) / path.name)
    root = layout.real(path)
    if root.name == "plugin.json" and root.parent.name in layout.MANIFEST_FOLDERS:
        root = root.parent.parent
    if not os.path.isdir(root):
        raise BadInput(Problem(path, _why_no_folder(root)))
    plugin = layout.read_plugin(root)
    entries = plugin.entries if plugin else layout.find_entries(root)
    if not entries:
        raise BadInput(Problem(path, f"holds no skill: no {ENTRY_FILE} or *.skill.md file"))
    if plugin:
        return plugin_bundle(plugin)
    if root / ENTRY_FILE in entries:
        return skill_bundle(root / ENTRY_FILE)
    entries = layout.outermost(entries)
    if plugin := _plugin_below(root, entries):
        return plugin_bundle(plugin)
    skills = _distinct(map(load_skill, entries))
    files = skills[0].files if len(skills) == 1 else _side_by_side(skills)
    return Bundle(root.name, root, False, skills, skills, files)


def skill_bundle(entry: Path) -> Bundle:
    skill = load_skill(entry)
    return Bundle(skill.name, entry.parent, False, (skill,), (skill,), skill.files)


def plugin_bundle(plugin: Plugin) -> Bundle:
    skills = _distinct(map(load_skill, layout.outermost(plugin.entries)))
    folders = [entry.parent for entry in plugin.entries]
    files = visible_files(plugin.root, within=_link_boundary(plugin.root), skills=folders)
    return Bundle(plugin.name, plugin.root, True, skills, skills, files)


def with_one_under_test(bundle: Bundle, entry: Path) -> Bundle:
    """A sub-skill is installed beside the others, so that an agent is offered it."""
    named = load_skill(entry)
    others = [skill for skill in bundle.skills if skill.source != entry]
    skills = _distinct([named, *others])
    under_test = tuple(skill for skill in skills if skill.source == entry)
    return replace(bundle, skills=skills, under_test=under_test)


def load_skill(entry: Path) -> Skill:
    document, on_disk = read_document(entry), layout.own_name(entry)
    return Skill(
        name=document.name or on_disk,
        folder_name=safe_name(on_disk),
        description=document.description,
        source=entry,
        files=_skill_files(entry),
        front_matter_problem=document.problem,
    )


def safe_name(name: str) -> str:
    """One path component that needs no quoting. Cut so as to fit 255 bytes in any script."""
    return (
        re.sub(r"[^\w.-]+", "-", name).encode()[:120].decode(errors="ignore").strip(".-") or "skill"
    )


def _plugin_below(root: Path, entries: Sequence[Path]) -> Plugin | None:
    """A marketplace's plugin. Its skills, installed loose, would lack the files they share."""
    read = cache(layout.read_plugin)
    owners = {}
    for entry in entries:
        plugin = layout.nearest_plugin(entry.parent, read)
        below = plugin and root in plugin.root.parents and entry in plugin.entries
        owners[plugin.root if plugin and below else entry.parent] = plugin if below else None
    if len(owners) > 1 and any(owners.values()):
        paths = ", ".join(os.path.relpath(folder, root) for folder in owners)
        raise BadInput(Problem(root, f"holds plugins, which are given one by one: {paths}"))
    return next(iter(owners.values()))


def _distinct(candidates: Iterable[Skill]) -> tuple[Skill, ...]:
    """Copies of one skill, as kept for several agents, count once."""
    skills: dict[str, Skill] = {}
    for skill in candidates:
        rival = skills.get(skill.folder_name)
        if rival and rival.name != skill.name:
            skill = replace(skill, folder_name=safe_name(skill.name))
        rival = skills.setdefault(skill.folder_name, skill)
        if rival is not skill and rival.files.digest != skill.files.digest:
            cause = f"would be installed under the same name as {rival.source}; rename one of them"
            raise BadInput(Problem(skill.source, cause))
    return tuple(sorted(skills.values(), key=lambda skill: skill.folder_name))


def _skill_files(entry: Path) -> FileTree:
    folder = entry.parent
    # A *.skill.md file shares its folder with other skills, which are no part of it.
    others = [] if entry.name == ENTRY_FILE else layout.find_entries(folder)
    leave_out = [
        other.parent if other.name == ENTRY_FILE and other.parent != folder else other
        for other in others
        if other != entry
    ]
    tree = visible_files(
        folder, within=_link_boundary(folder), skills=[folder], leave_out=leave_out
    )
    if all(item.path != entry.name for item in tree.entries):
        raise BadInput(Problem(entry, "is a link to a file that is kept from the agent"))
    status = entry.stat()
    entries = [item for item in tree.entries if item.path not in (entry.name, ENTRY_FILE)]
    entries.append(Entry(ENTRY_FILE, entry, status.st_mode, status.st_size))
    return FileTree(tuple(sorted(entries, key=lambda item: item.path.split("/"))))


def _link_boundary(folder: Path) -> Path:
    """Links may lead to shared files anywhere in the project, and nowhere else."""
    return [folder, *filter(layout.is_project, layout.enclosing_folders(folder))][-1]


def _side_by_side(skills: Sequence[Skill]) -> FileTree:
    entries = []
    for skill in skills:
        folder = skill.source.parent
        entries.append(Entry(skill.folder_name, folder, folder.stat().st_mode))
        entries += [
            replace(item, path=f"{skill.folder_name}/{item.path}") for item in skill.files.entries
        ]
    return FileTree(tuple(entries))


def _why_no_folder(path: Path) -> str:
    if os.path.exists(path):
        return f"is not a skill: give a folder, a {ENTRY_FILE} or a *.skill.md file"
    siblings = glob.glob("*", root_dir=path.parent)
    return "does not exist" + did_you_mean(path.name, siblings)
