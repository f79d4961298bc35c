"""Reading a task folder in Harbor's format."""

import pytest

from inspect_coco.errors import BadInput
from inspect_coco.tasks.load import Selection, load_tasks
from support.cli import make_task
from support.harbor_tasks import SKILL, Case, write_case


@pytest.fixture
def load(tmp_path):
    def written(*arguments, **fields):
        folder = tmp_path / f"task{len(list(tmp_path.iterdir()))}"
        write_case(folder, Case(*arguments, **fields), "base")
        return load_tasks(Selection([folder]))[0]

    return written


def test_harbors_defaults_and_name(load):
    task = load('[task]\nname = "org/greet"\nauthors = [{name = "A"}]')
    settings = task.settings
    assert (task.format, task.name, task.tests_dir) == ("harbor", "org/greet", "/tests")
    assert (settings.test_timeout, settings.workdir, task.build_timeout) == (600, None, 600)
    assert settings.timeout_sec > 24 * 3600
    assert task.warnings == task.unsupported == ()


@pytest.mark.parametrize(
    ("files", "test", "expected"),
    [
        ({}, "true", "coco"),
        ({}, "echo 0 >/logs/verifier/reward.txt", "harbor"),
        ({"environment/Dockerfile": "FROM x"}, "true", "harbor"),
        ({"environment/Dockerfile": "FROM x", "compose.yaml": "services: {}"}, "true", "coco"),
    ],
)
def test_the_formats_are_told_apart(tmp_path, files, test, expected):
    make_task(tmp_path, test=test, toml='version = "1.0"\n[agent]\ntimeout_sec = 5', files=files)
    assert load_tasks(Selection([tmp_path]))[0].format == expected


def test_older_spellings(load):
    old = load('[environment]\nmemory = "1.5g"\nstorage = "2048K"\nallow_internet = false').settings
    assert (old.memory_mb, old.storage_mb, old.network_mode) == (1536, 2, "no-network")
    both = load('[environment]\nallow_internet = false\nnetwork_mode = "public"')
    assert both.settings.network_mode == "public"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<!-- a Canary -->\r\n # canary GUID\r\n\r\n  Do it.\r\n", "  Do it.\r\n"),
        ("Do it.\n# canary\n", None),
        ("# Title\n# canary\nDo it.", None),
        ("<!-- canary --> Do it.\nThen stop.", None),
        ("<!-- canary\n-->\nDo it.", None),
    ],
)
def test_only_leading_canary_comments_go(load, text, expected):
    assert load(instruction=text).instruction == (expected or text)


def test_unknown_keys_and_artifacts_warn(load):
    task = load('artifacts = ["/a"]\nx = 1\n[environment]\nimage = "a"\n[metadata]\nfree = 1')
    assert [warning.split(": ")[1] for warning in task.warnings] == [
        "x",
        "environment.image",
        "artifacts",
    ]


@pytest.mark.parametrize(
    ("toml", "feature"),
    [
        ('[verifier]\nenvironment_mode = "separate"', "separate verifier"),
        ("[verifier.environment]", "separate verifier"),
        ('[[verifier.collect]]\ncommand = "true"', "collect hooks"),
        ("[environment]\ngpus = 1", "GPUs"),
        ('[environment.tpu]\ntype = "v4"', "TPUs"),
        ('[environment]\nos = "Windows"', "Windows"),
        ('[[environment.mcp_servers]]\nname = "a"', "MCP servers"),
        ('[environment]\nnetwork_mode = "allowlist"', "allowlist"),
        ('[agent]\nnetwork_mode = "allowlist"\nallowed_hosts = ["a.test"]', "allowlist"),
        ('[agent]\nnetwork_mode = "no-network"', "changes between phases"),
        ('[environment]\nskills_dir = "/skills"', "skills_dir"),
    ],
)
def test_a_feature_that_we_lack_is_named(load, toml, feature):
    (named,) = load(toml).unsupported
    assert feature in named


def test_settings_that_ask_for_nothing_are_no_feature(load):
    toml = '[agent]\nnetwork_mode = "public"\n[environment]\ngpus = 0\nmcp_servers = []\n'
    task = load(f'{toml}skills_dir = "/skills"', files={"environment/skills/greet/SKILL.md": SKILL})
    assert task.unsupported == ()
    assert [skill.name for skill in task.bundles[0].skills] == ["greet"]


@pytest.mark.parametrize(
    ("toml", "files", "message"),
    [
        ('[environment]\nmemory = "2G"\nmemory_mb = 1', {}, "environment.memory: is 2048 MB, but"),
        ('[environment]\nmemory = "lots"', {}, "environment.memory: should be a size"),
        ('[environment]\nmemory = "1K"', {}, "environment.memory: should be a size"),
        ("[verifier]\ntimeout_sec = -1", {}, "verifier.timeout_sec: should be greater"),
        ("[agent]\nuser = [1]", {}, "agent.user: should be a user's name or number"),
        ("[environment.healthcheck]", {}, "healthcheck.command: is missing"),
        ("", {"tests/test.sh": None}, "test.sh: is missing"),
        ("", {"tests/.harborignore": "*.sh"}, "test.sh: is left out by .harborignore"),
        ("", {"tests/.harborignore": "!"}, ".harborignore: is not valid"),
        ("", {"instruction.md": "# canary\n"}, "instruction.md: holds nothing but"),
    ],
)
def test_a_mistake_is_named(load, toml, files, message):
    with pytest.raises(BadInput, match=message):
        load(toml, files=files)
