"""What a task becomes in the Helm chart's values, and what is refused. No cluster is needed."""

import json

import pytest

from inspect_coco.sandboxes import k8s
from inspect_coco.sandboxes.k8s.values import KEEPER, chart_values
from inspect_coco.sandboxes.request import SandboxRequest
from support.docker import require_compose

pytest.importorskip("k8s_sandbox")


@pytest.fixture
def asks(tmp_path, monkeypatch):
    def request(user=None, compose=None, **settings):
        if user is not None:
            (tmp_path / "values.yaml").write_text(json.dumps(user))
            monkeypatch.setenv("INSPECT_SANDBOX_VALUES", str(tmp_path / "values.yaml"))
        if compose is not None:
            require_compose()
            settings["compose"] = tmp_path / "compose.yaml"
            settings["compose"].write_text(json.dumps(compose))
        return SandboxRequest(tmp_path, **{"image": "team/base:1"} | settings)

    return request


def refusal(request):
    return "\n".join(map(str, k8s.problems(request)))


def main(**settings):
    return {"services": {"default": settings}}


def test_caps_become_limits_and_memory_is_reserved_in_full(asks):
    service = chart_values(asks(cpus=1.5, storage_mb=100), programs_mb=200)["services"]["default"]
    assert (service["image"], service["command"][-1]) == ("team/base:1", KEEPER[-1])
    limits = {"cpu": "1500m", "memory": "4096Mi", "ephemeral-storage": "300Mi"}
    assert service["resources"] == {"limits": limits, "requests": {}}


def test_only_a_public_task_may_reach_the_world(asks):
    assert chart_values(asks())["allowEntities"] == ["world"]
    assert chart_values(asks(network=False))["allowEntities"] == []
    # The chart refuses the key when nothing would enforce it.
    assert "allowEntities" not in chart_values(asks({"networkPolicy": {"enabled": False}}))


def test_a_harbor_image_runs_its_entrypoint_with_its_variables(asks):
    service = chart_values(asks(service="main", environment={"A": "$(B)"}))["services"]["default"]
    assert service["command"] is None and KEEPER[-1] in service["args"]
    assert service["env"] == [{"name": "A", "value": "$$(B)"}]


def test_the_users_values_may_change_a_default_but_not_the_tasks_word(asks):
    user = main(resources={"limits": {"memory": "1Gi", "cpu": "100m"}}, nodeSelector={"a": "b"})
    assert not refusal(asks(user))
    assert "cpu" not in chart_values(asks(user))["services"]["default"]["resources"]["requests"]
    assert "resources.limits.memory: would replace" in refusal(asks(user, memory_mb=256))


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"image": None}, "add --image"),
        ({"image": "x\n        privileged: true"}, "is not the name of an image"),
        ({"environment": {"NO": "1"}}, "'NO' cannot be written"),
        ({"user": {"networkPolicy": {"enabled": False}}, "network": False}, "turns off"),
        ({"user": {"allowDomains": ["example.com"]}, "network": False}, "sets allowDomains"),
        ({"user": {"allowEntities": []}}, "must hold `world`"),
        ({"user": main(image="other:1")}, "services.default.image: would replace"),
        ({"user": main(command=["sleep", "1"])}, "services.default.command: would replace"),
        ({"user": ["a list"]}, "must be a mapping"),
    ],
)
def test_refused(asks, settings, said):
    assert said in refusal(asks(**settings))


def test_a_dockerfile_is_refused(asks, tmp_path):
    assert "cannot build a Dockerfile" in refusal(asks(image=None, build_context=tmp_path))


def test_missing_values_are_named(asks, monkeypatch):
    monkeypatch.setenv("INSPECT_SANDBOX_VALUES", "nowhere.yaml")
    assert refusal(asks()) == "INSPECT_SANDBOX_VALUES: nowhere.yaml is not a file"


def test_without_the_extra_it_says_how_to_get_it(asks, monkeypatch):
    monkeypatch.setattr(k8s, "_EXTRA", "no_such_package")
    assert not k8s.problems(asks())
    assert "pip install '.[k8s]'" in k8s.missing()


@pytest.mark.docker
class TestCompose:
    def test_services_are_converted(self, asks):
        database = {"image": "db:1", "mem_limit": "1g", "ports": ["1:1"], "volumes": ["data:/d"]}
        database["environment"] = {"KEY": "${TOKEN}"}
        file = {
            "services": {"main": {"depends_on": ["db"]}, "db": database},
            "volumes": {"data": {}},
        }
        user = main(runtimeClassName="kata")
        values = chart_values(asks(user, file, service="main", variables={"TOKEN": "given"}))
        agent, database = values["services"]["default"], values["services"]["db"]
        assert (agent["image"], agent["additionalDnsRecords"]) == ("team/base:1", ["main"])
        assert database["env"] == [{"name": "KEY", "value": "given"}]
        assert database["resources"]["limits"]["memory"] == "1024Mi"
        assert (database["runtimeClassName"], database["volumes"]) == ("kata", ["data:/d"])

    @pytest.mark.parametrize(
        ("file", "said"),
        [
            (main(environment={"A": "${HOST_ONLY}"}), "add `--env HOST_ONLY`"),
            (main(privileged=True), "--allow-host-access"),
            (main(volumes=["./data:/data"]), "only named, writable volumes"),
            (main(build={"dockerfile_inline": "FROM x"}), "cannot build"),
            (main(read_only=True), "read_only"),
            (main() | {"networks": {"default": {"internal": True}}}, "one plain network"),
            (main() | {"x-k8s": {"service_account_name": "admin"}}, "the cluster's business"),
        ],
    )
    def test_refused(self, asks, monkeypatch, file, said):
        monkeypatch.setenv("HOST_ONLY", "leak")
        assert said in refusal(asks(compose=file))
