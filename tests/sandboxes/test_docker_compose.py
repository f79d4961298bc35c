"""Compose projects: the rules, which need only Compose, and running them on a real engine."""

import secrets

import anyio
import pytest
import yaml
from inspect_ai.util import SandboxUnavailableError

from inspect_coco.sandboxes import docker
from inspect_coco.sandboxes.docker.ownership import OWNER, owner
from inspect_coco.sandboxes.request import SandboxRequest
from support.docker import image, labelled, prepare, require_compose, running

pytestmark = [pytest.mark.docker, pytest.mark.anyio]

STOCK = "ghcr.io/kameshsampath/inspect-coco-sandbox:latest"


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def task(tmp_path):
    require_compose()
    for name in ("tests/test.sh", "solution/solve.sh", "data/page"):
        (tmp_path / "task" / name).parent.mkdir(parents=True)
        (tmp_path / "task" / name).write_text("original")
    (tmp_path / "outside").write_text("A=b")
    return tmp_path / "task"


def write(task, services, **top):
    (task / "compose.yaml").write_text(yaml.safe_dump({"services": services, **top}))
    return task / "compose.yaml"


def problems(task, main, top=None, **settings):
    file = write(task, {"default": {"image": STOCK, **main}}, **top or {})
    return "\n".join(map(str, docker.problems(SandboxRequest(task, compose=file, **settings))))


def web_server():
    check = {"test": "curl -f localhost:8000/page", "interval": "200ms", "retries": 100}
    return {
        "image": image(),
        "command": "python -m http.server -d /data 8000",
        "container_name": "fixed-name",
        "ports": ["18000:8000"],
        "volumes": ["./data:/data:ro"],
        "healthcheck": check,
    }


async def bash(sandbox, script):
    return await sandbox.exec(["bash", "-c", script], timeout=60)


def test_a_usual_file_has_no_problems(task):
    main = {
        "init": True,
        "command": "tail -f /dev/null",
        "environment": ["A=${A:-x}", "B"],
        "extra_hosts": ["host.docker.internal:host-gateway"],
        "env_file": [{"path": "../.env", "required": False}],
        "volumes": ["./data:/data", "./new:/new"],
    }
    assert problems(task, main, variables={"B": "1"}) == ""


@pytest.mark.parametrize(
    ("main", "top"),
    [
        ({"privileged": True}, {}),
        ({"network_mode": "host", "ipc": "host"}, {}),
        ({"devices": ["/dev/null:/dev/x"]}, {}),
        ({"cap_add": ["SYS_ADMIN"]}, {}),
        ({"security_opt": ["seccomp=unconfined"]}, {}),
        ({"volumes": ["../outside:/x"]}, {}),
        ({"volumes": ["./link:/x"]}, {}),
        ({"volumes": ["~/x:/x"]}, {}),
        ({"env_file": "../outside"}, {}),
        ({"secrets": ["key"]}, {"secrets": {"key": {"file": "../outside"}}}),
        ({"volumes": ["disk:/x"]}, {"volumes": {"disk": {"driver_opts": {"o": "bind"}}}}),
        ({"volumes": ["disk:/x"]}, {"volumes": {"disk": {"external": True}}}),
    ],
    ids=str,
)
def test_the_host_needs_consent(task, main, top):
    (task / "link").symlink_to("../outside")
    assert "--allow-host-access" in problems(task, main, top)
    assert problems(task, main, top, allow_host_access=True) == ""


def test_files_pulled_in_are_checked_too(task):
    (task / "base.yaml").write_text("services: {base: {image: x, env_file: ../outside}}")
    found = problems(task, {"extends": {"file": "base.yaml", "service": "base"}})
    assert "base.yaml: services.base.env_file: ../outside is outside" in found
    assert "--allow-host-access" in problems(task, {}, {"include": ["../outside"]})
    assert "--allow-host-access" in problems(task, {"build": ".."})


def test_tests_may_never_be_mounted(task):
    found = problems(task, {"volumes": ["./tests:/t"]}, allow_host_access=True)
    assert "kept from the agent" in found


@pytest.mark.parametrize("entry", ["X=${NAME}", "X=${NAME:?}", "NAME"])
def test_a_variable_comes_only_from_the_flag(task, monkeypatch, entry):
    monkeypatch.setenv("NAME", "host")
    monkeypatch.chdir(task)
    (task / ".env").write_text("NAME=stray")
    assert "`--env NAME`" in problems(task, {"environment": [entry]})
    assert problems(task, {"environment": [entry]}, variables={"NAME": "given"}) == ""


def test_mistakes_are_named(task):
    assert "imagee" in problems(task, {"imagee": "x"})
    assert "no service named 'agent'" in problems(task, {}, service="agent")


async def test_parallel_epochs_share_nothing(task):
    value = f"a$b'{secrets.token_hex(8)}"
    main = {
        "image": STOCK,
        "init": True,
        "command": "tail -f /dev/null",
        "environment": ["KEY"],
        "volumes": ["./data:/data", ".:/task", "./data/page:/etc/page", "state:/state"],
        "depends_on": {"web": {"condition": "service_healthy"}},
    }
    file = write(task, {"default": main, "web": web_server()}, volumes={"state": {"name": "fixed"}})
    prepared = prepare(task, compose=file, variables={"KEY": value})
    assert value[4:] not in prepared.config.model_dump_json() + repr(prepared)
    seen = {}

    async def epoch(name):
        async with running(prepared) as sandbox:
            await bash(sandbox, "pkill tail; kill -9 -1")
            script = f"""
                for file in /data/page /etc/page /state/page; do printf {name} >>$file; done
                echo $(curl -s fixed-name:8000/page) $(</etc/page) $(</state/page) "$KEY" /task/*
            """
            seen[name] = (await bash(sandbox, script)).stdout.split()

    async with anyio.create_task_group() as tasks:
        for name in "12":
            tasks.start_soon(epoch, name)
    shown = ["/task/compose.yaml", "/task/data"]
    assert seen == {n: [f"original{n}", f"original{n}", n, value, *shown] for n in "12"}
    assert (task / "data/page").read_text() == "original"
    assert labelled(f"{OWNER}={owner()}") == []


async def test_harbor_services_reach_each_other_with_no_way_out(task):
    (task / "Dockerfile").write_text(f"FROM {image()}\nUSER nobody\nWORKDIR /app\n")
    file = write(task, {"web": web_server(), "once": {"image": image(), "command": "true"}})
    settings = {"service": "main", "workdir": None, "network": False, "build_context": task}
    async with running(prepare(task, compose=file, image=None, **settings)) as sandbox:
        result = await bash(sandbox, "touch file && pwd && curl -s web:8000/page")
        assert result.stdout.split() == ["/app", "original"]
        routes = (await bash(sandbox, "cut -f 2 /proc/net/route")).stdout.split()
        assert len(routes) == 2 and "00000000" not in routes


async def test_build_arguments_reach_the_build_and_not_the_command_line_tool(task):
    names = "DOCKER_CONTEXT DOCKER_HOST KEY"
    lines = f'FROM {image()}\nARG {names}\nRUN echo "$DOCKER_CONTEXT $DOCKER_HOST $KEY" >/seen\n'
    (task / "Dockerfile").write_text(lines)
    arguments = {"DOCKER_CONTEXT": "none", "DOCKER_HOST": f"unix://{task}/no", "KEY": "${KEY}"}
    file = write(task, {"default": {"build": {"context": ".", "args": arguments}}})
    async with running(prepare(task, compose=file, variables={"KEY": "handed"})) as sandbox:
        assert (await bash(sandbox, "cat /seen")).stdout == f"none unix://{task}/no handed\n"


async def test_a_service_that_fails_is_an_error_and_leaves_nothing(task):
    broken = {"image": image(), "command": "sh -c 'exit 7'", "healthcheck": {"test": "false"}}
    prepared = prepare(task, compose=write(task, {"default": {}, "db": broken}))
    with pytest.raises(SandboxUnavailableError, match="db exited with code 7"):
        async with running(prepared):
            pass
    with anyio.move_on_after(0.05):
        async with running(prepared):
            pass
    assert labelled(f"{OWNER}={owner()}") == []


async def test_epochs_queue_for_addresses(task):
    networks = {"default": {"ipam": {"config": [{"subnet": "10.213.77.0/24"}]}}}
    prepared = prepare(task, compose=write(task, {"default": {}}, networks=networks))
    addresses = []

    async def epoch():
        async with running(prepared) as sandbox:
            addresses.append((await bash(sandbox, "hostname -i")).stdout.strip())

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(epoch)
        tasks.start_soon(epoch)
    assert addresses == ["10.213.77.2"] * 2
