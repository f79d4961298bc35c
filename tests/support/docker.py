"""What the Docker tests share: when to skip, which image to use, and a sandbox to work in."""

import os
import shutil
import subprocess
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path

import pytest

from inspect_coco.sandboxes import docker
from inspect_coco.sandboxes.request import SandboxRequest


@cache
def _missing():
    return docker.missing()


@cache
def _has_compose():
    command = ["docker", "compose", "version"]
    return shutil.which("docker") and not subprocess.run(command, capture_output=True).returncode


def _skip(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(f"Docker tests may not be skipped in CI: {reason}")
    pytest.skip(reason)


def require_engine():
    """Skips the calling test when there is no engine, or fails it in CI."""
    if reason := _missing():
        _skip(reason)


def require_compose():
    if not _has_compose():
        _skip("Docker Compose is not installed")


@cache
def image():
    """An image with bash, git, curl, procps, python and pytest: the default one, unless named."""
    require_engine()
    named = os.environ.get("INSPECT_COCO_TEST_IMAGE")
    return named or docker.prepare(SandboxRequest(Path.cwd()), print).facts["image"]


def cli(*arguments):
    return subprocess.run(
        ["docker", *arguments], check=True, capture_output=True, text=True
    ).stdout.strip()


def labelled(label):
    """The containers, networks and volumes that have a label."""
    kinds = (["ps", "--all"], ["network", "ls"], ["volume", "ls"])
    return [found for kind in kinds for found in cli(*kind, "-qf", f"label={label}").split()]


def prepare(task_dir, **settings):
    return docker.prepare(SandboxRequest(task_dir, **{"image": image(), **settings}), print)


@asynccontextmanager
async def running(prepared):
    sandboxes = await prepared.provider.sample_init("test", prepared.config, {})
    try:
        yield sandboxes["default"]
    finally:
        await prepared.provider.sample_cleanup("test", prepared.config, sandboxes, False)
