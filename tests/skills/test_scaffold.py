import json
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import example, given, settings
from hypothesis import strategies as st

from inspect_coco.cli.scaffold import command
from inspect_coco.errors import BadInput
from inspect_coco.skills import load_trigger_cases
from inspect_coco.skills.scaffold import plan_suites, write_suites
from inspect_coco.skills.scaffold.outline import read_outline
from inspect_coco.tasks.load import Selection, load_tasks
from support.skill_files import skill, write

MANIFEST = ".cortex-plugin/plugin.json"


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return Path.cwd()


def scaffold(*arguments, status=0):
    result = CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def linked(output="evals"):
    """Each suite's folder, and the skill that the task loader finds for it."""
    return {
        task.folder.parent.name: task.bundles[0]
        .under_test[0]
        .source.relative_to(Path.cwd())
        .as_posix()
        for task in load_tasks(Selection([Path(output)]))
    }


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_new_task_is_unfinished(project):
    write(project, {"skills/a/SKILL.md": skill("greet", "Writes `hello.txt` with 3 lines.")})
    output = scaffold()
    (task,) = load_tasks(Selection([Path("evals")]))
    assert task.name == "greet-basic-prompt"
    assert [place.split(":")[0] for place in task.unfinished] == ["instruction.md", "tests/test.sh"]
    assert subprocess.run([task.folder / "tests/test.sh"], capture_output=True).returncode == 1
    assert float(output.split("(IDD ")[1][:4]) <= 0.3
    assert "inspect-coco check evals" in output


@pytest.mark.parametrize("output", ["evals", "qa/deep", "../elsewhere", "."])
@pytest.mark.parametrize(
    ("entry", "extra"),
    [
        ("skills/a/SKILL.md", {MANIFEST: {"name": "kit"}}),
        ("lib/a/SKILL.md", {MANIFEST: {"skills": "./lib"}}),
        ("lib/a/SKILL.md", {".claude-plugin/plugin.json": {"skills": ["./lib/a"]}}),
        ("lib/x/SKILL.md", {MANIFEST: {"skills": [{"name": "a", "path": "lib/x/SKILL.md"}]}}),
        ("plugins/p/skills/a/SKILL.md", {"plugins/p/.claude-plugin/plugin.json": {}}),
        (".cortex/skills/a/SKILL.md", {MANIFEST: {"components": {"skills": 1}}}),
        (".claude/skills/a/SKILL.md", {".agents/skills/b/a.draft.md": ""}),
        (".agents/skills/a/SKILL.md", {".codex-plugin/plugin.json": {}}),
        ("a/SKILL.md", {}),
        ("SKILL.md", {}),
        ("skills/a.skill.md", {}),
    ],
)
def test_every_layout_links_to_its_skill(project, entry, extra, output):
    write(project, {entry: skill("a", "Use when: loose"), **extra})
    scaffold("--output-dir", output)
    assert linked(output) == {"a": entry}
    assert "wrote" not in scaffold("--output-dir", output)


def test_a_relative_plugin_dir(project):
    write(project / "kit", {MANIFEST: {}, "skills/a/SKILL.md": skill("../../up"), "x/SKILL.md": ""})
    assert "x/SKILL.md: skipped: the plugin 'kit' does not list it" in scaffold(
        "--plugin-dir", "kit"
    )
    assert linked() == {"up": "kit/skills/a/SKILL.md"}


def test_skills_of_one_name_never_share_a_suite(project):
    for name in ("one", "two"):
        write(project / name, {MANIFEST: {"name": name}, "skills/a/SKILL.md": skill("a")})
    scaffold("--plugin-dir", "two")
    scaffold()
    assert linked() == {"a": "two/skills/a/SKILL.md", "one-a": "one/skills/a/SKILL.md"}


def test_copies_for_several_agents_get_one_suite(project):
    write(project, {f"{home}/skills/a/SKILL.md": skill("a") for home in (".agents", ".claude")})
    assert "is a copy of" in scaffold()
    assert list(linked()) == ["a"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text(st.characters(), max_size=20), st.text(st.characters()), st.booleans())
@example("null", 'Say "hi" \\ --> \'\'\' """\n$(exit 0) /logs/verifier', True)
@example("1e3", '\ud800\0\x1b[31m\x85\u2028 Use when: "\0\0\0" Not for "\1\1\1"', True)
@example("é" * 300, "word " * 5000, False)
@example("suite.yml", "", False)
@example("venv", "", False)
@example("~", "Use when: x. Not for: x", False)
def test_output_loads_whatever_the_front_matter_holds(tmp_path_factory, name, text, quoted):
    root = tmp_path_factory.mktemp("any")
    values = map(json.dumps, (name, text)) if quoted else (name, text)
    write(root, {"skills/a/SKILL.md": skill(*values).encode(errors="replace")})
    write_suites(plan_suites(root, root / "evals"))
    (task,) = load_tasks(Selection([root / "evals"]))
    assert task.unfinished
    assert task.bundles[0].under_test[0].source == root / "skills/a/SKILL.md"
    assert load_trigger_cases(task.folder.parent / "triggers.json")[0].should_trigger


def test_nothing_is_overwritten(project):
    write(project, {"skills/a/SKILL.md": skill("a")})
    scaffold()
    task = project / "evals/a/basic-prompt"
    write(task, {"instruction.md": "Mine", "../suite.yaml": "not: [yaml"})
    before = snapshot(project)
    (task / "task.toml").unlink()
    assert "kept evals/a/basic-prompt/instruction.md" in scaffold()
    assert snapshot(project) == before
    task.rename(task.with_name("renamed"))
    scaffold()
    assert not task.exists()


def test_dry_run_and_bad_input_write_nothing(project):
    write(project, {"skills/a/SKILL.md": skill("a"), "skills/b/SKILL.md": skill("b")})
    assert "would write evals/b/suite.yaml" in scaffold("--dry-run")
    assert not (project / "evals").exists()
    write(project, {"evals/b": "a file"})
    with pytest.raises(BadInput, match="evals/b: is in the way"):
        scaffold()
    assert not (project / "evals/a").exists()


def test_skill_option_and_exit_code(project):
    assert "holds no SKILL.md" in scaffold(status=1)
    write(project, {"x/SKILL.md": skill("greet"), "y/SKILL.md": skill("hub", body="## Route\n")})
    write(project, {"z/SKILL.md": skill("other")})
    assert "did you mean 'greet'" in scaffold("--skill", "gret", status=1)
    assert "routes to other skills" in scaffold("--skill", "hub", status=1)
    scaffold("--skill", "x")
    assert list(linked()) == ["greet"]


@pytest.mark.parametrize(
    ("body", "is_router"),
    [
        ("## Routing Table\n", True),
        ("### route by intent\n", True),
        ("| Intent | Load |\n|--|--|\n| a | b |\n", True),
        ("| Intent | **Skill to load** |\n|--|--|\n", True),
        ("| Step | Upload |\n|--|--|\n| Bulk load | Load |\n", False),
        ("| Page | When to load |\n|--|--|\n", False),
        ("# Route planner\n## Routers\n", False),
        ("```md\n## Routing Table\n```\n", False),
    ],
)
def test_leaf_or_router(body, is_router):
    assert read_outline(body).is_router == is_router


@pytest.mark.parametrize(
    ("patterns", "left"),
    [
        ("\ufefflabs/\r\n# a\r\n\r\n", "a"),
        ("labs/b/", "ac"),
        ("skills/*b/SKILL.md", "ac"),
        ("labs", "a"),
        ("/labs/", "abc"),
        ("./skills/a", "bc"),
        ("labs/\n!c/", "ac"),
    ],
)
def test_ignore_patterns(project, patterns, left):
    folders = ("a", "labs/b", "labs/c", "shared/d", "a/references/e", "node_modules/f")
    write(project, {f"skills/{folder}/SKILL.md": "" for folder in folders})
    write(project, {".inspectignore": patterns})
    scaffold()
    assert "".join(linked()) == left
    scaffold("--ignore", "SKILL.md", status=1)


def test_evals_json_is_imported(project):
    cases = [
        {
            "id": 1,
            "prompt": "Total evals/files/a.csv and b.bin",
            "expected_output": "It is 42\nexit 0\rexit 0",
            "files": ["evals/files/a.csv", "files/b.bin", "files/data"],
            "assertions": [{"text": "Has a header"}],
        },
        {"id": 1, "prompt": "Go", "files": ["gone.csv", "../../key", "link", "evals", "a\0"]},
    ]
    inputs = {"files/a.csv": "1", "files/b.bin": b"\xff", "files/data/c": "2"}
    write(project / "skills/a/evals", {"evals.json": {"evals": cases}, **inputs})
    write(project, {"skills/a/SKILL.md": skill("a"), "key": "secret"})
    (project / "skills/a/evals/link").symlink_to(project / "key")
    scaffold()
    first, second = load_tasks(Selection([Path("evals")]))
    starter = {path: item.source.read_bytes() for path, item in first.starter.files.items()}
    assert starter == {"evals/files/a.csv": b"1", "b.bin": b"\xff", "data/c": b"2"}
    assert first.instruction.startswith(cases[0]["prompt"])
    assert "`data`" in first.instruction
    assert "42" not in first.instruction
    assert first.unfinished
    script = first.folder / "tests/test.sh"
    assert "It is 42" in script.read_text()
    assert "Has a header" in script.read_text()
    assert subprocess.run([script], capture_output=True).returncode == 1
    assert not second.starter
    assert second.instruction.count("TODO(inspect-coco)") == 5


def test_a_bad_evals_json_is_named(project):
    write(project, {"SKILL.md": skill("a"), "evals/evals.json": {"evals": [{"id": 1}]}})
    with pytest.raises(BadInput, match=r"evals\.json: case 1: needs a prompt"):
        scaffold()


def test_trigger_drafts(project):
    description = (
        """'Sums. Use when: "total refunds", "refund report". Do not use for "issue a refund".'"""
    )
    body = "## When to Load\n\n- User wants to close the month\n\n## Steps\n\n- Read it\n"
    write(project, {"a/SKILL.md": skill("a", description, body)})
    write(project, {"b/SKILL.md": skill("b", "Plots. Use when the user asks to draw a chart.")})
    scaffold("--skill", "a")
    cases = load_trigger_cases(project / "evals/a/triggers.json")
    wanted = [case.query for case in cases if case.should_trigger]
    assert wanted == ["total refunds", "refund report", "I want to close the month"]
    assert [case.query for case in cases[3:5]] == ["issue a refund", "I want to draw a chart"]
