import subprocess
import sys

import pytest

from inspect_coco.errors import BadInput
from inspect_coco.skills import load_bundle
from support.skill_files import skill, write

MANIFEST = ".cortex-plugin/plugin.json"


def names(skills):
    return [item.name for item in skills]


@pytest.mark.parametrize("given", ["greet", "greet/SKILL.md"])
def test_a_skill_is_listed_byte_for_byte(tmp_path, given):
    files = {
        "SKILL.md": b"\xef\xbb\xbf" + skill("hello").replace("\n", "\r\n").encode(),
        "scripts/__init__.py": b"",
        "scripts/node_modules/pad/index.js": b"x",
        "templates/.env.example": b"KEY=",
        "templates/sample.env": b"KEY=",
        "assets/triggers.json": b'[{"table": "orders"}]',
        "logs/sample.log": b"\xff\x00",
        "tests/test_script.py": b"pass",
        "sub/SKILL.md": skill("sub").encode(),
    }
    write(tmp_path / "greet", files)
    bundle = load_bundle(tmp_path / given)
    (only,) = bundle.skills
    assert (only.name, only.folder_name, only.front_matter_problem) == ("hello", "greet", None)
    assert {path: item.source.read_bytes() for path, item in only.files.files.items()} == files
    assert (bundle.is_plugin, bundle.under_test, bundle.files) == (False, (only,), only.files)


def test_single_file_skills_share_a_folder(tmp_path):
    write(tmp_path, {"a.skill.md": "A", "b.skill.md": "B", "c/SKILL.md": "C", "notes.md": ""})
    (only,) = load_bundle(tmp_path / "a.skill.md").skills
    assert list(only.files.files) == ["SKILL.md", "notes.md"]
    assert only.files.files["SKILL.md"].source.read_text() == "A"
    assert names(load_bundle(tmp_path).skills) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("folder", "listed", "expected"),
    [
        (".cortex-plugin", None, "a"),
        (".cortex-plugin", "./more", "bc"),
        (".cortex-plugin", ["more/b", "./skills/", "gone"], "ab"),
        (".cortex-plugin", [{"name": "x", "path": "more\\c\\SKILL.md"}], "c"),
        (".cortex-plugin", {"unknown": "form"}, "a"),
        (".claude-plugin", None, "a"),
        (".claude-plugin", ["./more/b"], "ab"),
    ],
)
def test_manifest_forms(tmp_path, folder, listed, expected):
    manifest = {"name": "kit", "author": "Ada"} | ({"skills": listed} if listed else {})
    write(tmp_path, {f"{folder}/plugin.json": manifest, "shared/rules.md": ""})
    write(tmp_path, {f"{path}/SKILL.md": "" for path in ("skills/a", "more/b", "more/c")})
    bundle = load_bundle(tmp_path)
    assert (bundle.name, bundle.is_plugin) == ("kit", True)
    assert names(bundle.skills) == names(bundle.under_test) == list(expected)
    assert "shared/rules.md" in bundle.files.files
    assert load_bundle(tmp_path / folder / "plugin.json").digest == bundle.digest


SECRETS = [
    "evals/answers.txt",
    "evals/one/starter/skills/decoy/SKILL.md",
    "qa/one/task.toml",
    "qa/one/solution/solve.sh",
    "checks/suite.yaml",
    "checks/notes.md",
    "evals.json",
    "trigger_eval.json",
    "logs/run.eval",
    "logs/report.html",
    "out/2027-01-04T11-00-00+00-00_task_abc.json",
    "a-workspace/iteration-1/grading.json",
    ".git/config",
    ".env",
    ".env.local",
    "scripts/prod.env",
    "py312/pyvenv.cfg",
    "py312/lib/site.py",
]


@pytest.mark.parametrize("where", [".", "skills/a"])
def test_evals_logs_and_secrets_stay_out(tmp_path, where):
    write(tmp_path, {MANIFEST: {"name": "kit"}, "skills/a/SKILL.md": skill("a")})
    before = load_bundle(tmp_path).digest
    write(tmp_path / where, dict.fromkeys(SECRETS, '[{"should_trigger": true}]'))
    for number, secret in enumerate(SECRETS):
        (tmp_path / f"skills/a/link{number}").symlink_to(tmp_path / where / secret)
    (tmp_path / "skills/a/folder").symlink_to(tmp_path / where / "qa/one/solution")
    (tmp_path / "skills/a/chain").symlink_to("link0")
    bundle = load_bundle(tmp_path)
    assert list(bundle.files.files) == [MANIFEST, "skills/a/SKILL.md"]
    assert not any(item.link for item in bundle.files.entries)
    assert [list(item.files.files) for item in bundle.skills] == [["SKILL.md"]]
    assert bundle.digest == before


def test_a_skill_that_is_its_own_task(tmp_path):
    parts = ["SKILL.md", "task.toml", "instruction.md", "tests/test.sh", "solution/solve.sh"]
    write(tmp_path, dict.fromkeys(parts, ""))
    assert list(load_bundle(tmp_path).files.files) == ["SKILL.md"]


def test_a_skill_may_be_called_evals(tmp_path):
    write(tmp_path, {MANIFEST: {}, "skills/evals/SKILL.md": "", "skills/evals/evals/x": ""})
    assert list(load_bundle(tmp_path).files.files) == [MANIFEST, "skills/evals/SKILL.md"]


@pytest.mark.parametrize(("key", "kept"), [("dependencies", True), ("devDependencies", False)])
def test_node_modules_stay_only_if_the_plugin_needs_them(tmp_path, key, kept):
    files = {MANIFEST: {}, "skills/a/SKILL.md": "", "package.json": {key: {}}, "node_modules/x": ""}
    assert ("node_modules/x" in load_bundle(write(tmp_path, files)).files.files) == kept


def test_digest_follows_shared_files(tmp_path):
    write(tmp_path, {MANIFEST: {}, "skills/a/SKILL.md": "", "shared.md": "old"})
    before = load_bundle(tmp_path).digest
    assert load_bundle(write(tmp_path, {"shared.md": "new"})).digest != before


def test_links_reach_the_project_and_no_further(tmp_path):
    root = write(tmp_path / "repo", {".git/HEAD": "", "a/SKILL.md": "", "shared.md": "rules"})
    (root / "a/rules.md").symlink_to("../shared.md")
    assert load_bundle(root / "a").files.files["rules.md"].source.read_text() == "rules"
    (root / "a/key").symlink_to(write(tmp_path, {"key": ""}) / "key")
    with pytest.raises(BadInput, match="key: is a link that leads out of repo/"):
        load_bundle(root / "a")


def test_copies_count_once_and_rivals_are_refused(tmp_path):
    write(tmp_path, {f"{home}/skills/a/SKILL.md": skill("a") for home in (".claude", ".agents")})
    write(tmp_path, {"skills/b c/SKILL.md": skill("../b")})
    assert list(load_bundle(tmp_path).files.files) == ["a/SKILL.md", "b-c/SKILL.md"]
    write(tmp_path, {".claude/skills/a/extra.md": ""})
    with pytest.raises(BadInput, match="under the same name"):
        load_bundle(tmp_path)


def test_a_marketplace_stands_for_its_only_plugin(tmp_path):
    write(tmp_path / "plugins/one", {MANIFEST: {"name": "one"}, "skills/a/SKILL.md": ""})
    assert load_bundle(tmp_path).root == tmp_path / "plugins/one"
    write(tmp_path / "plugins/two", {MANIFEST: {"name": "two"}, "skills/b/SKILL.md": ""})
    with pytest.raises(BadInput, match="one by one: plugins/one, plugins/two"):
        load_bundle(tmp_path)


@pytest.mark.parametrize(
    ("files", "given", "message"),
    [
        ({"greet/SKILL.md": ""}, "gret", "does not exist; did you mean 'greet'"),
        ({"README.md": ""}, "README.md", "is not a skill"),
        ({"README.md": ""}, ".", "holds no skill"),
        ({"SKILL.md": b"a\n\xe9"}, ".", "SKILL.md: line 2: is not UTF-8"),
        ({MANIFEST: "{\n,}"}, ".", "plugin.json: line 2: is not valid JSON"),
        ({MANIFEST: []}, ".", "must be a JSON object"),
        ({MANIFEST: {"skills": "../x"}}, ".", "skills: '../x' lies outside the plugin"),
    ],
)
def test_bad_input(tmp_path, files, given, message):
    with pytest.raises(BadInput, match=message):
        load_bundle(write(tmp_path, files) / given)


def test_inspect_is_not_imported():
    code = "import sys, inspect_coco.skills.scaffold; sys.exit('inspect_ai' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
