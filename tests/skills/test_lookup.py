import pytest

from inspect_coco.errors import BadInput
from inspect_coco.skills import find_skill
from support.skill_files import skill, write


@pytest.fixture
def suite(tmp_path):
    listed = [{"name": "alias", "path": "skills/folder/SKILL.md"}, "skills/router"]
    files = {
        ".cortex-plugin/plugin.json": {"name": "kit", "skills": listed},
        "skills/folder/SKILL.md": skill("front"),
        "skills/router/SKILL.md": skill("router"),
        "skills/router/leaf/SKILL.md": skill("leaf"),
        "evals/suite/front/task.toml": "",
        "evals/suite/front/starter/skills/front/SKILL.md": skill("front"),
    }
    return write(tmp_path, files) / "evals/suite"


@pytest.mark.parametrize(
    "reference",
    [
        "front",
        "alias",
        "folder",
        "kit:front",
        "../../skills/folder",
        r"..\..\skills\folder\SKILL.md",
    ],
)
def test_a_named_skill_brings_its_plugin(suite, reference):
    bundle = find_skill(reference, suite)
    assert bundle.is_plugin
    assert [item.name for item in bundle.skills] == ["front", "router"]
    assert [item.name for item in bundle.under_test] == ["front"]


@pytest.mark.parametrize("reference", ["kit", "../.."])
def test_the_plugin_itself(suite, reference):
    assert len(find_skill(reference, suite).under_test) == 2


def test_suites_can_share_one_listing(suite):
    plugins = {}
    front, router = (find_skill(name, suite, plugins) for name in ("front", "router"))
    assert front.files is router.files
    assert router == find_skill("router", suite)


def test_a_sub_skill(suite):
    bundle = find_skill("leaf", suite)
    assert [item.name for item in bundle.under_test] == ["leaf"]
    assert bundle.digest != find_skill("front", suite).digest


@pytest.mark.parametrize("home", [".", "skills", ".cortex/skills", ".agents/skills"])
def test_a_project_without_manifest(tmp_path, home):
    write(tmp_path, {f"{home}/a/SKILL.md": skill("one"), "evals/one/suite.yaml": ""})
    write(tmp_path, {f"{home}/unreadable/SKILL.md": b"\xff"})
    bundle = find_skill("one", tmp_path / "evals/one")
    assert (bundle.is_plugin, bundle.root) == (False, tmp_path / home / "a")


def test_a_suite_inside_its_skill(tmp_path):
    write(tmp_path, {"a/SKILL.md": skill("one"), "a/evals/suite.yaml": ""})
    assert list(find_skill("one", tmp_path / "a/evals").files.files) == ["SKILL.md"]


def test_a_plugin_that_links_to_its_skill(tmp_path):
    write(
        tmp_path, {".git/HEAD": "", "common/a/SKILL.md": "", "kit/.claude-plugin/plugin.json": {}}
    )
    (tmp_path / "kit/skills").mkdir()
    (tmp_path / "kit/skills/a").symlink_to("../../common/a")
    assert "skills/a/SKILL.md" in find_skill("a", tmp_path / "kit/evals").files.files


def test_a_name_is_never_guessed(tmp_path):
    write(tmp_path, {".git/HEAD": "", "x/a/SKILL.md": "one", "y/a/SKILL.md": "two"})
    with pytest.raises(BadInput, match=r"give one of these paths: \.\./x/a/SKILL\.md, \.\./y/a"):
        find_skill("a", tmp_path / "evals")


@pytest.mark.parametrize("fence", ["repository", "home"])
def test_the_search_stays_in_the_project(tmp_path, monkeypatch, fence):
    write(tmp_path, {".claude/skills/a/SKILL.md": "", "project/evals/suite.yaml": ""})
    if fence == "home":
        monkeypatch.setenv("HOME", str(tmp_path))
    else:
        (tmp_path / "project/.git").mkdir()
    with pytest.raises(BadInput, match="no skill in the enclosing plugin or project"):
        find_skill("a", tmp_path / "project/evals")


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("frnt", "did you mean 'front'"),
        ("skills/folder", "does not exist, seen from the suite's folder; did you mean 'folder'"),
        (" ", "is not a skill's name or path"),
        ("x" * 5000, "has this name"),
    ],
    ids=range(4),
)
def test_unknown_reference(suite, reference, message):
    with pytest.raises(BadInput, match=message):
        find_skill(reference, suite)
