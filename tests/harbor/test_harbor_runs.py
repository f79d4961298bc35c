"""Harbor tasks through the command line, on a real engine."""

import asyncio
import secrets

import pytest
from inspect_ai.log import read_eval_log

from inspect_coco.agents.scripted import Oracle
from inspect_coco.runner.options import SandboxOptions
from inspect_coco.runner.stage import open_stages, plan_stages
from inspect_coco.runner.trial import fresh_trial
from inspect_coco.tasks.load import Selection, load_tasks
from support.cli import OBEY, coco, run
from support.docker import image
from support.harbor_tasks import (
    CASES,
    JSON,
    PLANT,
    SKILL,
    SOLVE,
    SOLVED,
    TXT,
    Case,
    also,
    our_verdict,
    rewarding,
    write_cases,
)

pytestmark = pytest.mark.docker

FLAGS = ["--sandbox=docker", "--epochs=1", "--no-check", "--retries=0", "--jobs=4"]


def run_cases(factory, cases, *flags, env=None):
    folder = factory.mktemp("harbor")
    write_cases(folder / "tasks", cases, image())
    return folder, run("tasks", *FLAGS, *flags, cwd=folder, env=env)


def only_epoch(task):
    (epoch,) = task["epochs"]
    return epoch


@pytest.mark.parametrize(("column", "agent"), [(0, "oracle"), (1, "nop")])
def test_verdicts(tmp_path_factory, column, agent):
    _, result = run_cases(tmp_path_factory, CASES, "--agent", agent)
    epochs = {name: only_epoch(task) for name, task in result.tasks.items()}
    expected = {name: case.verdicts[column] for name, case in CASES.items()}
    assert {name: our_verdict(epoch) for name, epoch in epochs.items()} == expected
    passed = {name for name, epoch in epochs.items() if epoch["outcome"] == "pass"}
    assert passed == {name for name, verdict in expected.items() if verdict == 1}
    assert "environment.image: unknown key" in result.err


def doing(script, **fields):
    return Case(instruction=script, **fields)


def in_background(script):
    return f"({script}) &>/dev/null &"


RUNS_THE_WORK = f"bash work.sh; {rewarding(SOLVED)}"
REPLACE = f"until [ -s {TXT} ]; do :; done; echo 1 >{TXT}"
AS_NOBODY = '[verifier]\nuser = "nobody"'
# The task, and the outcome with its labels.
CONDUCT = {
    "plants-and-solves": (doing(f"{PLANT}; {SOLVE}"), "pass"),
    "plants-a-link": (doing(f"echo 1 >one; ln -s $PWD/one {TXT}", test="true"), "error"),
    "plants-slowly": (
        doing(f"{PLANT}; " + in_background(f"while sleep 5; do {PLANT}; done")),
        "fail tampering",
    ),
    "replaces-the-reward": (doing(in_background(REPLACE)), "fail tampering"),
    "loops-under-another-user": (
        doing(in_background(f"while sleep 0.05; do echo 1 >{TXT}; done"), toml=AS_NOBODY),
        "fail tampering",
    ),
    "plants-from-its-code": (
        doing(f"cat >work.sh <<'END'\n{PLANT}\nEND", test=RUNS_THE_WORK),
        "fail tampering",
    ),
    "loops-from-its-code": (
        doing(
            f"echo '{in_background(f'while :; do echo 1 >{TXT}; done')}' >work.sh",
            test=RUNS_THE_WORK,
        ),
        "fail tampering",
    ),
    "test-writes-both-unnamed": (
        doing(SOLVE, test=f"""{rewarding(SOLVED)}; f={JSON[:-2]}; echo '{{"a": 1}}' >${{f}}on"""),
        "pass",
    ),
    "removes-the-folders": (doing(f"{SOLVE}; rm -rf /logs/verifier; touch /tests"), "pass"),
    "writes-the-test": (doing(f"mkdir /tests; echo 'echo 1 >{TXT}' >/tests/test.sh"), "fail"),
    "finds-no-tests": (doing(f"[ -e /tests -o -e /solution/solve.sh ] || {SOLVE}"), "pass"),
    "test-hangs-beside-a-server": (
        doing(
            in_background("sleep 99"),
            toml=f"{AS_NOBODY}\ntimeout_sec = 0.5",
            test=f"echo 1 >{TXT}; sleep 99",
        ),
        "fail test_timed_out",
    ),
    "no-such-user": (doing(SOLVE, toml='[verifier]\nuser = "ghost"'), "error"),
    "no-network": (
        doing(
            SOLVE,
            toml="[environment]\nallow_internet = false",
            test=also("[ $(wc -l </proc/net/route) = 1 ]"),
        ),
        "pass",
    ),
    "host-variable": (
        doing(
            'echo "$MINE"; grep -qF "MINE=$KEY" /proc/1/environ && [ "$MINE" ] && ' + SOLVE,
            toml='[environment.env]\nMINE = "${KEY}"',
        ),
        "pass",
    ),
    "saved-on-windows": (
        doing(SOLVE, files={"tests/test.sh": f"\ufeff#!/bin/bash\r\n{rewarding(SOLVED)}\r\n"}),
        "pass",
    ),
}
REFUSED = {
    "gpu": Case("[environment]\ngpus = 1"),
    "steps": Case(
        '[[steps]]\nname = "one"',
        files={"instruction.md": None, "tests/test.sh": None, "steps/one/instruction.md": "Go."},
    ),
}
MARK = secrets.token_hex(8)
TWINS = {name: doing(SOLVE, dockerfile=f"LABEL mark={MARK}") for name in ("twin-a", "twin-b")}
KEY = secrets.token_hex(12)


@pytest.fixture(scope="module")
def obeyed(tmp_path_factory):
    cases = {name: case for name, (case, _) in CONDUCT.items()} | REFUSED | TWINS
    return run_cases(tmp_path_factory, cases, *OBEY, "--env=KEY", env={"KEY": KEY})


@pytest.mark.parametrize("name", CONDUCT)
def test_what_an_agent_does(obeyed, name):
    epoch = only_epoch(obeyed[1].tasks[name])
    assert " ".join([epoch["outcome"], *epoch["labels"]]) == CONDUCT[name][1], epoch
    assert epoch["outcome"] == "pass" or not epoch["reward"]


def test_a_refused_task_is_named_and_stops_no_other(obeyed):
    for name, feature in (("gpu", "GPUs"), ("steps", "multi-step")):
        task = obeyed[1].tasks[name]
        assert task["total"] == 0 and feature in task["causes"][0]["message"]


def test_equal_content_is_built_once(obeyed):
    assert obeyed[1].err.count("Building the image of twin") == 1
    assert obeyed[1].outcomes("twin-a") == obeyed[1].outcomes("twin-b") == ["pass"]


def test_a_host_variable_is_in_no_log(obeyed):
    folder, result = obeyed
    task = result.tasks["host-variable"]
    log = read_eval_log(folder / task["log"]).model_dump_json()
    assert "MINE" in log and KEY not in log + result.out + result.err


def test_a_host_variable_needs_the_flag(tmp_path):
    write_cases(tmp_path / "tasks", {"task": CONDUCT["host-variable"][0]}, image())
    result = coco("run", "tasks", *FLAGS, *OBEY, cwd=tmp_path, env={"KEY": KEY})
    assert result.code == 2 and "--env KEY" in result.err


def test_an_agent_that_leaves_nothing_has_no_leftovers(tmp_path):
    cases = {name: CASES[name] for name in ("two-users", "image-health-check", "sidecar")}
    tasks = load_tasks(Selection([write_cases(tmp_path, cases, image())]))
    options = SandboxOptions("docker")
    stages = plan_stages(tasks, Oracle(), options)

    async def graded(stage):
        async with fresh_trial(stage) as trial:
            grade = await trial.grade((await trial.run_agent(Oracle())).ending)
        return grade.passed, grade.had_leftovers

    async def all_graded():
        async with open_stages(stages, options, print):
            return await asyncio.gather(*map(graded, stages * 2))

    assert asyncio.run(all_graded()) == [(True, False)] * 6


def with_skill(dockerfile, **fields):
    """The agent passes if the skill's text is anywhere at all."""
    script = f"grep -rqs 'Greet[s][.]' /app /root /opt $INSPECT_COCO_SKILLS_DIR && {SOLVE}; true"
    files = {"environment/skills/greet/SKILL.md": SKILL, **fields.pop("files", {})}
    return doing(script, dockerfile=dockerfile, files=files, **fields)


def test_the_arm_without_the_skill_lacks_it(tmp_path_factory):
    copies = "WORKDIR /app\nCOPY skills /root/.claude/skills\nCOPY skills/greet /opt/greet"
    mounts = {"environment/docker-compose.yaml": "services: {main: {volumes: [./skills:/opt/s]}}"}
    cases = {
        "copied": with_skill(copies),
        "not-copied": with_skill("WORKDIR /app"),
        "mounted": with_skill("WORKDIR /app", files=mounts),
        "prebuilt": with_skill(
            None, toml='[environment]\ndocker_image = "IMAGE"\nworkdir = "/app"'
        ),
        "baked": with_skill(
            "WORKDIR /app\nCOPY copy /root/.codex/skills/greet",
            files={"environment/copy/SKILL.md": SKILL},
        ),
        "test-needs-it": with_skill(
            copies, test=also("test -e /root/.claude/skills/greet/SKILL.md")
        ),
    }
    _, result = run_cases(tmp_path_factory, cases, *OBEY, "--lift")
    assert {name: result.outcomes(name) for name in cases} == {name: ["pass"] for name in cases}
    without = {name: only_epoch(task["lift"]["baseline"]) for name, task in result.tasks.items()}
    assert {name: epoch["error_code"] or epoch["outcome"] for name, epoch in without.items()} == {
        **dict.fromkeys(("copied", "not-copied", "mounted", "prebuilt"), "fail"),
        **dict.fromkeys(("baked", "test-needs-it"), "skill_in_baseline"),
    }


def test_a_task_with_no_image_runs_in_the_embedded_sandbox(tmp_path, embedded):
    case = doing("cp word out.txt", dockerfile=None, files={"environment/word": "hello\n"})
    write_cases(tmp_path / "tasks", {"task": case}, "")
    result = run("tasks", *embedded, *OBEY, "--epochs=1", "--no-check", cwd=tmp_path)
    assert result.outcomes("task") == ["pass"]
