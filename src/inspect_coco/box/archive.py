"""Files on their way into a sandbox, as one tar archive that every epoch can reuse."""

from __future__ import annotations

import hashlib
import io
import stat
import tarfile
import tempfile
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from inspect_coco.errors import EpochError
from inspect_coco.filetree import Entry, FileTree

CHUNK = 16 << 20
_IN_MEMORY = 256 << 10
_MAX_SCRIPT = 4 << 20
# Long past, so that any later write shows in the file's time.
_MTIME = 1_577_836_800
_BOM = b"\xef\xbb\xbf"


@dataclass(frozen=True)
class Member:
    """A host file, folder or link, or bytes of our own."""

    path: str
    source: Entry | bytes
    mode: int = 0o644

    @property
    def is_file(self) -> bool:
        return isinstance(self.source, bytes) or self.source.is_file

    @property
    def sha256(self) -> str:
        source = self.source
        return hashlib.sha256(source).hexdigest() if isinstance(source, bytes) else source.sha256


def members(tree: FileTree, prefix: str = "", *, mend_scripts: bool = False) -> Iterator[Member]:
    """The tree under `prefix`, byte for byte unless `mend_scripts` undoes what Windows does."""
    for entry in tree.entries:
        path = f"{prefix}/{entry.path}".lstrip("/")
        mended = _mended(entry) if mend_scripts and entry.is_file else None
        if mended is None:
            yield Member(path, entry, stat.S_IMODE(entry.mode))
        else:
            yield Member(path, mended, stat.S_IMODE(entry.mode) | 0o111)


def saved_on_windows(tree: FileTree) -> bool:
    return any(_mended(entry) is not None for entry in tree.files.values())


class Archive:
    def __init__(self, contents: Iterable[Member]) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._lock = threading.Lock()
        with tarfile.open(fileobj=self._file, mode="w", format=tarfile.GNU_FORMAT) as tar:
            for member in contents:
                _add(tar, member)
        self.size = self._file.tell()

    def read(self, offset: int = 0) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(CHUNK)

    def __del__(self) -> None:
        self._file.close()


def _add(tar: tarfile.TarFile, member: Member) -> None:
    info = tarfile.TarInfo(member.path)
    info.mode, info.mtime = member.mode, _MTIME
    source = member.source
    if isinstance(source, bytes):
        info.size = len(source)
        tar.addfile(info, io.BytesIO(source))
    elif source.is_file:
        info.size = source.size
        with source.source.open("rb") as file:
            # The fingerprint in the log must describe the files that really ran.
            if hashlib.file_digest(file, "sha256").hexdigest() != source.sha256:
                raise EpochError("task_changed", f"{source.source} was edited during the run")
            file.seek(0)
            tar.addfile(info, file)
    else:
        info.type = tarfile.DIRTYPE if source.is_dir else tarfile.SYMTYPE
        info.linkname = source.link or ""
        tar.addfile(info)


def _mended(entry: Entry) -> bytes | None:
    """A script without its byte order mark and CRLFs, or None if it is data or needs nothing."""
    if entry.size > _MAX_SCRIPT:
        return None
    with entry.source.open("rb") as file:
        start = file.read(5)
        if not (
            start.removeprefix(_BOM).startswith(b"#!") or entry.path.endswith((".sh", ".bash"))
        ):
            return None
        original = start + file.read()
    text = original.removeprefix(_BOM)
    # A CRLF further down, as in a here-document, is the author's own data.
    if text.partition(b"\n")[0].endswith(b"\r"):
        text = text.replace(b"\r\n", b"\n")
    return None if text == original else text
