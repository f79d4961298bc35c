"""Where skills lie: in a plugin, by its manifest, or anywhere below a folder."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from inspect_coco.errors import BadInput, Problem
from inspect_coco.skills.hidden import is_hidden
from inspect_coco.skills.jsonfile import read_json

ENTRY_FILE = "SKILL.md"
MANIFEST_FOLDERS = (".cortex-plugin", ".claude-plugin")
SKILL_HOMES = (
    "skills",
    ".cortex/skills",
    ".claude/skills",
    ".agents/skills",
    ".codex/skills",
    ".snowflake/cortex/skills",
)
_SINGLE_FILE_SUFFIX = ".skill.md"


@dataclass(frozen=True)
class Plugin:
    """`entries` are its skills' entry files, and `aliases` the names its manifest gives them."""

    name: str
    root: Path
    entries: tuple[Path, ...]
    aliases: dict[Path, str]


def real(path: Path) -> Path:
    """Unlike `Path.resolve` before Python 3.13, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def is_entry(path: Path) -> bool:
    named = path.name == ENTRY_FILE or path.name.lower().endswith(_SINGLE_FILE_SUFFIX)
    return named and not path.name.startswith(".") and os.path.isfile(path)


def own_name(entry: Path) -> str:
    """The name that a skill has on disk."""
    if entry.name == ENTRY_FILE:
        return entry.parent.name
    return entry.name[: -len(_SINGLE_FILE_SUFFIX)]


def find_entries(*places: Path) -> list[Path]:
    """The entry files at or below `places`, in real folders, less those that belong to evals."""
    found: list[Path] = []
    seen: set[Path] = set()
    pending = list(reversed(places))
    while pending:
        path = pending.pop()
        if is_entry(path):
            found.append(real(path.parent) / path.name)
        elif os.path.isdir(path) and (folder := real(path)) not in seen:
            seen.add(folder)
            pending.extend(sorted(_worth_a_look(folder), reverse=True))
    return list(dict.fromkeys(found))


def outermost(entries: Iterable[Path]) -> list[Path]:
    """Leave out sub-skills, which are installed as files of the skill that holds them."""
    entries = list(entries)
    folders = {entry.parent for entry in entries if entry.name == ENTRY_FILE}
    return [entry for entry in entries if folders.isdisjoint(entry.parent.parents)]


def read_plugin(root: Path) -> Plugin | None:
    """The plugin whose manifest is in `root`. With both manifests, Cortex Code's names it."""
    manifests = _manifests(root)
    if not manifests:
        return None
    names: list[str] = []
    places: list[Path] = []
    aliases: dict[Path, str] = {}
    for path in manifests:
        manifest = read_json(path)
        if not isinstance(manifest, dict):
            raise BadInput(Problem(path, "must be a JSON object"))
        if isinstance(name := manifest.get("name"), str) and name.strip():
            names.append(name.strip())
        listed = list(_listed_skills(path, manifest.get("skills")))
        for place, alias in listed:
            places.append(place)
            if alias and (entries := outermost(find_entries(place))):
                aliases.setdefault(entries[0], alias)
        # Claude Code adds the listed folders to the default one; Cortex Code replaces it.
        if not listed or path.parent.name == ".claude-plugin":
            places.append(root / "skills")
    entries = find_entries(*places) or find_entries(root)
    return Plugin(names[0] if names else root.name, root, tuple(entries), aliases)


def nearest_plugin(
    folder: Path, read: Callable[[Path], Plugin | None] = read_plugin
) -> Plugin | None:
    """The plugin at or above `folder`. A skill that lies in it need not be one of its own."""
    return next(filter(None, map(read, enclosing_folders(folder))), None)


def enclosing_folders(start: Path) -> Iterator[Path]:
    """`start` and the folders above it, up to the top of its repository and short of home."""
    home = real(Path(os.path.expanduser("~")))
    yield start
    for below, folder in zip((start, *start.parents), start.parents[:-1], strict=False):
        if os.path.exists(below / ".git") or home.is_relative_to(folder):
            return
        yield folder


def is_project(folder: Path) -> bool:
    return any(os.path.exists(folder / name) for name in (".git", *MANIFEST_FOLDERS))


def _manifests(root: Path) -> list[Path]:
    paths = (root / folder / "plugin.json" for folder in MANIFEST_FOLDERS)
    return [path for path in paths if os.path.lexists(path)]


def _listed_skills(manifest: Path, value: object) -> Iterator[tuple[Path, str]]:
    """Paths and names from a path, a list of paths, or a list of `{name, path}`."""
    root = manifest.parent.parent
    for item in value if isinstance(value, list) else [value]:
        path, name = (item.get("path"), item.get("name")) if isinstance(item, dict) else (item, "")
        if not isinstance(path, str):
            continue
        place = Path(os.path.normpath(root / path.replace("\\", "/")))
        if "\0" in path or not place.is_relative_to(root):
            raise BadInput(Problem(manifest, f"{path!r} lies outside the plugin", "skills"))
        yield place, name if isinstance(name, str) else ""


def _worth_a_look(folder: Path) -> Iterator[Path]:
    try:
        children = list(os.scandir(folder))
    except OSError:
        return
    for child in children:
        if child.name.lower().endswith("skill.md"):
            yield folder / child.name
        elif child.name != "node_modules" and (child.is_symlink() or child.is_dir()):
            path = folder / child.name
            # A link is followed only to a skill, so a search never wanders over the disk.
            if is_entry(path / ENTRY_FILE):
                if child.name.lower() != "evals" or folder.name == "skills":
                    yield path
            elif not child.is_symlink() and not is_hidden(path):
                yield path
