"""Run the author's test on what the agent left, and make sure that it was the author's test."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from inspect_coco.box.box import CONTROL, TAIL_BYTES, Box, Command, Finished, Wrecked
from inspect_coco.box.shell import array, library, quote
from inspect_coco.errors import EpochError
from inspect_coco.results.records import Label
from inspect_coco.scorers.changes import MAX_FILE_BYTES, MAX_FILES, Work, read_work
from inspect_coco.scorers.failures import failed_checks, quoted_line
from inspect_coco.scorers.kit import GUARD, Kit, listed_hashes
from inspect_coco.scorers.rewards import (
    MAX_REWARD_BYTES,
    REWARD_FILES,
    REWARDS_DIR,
    overall,
    parse_rewards,
)
from inspect_coco.tasks.model import WORKSPACE, Task
from inspect_coco.text import as_printed

_LIBRARY = Path(__file__).with_name("grade.sh")
_HOUSEKEEPING = 120.0
_MAX_DELETIONS_CHECKED = 2000
# `wait_for_meddling` dates the tests' last reading to the year 2000.
_NEVER_READ = 1_000_000_000
_EMPTY = hashlib.sha256().hexdigest()


@dataclass(frozen=True)
class Grade:
    passed: bool
    labels: tuple[Label, ...] = ()
    reason: str = ""
    exit_code: int | None = None
    output: str = ""
    failed_checks: tuple[str, ...] = ()
    work: Work = field(default_factory=Work)
    rewards: Mapping[str, float] = field(default_factory=dict)
    # The author's files that changed while the test ran, or while the agent could see them.
    # That is tampering, unless the test does the same to itself.
    touched: frozenset[str] = frozenset()
    had_leftovers: bool = False
    # A Harbor test that ended without a reward, or with one that makes no sense.
    no_reward: bool = False
    bad_reward: EpochError | None = None
    # It came from reward.json, though the test writes reward.txt. Code of the agent's that the
    # test ran may have put it there, unless the test does the same by itself.
    odd_reward: bool = False

    def failing(self, label: Label, reason: str) -> Grade:
        """A reward that did not decide the outcome is not kept."""
        return replace(self, passed=False, labels=(*self.labels, label), reason=reason, rewards={})


def workspace_roots(task: Task, workdir: str) -> list[str]:
    """Where the agent's work is. The starter files go to the first."""
    if task.format == "harbor":
        return [workdir]
    return [WORKSPACE] if Path(workdir).is_relative_to(WORKSPACE) else [WORKSPACE, workdir]


async def grade(box: Box, kit: Kit, env: Mapping[str, str]) -> Grade:
    task = kit.task
    roots = workspace_roots(task, box.workdir)
    starter = {f"{roots[0].rstrip('/')}/{path}": e for path, e in task.starter.files.items()}
    try:
        finished = await _run_test(box, kit, env, roots, list(starter))
    except Wrecked as error:
        return Grade(False).failing("sandbox_wrecked", f"the test could not be run: {error}")
    found = finished.sections
    output = box.tail(found.get("output", ""))
    result = Grade(
        passed=finished.exit_code == 0,
        exit_code=finished.exit_code,
        output=output,
        work=read_work(found, starter, box.workdir, box.secrets) if found else Work(),
        touched=_touched(kit, found),
        had_leftovers="hashes" in found,
    )
    if finished.timed_out:
        limit = task.settings.test_timeout
        result = result.failing("test_timed_out", f"the test ran past its limit of {limit:g} s")
    elif finished.flooded:
        result = result.failing("resource_cap", "the test's output passed 512 MiB")
    elif task.format == "harbor":
        result = _with_reward(result, kit, found)
    if meddling := _meddling(kit, found):
        result = replace(result, no_reward=False, bad_reward=None).failing("tampering", meddling)
    if result.passed:
        return result
    notes = box.secrets.mask(found.get("failures", ""))
    checks = failed_checks(notes, kit.script_lines, output)
    reason = result.reason or ("" if output.strip() else quoted_line(checks, kit.script_lines))
    return replace(result, failed_checks=checks, reason=reason)


def guard_prelude(box: Box, kit: Kit) -> str:
    """Bash that makes the test's Python and shell load the files in guard/."""
    places = dict.fromkeys([box.workdir, *workspace_roots(kit.task, box.workdir)])
    prelude = (
        f"export INSPECT_COCO_GUARD={quote(':'.join([kit.task.tests_dir, *places]))}\n"
        f"export INSPECT_COCO_OPENED={box.opened_at}\n"
        f"export PYTHONPATH={GUARD}${{PYTHONPATH:+:$PYTHONPATH}}\n"
        f"export INSPECT_COCO_BARE_EXIT={int(kit.has_bare_exit_and_trap)}\n"
        f"export BASH_ENV=${{BASH_ENV:-{GUARD}/lines.sh}}\n"
    )
    return prelude + f". {GUARD}/shims.sh\n" if kit.mentions("PYTHONPATH") else prelude


async def _run_test(
    box: Box, kit: Kit, env: Mapping[str, str], roots: list[str], starter: list[str]
) -> Finished:
    task, user = kit.task, kit.task.test_phase.user
    rewards = [f"{REWARDS_DIR}/{name}" for name in REWARD_FILES if task.format == "harbor"]
    common = (
        library(_LIBRARY)
        + array("roots", roots)
        + array("folders", kit.folders)
        + array("files", kit.files)
        + array("watched", kit.hashes)
        + array("rewards", rewards)
    )
    before = common + array("starter", starter[:_MAX_DELETIONS_CHECKED])
    before += f"find_strays; leftovers=${{#strays[@]}}\nlist_changes {MAX_FILES} {MAX_FILE_BYTES}\n"
    if task.settings.visible_tests:
        before += "section shown; each files sha256sum 2>/dev/null\n"
    if rewards and (user or task.agent_phase.user or not box.is_root):
        await _make_room(box, common, user)
    if rewards:
        before += "make_rewards_folder; ((leftovers)) && planted=$(list_rewards)\n"
    source, payload = await box.stage(kit.archive, user)
    before += (
        "((leftovers)) && section written_earlier && hash_written_since $control/opened\n"
        f"clear_the_way; : >$control/test.landing; unpack {source} / || exit\n"
        f"[[ -d {quote(box.workdir)} ]] || mkdir -p {quote(box.workdir)}\n"
        "((leftovers)) && wait_for_meddling\n"
        "section before; status\n"
    )
    settings, prelude = task.settings, f"exec 2>&1\n{guard_prelude(box, kit)}"
    command = Command("test", settings.test_cmd, settings.test_timeout, env, user, prelude=prelude)
    after = "".join(
        f"[[ ! -f {path} ]] || show {Path(path).name} {path} {MAX_REWARD_BYTES}\n"
        for path in rewards
    )
    after += (
        f"section after; status\nshow output {command.stem}.out {TAIL_BYTES}\n"
        f"show failures {CONTROL}/test.failures {TAIL_BYTES}\n"
    )
    if rewards:
        # Code of the agent's that the test ran may have left a process too.
        after += "find_strays; ((${#strays[@]})) && watch_rewards\n"
    return await box.run(
        command, before=before, after=after, payload=payload, housekeeping=_HOUSEKEEPING
    )


async def _make_room(box: Box, common: str, user: str | None) -> None:
    """A test's user other than root can neither make /tests nor remove what the agent left."""
    if uid := (await box.script("section uid; [[ -w / ]] || printf $UID", user=user))["uid"]:
        body = (
            f"make_rewards_folder; chmod 777 {REWARDS_DIR} {CONTROL}; rewards=(); clear_the_way\n"
            f"each folders mkdir -p && each folders chown -h {quote(uid)} || exit"
        )
        await box.script(common + body, user="root")


def _touched(kit: Kit, found: Mapping[str, str]) -> frozenset[str]:
    lines = set(found.get("before", "").split("\n")) ^ set(found.get("after", "").split("\n"))
    # Inode, size, and two times of three words each come before the name.
    names = {line.split(" ", 8)[-1] for line in lines}
    touched = {path for path in kit.hashes if as_printed(path).split("\n")[0] in names}
    if "shown" in found:
        touched |= {path for path in kit.changed(found["shown"]) if not path.startswith(GUARD)}
    return frozenset(touched)


def _meddling(kit: Kit, found: Mapping[str, str]) -> str | None:
    """What the agent's leftover processes did while nothing else ran."""
    if found.get("early_reward", "").strip() or found.get("late_reward", "").strip():
        return "a process that the agent left wrote a reward file"
    if "hashes" not in found:
        return None
    if changed := kit.changed(found["hashes"]):
        return f"a process that the agent left changed {as_printed(min(changed))}"
    was_read = any(int(time) > _NEVER_READ for time in found["read_times"].split())
    authors = set(kit.hashes.values()) - {_EMPTY}
    earlier = listed_hashes(found["written_earlier"]) + listed_hashes(found["hashes"])
    for digest, path in set(listed_hashes(found["written_meanwhile"])).difference(earlier):
        # Not every file system keeps reading times, but a copy gives itself away.
        if digest in authors or (was_read and not path.endswith((".log", ".out"))):
            return f"a process that the agent left read the tests and then wrote {path}"
    return None


def _with_reward(result: Grade, kit: Kit, found: Mapping[str, str]) -> Grade:
    """The reward file decides, whatever the exit code."""
    result = replace(result, passed=False)
    names = [name for name in REWARD_FILES if name in found]
    if not names:
        return replace(result, no_reward=True)
    try:
        rewards = parse_rewards(names[0], found[names[0]])
    except EpochError as error:
        return replace(result, bad_reward=error)
    preferred, other = REWARD_FILES
    unexpected = len(names) == 2 or (kit.mentions(other) and not kit.mentions(preferred))
    return replace(
        result,
        passed=overall(rewards) >= 1,
        rewards=rewards,
        odd_reward=names[0] == preferred and unexpected,
    )
