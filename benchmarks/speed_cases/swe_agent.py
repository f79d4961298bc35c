"""One of inspect-swe's agents on a scripted model, an epoch at a time. Prints how many passed."""

import json
import sys

from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_swe import claude_code, codex_cli
from inspect_swe._codex_cli import agentbinary
from stock_inspect import count_passes

epochs, name, version, compose, test, *lines = sys.argv[1:]
TOOL, ARGUMENT = {"claude-code": ("Bash", "command"), "codex": ("exec_command", "cmd")}[name]


def reply(messages, *_):
    done = sum(message.role == "tool" for message in messages)
    if done < len(lines):
        output = ModelOutput.for_tool_call("mockllm", TOOL, {ARGUMENT: lines[done]})
    else:
        output = ModelOutput.from_content("mockllm", "Done.")
    # Or the mock would fetch a tokenizer to count with.
    output.usage = ModelUsage(input_tokens=100, output_tokens=20, total_tokens=120)
    return output


if name == "codex":
    # With its cache filled from its own copy, it downloads no list of models.
    catalog = json.dumps(agentbinary.BUNDLED_CODEX_CATALOG)
    agentbinary._cached_catalog_path(version).write_text(catalog)
    agent = codex_cli(version="sandbox")
else:
    agent = claude_code(version="sandbox", env={"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"})
model = get_model("mockllm/model", custom_outputs=reply)
print(count_passes(agent, test, model=model, epochs=int(epochs), compose=compose, jobs=1))
