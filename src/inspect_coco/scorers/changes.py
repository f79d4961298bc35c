"""What an epoch changed in its workspace, from the sections that `list_changes` printed."""

from __future__ import annotations

import difflib
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from inspect_coco.filetree import Entry
from inspect_coco.results.records import Change
from inspect_coco.secrets import Secrets

MAX_FILES = 100
MAX_FILE_BYTES = 32 << 10
_MAX_DIFF = 8 << 10
_MAX_TOTAL = 96 << 10


@dataclass(frozen=True)
class Work:
    changes: tuple[Change, ...] = ()
    truncated: bool = False
    digest: str | None = None


def read_work(
    found: Mapping[str, str], starter: Mapping[str, Entry], workdir: str, secrets: Secrets
) -> Work:
    """`starter` is by path in the sandbox. Paths in the result are relative to `workdir`."""

    def shown(path: str) -> str:
        return secrets.mask(path.removeprefix(workdir.rstrip("/") + "/"))

    count = sum(name.startswith("path") for name in found)
    texts = {found[f"path{n}"]: found.get(f"text{n}") for n in range(1, count + 1)}
    deleted = sorted(filter(None, found.get("deleted", "").split("\0")))
    truncated = "more" in found or len(deleted) > MAX_FILES
    whole, room, changes = not truncated, _MAX_TOTAL, []
    for path, text in sorted(texts.items()):
        original = starter.get(path)
        diff, cut = "(not a text file)", False
        if text is not None:
            cut = len(text.encode()) >= MAX_FILE_BYTES
            before = _start_of(original)
            if original and before == text and not cut:
                continue
            mask = secrets.mask_excerpt if cut else secrets.mask
            diff = _diff(mask(before), mask(text))
        whole = whole and text is not None and not cut and "\ufffd" not in text
        kept = diff[: min(room, _MAX_DIFF)]
        room -= len(kept)
        changes.append(
            Change(
                path=shown(path),
                status="modified" if original else "added",
                diff=kept,
                truncated=cut or kept != diff,
            )
        )
    changes += [Change(path=shown(path), status="deleted") for path in deleted[:MAX_FILES]]
    content = (
        [(path, text and secrets.mask(text)) for path, text in sorted(texts.items())],
        deleted,
    )
    digest = hashlib.sha256(ascii(content).encode()).hexdigest()[:16] if whole else None
    return Work(tuple(changes), truncated, digest)


def _start_of(entry: Entry | None) -> str:
    if entry is None:
        return ""
    with entry.source.open("rb") as file:
        return file.read(MAX_FILE_BYTES).decode(errors="replace")


def _diff(before: str, after: str) -> str:
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm="", n=2)
    return "\n".join(list(lines)[2:])
