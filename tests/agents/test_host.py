"""What `check` finds on the host: the CLI in each way of installing it, and the login."""

import os

import pytest

from inspect_coco.agents import make_agent
from inspect_coco.agents.locate import find_cli
from inspect_coco.errors import NotReady
from support.agent_clis import isolated, packaged
from support.skill_files import write

ELF, MACH_O, NODE = b"\x7fELF", b"\xcf\xfa\xed\xfe", "#!/usr/bin/env node\n"
MACHINE = os.uname().machine
ARCH = {"x86_64": "x64", "aarch64": "arm64"}.get(MACHINE, MACHINE)
CODEX, CLAUDE = "node_modules/@openai/codex", "node_modules/@anthropic-ai/claude-code"
VENDOR = f"vendor/{MACHINE}-unknown-linux-musl"
NESTED = f"{CODEX}/node_modules/@openai/codex-linux-{ARCH}/{VENDOR}"


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    for name, value in isolated(tmp_path).items():
        monkeypatch.setenv(name, value)


def install(folder, name, files):
    """The first file is the one on PATH."""
    write(folder, files | {f"{package}/package.json": {} for package in (CODEX, CLAUDE)})
    (folder / next(iter(files))).chmod(0o755)
    (folder / "bin" / name).symlink_to(folder / next(iter(files)))


@pytest.mark.parametrize(
    ("name", "files", "shared", "inside"),
    [
        ("claude", {"claude/versions/2.1": ELF}, "claude/versions/2.1", "2.1"),
        ("claude", {f"{CLAUDE}/cli.js": NODE}, CLAUDE, "cli.js"),
        (
            "claude",
            {f"{CLAUDE}/cli.js": NODE}
            | {f"{CLAUDE}-linux-{ARCH}{libc}/claude": ELF for libc in ("-musl", "")},
            f"{CLAUDE}-linux-{ARCH}/claude",
            "claude",
        ),
        (
            "codex",
            {f"{CODEX}/bin/codex.js": NODE, f"{NESTED}/bin/codex": ELF}
            | {f"{NESTED}/codex-package.json": {}},
            NESTED,
            "bin/codex",
        ),
        (
            "codex",
            {f"{CODEX}/bin/codex.js": NODE, f"{CODEX}/vendor/a-other-linux/codex/codex": ELF}
            | {f"{CODEX}/{VENDOR}/codex/codex": ELF},
            f"{CODEX}/{VENDOR}/codex/codex",
            "codex",
        ),
        ("cortex", {"share/cortex/1.2.14/cortex": ELF}, "share/cortex/1.2.14", "cortex"),
        ("cortex", {"cortex/tests/fake.py": "#!/bin/sh\n"}, "cortex/tests/fake.py", "fake.py"),
    ],
)
def test_ways_of_installing(tmp_path, name, files, shared, inside):
    install(tmp_path, name, files)
    found = find_cli(name, None)
    assert found.program.path == (tmp_path / shared).resolve()
    assert found.inside == f"/opt/inspect-coco/programs/{name}/{inside}"


@pytest.mark.parametrize("content", [MACH_O, "#!/bin/sh\nexec asdf exec claude\n"])
def test_what_a_sandbox_cannot_run_gives_way_to_the_package(tmp_path, content):
    install(tmp_path, "claude", {"real": content})
    assert find_cli("claude", "claude_agent_sdk/_bundled/claude").file == packaged("claude")


def test_the_identity_follows_the_binary(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", " dummy-key\n")
    install(tmp_path, "codex", {"real": ELF + b"1"})
    agents = make_agent("codex"), make_agent("codex")
    agents[0].check([], "docker")
    (tmp_path / "real").write_bytes(ELF + b"2")
    agents[1].check([], "docker")
    assert agents[0].identity != agents[1].identity
    assert agents[0].upstream.header == {"authorization": "Bearer dummy-key"}


@pytest.mark.parametrize(
    ("name", "env", "words"),
    [
        ("claude-code", {}, "claude setup-token"),
        ("codex", {"OPENAI_API_KEY": ""}, "ChatGPT login"),
        ("claude-code", {"ANTHROPIC_API_KEY": "k", "CLAUDE_CODE_USE_BEDROCK": "1"}, "Unset it"),
        ("codex", {"CODEX_API_KEY": "two\nlines"}, "line break"),
        ("codex", {"CODEX_API_KEY": "k", "OPENAI_BASE_URL": "localhost:80"}, "must be a URL"),
    ],
)
def test_other_logins_are_refused_with_the_fix(monkeypatch, name, env, words):
    for variable, value in env.items():
        monkeypatch.setenv(variable, value)
    with pytest.raises(NotReady, match=words):
        make_agent(name).check([], "bwrap")
