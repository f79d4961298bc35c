"""inspect-swe's Claude Code on a scripted model, one epoch at a time. Prints how many passed."""

import sys

from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_swe import claude_code
from stock_inspect import count_passes

epochs, compose, test, *lines = sys.argv[1:]


def reply(messages, *_):
    done = sum(message.role == "tool" for message in messages)
    if done < len(lines):
        output = ModelOutput.for_tool_call("mockllm", "Bash", {"command": lines[done]})
    else:
        output = ModelOutput.from_content("mockllm", "Done.")
    # Or the mock would fetch a tokenizer to count with.
    output.usage = ModelUsage(input_tokens=100, output_tokens=20, total_tokens=120)
    return output


agent = claude_code(version="sandbox", env={"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"})
model = get_model("mockllm/model", custom_outputs=reply)
print(count_passes(agent, test, model=model, epochs=int(epochs), compose=compose, jobs=1))
