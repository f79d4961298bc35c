"""Another package's sandbox provider, found through its entry point and used by name."""

import pytest
from inspect_ai.util import SandboxEnvironment, sandboxenv

from inspect_coco.errors import BadInput
from inspect_coco.sandboxes.choice import choose
from inspect_coco.sandboxes.request import SandboxRequest
from support import bwrap
from support.cli import make_task, run, write
from support.docker import require_compose

# A real sandbox behind a stranger's interface. bwrap's /opt is read-only, so /tmp stands for it.
PACKAGE = {
    "acme_sandbox-1.dist-info/METADATA": "Name: acme-sandbox\nVersion: 1\n",
    "acme_sandbox-1.dist-info/entry_points.txt": "[inspect_ai]\nacme = acme_sandbox\n",
    "acme_sandbox.py": """
        from pathlib import Path
        from inspect_ai.util import SandboxEnvironment, sandboxenv
        from inspect_coco.sandboxes import bwrap
        from inspect_coco.sandboxes.request import SandboxRequest

        def note(word):
            with open("calls", "a") as file:
                print(word, file=file)

        @sandboxenv(name="acme")
        class Acme(SandboxEnvironment):
            read_file = write_file = None

            async def exec(self, cmd, input, **options):
                moved = input.replace(b"/opt/inspect-coco", b"/tmp/inspect-coco")
                return await self.inner["default"].exec(cmd, moved, **options)

            @classmethod
            async def task_init(cls, task_name, config):
                note(f"task_init({config})")
                cls.real = bwrap.prepare(SandboxRequest(Path("task").resolve()), print)

            @classmethod
            async def sample_init(cls, task_name, config, metadata):
                note("sample_init")
                sandbox = cls()
                sandbox.inner = await cls.real.provider.sample_init(task_name, cls.real.config, {})
                return {"default": sandbox}

            @classmethod
            async def sample_cleanup(cls, task_name, config, environments, interrupted):
                note("sample_cleanup")
                inner = environments["default"].inner
                await cls.real.provider.sample_cleanup(task_name, None, inner, interrupted)

            @classmethod
            async def task_cleanup(cls, task_name, config, cleanup):
                note("task_cleanup")
    """,
}


@sandboxenv(name="test-plain")
class Plain(SandboxEnvironment):
    pass


@sandboxenv(name="test-compose")
class TakesCompose(SandboxEnvironment):
    @classmethod
    def is_docker_compatible(cls):
        return True


def refusal(name, folder, **settings):
    return "\n".join(map(str, choose(name)[1].problems(SandboxRequest(folder, **settings))))


def prepare(folder, **settings):
    return choose("test-compose")[1].prepare(SandboxRequest(folder, **settings), print)


def test_a_provider_from_an_entry_point_runs_a_host_script(tmp_path):
    bwrap.flags()
    write(tmp_path, {"agent.sh": 'eval "$(cat)"'})
    make_task(tmp_path / "task")
    flags = ["--sandbox", "acme", "--agent-cmd", "bash agent.sh", "--epochs", 1, "--no-check"]
    result = run(
        "task", *flags, cwd=tmp_path, env={"PYTHONPATH": write(tmp_path / "site", PACKAGE)}
    )
    assert result.outcomes("task") == ["pass"], result.tasks
    calls = (tmp_path / "calls").read_text().split()
    assert calls == ["task_init(None)", "sample_init", "sample_cleanup", "task_cleanup"]


@pytest.mark.parametrize(
    ("name", "said"),
    [("local", "is no sandbox"), ("k9s", "did you mean 'k8s'"), ("coco-bwrap", "no provider")],
)
def test_names_that_are_refused(name, said):
    with pytest.raises(BadInput, match=said):
        choose(name)


def test_a_plain_provider_refuses_all_that_it_cannot_be_told(tmp_path):
    assert not refusal("test-plain", tmp_path)
    asked = {"image": "x", "build_context": tmp_path, "compose": tmp_path / "compose.yaml"}
    asked |= {"cpus": 1, "memory_mb": 1, "storage_mb": 1, "network": False}
    for setting, value in asked.items():
        assert "cannot be promised" in refusal("test-plain", tmp_path, **{setting: value}), setting


def test_a_provider_that_takes_compose_gets_the_image_and_caps(tmp_path):
    prepared = prepare(tmp_path, image="team/base:1", cpus=2, memory_mb=256)
    service = prepared.config.compose.services["default"]
    assert (service.image, service.cpus, service.mem_limit) == ("team/base:1", 2, "256m")
    assert (
        prepared.identity != prepare(tmp_path, image="team/base:2", cpus=2, memory_mb=256).identity
    )
    assert "cannot build" in refusal("test-compose", tmp_path, build_context=tmp_path)
    assert "add --image" in refusal("test-compose", tmp_path, cpus=1)
    assert "no-network" in refusal("test-compose", tmp_path, image="x", network=False)


@pytest.mark.docker
def test_a_compose_file_gets_no_host_variable_and_no_host_access(tmp_path, monkeypatch):
    require_compose()
    monkeypatch.setenv("HOST_ONLY", "leak")

    def file(line):
        text = f"services:\n  default:\n    image: x\n    {line}\n"
        return write(tmp_path, {"compose.yaml": text}) / "compose.yaml"

    for line, said in {
        "environment: [HOST_ONLY]": "add `--env HOST_ONLY`",
        "environment: ['A=$$HOST_ONLY']": "might fill in from the host",
        "privileged: true": "--allow-host-access",
    }.items():
        assert said in refusal("test-compose", tmp_path, compose=file(line))
    compose = file("environment: ['A=${HOST_ONLY:-fallback}', 'B=$TOKEN']")
    config = prepare(tmp_path, compose=compose, variables={"TOKEN": "handed-over"}).config
    assert config.compose.services["default"].environment == {"A": "fallback", "B": "handed-over"}
    assert "handed-over" not in repr(config) + config.model_dump_json()
