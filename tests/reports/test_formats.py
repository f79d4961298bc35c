import json
import re
from xml.etree import ElementTree

import click
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from inspect_coco.reports import markdown, words
from inspect_coco.reports.render import FORMATS
from inspect_coco.results.records import Cause, EpochDetail, EpochRecord
from support.logs import arm, idd, results, run

FLAKY = Cause(code="flaky_test", message="It passes and fails.", next_step="Pin the clock.")
GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.fixture(autouse=True)
def narrow(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def text(*arms):
    return click.unstyle(FORMATS["text"](results(*arms)))


def prose(*arms):
    return " ".join(text(*arms).split())


def document(*arms):
    return json.loads(FORMATS["json"](results(*arms)), parse_constant=pytest.fail)


def row(output, name):
    return next(line.split() for line in output.splitlines() if line.startswith(f"{name}  "))


def test_json_keeps_the_contract():
    found = document(arm("evals/hello", "PFPE", causes=(FLAKY,)))
    task = found["tasks"][0]
    expected = {"name": "hello", "path": "evals/hello", "passed": 2, "total": 3, "errors": 1}
    expected |= {"diagnosis": "agent_issue", "verdict": None, "status": "failed", "lift": None}
    expected |= {
        f"idd_{n}": 0.9 for n in ("score", "goal", "requirements", "constraints", "output")
    }
    assert (found["schema"], found["exit_code"], found["run_id"]) == (1, 1, "old")
    assert {name: task[name] for name in expected} == expected
    assert task["causes"][0]["code"] == "flaky_test"
    assert task["interval"] == pytest.approx([0.208, 0.939], abs=0.001)
    assert task["pass_at_k"] == pytest.approx({"1": 2 / 3, "2": 1, "3": 1})
    assert task["pass_all_k"] == pytest.approx({"1": 2 / 3, "2": 1 / 3, "3": 0})
    assert [epoch["outcome"] for epoch in task["epochs"]] == ["pass", "fail", "pass", "error"]
    assert task["epochs"][1].keys() == {*EpochRecord.model_fields, "timed_out", "detail"}


def test_json_has_no_nan():
    odd = arm("a", "F", record={"reward": float("nan"), "labels": ("timed_out",)})
    epoch = document(odd)["tasks"][0]["epochs"][0]
    assert (epoch["reward"], epoch["timed_out"]) == (None, True)


def test_no_rate_where_no_epoch_was_scored():
    task = document(arm("a", "EE"))["tasks"][0]
    assert (task["interval"], task["pass_rate"], task["pass_at_k"]) == (None, None, {})
    assert row(text(arm("a", "EE")), "a") == ["a", "EE", "-", "+2E", "-", "0.90", "not_measured"]
    assert "Epochs 1, 2 not scored (rate_limit): 429 from the provider" in prose(arm("a", "EE"))
    assert prose(arm("a", "EE")).count("429") == 1


def test_a_row_marks_reused_and_missing_epochs():
    output = text(arm("a", "pfPE."))
    assert row(output, "a")[:5] == ["a", "pfPE.", "2/3", "+1E", "21-94%"]
    assert "p reused pass" in output
    assert "1 epoch never finished" in output


def test_an_unreadable_instruction_shows_no_score():
    assert row(text(arm("a", "P", idd=idd(0, readable=False))), "a")[-2:] == ["n/a", "passing"]


def test_evidence_comes_before_the_diagnosis_and_gives_the_next_step():
    output = text(arm("a", "PFP", causes=(FLAKY,)))
    assert output.index("flaky_test") < output.index("agent_issue")
    assert "Next: Pin the clock." in output
    assert "the agent varies" not in output


def test_a_failure_shows_its_labels_and_the_end_of_the_output():
    detail = EpochDetail(test_output="".join(f"line {n}\n" for n in range(100)))
    output = text(arm("a", "F", record={"labels": ("turn_limit",)}, detail=detail))
    assert "Epoch 1 failed (turn limit): test_dates, line 31" in output
    assert "| line 99" in output
    assert "line 50" not in output


def test_a_passing_task_still_shows_a_failed_teardown():
    detail = EpochDetail(teardown_output="cannot drop the schema")
    output = prose(arm("a", "P", record={"teardown_failed": True}, detail=detail))
    assert "teardown failed in epoch 1" in output
    assert "cannot drop the schema" in output


def test_partial_rewards_are_shown():
    assert "Partial rewards: 0.75 (epoch 1)" in text(arm("a", "F", record={"reward": 0.75}))


def test_verdicts_under_a_target():
    arms = run({"sure": "P" * 18, "bad": "FFFF", "cut": "PP"}, target=0.8, epochs=40)
    output = text(*arms)
    verdicts = [row(output, name)[-1] for name in ("sure", "bad", "cut")]
    assert verdicts == ["reliable", "unreliable", "undecided"]
    assert "80-100%" in row(output, "sure")
    capped = arm("a", "PPPPPP", target=0.8)
    needed = document(capped)["tasks"][0]["runs_needed"]
    assert f"about {needed} more runs would settle it" in prose(capped)


def test_lift_is_shown_for_each_task_and_the_suite():
    arms = [
        *run({"a": "P" * 8, "b": "PPF"}, suite="s"),
        *run({"a": "F" * 8, "b": "PFE"}, suite="s", arm="baseline"),
    ]
    output, found = prose(*arms), document(*arms)
    assert re.search(r"a 0/8 \+100 \(\+52 to \+100\) 0% 0% skill_helps", output)
    assert f"undecided (+{found['tasks'][1]['lift']['more_epochs']})" in output
    assert "Lift over suite s, 2 tasks" in output
    assert "Without the skill, epoch 3 not scored" in output
    lift = found["tasks"][0]["lift"]
    assert (lift["gain"], lift["baseline"]["passed"], lift["baseline"]["log"]) == (
        1,
        0,
        arms[2].log,
    )
    assert (found["suite_lifts"][0]["suite"], found["suite_lifts"][0]["tasks"]) == ("s", 2)


def test_tasks_of_one_name_go_by_their_paths():
    output = text(*run({"one/hello": "P", "two/hello": "F"}))
    assert (row(output, "one/hello")[1], row(output, "two/hello")[1]) == ("P", "F")


def test_text_stays_compact_and_keeps_the_failures_in_view():
    many = run({f"task-{n}": "PPP" for n in range(499)} | {"the-one-that-fails-" * 3: "PFP"})
    for arms in (many, [arm("a", "P" * 9999 + "F")]):
        lines = text(*arms).splitlines()
        assert len(lines) < 90
        assert max(map(len, lines)) <= 80
    assert "the-one-that-fails-" * 3 in text(*many)
    assert "440 more (440 ok)" in text(*many)
    assert row("\n".join(lines), "a")[1:5] == ["9999P", "1F", "9999/10000", "99.9-99.9%"]


def test_junit_follows_the_gate():
    arms = run({"ok": "PP", "bad": "PF", "lost": "EE"}, task_count=4)
    root = ElementTree.fromstring(FORMATS["junit"](results(*arms)))
    kinds = {case.get("name"): case[0].tag for case in root.iter("testcase")}
    expected = {"ok": "system-out", "bad": "failure", "lost": "error"}
    assert kinds == expected | {"all logs are present": "error"}
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["4", "1", "2"]
    assert "the test says fail" in root.find(".//failure").text


@pytest.mark.parametrize("output", FORMATS)
def test_no_format_lets_a_control_code_through(marked_up, output):
    rendered = FORMATS[output](results(marked_up))
    ours = re.sub(r"\x1b\[(0|1|2|31|32|33|35)m", "", rendered) if output == "text" else rendered
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f\u202e]", ours)
    assert "window.hit" in rendered


def test_markup_stays_text_in_junit(marked_up):
    root = ElementTree.fromstring(FORMATS["junit"](results(marked_up)))
    assert {element.tag for element in root.iter()} == {
        *("testsuites", "testsuite", "testcase", "failure")
    }
    assert "]]> | ```" in root.find(".//failure").text
    assert "é 日本" in root.find(".//testcase").get("name")


def test_markup_stays_text_in_markdown(marked_up):
    page = GITHUB.render(FORMATS["markdown"](results(marked_up)))
    ours = {"h2", "h3", "p", "strong", "pre", "code", "table", "thead", "tbody", "tr", "th", "td"}
    assert set(re.findall(r"<(\w+)", page)) == ours
    assert page.count("<td>") == page.count("<th>")
    assert "<td>agent_issue</td>" in page
    assert "@team" not in re.sub(r"<pre>.*?</pre>", "", page, flags=re.S)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("ab1 _*`\\|[]()<>&#;!~$-é"))
def test_an_escaped_line_reads_as_it_was_written(line):
    line = f"x {line} y"
    (inline,) = GITHUB.parseInline(markdown.escape(line))
    assert [(token.type, token.content) for token in inline.children] == [("text", line)]


@pytest.mark.parametrize(
    ("rate", "shown"), [(0, "0%"), (1e-5, "0.1%"), (0.5, "50%"), (0.99999, "99.9%"), (1, "100%")]
)
def test_only_certainty_reads_as_all_or_nothing(rate, shown):
    assert words.percent(rate) == shown
