import os

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from inspect_coco.errors import BadInput
from inspect_coco.tasks.load import Selection, load_tasks
from support.cli import make_task, write


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(path, **options):
    return load_tasks(Selection([path], **options))


def names(path, **options):
    return [task.name for task in load(path, **options)]


def problems(path):
    with pytest.raises(BadInput) as raised:
        load(path)
    return [str(problem) for problem in raised.value.problems]


def test_each_source_of_a_setting_beats_the_next(tmp_path, monkeypatch):
    def model(**overrides):
        (task,) = load(tmp_path, overrides=overrides)
        return task.settings.model, task.origins["model"]

    make_task(tmp_path / "a")
    assert model() == (None, "built-in")
    monkeypatch.setenv("INSPECT_COCO_MODEL", "env")
    write(tmp_path, {"suite.yaml": "defaults: {model: null}"})
    assert model() == ("env", "$INSPECT_COCO_MODEL")
    write(tmp_path, {"suite.yaml": "defaults: {model: suite}"})
    assert model() == ("suite", "suite.yaml defaults")
    write(tmp_path, {"suite.yaml": "defaults: {model: suite}\ntasks: [{path: a, model: entry}]"})
    assert model() == ("entry", "suite.yaml entry")
    make_task(tmp_path / "a", toml='[agent]\nmodel = "task"')
    assert model() == ("task", "task.toml")
    assert model(model="flag") == ("flag", "command line")


def test_a_task_that_states_the_default_still_beats_its_suite(tmp_path, monkeypatch):
    make_task(tmp_path / "a", toml="[metadata]\nepochs = 3\nidd_strict = false")
    write(tmp_path, {"suite.yaml": "defaults: {epochs: 9, idd_strict: true, max_turns: 4}"})
    monkeypatch.setenv("INSPECT_COCO_TIMEOUT", "45")
    (task,) = load(tmp_path / "a")
    found = task.settings
    assert (found.epochs, found.idd_strict, found.max_turns, found.timeout_sec) == (3, False, 4, 45)


def test_discovery(tmp_path):
    for name in ("foo", "foobar", "group/one", "nested/two", ".venv/hidden"):
        make_task(tmp_path / name, files={"starter/inner/task.toml": ""})
    assert names(tmp_path) == ["foo", "foobar", "one", "two"]
    write(tmp_path, {"suite.yaml": "exclude: [foo, 'gr*']", "nested/suite.yaml": "name: inner"})
    found = [(task.name, task.suite) for task in load(tmp_path)]
    assert found == [("foobar", tmp_path.name), ("two", "inner")]
    write(tmp_path, {"suite.yaml": "tasks: ['group\\one', 'foo*', ./foo/, {path: foo, epochs: 7}]"})
    found = [(task.name, task.settings.epochs) for task in load(tmp_path)]
    assert found == [("one", 3), ("foo", 7), ("foobar", 3)]


def test_selection_and_shards(tmp_path):
    for name in "abcde":
        make_task(tmp_path / name, toml=f'[metadata]\nname = "task-{name}"')
    assert names(tmp_path, only=["b", "task-d", str(tmp_path / "e")]) == [
        "task-b",
        "task-d",
        "task-e",
    ]
    assert names(tmp_path, limit=2) == ["task-a", "task-b"]
    shards = [names(tmp_path, shard=(index, 3)) for index in (1, 2, 3)]
    assert sorted(name for shard in shards for name in shard) == names(tmp_path)


def test_every_problem_is_reported_at_once(tmp_path):
    make_task(tmp_path / "a", toml="[metadata]\nepoch = 3\nepochs = true\ntimeout_sec = 5")
    make_task(tmp_path / "b", toml="[agent\n", instruction=" ")
    make_task(tmp_path / "c", test=None, toml='[environment]\ncompose = "gone.yaml"')
    write(tmp_path, {"suite.yaml": "defaults: {idd_threshold: 60}\nskil: x"})
    found = problems(tmp_path)
    expected = [
        "suite.yaml: defaults.idd_threshold: should be less than or equal to 1, not 60",
        "suite.yaml: skil: unknown key; did you mean 'skill'?",
        "a/task.toml: metadata.epochs: should be a number, not True",
        "a/task.toml: metadata.epoch: unknown key; did you mean 'epochs'?",
        "a/task.toml: metadata.timeout_sec: unknown key; did you mean 'agent.timeout_sec'?",
        "b/instruction.md: is empty",
        "c/task.toml: environment.compose: there is no file 'gone.yaml'",
    ]
    assert set(expected) <= set(found)
    assert any("b/task.toml: is not valid TOML" in text and "line 1" in text for text in found)
    assert any(text.startswith("c/tests/test.sh: is missing") for text in found)


@pytest.mark.parametrize(
    ("link", "target", "cause"),
    [
        ("starter/key", "/etc/passwd", "leads out"),
        ("tests/up", "../..", "leads out"),
        ("setup.sh", "/etc/passwd", "leads out"),
        ("starter/answers", "../tests/test.sh", "kept hidden"),
        ("starter/all", "..", "a folder that holds it"),
    ],
)
def test_links_that_would_leak_are_refused(tmp_path, link, target, cause):
    task = make_task(tmp_path / "a", files={"starter/x": ""})
    (task / link).symlink_to(target)
    assert cause in problems(task)[0]


def bomb():
    levels = [f"k{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    return "\n".join(["k0: &a0 [x]", *levels])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("suite.yaml", bomb(), "aliases are expanded"),
        ("suite.yaml", "[" * 5000, "nested deeper"),
        (
            "suite.yaml",
            "name: a\nname: b",
            "line 2: is not valid YAML: the key 'name' appears twice",
        ),
        ("suite.yaml", "- a", "should be a table"),
        ("suite.yaml", "tasks: [aa]", "did you mean 'a'"),
        ("a/task.toml", "x = " + "[" * 5000, "nested too deeply"),
        ("a/task.toml", "#" * (2 << 20), "limit of 1 MiB"),
        ("a/task.toml", "[metadata]\nepochs = 1000000", "less than or equal to 100000"),
        ("a/task.toml", "[agent]\ntimeout_sec = nan", "finite"),
        ("a/task.toml", 'version = "2.0"', "only format"),
        ("a/instruction.md", "hi".encode("utf-16"), "line 1: is not UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_and_limits(tmp_path, name, content, cause):
    make_task(tmp_path / "a")
    write(tmp_path, {name: content})
    assert cause in "\n".join(problems(tmp_path))


def test_the_digest_follows_what_can_change_an_outcome(tmp_path):
    def digest(**changes):
        return load(make_task(tmp_path / "a", **changes))[0].digest

    plain = digest()
    assert digest(toml="# note\n[metadata]\nepochs = 9\n[agent]\ntimeout_sec = 900") == plain
    assert digest(files={"tests/.DS_Store": "x"}) == plain
    changed = [digest(instruction="x"), digest(test="x"), digest(toml="[agent]\nmax_turns = 2")]
    changed += [digest(files={name: "x"}) for name in ("setup.sh", "starter/x", "compose.yaml")]
    os.chmod(tmp_path / "a/starter/x", 0o755)
    assert len({plain, *changed, digest()}) == 8


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["path", "epochs", "model", 1, None]), inner, max_size=3)
    ),
    max_leaves=6,
)
keys = st.sampled_from(["name", "skill", "defaults", "tasks", "exclude", "description", 7])


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(keys, values))
def test_any_suite_file_loads_or_names_its_problem(tmp_path, data):
    make_task(tmp_path / "a")
    write(tmp_path, {"suite.yaml": yaml.safe_dump(data, sort_keys=False).encode()})
    try:
        assert names(tmp_path) in ([], ["a"])
    except BadInput as error:
        assert all(str(problem).startswith("suite.yaml: ") for problem in error.problems)


def test_a_part_under_a_wrong_name_is_pointed_out(tmp_path):
    files = {"starters/a": "", "solution/solution.sh": "", "Setup.sh": "", "notes.md": ""}
    (task,) = load(make_task(tmp_path / "a", files=files))
    assert task.warnings == (
        "Setup.sh is not used, unless you rename it to setup.sh",
        "starters is not used, unless you rename it to starter",
        "solution/ is not used, as it has no solve.sh",
    )


@pytest.mark.parametrize(
    ("command", "unfinished"),
    [("pytest -q tests", False), ("pytest && bash tests/test.sh", True), ("bash tests/*.sh", True)],
)
def test_a_placeholder_script_counts_unless_pytest_replaces_it(tmp_path, command, unfinished):
    toml = f'[environment]\ntest_cmd = "{command}"'
    (task,) = load(make_task(tmp_path / "a", test="# TODO(inspect-coco)", toml=toml))
    assert bool(task.unfinished) == unfinished
