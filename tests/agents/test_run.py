"""`run` from end to end, with the real CLIs on a scripted model."""

import zipfile

import pytest
from inspect_ai.log import read_eval_log

from support import cli
from support.agent_clis import isolated
from support.model_server import CACHE_READ, KEY, script
from support.skill_files import skill, write

SOLVE = {"bash": "echo hello >out.txt"}


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_lift_forces_a_skill_that_goes_unloaded(agent, embedded, server, tmp_path):
    write(tmp_path / "greet", {"SKILL.md": skill("greet", body="THE-TRICK\n")})
    cli.make_task(tmp_path / "task", script(SOLVE | {"if_seen": "THE-TRICK"}))
    flags = ["--agent", agent, "--skill", "greet", "--lift", "--epochs", 2, "--no-check", *embedded]
    env = isolated(tmp_path / "user") | server.env
    if agent == "claude-code":
        env |= {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": KEY}
    result = cli.run("task", *flags, cwd=tmp_path, env=env)
    logs = [read_eval_log(str(file)) for file in (tmp_path / "logs").glob("*.eval")]
    arms = {
        tag: {
            tuple(map(sample.scores["verification"].metadata.get, ("outcome", "skill_loaded")))
            for sample in log.samples
        }
        for log in logs
        for tag in log.eval.tags
        if tag.startswith("arm:")
    }
    assert arms == {
        "arm:skill": {("fail", "no")},
        "arm:baseline": {("fail", "no")},
        "arm:forced": {("pass", "yes")},
    }, result.err
    for log in logs:
        (used,) = log.stats.model_usage.values()
        assert used.input_tokens_cache_read >= 2 * CACHE_READ
        assert KEY not in log.model_dump_json() + result.out + result.err
    files = (file for file in tmp_path.rglob("*") if file.is_file() and not file.is_symlink())
    assert not [f for f in files if not zipfile.is_zipfile(f) and KEY.encode() in f.read_bytes()]


def test_a_refused_login_stops_the_run(embedded, server, tmp_path):
    prompt = script(SOLVE)
    cli.make_task(tmp_path / "task", prompt)
    env = isolated(tmp_path / "user") | server.env | {"OPENAI_API_KEY": "dummy-but-wrong"}
    flags = ["--agent", "codex", "--epochs", 5, "--jobs", 1, "--no-check", *embedded]
    result = cli.run("task", *flags, cwd=tmp_path, env=env)
    assert (result.code, result.outcomes("task")) == (3, ["error"])
    assert "Check OPENAI_API_KEY" in result.err
