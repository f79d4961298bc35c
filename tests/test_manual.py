"""One job, done with the manual's own commands: scaffold, finish, run, break the skill, compare.

The agent is the Cortex stand-in, which does the task right only by what the skill tells it.
"""

import json
import re
import shlex
import shutil
from xml.etree import ElementTree

import pytest

from support import cortex
from support.cli import coco, write
from support.manual import COMMANDS, ROOT
from support.model_server import ModelServer, script
from support.skill_files import skill

SHOWN = {shlex.join(command[1:]) for command in COMMANDS if command[0] == "inspect-coco"}
# A synopsis, the examples that test_docs runs, and what needs a cluster or a bucket.
ELSEWHERE = re.compile(r"\[|examples/|--sandbox k8s|s3://")
RULE = "Refunds are booked as CREDIT."
FOLLOW_THE_SKILL = cortex.steps(
    {"skill": "refunds"},
    {"if_loaded": "refunds", "bash": "grep -rhi booked ~/.snowflake/cortex > ledger.txt"},
)
FINISHED = {
    "instruction.md": f"Write in `ledger.txt` how refunds are booked.\n\n{FOLLOW_THE_SKILL}",
    "tests/test.sh": "grep -q CREDIT ledger.txt",
    "solution/solve.sh": f"echo {RULE} > ledger.txt",
}


class Reader:
    def __init__(self, folder, env, sandbox):
        self.folder, self.env, self.sandbox = folder, env, sandbox
        self.typed = set()

    def type(self, line, code=0, **meant):
        """`meant` gives the reader's own values for the manual's sample ones."""
        assert line in SHOWN
        self.typed.add(line)
        words = [meant.get(word, word) for word in shlex.split(line)]
        flags = self.sandbox if words[0] in ("run", "check", "triggers") else ()
        result = coco(*words, *flags, cwd=self.folder, env=self.env)
        assert result.code == code, (line, result.out, result.err)
        return result.out

    def set_rule(self, rule):
        write(self.folder, {"skills/refunds/SKILL.md": f"{skill('refunds')}\n{rule}\n"})


@pytest.fixture(scope="module")
def reader(embedded, tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    plugin = write(folder / "plugin", {".cortex-plugin/plugin.json": '{"name": "acme"}'})
    with ModelServer() as server:
        yield Reader(plugin, cortex.install(folder / "machine") | server.env, embedded)


def test_the_readme(reader):
    reader.set_rule(RULE)
    assert "would write evals/refunds/suite.yaml" in reader.type("scaffold --dry-run")
    reader.type("scaffold")
    assert "unfinished" in reader.type("check evals", 1)
    write(reader.folder / "evals/refunds/basic-prompt", FINISHED)
    assert "1 task: 1 sound." in reader.type("check evals")
    assert "3/3" in reader.type("run evals")
    assert "skill_helps" in reader.type("run evals --lift --epochs 10 --log-dir before")
    assert re.search(r"16/16 .* reliable", reader.type("run evals --target 0.8"))
    reader.set_rule("Refunds are booked somehow.")
    assert "0/10" in reader.type("run evals --epochs 10 --log-dir after", 1)
    compared = reader.type("compare before after", 1)
    assert "Differs in: skill" in compared and "regressed" in compared
    reader.type("report after --format html -o report.html")
    assert "Refunds are booked somehow." in (reader.folder / "report.html").read_text()
    reader.set_rule(RULE)


def test_reports_and_ci(reader):
    folder = reader.folder
    first = re.search(r"^Run (\w+)", reader.type("report"), re.M)[1]
    for name in ("baseline", "main-logs"):
        shutil.copytree(folder / "before", folder / name)
    reader.type("run evals --epochs 8 --min-pass-rate 0")
    assert "No regression found." in reader.type("compare baseline logs")
    assert "No regression found." in reader.type("compare main-logs logs")
    assert "16/16" in reader.type("report --run 4a83480f", **{"4a83480f": first})
    reader.type("report --format junit -o junit.xml")
    assert ElementTree.parse(folder / "junit.xml").getroot().get("failures") == "0"
    reader.type("report --format html -o report.html")
    assert "8/8" in (folder / "report.html").read_text()
    for line in ("report --hypothesis", "report --hypothesis logs/"):
        assert "too little data" in reader.type(line)

    shutil.copytree(folder / "evals/refunds/basic-prompt", folder / "evals/refunds/second")
    reader.type("run evals --shard 1/2 --log-dir logs/1")
    reader.type("run evals --shard 2/2 --log-dir logs/2")
    assert "2 tasks: 2 ok." in reader.type("report logs")


def test_instructions_and_triggers(reader):
    write(reader.folder, {"evals/refunds/second/instruction.md": "Fix it."})
    assert "FAIL" in reader.type("idd-check evals/", 1)
    assert "::error file=" in reader.type("idd-check --format github evals/", 1)
    for file, query, line in (
        ("evals/refunds/triggers.json", FOLLOW_THE_SKILL, "triggers evals/refunds"),
        (
            "queries.json",
            script({"skill": "refunds"}),
            "triggers queries.json --skill skills/refunds --agent claude-code",
        ),
    ):
        write(reader.folder, {file: json.dumps([{"query": query, "should_trigger": True}])})
        assert "Recall: 100%" in reader.type(line)


def test_a_suite_from_elsewhere(reader):
    meant = {"path/to/tasks": ROOT / "examples/release-notes"}
    assert "1/1" in reader.type("run path/to/tasks --agent oracle --epochs 1", **meant)
    # The scripted model knows no plan for this instruction, so both arms fail.
    assert "Without" in reader.type("run path/to/tasks --agent claude-code --lift", 1, **meant)


def test_doctor_and_that_no_command_was_left_out(reader):
    # With a connection, it would try the login.
    shutil.rmtree(reader.env["SNOWFLAKE_HOME"])
    assert re.search(r"^ok +agent claude-code", reader.type("doctor"), re.M)
    assert {line for line in SHOWN - reader.typed if not ELSEWHERE.search(line)} == set()
