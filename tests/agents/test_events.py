"""The event reader, on output of any shape."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspect_coco.agents.faults import fault_in
from inspect_coco.agents.gateway.replies import Reply
from inspect_coco.agents.stream_json import StreamJson
from inspect_coco.agents.transcript import MAX_END
from inspect_coco.secrets import Secrets

SECRET = 'pa"ss\\wörd-1234'
WORDS = """type subtype system init assistant user result message content text thinking tool_use
tool_result id name input tool_use_id is_error usage modelUsage errors error skills model api_retry
error_status api_error_status input_tokens skill bash command response code""".split()  # noqa: SIM905
word = st.sampled_from([*WORDS, "\ud800"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | word,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(word, inner, max_size=5),
)
events = st.builds(
    lambda rest, kind, block, more: (
        {"message": {"content": [{**more, "type": block}]}} | rest | kind
    ),
    st.dictionaries(word, values, max_size=5),
    st.sampled_from(
        [{"type": kind} for kind in ("assistant", "user", "result", "error")]
        + [{"type": "system", "subtype": kind} for kind in ("init", "api_retry")]
    ),
    word,
    st.dictionaries(word, values, max_size=4),
)
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def said(**block):
    return json.dumps({"type": "assistant", "message": {"content": [block]}})


def used(tool, output, failed=False, **arguments):
    result = {"type": "tool_result", "tool_use_id": "1", "content": output, "is_error": failed}
    reply = json.dumps({"type": "user", "message": {"content": [result]}})
    return said(type="tool_use", id="1", name=tool, input=arguments), reply


def read(*lines):
    reader = StreamJson(Secrets([SECRET]))
    for line in lines:
        reader.line(line + "\n")
    return reader


@quick
@given(st.lists(events, max_size=4))
def test_events_of_any_shape_give_messages_that_a_log_can_hold(some):
    reader = read(*map(json.dumps, some), said(type="text", text="last"))
    dumped = [message.model_dump_json() for message in reader.transcript.messages()]
    assert "last" in dumped[-1]


@quick
@given(st.text('{}[]":, at\ufffd', max_size=300))
def test_an_event_is_found_after_any_noise(noise):
    assert read(noise + said(type="text", text="hi")).transcript.messages()[-1].text == "hi"


@quick
@given(st.lists(events, max_size=3), st.integers(1, 50))
def test_a_reply_reads_the_same_however_it_is_split(some, size):
    data = "".join(f"data: {json.dumps(event)}\r\n\r\n" for event in some).encode()
    whole, split = Reply(200, True), Reply(200, True)
    whole.feed(data)
    for start in range(0, len(data), size):
        split.feed(data[start : start + size])
    whole.end(), split.end()
    assert (whole.usage, whole.fault) == (split.usage, split.fault)
    assert whole.fault, "a stream with no last event was cut short"


def test_secrets_are_masked_after_parsing():
    lines = (*used("bash", SECRET, True, command=SECRET, **{SECRET: 1}), f"noise {SECRET}")
    reader = read(*lines, said(type="text", text=SECRET))
    text = repr([reader.transcript.messages(), reader.failed_commands])
    assert "1234" not in text
    assert text.count("[secret]") >= 5


def test_a_long_conversation_keeps_both_ends():
    turns = [line for n in range(200) for line in used("bash", "x" * 100_000, command=f"step {n}")]
    reader = read(*turns[:200], *used("Skill", "ok", skill="mid"), *turns[200:])
    text = repr(reader.transcript.messages())
    assert len(text) < 3 * MAX_END
    assert all(part in text for part in ("step 0", "step 199", "messages cut]", "characters cut]"))
    assert reader.loaded == ["mid"]


@pytest.mark.parametrize(
    ("lines", "loaded"),
    [
        (used("Skill", "Unknown skill", True, skill="greet"), []),
        (used("Read", "description: x", file_path="/h/.claude/skills/greet/SKILL.md"), ["greet"]),
        (used("bash", "description: x", command="sed -n 1,9p ~/.agents/skills/a/SKILL.md"), ["a"]),
        (used("bash", "No such file", command="cat ~/.claude/skills/greet/SKILL.md; :"), []),
        (used("bash", "description: x", command="cat /workspace/skills/greet/SKILL.md"), []),
        (used("bash", "description: x", command="grep desc ~/.claude/skills/greet/SKILL.md"), []),
        ((said(type="text", text="I could use the greet skill."),), []),
    ],
)
def test_what_counts_as_a_load(lines, loaded):
    assert read(*lines).loaded == loaded


@pytest.mark.parametrize(
    ("words", "kind"),
    [
        ("API Error: 429 {}", "rate_limit"),
        ("429", "rate_limit"),
        ("request failed (502)", "outage"),
        ("Authentication token has expired", "login"),
        ("failed at line 429 of 503", "other"),
        ("wrote 401 rows", "other"),
        ("gave up with 500 files left", "other"),
        ("prompt is too long: 401,000 tokens", "other"),
    ],
)
def test_a_clis_complaint(words, kind):
    assert fault_in(words).kind == kind
