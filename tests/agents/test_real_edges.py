"""The real Claude Code and Codex: forms of skills, and faults that are hard to tell apart."""

import hashlib

import pytest

from inspect_coco.errors import EpochError
from inspect_coco.runner.skill_use import answer, check_offered
from support import model_server as model
from support.agent_clis import Case, isolated, run_cases
from support.model_server import script
from support.skill_files import skill, write

SOLVE = {"bash": "echo hello >out.txt"}
SHOW = "cat out.txt"
BYTES = bytes(range(256)) + b"\r\n"
BUILT_IN = {"claude-code": "code-review", "codex": "skill-creator"}


def flagged(name, line):
    return f"---\nname: {name}\ndescription: Does one thing.\n{line}\n---\n{name.upper()}-BODY\n"


def cases(folder, built_in):
    def made(name, files):
        return write(folder / name, files)

    plugin = made(
        "billing",
        {
            ".claude-plugin/plugin.json": {"name": "acme"},
            "shared/data.bin": BYTES,
            "skills/refund-dir/SKILL.md": skill("refunds", body="REFUNDS-BODY\n"),
            "skills/labs/forecast/SKILL.md": skill("forecast", body="FORECAST-BODY\n"),
        },
    )
    listed = [{"name": "odd", "path": "parts/odd/SKILL.md"}]
    odd = made(
        "odd",
        {
            ".claude-plugin/plugin.json": {"name": "oddities", "skills": listed},
            "parts/odd/SKILL.md": skill("odd"),
        },
    )
    for_cortex = made(
        "sql", {".cortex-plugin/plugin.json": {"name": "db"}, "skills/q/SKILL.md": skill("query")}
    )
    solo = skill("solo", body="SOLO-BODY\n")
    one = made("one", {".claude-plugin/plugin.json": {"name": "uno"}, "skills/s/SKILL.md": solo})
    hidden = [
        made(name, {"SKILL.md": flagged(name, line)})
        for name, line in (
            ("models", "user-invocable: false"),
            ("users", "disable-model-invocation: true"),
            ("later", "paths: ['*.sql']"),
        )
    ]
    policy = "policy:\n  allow_implicit_invocation: false\n"
    hidden.append(made("asked", {"SKILL.md": flagged("asked", ""), "agents/openai.yaml": policy}))
    namesake = made(built_in, {"SKILL.md": skill(built_in)})
    loads = [{"skill": name} for name in ("refunds", "forecast", "odd", "query")]
    shared = "sha256sum ~/.[ca]*/skills/forecast/../../../shared/data.bin; ls -A"
    in_image = (
        "for n in solo extra; do mkdir -p /tmp/s/$n\n"
        'printf -- "---\\nname: $n\\ndescription: x\\n---\\n" >/tmp/s/$n/SKILL.md; done'
    )
    return {
        "forms": Case(script(*loads), {}, (plugin, odd, for_cortex), after=shared),
        "hidden": Case(script({"bash": "ls ~/.[ca]*/skills/*/SKILL.md"}), {}, hidden),
        "force one": Case(script(), {}, (one,), force=True),
        "force all": Case(script(), {}, (plugin, *hidden), force=True),
        "bare": Case(script(), {}, (made("bare", {"SKILL.md": "Just a body.\n"}),)),
        "namesake": Case(script({"skill": built_in}), {}, (namesake,), installed=False),
        "removed": Case(script(), {"remove_skills": (built_in,)}),
        "image": Case(
            script(), {}, (one,), in_image, installed=False, task={"image_skills_dir": "/tmp/s"}
        ),
        "recovers": Case(script(SOLVE, {"status": 429, "times": 2}), after=SHOW),
        "mends": Case(script({"broken": "server_error", "times": 1}, SOLVE), after=SHOW),
        "throttled": Case(
            script({"status": 429, "headers": {"retry-after": "30"}}), {"timeout_sec": 6}
        ),
        "hangs": Case(script(SOLVE, {"say": "x", "sleep": 60}), {"timeout_sec": 9}, after=SHOW),
        "breaks": Case(script({"broken": "overloaded_error"})),
        "drops": Case(script({"drop": True})),
        "no model": Case(script({"status": 404})),
        "no money": Case(script({"status": 429, "type": "insufficient_quota"})),
        "too long": Case(script(SOLVE, {"status": 400, "type": "context_length_exceeded"})),
        "rejected": Case(script({"status": 400, "message": "no such parameter"})),
        "slow": Case(script({"say": "At last.", "pause": 6})),
    }


@pytest.fixture(scope="module", params=["claude-code", "codex"])
def agent(request):
    return request.param


@pytest.fixture(scope="module")
def ran(agent, embedded, server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("edges")
    planned = cases(folder, BUILT_IN[agent])
    found = run_cases(agent, planned, embedded, isolated(folder / "user") | server.env, folder)
    for name, case in planned.items():
        found[name].calls = server.calls_for(case.prompt)
    return found


def unloaded(run):
    return [s.name for s in run.skills if answer([s], run.result.skills_loaded) != "yes"]


def test_every_form_of_plugin_is_found_whole_and_outside_the_workspace(ran):
    forms = ran["forms"]
    check_offered(forms.skills, forms.result, installed=True)
    assert (len(forms.skills), unloaded(forms)) == (4, [])
    digest, _path = forms.after.split()
    assert digest == hashlib.sha256(BYTES).hexdigest()


def test_skills_that_their_author_hides_are_no_error_and_a_listing_is_no_load(ran):
    check_offered(ran["hidden"].skills, ran["hidden"].result, installed=True)
    assert ran["hidden"].result.skills_loaded == []


@pytest.mark.parametrize("name", ["force one", "force all"])
def test_forced_skills_are_in_the_first_call(ran, name):
    run = ran[name]
    assert (run.code, unloaded(run)) == (None, [])
    assert all(f"{s.name.upper()}-BODY" in run.calls[0].text for s in run.skills)


def test_a_skill_without_front_matter_is_an_error_only_where_it_is_not_offered(ran, agent):
    bare = ran["bare"]
    if agent == "codex":
        with pytest.raises(EpochError, match="no front matter"):
            check_offered(bare.skills, bare.result, installed=True)
    else:
        assert answer(bare.skills, bare.result.skills_offered) == "yes"


def test_a_built_in_namesake_is_not_our_skill(ran, agent):
    run = ran["namesake"]
    check_offered(run.skills, run.result, installed=False)
    assert run.result.skills_loaded == [f"{BUILT_IN[agent]} (built in)"]


def test_remove_skills(ran, agent):
    assert ran["hidden"].calls[0].skill_step(BUILT_IN[agent])
    assert not ran["removed"].calls[0].skill_step(BUILT_IN[agent])


def test_the_images_skills_are_installed_but_not_the_one_left_out(ran):
    offered = ran["image"].result.skills_offered
    assert ("extra" in offered, "solo" in offered) == (True, False)


@pytest.mark.parametrize("name", ["recovers", "mends"])
def test_a_fault_that_passed_is_graded(ran, name):
    assert (ran[name].code, ran[name].result.ending.exit_code) == (None, 0)
    assert ran[name].after == "hello\n"


def test_a_timeout_is_graded_with_the_usage_so_far(ran):
    result = ran["hangs"].result
    assert (result.error, result.ending.timed_out, ran["hangs"].after) == (None, True, "hello\n")
    assert result.usage[result.model].output_tokens == model.OUTPUT
    assert [message.role for message in result.messages][-2:] == ["assistant", "tool"]
    assert ran["hangs"].strays == 0


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("throttled", "rate_limit", "429"),
        ("breaks", "overloaded", "overloaded_error"),
        ("drops", "outage", "127.0.0.1"),
        ("no model", "not_ready", "--model"),
        ("no money", "not_ready", "credit"),
        ("rejected", "agent_start", "no such parameter"),
        ("too long", None, ""),
    ],
)
def test_faults(ran, name, code, words):
    assert ran[name].code == code
    assert words in str(ran[name].result.error)


def test_no_other_model_takes_over(ran):
    assert len({call.body["model"] for call in ran["no model"].calls}) == 1


def test_a_long_reply_arrives_in_pieces(ran):
    assert (ran["slow"].result.messages[-1].text, len(ran["slow"].calls)) == ("At last.", 1)
