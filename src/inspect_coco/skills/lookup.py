"""Resolve a suite's `skill` key."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from inspect_coco.errors import BadInput, Problem, did_you_mean
from inspect_coco.skills import layout
from inspect_coco.skills.bundle import (
    Bundle,
    load_bundle,
    load_skill,
    plugin_bundle,
    skill_bundle,
    with_one_under_test,
)
from inspect_coco.skills.document import read_document
from inspect_coco.skills.layout import ENTRY_FILE, Plugin

Names = dict[str, list[Path]]


def find_skill(reference: str, start: Path, plugins: dict[Path, Bundle] | None = None) -> Bundle:
    """Load what `reference` names, seen from the suite's folder `start`.

    A skill in a plugin brings the whole plugin, whose shared files and routers it may need.
    Pass one `plugins` dict for many suites, and each plugin is listed and hashed only once.
    """
    plugins = {} if plugins is None else plugins
    path = locate(reference, start, visible_names(layout.real(start)))
    if not layout.is_entry(path):
        return load_bundle(path)
    # The suite's own plugin may hold the skill through a link.
    for folder in (path.parent, layout.real(start)):
        if (plugin := layout.nearest_plugin(folder)) and path in plugin.entries:
            if plugin.root not in plugins:
                plugins[plugin.root] = plugin_bundle(plugin)
            return with_one_under_test(plugins[plugin.root], path)
    return skill_bundle(path)


def locate(reference: str, start: Path, tables: Iterable[Names]) -> Path:
    """A skill's entry file, or the folder of a plugin or of several skills."""
    if not reference.strip() or "\0" in reference:
        raise BadInput(Problem(repr(reference), "is not a skill's name or path"))
    start = layout.real(start)
    path = start / os.path.expanduser(reference.replace("\\", "/"))
    if layout.is_entry(file := layout.real(path.parent) / path.name):
        return file
    folder = layout.real(path)
    if layout.is_entry(folder / ENTRY_FILE):
        return folder / ENTRY_FILE
    is_path = reference in (".", "..") or "/" in reference or "\\" in reference
    # A bare word is a name first: a task may well be called after the skill it tests.
    if is_path and os.path.exists(folder):
        return folder

    known: set[str] = set()
    for names in tables:
        if reference in names:
            return _only(names[reference], reference, start)
        known.update(names)
    if is_path:
        hint = did_you_mean(path.name, known)
        cause = f"this path does not exist, seen from the suite's folder{hint}"
    else:
        hint = did_you_mean(reference, known) or "; give its path from the suite's folder"
        cause = f"no skill in the enclosing plugin or project has this name{hint}"
    raise BadInput(Problem(repr(reference), cause))


def visible_names(start: Path) -> Iterator[Names]:
    """What each name stands for, seen from `start`. The first table that holds a name decides."""
    for entries, plugin in _scopes(start):
        claims = [_names(entry, plugin) for entry in entries]
        for names in zip(*claims, strict=True):
            table: Names = {}
            for name, entry in zip(names, entries, strict=True):
                if name:
                    table.setdefault(name, []).append(entry)
            yield table
        if plugin:
            yield {plugin.name: [plugin.root]}


def _scopes(start: Path) -> Iterator[tuple[list[Path], Plugin | None]]:
    """Groups of skills, the nearest first. Only a project is searched to its full depth."""
    for folder in layout.enclosing_folders(start):
        if plugin := layout.read_plugin(folder):
            yield list(plugin.entries), plugin
        if layout.is_entry(folder / ENTRY_FILE):
            yield [folder / ENTRY_FILE], None
        homes = [folder / home for home in layout.SKILL_HOMES]
        yield layout.find_entries(*homes), None
        if layout.is_project(folder):
            yield layout.find_entries(folder), None
        elif folder == start or os.path.isdir(folder / "evals"):
            yield layout.find_entries(*folder.glob(f"*/{ENTRY_FILE}"), *folder.glob("*.md")), None


def _names(entry: Path, plugin: Plugin | None) -> tuple[str, str, str, str]:
    """What a skill answers to, the strongest claim first."""
    on_disk = layout.own_name(entry)
    try:
        name = read_document(entry).name
    except BadInput:
        name = ""  # Reported when this skill is loaded; it must not hide the others.
    if not plugin:
        return name, "", on_disk, ""
    return name, plugin.aliases.get(entry, ""), on_disk, f"{plugin.name}:{name or on_disk}"


def _only(matches: list[Path], reference: str, start: Path) -> Path:
    if len(matches) > 1 and len({load_skill(entry).files.digest for entry in matches}) > 1:
        paths = ", ".join(os.path.relpath(entry, start) for entry in matches)
        cause = f"several skills have this name; give one of these paths: {paths}"
        raise BadInput(Problem(repr(reference), cause))
    return matches[0]
