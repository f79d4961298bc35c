"""Inspect's own loop in a real sandbox. The model is a script, registered with Inspect."""

import pytest
from inspect_ai.log import read_eval_log

from support.cli import SOLVE, finish, make_task, start, write

# Each line of the instruction is one turn: a tool and its argument, or a status to fail with.
MODEL = """
from inspect_ai.model import ModelAPI, ModelOutput, ModelUsage, modelapi

class Refused(Exception):
    pass

@modelapi(name="script")
class Script(ModelAPI):
    def __init__(self, model_name, **_):
        super().__init__(model_name)

    async def generate(self, input, tools, tool_choice, config):
        steps = next(m for m in input if m.role == "user").text.splitlines()
        steps = steps[sum(m.role == "assistant" for m in input):]
        tool, _, argument = steps[0].partition(" ") if steps else ("", "", "")
        if tool == "status":
            error = Refused(f"HTTP {argument}")
            error.status_code = int(argument)
            raise error
        key = "name" if tool == "skill" else "command"
        output = ModelOutput.for_tool_call("m", tool, {key: argument}) if tool else None
        output = output or ModelOutput.from_content("m", "Done.")
        output.usage = ModelUsage(input_tokens=90, output_tokens=10, total_tokens=100)
        return output
"""


def react(folder, *flags):
    write(
        folder / "site",
        {
            "script_model.py": MODEL,
            "script-1.dist-info/METADATA": "Name: script\nVersion: 1",
            "script-1.dist-info/entry_points.txt": "[inspect_ai]\nscript = script_model",
        },
    )
    arguments = [".", "--agent", "react", "--model", "script/m", "--no-check", "--retries", 0]
    env = {"PYTHONPATH": folder / "site", "TOKEN": "hush-hush-value"}
    return finish(start("run", *arguments, *flags, "--format", "json", cwd=folder, env=env))


@pytest.fixture(scope="module")
def suite(embedded, tmp_path_factory):
    folder = tmp_path_factory.mktemp("react")
    skill = "---\nname: greet\ndescription: Greets.\n---\nRun say.sh."
    write(folder, {"greet/SKILL.md": skill, "greet/say.sh": SOLVE})
    use = "skill greet\nbash echo $TOKEN; false\nbash bash $INSPECT_COCO_SKILLS_DIR/greet/say.sh"
    make_task(folder / "uses-skill", use)
    make_task(
        folder / "limited", f"bash true\nbash true\nbash {SOLVE}", toml="[agent]\nmax_turns = 2"
    )
    make_task(folder / "hangs", f"bash {SOLVE}\nbash sleep 600", toml="[agent]\ntimeout_sec = 3")
    make_task(folder / "throttled", "status 429")
    return react(folder, *embedded, "--epochs", 1, "--skill", "greet", "--env", "TOKEN"), folder


def test_outcomes(suite):
    found = {
        name: (e["outcome"], e["labels"], e["error_code"], e["skill_loaded"], e["tokens"]["input"])
        for name, task in suite[0].tasks.items()
        for e in task["epochs"]
    }
    assert found == {
        "uses-skill": ("pass", [], None, "yes", 360),
        "limited": ("fail", ["turn_limit"], None, "no", 180),
        "hangs": ("pass", ["timed_out"], None, "no", 180),
        "throttled": ("error", [], "rate_limit", "unknown", 0),
    }


def test_the_log_has_the_calls_and_no_secret(suite):
    result, folder = suite
    log = read_eval_log(folder / result.tasks["uses-skill"]["log"], resolve_attachments=True)
    results = [message.text for message in log.samples[0].messages if message.role == "tool"]
    assert results[1] == "[secret]\n\n[exit code 1]"
    assert log.stats.model_usage["script/m"].total_tokens == 400
    assert "hush-hush" not in log.model_dump_json()


def test_max_tokens_stops_the_run(embedded, tmp_path):
    make_task(tmp_path / "hello", f"bash {SOLVE}")
    result = react(tmp_path, *embedded, "--epochs", 20, "--max-tokens", 900)
    assert (result.code, result.outcomes("hello")) == (3, ["pass"] * 4)


def test_a_refused_key_stops_the_run(embedded, tmp_path):
    make_task(tmp_path / "hello", "status 401")
    result = react(tmp_path, *embedded, "--epochs", 20, "--jobs", 1)
    assert (result.code, result.outcomes("hello")) == (3, ["error"])
