"""Make a new sandbox ready for the agent, and note how it stood before the agent came."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Mapping

from inspect_coco.agents.install import SKILLS_DIR
from inspect_coco.box.archive import Archive
from inspect_coco.box.box import CONTROL, Box, Command, Wrecked
from inspect_coco.box.shell import quote
from inspect_coco.errors import EpochError
from inspect_coco.runner.stage import Stage
from inspect_coco.scorers.kit import PYTEST_FILES
from inspect_coco.tasks.model import WORKSPACE, Task

_HARBOR_FOLDERS = "/logs/agent /logs/verifier /logs/artifacts"
_SKIPPED = r"\( -name .git -o -name node_modules -o -name site-packages -o -name .inspect-coco \)"


async def furnish(box: Box, stage: Stage, *, and_mark: bool) -> None:
    """Create our folders, unpack the starter files, and learn where and who we are."""
    task, user = stage.task, stage.task.agent_phase.user
    await _require_users(box, task)
    is_harbor = task.format == "harbor"
    workdir = task.settings.workdir
    root = '"$PWD"' if is_harbor else WORKSPACE
    body = f"mkdir -p -m 777 {CONTROL} {CONTROL}/originals {SKILLS_DIR} || exit\n"
    if not is_harbor:
        body += f"[[ -d {root} ]] || mkdir -p {root} || exit\n"
    if workdir:
        body += f"cd {quote(workdir)} 2>/dev/null || "
        body += f"{{ mkdir -p {quote(workdir)} && cd {quote(workdir)}; }} || exit\n"
    if is_harbor:
        body += f"[[ -w / ]] && mkdir -p -m 777 {_HARBOR_FOLDERS} || section needs_root\n"
    payload = b""
    if task.starter:
        # Under the lock, so that epochs which start together pack the files once.
        async with stage.packing:
            starter = await asyncio.to_thread(lambda: stage.starter)
        if is_harbor and task.image:
            # As in Harbor, where the agent's user need not be able to write there.
            await box.upload(starter, workdir or ".", "root")
        else:
            source, payload = await box.stage(starter, user)
            body += f"unpack {source} {root} || exit\n"
    body += 'section place; printf "%s\\0" "$PWD" ~ "$UID"\n'
    mark_now = and_mark and not task.settings.visible_tests
    body += _mark(task) if mark_now else "show_processes"
    found = await box.script(body, payload=payload, user=user)
    box.known_pids = found["known"]
    box.workdir, box.home, uid, _ = found["place"].split("\0")
    box.is_root = uid == "0"
    if "needs_root" in found:
        await box.script(f"mkdir -p -m 777 {_HARBOR_FOLDERS} /solution || exit", user="root")
    if task.settings.visible_tests:
        await box.upload(Archive(stage.kit.tests), "/")
    if mark_now:
        _remember(box, found)
    elif and_mark:
        await mark(box, task)


async def mark(box: Box, task: Task) -> None:
    """From here on, every new file and process is the agent's."""
    body = f"cd {quote(box.workdir)} || exit\n{_mark(task)}"
    _remember(box, await box.script(body, user=task.agent_phase.user))


async def wait_until_healthy(box: Box, task: Task, env: Mapping[str, str]) -> None:
    """As with Docker's health checks, failures count only after the start period."""
    if not (check := task.healthcheck):
        return
    command = Command("health", check.command, check.timeout_sec, env, prelude="exec 2>&1")
    counting_from, failures = time.monotonic() + check.start_period_sec, 0
    while True:
        # A check that times out is killed with every stray, and the service must not be one.
        await box.note_processes()
        starting = time.monotonic() < counting_from
        finished, output = await box.run_for_output(command)
        if finished.exit_code == 0:
            return
        failures += not starting
        if not starting and failures >= check.retries:
            message = f"the health check failed {failures} times: {output.strip()[-500:]}"
            raise EpochError("setup", message.removesuffix(": "), transient=True)
        await asyncio.sleep(check.start_interval_sec if starting else check.interval_sec)


async def _require_users(box: Box, task: Task) -> None:
    """Found only at the test, a missing user would look like the agent's doing."""
    for user in filter(None, {task.agent_phase.user, task.test_phase.user}):
        try:
            await box.script("", user=user)
        except Wrecked as error:
            raise EpochError("sandbox", f"the sandbox cannot run as {user}: {error}") from None


def _mark(task: Task) -> str:
    names = " -o ".join(f"-name {name}" for name in PYTEST_FILES)
    roots = '"$PWD"' if task.format == "harbor" else f'{WORKSPACE} "$PWD"'
    return (
        rf"find {roots} -xdev -maxdepth 6 {_SKIPPED} -prune -o -type f \( {names} \) "
        rf"-exec cp --parents {{}} {CONTROL}/originals \; 2>/dev/null"
        f"\n: >{CONTROL}/opened || exit\n"
        "section opened; printf '%(%s)T' -1\n"
        "show_processes\n"
    )


def _remember(box: Box, found: Mapping[str, str]) -> None:
    box.opened_at = int(found["opened"])
    box.known_pids = found["known"]
