"""Arrange a sandbox's contents as mounts.

The root is writable, so that a task may use any path. A folder there could be renamed and replaced,
and with it the Python or the libraries below. So every folder on the way to a shared path is either
a mount point, which cannot be renamed, or lies in a read-only mount.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath as Inside

from inspect_coco.sandboxes.bwrap.contents import Contents

_ROOT = Inside("/")


@dataclass(frozen=True)
class Mounts:
    options: list[str]
    # Options that make folders read-only, once they have been filled.
    seal: list[str]
    writable: list[str]


def views(shared: dict[str, str], path: str) -> list[str]:
    """Everywhere that a real path of the host shows inside."""
    return [
        str(target / Inside(path).relative_to(source))
        for target, source in shared.items()
        if Inside(path).is_relative_to(source)
    ]


def arrange(contents: Contents, workdir: str, hidden: Iterable[str], size: list[str]) -> Mounts:
    """`size` is the option that caps a writable mount."""
    shared = {Inside(target): source for target, source in contents.shared.items()}
    masks = {
        Inside(view): os.path.isdir(path)
        for path in hidden
        for view in views(contents.shared, path)
    }
    work = Inside(workdir)
    _make_room(shared, work)
    mounts = {target: ["--ro-bind", source] for target, source in shared.items()}
    sealed = set()
    for mask, is_folder in sorted(masks.items()):
        # It needs no cover if an outer one, or the room made for the workdir, took it away.
        nearest = next((path for path in (mask, *mask.parents) if path in mounts), None)
        if nearest in shared and nearest not in sealed:
            mounts[mask] = ["--tmpfs"] if is_folder else ["--ro-bind", "/dev/null"]
            if is_folder:
                sealed.add(mask)

    wanted = [work, *map(Inside, contents.writable)]
    writable = {folder for path in wanted for folder in (path, *path.parents)}
    # Between the workdir and a system folder around it, nothing may be added or replaced.
    system = {*map(Inside, contents.shared), Inside("/etc")}
    writable -= {folder for folder in work.parents if system & {folder, *folder.parents}}
    mounts[_ROOT] = [*size, "--tmpfs"]
    paths = [*mounts, *map(Inside, [*contents.files, *contents.links])]
    for path in paths:
        for folder in reversed(path.parents):
            if folder in writable:
                mounts[folder] = [*size, "--tmpfs"]
                continue
            if folder not in mounts:
                mounts[folder] = ["--tmpfs"]
                sealed.add(folder)
            break
    if not writable.issuperset(work.parents):
        mounts[work] = [*size, "--tmpfs"]
    mounts[Inside("/proc")] = ["--proc"]
    mounts[Inside("/dev")] = ["--dev"]
    mounts[Inside("/dev/shm")] = [*size, "--tmpfs"]
    # A read-only /proc keeps one command from writing to another's memory.
    sealed |= {Inside("/proc"), Inside("/dev")}

    # Left to itself, bubblewrap would make some of the parents for their owner only.
    folders = writable.union(*(path.parents for path in paths))
    steps = {folder: ["--dir"] for folder in folders} | mounts
    options = [word for path in sorted(steps) for word in (*steps[path], str(path))]
    for link, target in contents.links.items():
        options += ["--symlink", target, link]
    return Mounts(
        options,
        [word for path in sorted(sealed - writable) for word in ("--remount-ro", str(path))],
        [*map(str, sorted(writable)), "/dev/shm"],
    )


def _make_room(shared: dict[Inside, str], workdir: Inside) -> None:
    """No folder can be made in a read-only mount, so share those on the way entry by entry."""
    for folder in reversed(workdir.parents):
        if (source := shared.pop(folder, None)) and os.path.isdir(source):
            for entry in os.scandir(source):
                # Mounting a link would share what it points to, wherever that is.
                real = os.path.realpath(entry)
                if real.startswith(f"{source}/") or (real.startswith("/usr/") and entry.is_dir()):
                    shared[folder / entry.name] = real
    shared.pop(workdir, None)
    for target in [target for target in shared if not os.path.exists(shared[target])]:
        del shared[target]
