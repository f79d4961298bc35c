"""Whether the skill under test was offered and loaded, and absent where it should be."""

from __future__ import annotations

import codecs
import re
from collections.abc import Sequence
from dataclasses import replace

from inspect_coco.agents.base import AgentResult
from inspect_coco.box.box import Box
from inspect_coco.box.shell import array, quote
from inspect_coco.errors import EpochError
from inspect_coco.results.records import Answer
from inspect_coco.runner.stage import Stage
from inspect_coco.skills import Skill, under_test
from inspect_coco.skills.document import read_document
from inspect_coco.tasks.model import Task

# Where the agents look, under the home folder and under the working directory.
_SKILL_FOLDERS = (".claude", ".agents", ".codex", ".cortex", ".snowflake/cortex")
_EXPLICIT_ONLY = re.compile(rb"allow_implicit_invocation:\s*false")


def is_named(skill: Skill, names: Sequence[str]) -> bool:
    """Agents put a plugin's name and a colon before its skills."""
    return any(name.rpartition(":")[2] in (skill.name, skill.folder_name) for name in names)


def answer(skills: Sequence[Skill], names: Sequence[str] | None) -> Answer:
    if not skills or names is None:
        return "unknown"
    return "yes" if any(is_named(skill, names) for skill in skills) else "no"


def check_offered(skills: Sequence[Skill], result: AgentResult, *, installed: bool) -> None:
    """An arm that has the wrong skills would pass for a skill with no effect."""
    if result.skills_offered is None:
        return
    for skill in skills:
        offered = is_named(skill, [*result.skills_offered, *(result.skills_loaded or ())])
        if installed and not offered and not _may_be_unlisted(skill):
            why = (
                "; ".join(filter(None, (skill.front_matter_problem, *result.load_errors)))
                or _byte_order_mark(skill)
                or _complaint(skill, result.ending.stderr)
                or "it is not among the skills that the agent lists"
            )
            message = f"the agent did not discover the skill {skill.name!r}: {why}"
            raise EpochError("skill_not_discovered", message)
        if offered and not installed:
            raise _present(skill.name, "the agent lists it")


def add_baseline(stage: Stage) -> list[Stage]:
    """A Harbor task's image may copy environment/skills/, so one arm needs it built without."""
    task = stage.task
    own = task.folder / "environment/skills"
    emptied = tuple(bundle.root for bundle in task.bundles if bundle.root.is_relative_to(own))
    if task.format != "harbor" or not emptied:
        return []
    stage.baseline = replace(stage, request=replace(stage.request, emptied=emptied))
    for skill in under_test(task.bundles):
        # That arm would fail whatever the agent did, which would pass for a skill that helps.
        if stage.kit.mentions(f"/skills/{skill.folder_name}/"):
            message = (
                f"the tests use files of the skill {skill.name!r}, so no arm can go without it"
            )
            stage.baseline.failure = EpochError("skill_in_baseline", message)
            return []
    return [stage.baseline]


async def check_absent(box: Box, task: Task) -> None:
    folders = [f"{top}/{own}/skills" for top in (box.home, box.workdir) for own in _SKILL_FOLDERS]
    places = [
        f"{folder}/{name}/SKILL.md"
        for folder in filter(None, (*folders, task.image_skills_dir))
        for skill in under_test(task.bundles)
        for name in {skill.folder_name, skill.name}
    ]
    body = array("places", places) + (
        'section found; for path in "${places[@]}"; do [[ ! -e $path ]] || echo "$path"; done'
    )
    if found := (await box.script(body, user=task.agent_phase.user))["found"].strip():
        path = found.splitlines()[0]
        raise _present(path.split("/")[-2], f"it is at {quote(path)}")


def _may_be_unlisted(skill: Skill) -> bool:
    """Its author keeps it from the user, from the model, or until certain files are touched."""
    document = read_document(skill.source)
    policy = skill.files.files.get("agents/openai.yaml")
    return (
        not document.is_for_users
        or document.fields.get("disable-model-invocation", "").lower() in ("true", "yes", "on")
        or "paths" in document.fields
        or bool(policy and _EXPLICIT_ONLY.search(policy.source.read_bytes()))
    )


def _byte_order_mark(skill: Skill) -> str | None:
    has_one = skill.source.read_bytes().startswith(codecs.BOM_UTF8)
    return "its file starts with a byte order mark; save it as plain UTF-8" if has_one else None


def _complaint(skill: Skill, stderr: str) -> str:
    return stderr.partition(f"/{skill.folder_name}/SKILL.md: ")[2].partition("\n")[0][:300]


def _present(name: str, evidence: str) -> EpochError:
    return EpochError(
        "skill_in_baseline",
        f"the arm without the skill has {name!r} all the same ({evidence}); "
        "take it out of the image or the starter files",
    )
