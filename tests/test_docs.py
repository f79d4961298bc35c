"""The examples, and the commands that the manual shows, really run."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib

import click
import jsonschema
import pytest
import yaml

from inspect_coco.cli import main
from support import docker
from support.cli import coco, run
from support.manual import COMMANDS, PAGES, ROOT


@pytest.mark.parametrize("command", [c for c in COMMANDS if c[0] == "inspect-coco"], ids=" ".join)
def test_every_shown_command_parses(command):
    found = main.get_command(click.Context(main), command[1])
    assert found.make_context(command[1], command[2:]).params


def test_the_shown_commands_that_need_no_account_run(embedded, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    ran = 0
    for program, *arguments in COMMANDS:
        line = " ".join(arguments)
        no_account = re.search(r"^(idd-)?check|oracle|demo-agent|--dry-run", line)
        if "examples/" in line and no_account and "--sandbox" not in line:
            ran += 1
            if program == "inspect":
                sandbox = ["-T", f"sandbox={embedded[1]}", "--display", "none"]
                inspect = [sys.executable, "-m", "inspect_ai._cli.main", *arguments, *sandbox]
                subprocess.run(inspect, cwd=tmp_path, check=True)
            else:
                flags = [] if arguments[0] == "idd-check" else embedded
                result = coco(*arguments, *flags, cwd=tmp_path)
                assert result.code == 0, (line, result.out, result.err)
    assert ran >= 4


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.skipif(not (ROOT / ".venv").exists(), reason="the demo uses the Makefile's .venv")
def test_the_demo_shows_four_diagnoses(embedded, tmp_path):
    env = os.environ | {"DEMO_LOG_DIR": str(tmp_path)}
    shown = subprocess.run(["scripts/demo"], cwd=ROOT, env=env, capture_output=True, text=True)
    assert shown.returncode == 0, shown.stderr
    rows = re.findall(r"^([\w-]+)  .*  (\w+)$", shown.stdout, re.M)
    assert dict(rows).items() >= {
        ("hello-file", "healthy"),
        ("fix-slugify", "agent_issue"),
        ("tidy-customers", "instruction_issue"),
        ("broken-test", "broken"),
    }
    table = re.search(r"```text\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    assert set(table.splitlines()) <= set(shown.stdout.splitlines())
    assert shown.stdout.splitlines()[-1].strip().startswith(".venv/bin/inspect-coco run")


@pytest.mark.docker
def test_the_compose_example_passes_with_its_solution(tmp_path):
    image = docker.image()
    flags = [
        "--sandbox",
        "docker",
        "--image",
        image,
        "--env",
        f"PRICES_IMAGE={image}",
        "--no-check",
    ]
    task = ROOT / "examples/price-service"
    result = run(task, *flags, "--agent", "oracle", "--epochs", 2, cwd=tmp_path)
    assert result.outcomes("price-service") == ["pass", "pass"]


def test_the_schemas_are_current_and_fit_the_examples():
    for path, text in runpy.run_path(ROOT / "scripts/schemas.py")["schemas"]().items():
        assert path.read_text() == text, "run make schemas"
    for kind, suffix, load in (("task", "toml", tomllib.loads), ("suite", "yaml", yaml.safe_load)):
        schema = json.loads((ROOT / f"schemas/{kind}.schema.json").read_text())
        for folder in ("examples", "evals"):
            for path in (ROOT / folder).rglob(f"{kind}.{suffix}"):
                jsonschema.validate(load(path.read_text()), schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"no_such_key": 1}, schema)
