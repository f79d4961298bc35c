"""Images that are poor, have their own CLI, or run as someone else."""

import pytest

from inspect_coco.errors import EpochError
from inspect_coco.tasks.model import Phase
from support import docker
from support.agent_clis import Case, isolated, run_cases
from support.model_server import script
from support.skill_files import skill, write

pytestmark = pytest.mark.docker
NO_PYTHON = "while path=$(type -P python3); do rm $path; hash -r; done"
OWN = "cd /usr/local/bin; printf '#!/bin/sh\\necho bad option >&2; exit 2' >claude; chmod +x claude"


def run(cases, server, folder):
    flags = ["--sandbox", "docker", "--image", docker.image()]
    return run_cases("claude-code", cases, flags, isolated(folder / "user") | server.env, folder)


def test_other_images(server, tmp_path):
    greet = write(tmp_path / "greet", {"SKILL.md": skill("greet")})
    work = script({"skill": "greet"}, {"bash": "id -un >/tmp/out"})
    homeless = {"agent_phase": Phase(user="nobody")}
    cases = {
        "perl": Case(work, {}, (greet,), NO_PYTHON, "cat /tmp/out"),
        "nobody": Case(work, {}, (greet,), after="cat /tmp/out", task=homeless),
        "own": Case(work, before=OWN),
    }
    ran = run(cases, server, tmp_path)
    assert (ran["perl"].after, ran["nobody"].after) == ("root\n", "nobody\n")
    assert ran["nobody"].result.skills_loaded == ["greet"]
    assert (ran["perl"].strays, ran["nobody"].strays) == (0, 0)
    assert ran["own"].code == "agent_start"
    assert "bad option" in str(ran["own"].result.error)


def test_an_image_with_no_interpreter_is_an_error(server, tmp_path):
    case = Case(script(), before=f"{NO_PYTHON}; rm -f $(type -P perl)")
    with pytest.raises(EpochError, match="python3 or perl"):
        run({"bare": case}, server, tmp_path)
