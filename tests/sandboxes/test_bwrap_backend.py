"""Requests, and advice for machines that lack something."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from inspect_ai.util import SandboxEnvironmentSpec

from inspect_coco.errors import BadInput, NotReady
from inspect_coco.sandboxes import bwrap
from inspect_coco.sandboxes.bwrap import host
from inspect_coco.sandboxes.request import Program
from support import netns
from support.bwrap import MARKS, prepare

pytestmark = MARKS


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"image": "python:3"}, "python:3.*--sandbox docker"),
        ({"build_context": Path("/task/environment")}, "/task/environment: .*Dockerfile"),
        ({"compose": Path("/task/compose.yaml")}, "compose.yaml: .*--sandbox docker"),
        ({"workdir": "app"}, "workdir: must be an absolute path"),
        ({"workdir": "//usr/x/../bin/"}, "workdir: /usr/bin is a system folder"),
        ({"workdir": "/proc/x"}, "system folder"),
        ({"programs": (Program("x", Path("/no/such")),)}, "/no/such: does not exist"),
    ],
)
def test_requests_that_cannot_be_met(settings, message):
    with pytest.raises(BadInput, match=message):
        prepare(**settings)


def test_the_configuration_survives_a_log_and_holds_no_secret(tmp_path):
    (tmp_path / "cli").touch()
    prepared = prepare(programs=(Program("x", tmp_path / "cli"),), variables={"KEY": "hunter2"})
    stored = SandboxEnvironmentSpec("bwrap", prepared.config).model_dump_json()
    assert SandboxEnvironmentSpec.model_validate_json(stored).config == prepared.config
    assert "hunter2" not in stored
    assert prepared.identity == prepare(workdir=None).identity


def test_asking_what_is_missing_imports_no_inspect():
    code = "import sys; from inspect_coco.sandboxes import bwrap; print(bwrap.missing())"
    code += "; bwrap.remove_leftovers(); print('inspect_ai' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "None\nFalse\n"


def put_on_path(folder, monkeypatch, **scripts):
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))


@pytest.mark.parametrize("command", ["apt-get install -y", "dnf install -y", "pacman -S --needed"])
def test_the_install_command_suits_the_system(tmp_path, monkeypatch, command):
    put_on_path(tmp_path, monkeypatch, **{command.split()[0]: ""})
    assert bwrap.missing().endswith(f"{command} bubblewrap slirp4netns")


def test_macos_needs_docker(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "Docker" in bwrap.missing()
    assert bwrap.remove_leftovers() == []


@pytest.mark.parametrize(
    ("sysctl", "value", "advice"),
    [
        ("kernel/apparmor_restrict_unprivileged_userns", 1, "apparmor_parser -r"),
        ("user/max_user_namespaces", 0, "sysctl -w user.max_user_namespaces="),
        ("user/max_user_namespaces", 5, "container"),
    ],
)
def test_refused_namespaces_get_their_fix(tmp_path, monkeypatch, sysctl, value, advice):
    put_on_path(tmp_path, monkeypatch, bwrap="echo no permission >&2; exit 1")
    (tmp_path / sysctl).parent.mkdir()
    (tmp_path / sysctl).write_text(f"{value}\n")
    monkeypatch.setattr(host, "SYSCTLS", tmp_path)
    assert "no permission" in bwrap.missing()
    assert advice in bwrap.missing()


def test_only_a_task_with_network_needs_slirp(tmp_path, monkeypatch):
    (tmp_path / "bwrap").symlink_to(shutil.which("bwrap"))
    put_on_path(tmp_path, monkeypatch, dnf="")
    with pytest.raises(NotReady, match="dnf install -y slirp4netns"):
        prepare(network=True, workdir="/without-slirp")
    assert prepare(workdir="/without-slirp").facts["network"] == "loopback only"


@pytest.mark.skipif(os.geteuid() != 0, reason="the tests already run as an ordinary user")
@pytest.mark.parametrize("subject", ["exec", "files", "caps", "lifetime"])
def test_all_the_same_for_an_ordinary_user(subject):
    """Who has no cgroups, and gets the user namespaces in another way."""
    tests = str(Path(__file__).with_name(f"test_bwrap_{subject}.py"))
    argv = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", tests]
    argv += ["-k", "not plain_inspect"]
    result = subprocess.run(netns.as_ordinary_user(argv), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
