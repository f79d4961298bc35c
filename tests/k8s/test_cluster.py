"""What only Kubernetes does to an epoch, on a real cluster."""

import json
import os
import signal
import subprocess
import time
import zipfile
from importlib.resources import files

import psutil
import pytest
import yaml
from inspect_ai.util._sandbox import self_check

from inspect_coco.sandboxes import k8s
from inspect_coco.sandboxes.k8s.cluster import LABEL, Cluster
from inspect_coco.sandboxes.k8s.values import chart_values
from inspect_coco.sandboxes.request import SandboxRequest
from support.agent_clis import Case as Prompt
from support.agent_clis import isolated, run_cases
from support.cli import OBEY, SOLVE, TEST, coco, finish, make_task, run, start, write
from support.harbor_tasks import Case, also, write_case
from support.model_server import ModelServer, script
from support.skill_files import skill

pytestmark = [pytest.mark.k8s, pytest.mark.timeout(900)]

ONCE = ["--epochs", 1, "--no-check", "--jobs", 6]
SECRET = "plum-7c1e-of-no-known-shape"
# Shows the test that it is at work, and goes on when told to.
WAITS = f"touch /tmp/waiting; until [ -e /tmp/go ]; do sleep 0.2; done; {SOLVE}"
SERVICES = """
services:
  default: {image: IMAGE, depends_on: [web], environment: {WORDS: "$$(HOME) ${TOKEN:-none}"}}
  web:
    image: IMAGE
    command: [python, -m, http.server, "80"]
    mem_limit: 128m
    ports: ["8080:80"]
    healthcheck: {test: [CMD, curl, -sf, "http://127.0.0.1"], interval: 1s}
"""


def pods_of(task):
    found = Cluster.current().get("pods", f"--selector={LABEL}")
    return [p for p in found if p["metadata"]["annotations"]["inspectTaskName"] == f"task-{task}"]


def inside(pod, *argv):
    command = Cluster.current().command("exec", pod, "-c", "default", "--", *argv)
    return subprocess.run(command, capture_output=True, timeout=60).returncode == 0


def waiting_pod(task):
    deadline = time.monotonic() + 300
    while time.monotonic() < deadline:
        for name in (pod["metadata"]["name"] for pod in pods_of(task)):
            if name.endswith("-default-0") and inside(name, "rm", "/tmp/waiting"):
                return name
        time.sleep(1)
    raise TimeoutError(task)


def epoch(result, name):
    (only,) = result.tasks[name]["epochs"]
    return only


@pytest.fixture(scope="module")
def suite(sandbox, image, tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    large = os.urandom(20 << 20)
    tasks = {
        "secret": {"instruction": f'echo "$TOKEN"; {SOLVE}', "test": f"echo $TOKEN; {TEST}"},
        "large": {
            "instruction": "cp large copy",
            "test": "cmp copy tests/large",
            "files": {"starter/large": large, "tests/large": large},
        },
        "a,name=odd": {
            "toml": '[agent]\nworkdir = "/srv/a b"',
            "test": "test -s /srv/a*/out*",
        },
        "skill": {"instruction": 'cp "$INSPECT_COCO_SKILLS_DIR"/greet/hello out.txt'},
        "wrecks": {"instruction": f"{SOLVE}; rm -f /bin/bash /usr/bin/bash"},
        "out-of-memory": {
            # No process's end frees this memory, so with cgroups v1 too the first one is killed.
            "instruction": f"{SOLVE}; exec head -c 60M /dev/zero >/dev/shm/fill",
            "toml": "[environment]\nmemory_mb = 40",
        },
        "out-of-disk": {
            "instruction": f"{SOLVE}; head -c 100M /dev/zero >fill; sleep 300",
            "toml": "[environment]\nstorage_mb = 50",
        },
        "services": {
            "instruction": f"curl -sf http://web && {SOLVE}",
            "test": f"{TEST} && [[ $WORDS == '$(HOME) '$TOKEN ]]",
            "files": {"compose.yaml": SERVICES.replace("IMAGE", image)},
        },
    }
    for name, settings in tasks.items():
        make_task(folder / "tasks" / name, **settings)
    harbor = Case(
        f'[agent]\nuser = "nobody"\n[environment]\ndocker_image = "{image}"\nworkdir = "/tmp"',
        dockerfile=None,
        instruction=f"id -un >who; {SOLVE}",
        test=also('[ "$(cat who) $UID" = "nobody 0" ]'),
    )
    write_case(folder / "tasks/harbor", harbor, image)
    write(folder / "greet", {"SKILL.md": skill("greet"), "hello": "hello\n"})
    write(folder, {"agent.sh": 'eval "$(cat)"'})
    flags = ["tasks", *sandbox, *ONCE, "--agent-cmd", "bash agent.sh", "--skill", "greet"]
    flags += ["--env", "TOKEN", "--resume"]
    env = {"TOKEN": SECRET, "XDG_DATA_HOME": folder / "data"}
    return run(*flags, cwd=folder, env=env), run(*flags, cwd=folder, env=env), folder


@pytest.mark.parametrize("name", ["secret", "large", "a,name=odd", "skill", "services", "harbor"])
def test_passes(suite, name):
    assert epoch(suite[0], name)["outcome"] == "pass", epoch(suite[0], name)


@pytest.mark.parametrize(
    ("name", "said"), [("wrecks", "bash"), ("out-of-memory", "memory"), ("out-of-disk", "disk")]
)
def test_an_agent_that_ends_its_own_pod_fails(suite, name, said):
    found = epoch(suite[0], name)
    assert (found["outcome"], found["attempts"]) == ("fail", 1), found
    assert "sandbox_wrecked" in found["labels"] and said in found["reason"]


def test_resume_reuses_every_epoch(suite):
    assert all(epoch(suite[1], name)["reused"] for name in suite[0].tasks)


def test_the_secret_is_in_no_log_trace_or_output(suite):
    first, second, folder = suite
    assert SECRET not in first.out + first.err + second.out + second.err
    logs, traces = list(folder.glob("logs/*.eval")), list(folder.glob("data/**/trace*.log*"))
    assert logs and traces
    for log in logs:
        with zipfile.ZipFile(log) as archive:
            assert not any(SECRET.encode() in archive.read(name) for name in archive.namelist())
    assert subprocess.run(["zgrep", "-q", SECRET, *traces]).returncode == 1


def test_no_release_is_left(suite):
    assert not pods_of("secret") + pods_of("out-of-disk") + pods_of("services")
    assert not list(suite[2].glob("data/inspect-coco/k8s/*"))


def test_a_pod_that_is_taken_away_is_tried_again(sandbox, image, tmp_path):
    make_task(tmp_path / "deleted", WAITS)
    make_task(tmp_path / "evicted", WAITS)
    compose = {"compose.yaml": SERVICES.replace("IMAGE", image)}
    make_task(tmp_path / "service-deleted", WAITS, files=compose)
    process = start("run", ".", *sandbox, *OBEY, *ONCE, "--format", "json", cwd=tmp_path)
    cluster = Cluster.current()
    cluster.kubectl("delete", "pod", "--wait=false", waiting_pod("deleted"))
    web = waiting_pod("service-deleted").replace("-default-0", "-web-0")
    cluster.kubectl("delete", "pod", "--wait=false", web)
    name = waiting_pod("evicted")
    place = f"/api/v1/namespaces/{pods_of('evicted')[0]['metadata']['namespace']}/pods/{name}"
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    (tmp_path / "eviction.json").write_text(json.dumps(eviction))
    cluster.kubectl("create", "--raw", f"{place}/eviction", "-f", str(tmp_path / "eviction.json"))
    names = ("deleted", "evicted", "service-deleted")
    for task in names:
        assert inside(waiting_pod(task), "touch", "/tmp/go")
    result = finish(process)
    for task in names:
        assert (epoch(result, task)["outcome"], epoch(result, task)["attempts"]) == ("pass", 2)


def test_a_broken_connection_is_an_error_and_runs_nothing_twice(sandbox, tmp_path):
    make_task(tmp_path / "cut", f"echo x >>count; {WAITS}", '[ "$(cat count)" = x ]')
    process = start("run", ".", *sandbox, *OBEY, *ONCE, "--format", "json", cwd=tmp_path)
    first = waiting_pod("cut")
    (kubectl,) = (p for p in psutil.Process(process.pid).children() if "exec" in p.cmdline())
    kubectl.kill()
    assert (second := waiting_pod("cut")) != first
    assert inside(second, "touch", "/tmp/go")
    found = epoch(finish(process), "cut")
    assert (found["outcome"], found["attempts"]) == ("pass", 2)


def test_doctor_removes_a_killed_runs_release_and_no_other(sandbox, tmp_path):
    runs = {}
    for name in ("killed", "living", "interrupted"):
        make_task(tmp_path / name / name, WAITS)
        runs[name] = start("run", ".", *sandbox, *OBEY, *ONCE, "--format=json", cwd=tmp_path / name)
    waiting = {name: waiting_pod(name) for name in runs}
    runs["killed"].kill()
    runs["interrupted"].send_signal(signal.SIGINT)
    finish(runs["killed"]), finish(runs["interrupted"])
    assert pods_of("killed") and not pods_of("interrupted")
    env = isolated(tmp_path / "user") | {"DOCKER_HOST": f"unix://{tmp_path}/no-engine"}
    assert "Helm release" in coco("doctor", cwd=tmp_path, env=env).out
    assert not pods_of("killed")
    assert inside(waiting["living"], "touch", "/tmp/go")
    assert epoch(finish(runs["living"]), "living")["attempts"] == 1


def test_waiting_for_room_costs_the_agent_no_time(sandbox, tmp_path):
    nodes = Cluster.current().get("nodes", "--selector=kubernetes.io/os")
    cpus = max(int(node["status"]["capacity"]["cpu"]) for node in nodes) * 0.55
    toml = f"[agent]\ntimeout_sec = 12\n[environment]\ncpus = {cpus}"
    make_task(tmp_path / "crowded", f"sleep 8; {SOLVE}", toml=toml)
    epochs = len(nodes) + 2
    result = run(".", *sandbox, *OBEY, *ONCE, "--epochs", epochs, cwd=tmp_path)
    assert result.outcomes("crowded") == ["pass"] * epochs


def test_a_user_that_is_not_root_can_check_and_run(sandbox, tmp_path):
    files = {"compose.yaml": "services: {default: {user: '65534'}}", "solution/solve.sh": SOLVE}
    make_task(tmp_path / "task", test=f"{TEST} && ((UID == 65534))", files=files)
    write(tmp_path, {"agent.sh": SOLVE})
    result = run("task", *sandbox, "--agent-cmd", "bash agent.sh", "--epochs", 1, cwd=tmp_path)
    assert result.outcomes("task") == ["pass"], result.tasks


def test_an_image_that_cannot_be_had_is_an_error(image, tmp_path):
    make_task(tmp_path / "task")
    result = run(".", "--sandbox", "k8s", "--image", "Not/Valid:1", *OBEY, *ONCE, cwd=tmp_path)
    assert result.code == 3
    assert "InvalidImageName" in epoch(result, "task")["reason"]


def test_a_real_cli_is_copied_in_and_loads_a_skill(sandbox, tmp_path):
    greet = write(tmp_path / "greet", {"SKILL.md": skill("greet")})
    case = Prompt(script({"skill": "greet"}, {"bash": SOLVE}), {}, (greet,), after="cat out.txt")
    with ModelServer() as server:
        env = isolated(tmp_path / "user") | server.env
        ran = run_cases("claude-code", {"work": case}, sandbox, env, tmp_path)["work"]
    assert (ran.result.error, ran.after, ran.result.skills_loaded) == (None, "hello\n", ["greet"])


@pytest.mark.parametrize(("network", "entities"), [(True, [["world"]]), (False, [])])
def test_the_charts_policy_lets_only_a_public_task_out(tmp_path, monkeypatch, network, entities):
    """What Cilium would be told. Whether it obeys is not tested."""
    monkeypatch.delenv("INSPECT_SANDBOX_VALUES", raising=False)
    values = chart_values(SandboxRequest(tmp_path, network=network, image="base:1"))
    chart = files("k8s_sandbox") / "resources/helm/agent-env"
    command = ["helm", "template", chart, "--values=-"]
    rendered = subprocess.check_output(command, input=json.dumps(values).encode(), timeout=60)
    specs = [doc["spec"] for doc in yaml.safe_load_all(rendered) if doc and "spec" in doc]
    (rules,) = (spec["egress"] for spec in specs if "egress" in spec)
    assert [next(iter(rule.values())) for rule in rules if "toEndpoints" not in rule] == entities


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.mark.anyio
async def test_inspects_checks_for_a_provider(image, tmp_path):
    prepared = k8s.prepare(SandboxRequest(tmp_path, image=image), print)
    started = await prepared.provider.sample_init("self-check", prepared.config, {})
    try:
        for name in self_check.__all__:
            # Root may read and write any file.
            if not name.endswith(("allowed", "permissions")):
                await getattr(self_check, name)(started["default"])
    finally:
        await prepared.provider.sample_cleanup("self-check", prepared.config, started, False)
