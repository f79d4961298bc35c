"""`coco`, against a strict stand-in for the Cortex Code CLI."""

import pytest
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample

from inspect_coco.agents import make_agent
from inspect_coco.errors import EpochError, NotReady
from inspect_coco.runner.skill_use import answer, check_offered
from inspect_coco.tasks.bare import bare_task
from inspect_coco.tasks.settings import Layer
from support import bwrap, cli, cortex
from support.agent_clis import Case, isolated, run_cases
from support.cortex import PAT, steps
from support.skill_files import skill, write

SOLVE = {"bash": "echo hello >out.txt"}
TRIAL = "Error: headless mode is not available for subscription/trial accounts"


def failure(*errors, **fields):
    result = {"type": "result", "subtype": "error_during_execution", "is_error": True}
    return {"event": result | {"errors": errors, **fields}, "exit": 1}


def dies(stderr, code=1):
    return {"before_init": {"stderr": stderr, "exit": code}}


OUTCOMES = {
    "429": ([SOLVE, failure("Request failed with status code 429")], "rate_limit"),
    "429 in words": ([failure("Rate limit exceeded, retry later")], "rate_limit"),
    "overload": ([failure("HTTP 503 Service Unavailable")], "overloaded"),
    "no network": ([dies("Error: getaddrinfo ENOTFOUND acme")], "outage"),
    "login": ([dies("390144 (08001): Programmatic access token is invalid.")], "not_ready"),
    "trial": ([dies(TRIAL)], "not_ready"),
    "model": ([failure("Unknown model 'gpt-0'")], "not_ready"),
    "bad flag": ([dies("Unknown argument: bypass", 2)], "agent_start"),
    "does nothing": ([dies("Usage: cortex [options]", 0)], "agent_start"),
    "token expires": ([SOLVE, failure("Authentication token has expired")], "outage"),
    "dbt": ([SOLVE, failure("Tool failed: model orders not found")], None),
    "mentions": ([{"say": f"HTTP 429: rate limit. {TRIAL}", "stderr": "status 429"}], None),
    "mentions, then fails": ([{"say": "Error 429"}, failure(result="Error 429")], None),
    "crashes": ([SOLVE, {"stderr": "TypeError at cli.js:429:401", "exit": 1}], None),
}


@pytest.fixture(scope="module")
def ran(embedded, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cortex")
    plugin = write(
        folder / "billing",
        {
            ".cortex-plugin/plugin.json": {"name": "acme"},
            "skills/refund-dir/SKILL.md": skill("refunds"),
            "skills/labs/forecast/SKILL.md": skill("forecast"),
        },
    )
    broken = write(folder / "broken", {"SKILL.md": "No front matter.\n"})
    loads = ({"skill": "sql-author"}, {"skill": "refunds"}, {"skill": "forecast"})
    secret = {"bash": "cat ~/.snowflake/connections.toml; echo $CORTEX_CHANNEL; false"}
    named = {"connection": "other", "model": "claude-opus-4-6"}
    cases = {name: Case(steps(*plan)) for name, (plan, _) in OUTCOMES.items()} | {
        "work": Case(steps(*loads, secret), named, (plugin,), after="ls -A"),
        "noise": Case(steps({"skill": "refunds"}, {"noise": 12 << 20}), {}, (plugin,)),
        "forced": Case(
            steps(SOLVE | {"if_loaded": "refunds"}), {}, (plugin,), after="ls", force=True
        ),
        "broken": Case(steps(), {}, (broken,)),
        "turns": Case(steps(SOLVE, SOLVE, SOLVE), {"max_turns": 2}),
        "hangs": Case(steps(SOLVE, {"sleep": 60}), {"timeout_sec": 4}),
        "hangs at once": Case(steps({"before_init": {"sleep": 60}}), {"timeout_sec": 1}),
        "removed": Case(steps({"skill": "sql-author"}), {"remove_skills": ("sql-author",)}),
    }
    env = cortex.install(folder / "user") | {"INSPECT_COCO_CHANNEL": "beta"}
    return run_cases("coco", cases, embedded, env, folder)


@pytest.mark.parametrize("name", OUTCOMES)
def test_outcomes(ran, name):
    assert ran[name].code == OUTCOMES[name][1]


def test_errors_give_the_reason_and_the_fix(ran):
    assert "status code 429" in str(ran["429"].result.error)
    assert "paid account" in str(ran["trial"].result.error)
    assert "doctor" in str(ran["login"].result.error)
    assert ran["bad flag"].result.skills_loaded is None


def test_a_whole_run(ran):
    work = ran["work"]
    result = work.result
    assert result.skills_loaded == ["sql-author", "acme:refunds", "forecast"]
    assert (result.version, result.model, work.after) == ("1.2.14", "claude-opus-4-6", "")
    assert {name: used.total_tokens for name, used in result.usage.items()} == {
        "claude-opus-4-6": 6718,
        "claude-haiku-4-5": 15,
    }
    assert result.failed_commands == ["cat"]
    assert "[other]" in work.text and "[default]" not in work.text and "\nbeta" in work.text
    assert "[secret]" in work.text and PAT not in repr(result)


def test_events_survive_noise_and_the_cut_is_marked(ran):
    result = ran["noise"].result
    assert (result.skills_loaded, result.messages[-1].text) == (["acme:refunds"], "Done.")
    assert result.usage["claude-opus-4-6"].input_tokens_cache_read == 6000
    assert "characters of output cut]" in ran["noise"].text
    assert len(ran["noise"].text) < 10_000


def test_forcing(ran):
    forced = ran["forced"]
    assert (forced.after, answer(forced.skills, forced.result.skills_loaded)) == (
        "out.txt\n",
        "yes",
    )


def test_a_skill_that_is_not_discovered_is_an_error_with_the_cause(ran):
    with pytest.raises(EpochError, match="no front matter"):
        check_offered(ran["broken"].skills, ran["broken"].result, installed=True)


def test_limits_are_graded(ran):
    assert (ran["turns"].code, ran["turns"].result.turn_limit) == (None, True)
    for name in ("hangs", "hangs at once"):
        assert (ran[name].code, ran[name].result.ending.timed_out) == (None, True)
    assert ran["hangs"].result.usage["auto"].input_tokens == 700


def test_a_removed_skill_that_loads_is_an_error(ran):
    assert ran["removed"].code == "skill_not_removed"


def test_the_command_on_each_sandbox(sandbox, tmp_path):
    cli.make_task(tmp_path / "task", steps(SOLVE))
    env = cortex.install(tmp_path / "user")
    result = cli.run("task", "--epochs", 1, "--no-check", *sandbox, cwd=tmp_path, env=env)
    assert (result.code, result.outcomes("task")) == (0, ["pass"])
    assert "acme-test" in result.err


def test_all_that_is_missing_is_named_at_once(tmp_path, monkeypatch):
    for name, value in isolated(tmp_path).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(NotReady) as caught:
        make_agent("coco").check([bare_task(tmp_path, [])], "bwrap")
    for words in ("`cortex` is not on PATH", "connection", "--agent claude-code"):
        assert words in str(caught.value)


def test_no_network_is_refused_up_front(tmp_path):
    task = bare_task(tmp_path, [Layer("test", {"network_mode": "no-network"})])
    (problem,) = make_agent("coco").problems(task)
    assert "needs the network" in str(problem)


def test_a_host_cli_that_cannot_run_in_the_sandbox_says_so(tmp_path):
    env = cortex.install(tmp_path / "user")
    (tmp_path / "user/bin/cortex").write_text("#!/opt/nowhere/runtime\n")
    ran = run_cases("coco", {"task": Case(steps())}, bwrap.flags(), env, tmp_path)["task"]
    assert ran.code == "not_ready"
    assert "cannot run in the sandbox" in str(ran.result.error)


def test_the_standalone_agent_uses_the_sandboxs_own_cli(tmp_path, monkeypatch):
    from inspect_coco.agents import coco

    bwrap.flags()
    for name, value in cortex.install(tmp_path / "user").items():
        monkeypatch.setenv(name, value)
    own = {"/home/agent/.local/bin/cortex": str(tmp_path / "user/bin/cortex")}
    setup = "#!/bin/sh\nchmod +x /home/agent/.local/bin/cortex"
    sample = Sample(steps({"say": "Hello. "}), files=own, setup=setup)
    task = Task([sample], solver=coco(), sandbox="bwrap")
    (log,) = eval(task, model="mockllm/model", log_dir=str(tmp_path / "logs"), display="none")
    assert log.status == "success", log.error
    assert log.samples[0].output.completion.split() == ["Hello.", "Done."]
