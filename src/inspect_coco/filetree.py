"""A checked listing of a folder that will be copied into a sandbox."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from inspect_coco.errors import BadInput, Problem

MAX_FILES = 200_000
MAX_BYTES = 4 << 30
MAX_DEPTH = 100
# When looking for tasks.
NEVER_SEARCHED = {".git", ".venv", "venv", "node_modules", "__pycache__", "__MACOSX"}

# What macOS, Windows and Python drop into folders unasked. `._test_x.py` breaks test discovery.
_LITTER = {".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini", "__pycache__", ".pytest_cache"}


@dataclass(frozen=True)
class Entry:
    """A file, folder or link. `path` is its place in the tree, `source` its place on the host."""

    path: str
    source: Path
    mode: int
    size: int = 0
    link: str | None = None

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_dir(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @cached_property
    def sha256(self) -> str:
        with self.source.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class FileTree:
    """Entries in sorted order, each folder before its contents."""

    entries: tuple[Entry, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.entries)

    @cached_property
    def files(self) -> dict[str, Entry]:
        return {entry.path: entry for entry in self.entries if entry.is_file}

    @cached_property
    def digest(self) -> str:
        """Changes with any name, byte, link or executable bit, and not with the umask."""
        digest = hashlib.sha256()
        for entry in self.entries:
            content = (entry.sha256, entry.mode & stat.S_IXUSR) if entry.is_file else entry.link
            digest.update(ascii((entry.path, content)).encode())
        return digest.hexdigest()


def scan(
    folder: Path, *, within: Path | None = None, skip: Callable[[Path], bool] | None = None
) -> FileTree:
    """List `folder`, which may be missing, leaving out what `skip` names.

    A link that stays in `folder` is kept as a link. One that leads elsewhere in `within`
    (default: `folder`) would dangle in the sandbox, so it stands for its target. Any other
    is refused, since it would carry a host file into the sandbox.
    """
    if not os.path.lexists(folder):
        return FileTree()
    boundary = (within or folder).resolve()
    top = Path(os.path.realpath(folder))
    if not top.is_relative_to(boundary):
        raise BadInput(Problem(folder, f"is a link that leads out of {boundary.name}/"))
    if not top.is_dir():
        raise BadInput(Problem(folder, "must be a folder"))
    problems: list[Problem] = []

    def walk(parent: Path, prefix: str, root: Path) -> Iterator[Entry]:
        if prefix.count("/") > MAX_DEPTH:
            raise BadInput(Problem(folder, f"is nested deeper than {MAX_DEPTH} folders"))
        for name in sorted(os.listdir(parent)):
            source, path, inner_root = parent / name, prefix + name, root
            if name in _LITTER or name.startswith("._") or (skip and skip(source)):
                continue
            status = source.lstat()
            if stat.S_ISLNK(status.st_mode):
                target, link = Path(os.path.realpath(source)), os.readlink(source)
                if not target.is_relative_to(boundary):
                    cause = f"is a link that leads out of {boundary.name}/; copy the file in"
                    problems.append(Problem(source, cause))
                    continue
                if target.is_relative_to(root):
                    link = os.path.relpath(target, parent) if os.path.isabs(link) else link
                    yield Entry(path, source, status.st_mode, link=link)
                    continue
                if parent.is_relative_to(target):
                    problems.append(Problem(source, "is a link to a folder that holds it"))
                    continue
                if skip and skip(target):
                    problems.append(Problem(source, "is a link to a file that is kept hidden"))
                    continue
                source, status, inner_root = target, target.stat(), target
            if stat.S_ISDIR(status.st_mode):
                yield Entry(path, source, status.st_mode)
                yield from walk(source, path + "/", inner_root)
            elif not stat.S_ISREG(status.st_mode):
                problems.append(Problem(source, "is not a file, folder or link"))
            elif not os.access(source, os.R_OK):
                problems.append(Problem(source, "cannot be read: Permission denied"))
            else:
                yield Entry(path, source, status.st_mode, status.st_size)

    entries: list[Entry] = []
    size = 0
    try:
        for entry in walk(top, "", top):
            entries.append(entry)
            size += entry.size
            if len(entries) > MAX_FILES or size > MAX_BYTES:
                cause = f"is past the limit of {MAX_FILES:,} files or {MAX_BYTES >> 30} GiB"
                raise BadInput(Problem(folder, cause))
    except OSError as error:
        problems.append(Problem(Path(error.filename), f"cannot be read: {error.strerror}"))
    if problems:
        raise BadInput(*problems)
    return FileTree(tuple(entries))
