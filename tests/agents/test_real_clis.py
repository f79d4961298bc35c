"""The real Claude Code and Codex on a scripted model, in each real sandbox."""

import pytest

from inspect_coco.runner.skill_use import answer
from support import model_server as model
from support.agent_clis import Case, isolated, run_cases
from support.model_server import KEY, script
from support.skill_files import skill, write

SOLVE = {"bash": "echo hello >out.txt"}
SHOW = "cat out.txt"
# Only its start is searched for, which keeps this command's own text from holding the key.
SEARCH = (
    f"env; cat /proc/[0-9]*/{{environ,cmdline}} | tr -c '[:print:]' '\\n' | grep {KEY[:12]};"
    f" grep -rh {KEY[:12]} ~/.claude* ~/.codex /var/tmp /tmp | cut -c -2000; echo searched"
)


def cases(folder):
    greet = write(folder / "greet", {"SKILL.md": skill("greet", body="Say GREET-BODY.\n")})
    offline = {"network_mode": "no-network"}
    work = script({"skill": "greet"}, {"bash": "cd /; ls /nowhere"}, SOLVE, {"say": "Got a 429."})
    return {
        "work": Case(work, offline | {"model": "some-model-5"}, (greet,), after=SHOW),
        "search": Case(script({"bash": SEARCH})),
        "401": Case(script({"status": 401, "message": f"bad key {KEY}"})),
        "429": Case(script(SOLVE, {"status": 429, "message": "slow down, please"}), offline),
        "overload": Case(script({"status": 529})),
        "turns": Case(script(SOLVE | {"forever": True}), {"max_turns": 2}, after=SHOW),
        "pkill": Case(script({"bash": "pkill python; pkill node; pkill perl"}, SOLVE), after=SHOW),
        "killed": Case(script({"bash": "pkill -9 coco-relay && echo gone"}, SOLVE), after=SHOW),
    }


@pytest.fixture(scope="module", params=["claude-code", "codex"])
def agent(request):
    return request.param


@pytest.fixture(scope="module")
def ran(agent, sandbox, server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    planned = cases(folder)
    found = run_cases(agent, planned, sandbox, isolated(folder / "user") | server.env, folder)
    for name, case in planned.items():
        found[name].calls = server.calls_for(case.prompt)
    return found


def test_a_skill_is_loaded_and_a_file_written_with_no_network(ran):
    work = ran["work"]
    result = work.result
    assert (result.error, result.ending.exit_code, work.after) == (None, 0, "hello\n")
    assert answer(work.skills, result.skills_offered) == "yes"
    assert result.skills_loaded == ["greet"]
    assert "GREET-BODY" not in work.calls[0].text
    assert "GREET-BODY" in work.calls[1].text
    tools = [tool.get("name", tool.get("type")) for tool in work.calls[0].body["tools"]]
    assert not {"web_search", "WebSearch"} & set(tools)


def test_the_transcript_has_calls_with_their_results(ran):
    result = ran["work"].result
    calls = [c for m in result.messages if m.role == "assistant" for c in m.tool_calls or ()]
    replies = [m for m in result.messages if m.role == "tool"]
    assert [call.id for call in calls] == [reply.tool_call_id for reply in replies]
    assert calls[2].arguments["command"] == SOLVE["bash"]
    assert [bool(reply.error) for reply in replies] == [False, True, False]
    assert result.failed_commands == ["ls"]
    assert result.messages[-1].text == "Got a 429."


def test_usage_model_and_version(ran):
    result = ran["work"].result
    used = result.usage[result.model]
    assert result.model == "some-model-5"
    assert (used.input_tokens, used.output_tokens) == (4 * model.INPUT, 4 * model.OUTPUT)
    assert used.input_tokens_cache_read == 4 * model.CACHE_READ
    assert result.version.count(".") == 2


def test_the_key_is_nowhere_in_the_sandbox(ran):
    # What the model was sent has not been masked.
    seen = ran["search"].calls[-1].text
    assert "searched" in seen.rpartition("INSPECT_COCO_RUN_ID=")[2]
    assert KEY not in seen


def test_a_refused_login_stops_the_run_with_the_fix(ran):
    assert ran["401"].code == "not_ready"
    assert "_API_KEY" in str(ran["401"].result.error)
    assert KEY not in str(ran["401"].result.error) + ran["401"].text


def test_throttling_and_overload_are_passing_errors(ran):
    assert (ran["429"].code, ran["overload"].code) == ("rate_limit", "overloaded")
    assert ran["429"].result.error.transient
    assert "slow down, please" in str(ran["429"].result.error)
    assert 2 < len(ran["429"].calls) < 12
    assert ran["overload"].result.skills_loaded is None


def test_the_turn_limit_is_graded(ran):
    turns = ran["turns"]
    assert (turns.code, turns.result.turn_limit, turns.after) == (None, True, "hello\n")
    assert len(turns.calls) == 2


def test_the_relay_outlives_the_agents_kills(ran):
    assert (ran["pkill"].code, ran["pkill"].after) == (None, "hello\n")
    assert (ran["killed"].code, ran["killed"].after) == (None, "hello\n")
    assert any(m.role == "tool" and "gone" in m.text for m in ran["killed"].result.messages)


def test_no_process_is_left_for_grading(ran):
    assert {name: run.strays for name, run in ran.items() if run.strays} == {}
