"""Decide where skills and plugins go under a CLI's home folder, and pack them byte for byte."""

from __future__ import annotations

import posixpath
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from inspect_coco.box.archive import Member, members
from inspect_coco.filetree import Entry
from inspect_coco.skills import Bundle, Skill
from inspect_coco.skills.bundle import safe_name
from inspect_coco.skills.document import read_document
from inspect_coco.skills.jsonfile import read_json
from inspect_coco.skills.layout import ENTRY_FILE, real


@dataclass(frozen=True)
class Layout:
    """Folders are relative to the home folder."""

    skills: str
    plugins: str
    # The host folders in which the CLI itself finds a plugin's skills. None if it cannot load it.
    plugin_folders: Callable[[Bundle], Sequence[Path] | None]
    # Through a link, a skill still reaches the files that its plugin shares.
    follows_links: bool = True


@dataclass(frozen=True)
class Placed:
    skill: Skill
    folder: str
    # The plugin through which the CLI finds it, if it is not in the skills folder.
    plugin: Bundle | None
    under_test: bool

    @cached_property
    def body(self) -> str:
        return read_document(self.skill.source).body.strip()

    def is_shown_in(self, output: str) -> bool:
        """Whether this is the start of the skill's file. Skills may share a first line."""
        first = self.body.partition("\n")[0].strip()[:200]
        lines = (line for line in output.splitlines() if "name:" in line)
        names = (line.partition("name:")[2].strip(" \t'\"") for line in lines)
        return first in output and self.skill.name in names


@dataclass(frozen=True)
class Placement:
    members: tuple[Member, ...]
    # What these replace, should the image have something there.
    folders: tuple[str, ...]
    skills: tuple[Placed, ...]
    # The plugins for the CLI to load.
    plugins: tuple[str, ...]


def place(bundles: Sequence[Bundle], layout: Layout) -> Placement:
    packed: list[Member] = []
    folders, skills, plugins = [], [], []
    for bundle in bundles:
        root, found = f"{layout.plugins}/{safe_name(bundle.name)}", {}
        if bundle.is_plugin:
            # A suite may name several skills of one plugin.
            packed += () if root in folders else members(bundle.files, root)
            folders.append(root)
            if (searched := layout.plugin_folders(bundle)) is not None:
                plugins.append(root)
                found = _children(bundle, searched)
        for skill in bundle.skills:
            under_test = skill in bundle.under_test
            if inside := found.get(real(skill.source)):
                skills.append(Placed(skill, f"{root}/{inside}", bundle, under_test))
                continue
            folder = f"{layout.skills}/{skill.folder_name}"
            folders.append(folder)
            skills.append(Placed(skill, folder, None, under_test))
            if layout.follows_links and (inside := _folder_in_plugin(bundle, skill)):
                link = posixpath.relpath(f"/{root}/{inside}", f"/{layout.skills}")
                packed.append(Member(folder, Entry(folder, bundle.root, stat.S_IFLNK, link=link)))
            else:
                packed += members(skill.files, folder)
    return Placement(tuple(packed), tuple(folders), tuple(skills), tuple(dict.fromkeys(plugins)))


def manifest(bundle: Bundle, *manifest_folders: str) -> dict[str, object]:
    """The first of these manifests that the plugin has."""
    paths = (bundle.root / folder / "plugin.json" for folder in manifest_folders)
    found = next((read_json(path) for path in paths if path.is_file()), None)
    return found if isinstance(found, dict) else {}


def listed_skills(bundle: Bundle, *manifest_folders: str) -> list[object]:
    value = manifest(bundle, *manifest_folders).get("skills", [])
    return value if isinstance(value, list) else [value]


def _children(bundle: Bundle, folders: Sequence[Path]) -> dict[Path, str]:
    """Entry files one level below the folders, and where each one's folder is in the plugin."""
    return {
        real(entry): posixpath.relpath(entry.parent, bundle.root)
        for folder in folders
        for entry in folder.glob(f"*/{ENTRY_FILE}")
    }


def _folder_in_plugin(bundle: Bundle, skill: Skill) -> str | None:
    if bundle.is_plugin and skill.source.name == ENTRY_FILE:
        path = posixpath.relpath(skill.source, bundle.root)
        if path in bundle.files.files:
            return posixpath.dirname(path) or "."
    return None
