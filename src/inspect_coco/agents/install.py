"""Put skills into a sandbox, byte for byte."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from inspect_coco.box.archive import Archive, Member, members
from inspect_coco.box.box import CONTROL, Box
from inspect_coco.skills import Bundle

# For agents with no place of their own for skills: INSPECT_COCO_SKILLS_DIR.
SKILLS_DIR = f"{CONTROL}/skills"


def skill_members(bundles: Sequence[Bundle], folder: str = "") -> Iterator[Member]:
    """Each skill of the bundles, as a child of `folder`."""
    for bundle in bundles:
        for skill in bundle.skills:
            yield from members(skill.files, f"{folder}/{skill.folder_name}")


async def install_plainly(box: Box, bundles: Sequence[Bundle], user: str | None = None) -> None:
    if bundles:
        await box.upload(Archive(skill_members(bundles)), SKILLS_DIR, user)
