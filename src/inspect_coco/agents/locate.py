"""Find an agent's CLI on the host, in a form that a Linux sandbox can run."""

from __future__ import annotations

import hashlib
import os
import shutil
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from inspect_coco.sandboxes.request import PROGRAMS_DIR, Program

_ELF, _SCRIPT = b"\x7fELF", b"#!"
# These stand for many programs, and work only with the rest of their installation.
_LAUNCHERS = ("volta-shim", "mise", "snap")
_SAMPLE = 4 << 20


@dataclass(frozen=True)
class HostCli:
    file: Path
    # The file, or a folder with the companions that it needs.
    program: Program

    @property
    def inside(self) -> str:
        shared = self.program.path
        path = self.file.name if shared == self.file else self.file.relative_to(shared).as_posix()
        return f"{PROGRAMS_DIR}/{self.program.name}/{path}"

    @property
    def interpreter(self) -> Path | None:
        """What a script's first line names."""
        line = _start(self.file, 256).partition(b"\n")[0]
        words = os.fsdecode(line[2:]).split() if line.startswith(_SCRIPT) else []
        return Path(words[0]) if words else None

    @property
    def digest(self) -> str:
        """Tells one build from another without reading hundreds of megabytes."""
        with self.file.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            digest = hashlib.sha256(b"%d " % size + file.read(_SAMPLE))
            file.seek(max(0, size - _SAMPLE))
            digest.update(file.read())
        return digest.hexdigest()


def find_cli(name: str, packaged: str | None) -> HostCli | None:
    """Look on PATH, then at `packaged`: a Python package's name and a path in it."""
    on_path = shutil.which(name)
    files = [_unwrapped(Path(on_path).resolve(), name)] if on_path else []
    if packaged:
        package, _, inside = packaged.partition("/")
        if (spec := find_spec(package)) and spec.origin:
            files.append(Path(spec.origin).resolve().parent / inside)
    # A script is most often a version manager's shim, so a real binary comes first.
    for magic in (_ELF, _SCRIPT):
        for file in files:
            if file.name not in _LAUNCHERS and _start(file, len(magic)) == magic:
                return HostCli(file, Program(name, _installation(file, name)))
    return None


def _unwrapped(file: Path, name: str) -> Path:
    """npm installs a script that starts the binary in a package for this platform."""
    package = _npm_package(file)
    if not package or _start(file, len(_ELF)) == _ELF:
        return file
    machine = os.uname().machine
    ours = (machine, {"x86_64": "x64", "aarch64": "arm64"}.get(machine, machine))
    folders = [package, *sorted(package.parent.glob(f"{package.name}-linux-*"))]
    binaries = [
        found.resolve()
        for folder in folders
        for found in sorted(folder.rglob(name))
        if _start(found, len(_ELF)) == _ELF
        and any(word in str(found.relative_to(package.parent)) for word in ours)
    ]
    return min(binaries, key=lambda found: "-musl" in found.parent.name, default=file)


def _installation(file: Path, name: str) -> Path:
    above = file.parent.parent
    if (above / f"{name}-package.json").is_file():
        return above
    if (package := _npm_package(file)) and _start(file, len(_SCRIPT)) == _SCRIPT:
        return package
    # An installer's folder for one version. Any other folder may hold the user's own files.
    is_version = above.name == name and file.parent.name.lstrip("v")[:1].isdigit()
    return file.parent if is_version else file


def _npm_package(file: Path) -> Path | None:
    inside = (folder for folder in file.parents if "node_modules" in folder.parent.parts)
    return next((folder for folder in inside if (folder / "package.json").is_file()), None)


def _start(file: Path, size: int) -> bytes:
    try:
        with file.open("rb") as opened:
            return opened.read(size)
    except OSError:
        return b""
