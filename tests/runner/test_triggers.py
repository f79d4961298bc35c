"""`triggers`: finding its files, judging a run, the statistics, and the command."""

import asyncio
import signal
from dataclasses import replace

import pytest
from inspect_ai.model import ModelOutput, ModelUsage, get_model

from inspect_coco.agents import make_agent
from inspect_coco.errors import BadInput
from inspect_coco.reports.triggers import triggers_text
from inspect_coco.results.triggers import QueryResult, TriggerResults, TriggerRun
from inspect_coco.runner.triggers import run_triggers
from inspect_coco.skills import TriggerCase, under_test
from inspect_coco.stats.rates import rate_interval
from inspect_coco.tasks.triggers import load_triggers
from support import bwrap, cli, cortex
from support.agent_clis import isolated, options_from
from support.cortex import steps
from support.model_server import ModelServer, script
from support.skill_files import skill, write

LOOK, OURS, RIVAL = {"bash": "ls"}, {"skill": "refunds"}, {"skill": "invoices"}


def project(folder, queries=(("Refund me", True),)):
    cases = [{"query": query, "should_trigger": should} for query, should in queries]
    return write(
        folder,
        {
            "billing/.claude-plugin/plugin.json": {"name": "acme"},
            "billing/skills/refunds/SKILL.md": skill("refunds"),
            "billing/skills/invoices/SKILL.md": skill("invoices"),
            "billing/evals/r/suite.yaml": "skill: refunds\n",
            "billing/evals/r/triggers.json": cases,
            "solo/SKILL.md": skill("solo"),
            "solo/evals/triggers.json": cases,
            "loose.json": cases,
        },
    )


def triggers(*arguments, cwd, env):
    return cli.coco("triggers", *arguments, "--format", "json", cwd=cwd, env=env)


def answers(result):
    return [[run["loaded"] for run in query["runs"]] for query in result.json["queries"]]


@pytest.mark.parametrize(
    ("path", "given", "tested", "installed"),
    [
        ("billing/evals/r", [], ["refunds"], 2),
        ("billing/evals", [], ["refunds"], 2),
        ("billing", [], ["refunds"], 2),
        ("billing/evals/r/triggers.json", [], ["refunds"], 2),
        ("billing/evals/r/suite.yaml", [], ["refunds"], 2),
        ("billing/skills/refunds", [], ["refunds"], 2),
        ("billing/evals/r", ["solo", "billing"], ["refunds"], 3),
        ("billing/evals/r", ["solo"], ["solo"], 1),
        ("solo/SKILL.md", [], ["solo"], 1),
        ("solo/evals/triggers.json", [], ["solo"], 1),
        ("solo", ["billing"], ["solo"], 3),
        ("loose.json", ["solo", "billing"], ["solo"], 3),
    ],
)
def test_paths(tmp_path, path, given, tested, installed):
    project(tmp_path)
    task, cases = load_triggers(tmp_path / path, [tmp_path / name for name in given], {})
    assert cases == (TriggerCase("Refund me", True),)
    assert [skill.name for skill in under_test(task.bundles)] == tested
    assert sum(len(bundle.skills) for bundle in task.bundles) == installed


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("loose.json", "--skill"),
        ("billing/skills/invoices", "no triggers.json"),
        ("x", "not found"),
    ],
)
def test_bad_paths(tmp_path, path, cause):
    with pytest.raises(BadInput, match=cause):
        load_triggers(project(tmp_path) / path, [], {})


def results(*queries):
    made = [
        QueryResult(TriggerCase("[red]q\x1b[2J", should), tuple(map(TriggerRun, runs)))
        for should, runs in queries
    ]
    return TriggerResults(["s"], made, "coco", "bwrap", 20, 300, 1.0)


def test_repeats_of_a_query_do_not_narrow_the_interval():
    found = results((True, ["yes"] * 50), (True, ["no", "unknown"]), (False, ["unknown"]))
    assert (found.recall.rate, found.recall.interval) == (0.5, rate_interval(1, 2))
    assert found.false_triggers.rate is None
    text = triggers_text(found)
    assert "False triggers: not measured" in text
    assert "\x1b[2J" not in text


@pytest.mark.parametrize(
    ("runs", "code"), [(["yes"], 0), (["yes", "unknown"], 3), (["no", "unknown"], 1)]
)
def test_exit_codes(runs, code):
    assert results((True, runs), (False, ["no"])).exit_code == code


def test_each_kind_of_run(embedded, tmp_path):
    queries = [
        # It would take a minute, were it not stopped at the load.
        (steps(LOOK, RIVAL, OURS, {"sleep": 60}), True),
        (steps(RIVAL), True),
        (steps({"say": "I could use acme:refunds."}), False),
        (steps(*[LOOK] * 4, OURS), False),
        (steps({"before_init": {"exit": 1}}), False),
        (steps(LOOK, {"exit": 1}), False),
    ]
    env = cortex.install(project(tmp_path, queries) / "user")
    flags = ["--epochs", 2, "--max-turns", 4, *embedded]
    result = triggers("billing/evals/r", *flags, cwd=tmp_path, env=env)
    expected = ["yes", "no", "no", "no", "unknown", "unknown"]
    assert answers(result) == [[answer] * 2 for answer in expected]
    document = result.json
    assert (result.code, document["won_instead"]) == (1, {"acme:invoices": 2})
    assert (document["recall"]["rate"], document["false_triggers"]["queries"]) == (0.5, 2)
    assert [query["runs"][0]["bounded"] for query in document["queries"][2:4]] == [False, True]
    # Only a finished run reports the stand-in's whole usage.
    assert document["queries"][0]["runs"][0]["tokens"] == 3 * 700


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_the_real_clis(agent, embedded, tmp_path):
    late = script(LOOK, RIVAL, OURS, {"say": "Too late.", "sleep": 30}, {"say": "Never."})
    project(tmp_path, [(late, True), (script(RIVAL, {"say": "refunds"}), False)])
    with ModelServer() as server:
        env = isolated(tmp_path / "user") | server.env
        flags = ["--agent", agent, "--epochs", 1, *embedded]
        result = triggers("billing/skills/refunds", *flags, cwd=tmp_path, env=env)
    assert (result.code, answers(result)) == (0, [["yes"], ["no"]])
    assert result.json["queries"][0]["runs"][0]["tokens"] < 4 * 1120


def test_react(embedded, tmp_path):
    project(tmp_path)
    agent = make_agent("react")
    task, cases = load_triggers(tmp_path / "billing/evals/r", [], {"epochs": 2})
    calls = [("bash", {"command": "ls"}), ("skill", {"name": "refunds"})]
    outputs = [ModelOutput.for_tool_call("model", *call) for call in calls]
    outputs.append(ModelOutput.from_content("model", "No skill is needed."))
    for output in outputs:
        output.usage = ModelUsage()
    model = get_model("mockllm/model", custom_outputs=outputs)
    task = replace(task, settings=replace(task.settings, model=model))
    where = replace(options_from(embedded), jobs=1)
    found = asyncio.run(run_triggers(task, cases, agent, where, 1.0, print))
    assert [run.loaded for run in found.queries[0].runs] == ["yes", "no"]


def test_ctrl_c_shows_what_is_known_and_cleans_up(tmp_path):
    name = f"sleeper-{tmp_path.name}"
    project(tmp_path, [(steps(OURS), True), (steps({"bash": f"exec -a {name} sleep 99"}), False)])
    env = cortex.install(tmp_path / "user")
    flags = ["--epochs", 1, "--format", "json", *bwrap.flags()]
    process = cli.start("triggers", "billing/evals/r", *flags, cwd=tmp_path, env=env)
    assert any("query 1 run 1: loaded" in line for line in process.stderr)
    while not bwrap.named(name):
        assert process.poll() is None
    process.send_signal(signal.SIGINT)
    result = cli.finish(process)
    assert (result.code, answers(result)) == (3, [["yes"], ["unknown"]])
    assert not bwrap.named(name)


def test_an_agent_that_shows_no_skills_is_refused(tmp_path):
    result = cli.coco("triggers", "solo", "--agent", "nop", cwd=project(tmp_path))
    assert (result.code, "does not show which skills" in result.err) == (2, True)
