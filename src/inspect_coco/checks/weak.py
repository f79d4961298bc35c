"""Spoil what the solution wrote, and see whether the test notices."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from inspect_coco.agents.scripted import Oracle
from inspect_coco.box.shell import array, quote
from inspect_coco.checks.lab import Lab
from inspect_coco.checks.survey import Survey
from inspect_coco.checks.told import has_word
from inspect_coco.results.records import Cause, Change
from inspect_coco.runner.trial import Trial
from inspect_coco.scorers.grading import Grade

_SPOILS = {"emptied": "", "replaced with junk": "}) qzx 'jwv ({ kqf\n"}
_BY_PRODUCT = re.compile(
    r"(^|/)(\.|__init__\.py$|te?mp|scratch)|\.egg-info/|[.-](log|bak|tmp|orig|pyc|o|lock|pid)\b|~$"
)
_NOT_ASKED_FOR = re.compile(
    r"\b(optional\w*|may|if you (like|want|wish|need)|feel free|scratch|marker|sentinel|"
    r"(?<!not )(?<!n't )touch|"
    r"(flag|lock|empty|placeholder|dummy) file|"
    r"not (be )?(checked|graded|tested)|any content|(does not|doesn't|do not|don't) matter)\b",
    re.I,
)
# A line that was added or kept, or the note that a file is not shown.
_HAS_CONTENT = re.compile(r"^([+ ].*\S|\(not)", re.M)
_READS_HISTORY = re.compile(r"\bgit\b.*\b(show|cat-file|clone|archive|log)\b")


async def weak_test(
    lab: Lab, survey: Survey, solved: Grade, most: int, notes: list[str]
) -> list[Cause]:
    if solved.had_leftovers or _READS_HISTORY.search(survey.code.text):
        notes.append(
            "It is not proved that the test rejects wrong work: it may be reading a running "
            "process or a commit, and not the solution's files."
        )
        return []
    groups = _asked_for(survey, solved.work.changes)
    if not groups:
        notes.append(
            "It is not proved that the test rejects wrong work: the solution wrote no file "
            "that the task names."
        )
    elif len(groups) > most:
        notes.append(f"Only {most} of the solution's {len(groups)} files were spoiled.")
    unnoticed = {}
    for name, paths in list(groups.items())[:most]:
        for how, content in _SPOILS.items():
            if await _passes_with(lab, paths, content):
                unnoticed[name] = how
                break
    if not unnoticed:
        return []
    name, how = next(iter(unnoticed.items()))
    cause = Cause(
        code="weak_test",
        message=f"The test still passes with {name} {how}.",
        next_step=f"Make the test check the content of {name}.",
        evidence=tuple(f"passed with {name} {how}" for name, how in unnoticed.items()),
        warning=True,
    )
    return [cause]


def _asked_for(survey: Survey, changes: Sequence[Change]) -> dict[str, list[str]]:
    """The files to spoil, by the name that a report gives them. The least tested come first."""
    written = [change for change in changes if _HAS_CONTENT.search(change.diff)]
    sentences = re.split(r"(?<=[.!?])\s+|\n\s*(?:[-*]\s|\n)", survey.task.instruction)
    groups: dict[str, list[str]] = {}
    for change in written:
        folder, name = posixpath.split(change.path)
        if naming := [sentence for sentence in sentences if has_word(sentence, name)]:
            if not all(map(_NOT_ASKED_FOR.search, naming)):
                groups[change.path] = [change.path]
        elif _BY_PRODUCT.search(change.path):
            continue
        elif has_word(survey.code.text, name) or (
            change.status == "modified" and len(written) == 1
        ):
            groups[change.path] = [change.path]
        elif folder and re.search(rf"\b{re.escape(folder)}(/(?!\w+\.\w)|`)", " ".join(sentences)):
            # Any one of them may be a by-product, but hardly all.
            groups.setdefault(f"the files in {folder}/", []).append(change.path)
    for name in [name for name, paths in groups.items() if paths != [name]]:
        if any(path.startswith(posixpath.dirname(groups[name][0]) + "/") for path in groups):
            del groups[name]
    tested = survey.code.text.count
    return dict(sorted(groups.items(), key=lambda group: tested(posixpath.basename(group[1][0]))))


async def _passes_with(lab: Lab, paths: Sequence[str], content: str) -> bool:
    spoiled = False

    async def spoil(trial: Trial) -> None:
        nonlocal spoiled
        body = array("paths", paths) + (
            f'cd {quote(trial.box.workdir)} || exit\nfor path in "${{paths[@]}}"; do\n'
            f'[[ -f $path && ! -L $path ]] && printf %s {quote(content)} >"$path" '
            "|| section kept\ndone"
        )
        spoiled = "kept" not in await trial.box.script(body, user=trial.task.agent_phase.user)

    return (await lab.attempt(Oracle(), spoil)).passed and spoiled
