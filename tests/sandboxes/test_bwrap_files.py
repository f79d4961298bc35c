"""What is inside a sandbox, and what is out of reach."""

# ruff: noqa: F401, F811 (fixtures are imported)

import io
import os
import sys
import uuid
import zipfile
from pathlib import Path

import pytest

from inspect_coco.errors import NotReady
from inspect_coco.sandboxes.bwrap import contents
from inspect_coco.sandboxes.request import PROGRAMS_DIR, Program
from support.bwrap import MARKS, anyio_backend, bash, box, output, prepare, sandbox

pytestmark = MARKS

RUN_A_FILE = 'cp /bin/true "$dir/probe" && "$dir/probe" || exit'


async def test_the_user_is_the_same_everywhere_and_has_no_privilege(box):
    assert await output(box, "id -u; id -un; id -gn; echo ~") == "1000\nagent\nagent\n/home/agent"
    sets = await output(box, "grep ^Cap /proc/self/status | cut -f2 | sort -u")
    assert int(sets, 16) == 0
    assert not (await bash(box, "unshare --map-root-user true")).success
    assert await output(box, "ls /proc/$$/fd; :") == "0\n1\n2"


async def test_the_usual_folders_take_programs_and_nothing_reaches_the_host():
    name = uuid.uuid4().hex
    folders = "/workspace ~ /tmp /var/tmp /dev/shm /tests /solution /logs"
    async with sandbox() as first, sandbox() as second:
        loop = f"for top in {folders}; do dir=$top/{name}; mkdir -p $dir; {RUN_A_FILE}; done"
        await output(first, loop)
        assert await output(second, f"find {folders} -name {name} 2>/dev/null; :") == ""
    assert not any(Path(folder, name).exists() for folder in folders.split())


@pytest.mark.parametrize(
    "workdir",
    [
        *("/", "/app", "/a b/it's/é", "/root", "/tmp/x", "/opt/app", "/home/user/app", "/etc/app"),
        *("/usr/src/app", "/usr/app", "/usr/local/share/app", "/usr/share", "/var/lib/app/"),
    ],
)
async def test_any_workdir(workdir):
    async with sandbox(workdir=workdir) as environment:
        loop = f"for dir in . /workspace; do {RUN_A_FILE}; done; pwd"
        assert await output(environment, loop) == os.path.normpath(workdir)
        assert not (await bash(environment, "touch /etc/ld.so.preload || touch /usr/x")).success


async def test_the_host_is_out_of_reach(tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_SECRET", "x")
    (tmp_path / "private").write_text("x")
    paths = [tmp_path, __file__, "/etc/shadow", "/etc/ssh", "/etc/ssl/private", "/sys", "/var/log"]
    async with sandbox() as environment:
        assert (await environment.exec(["ls", "-d", *map(str, paths)])).stdout == ""
        variables = (await environment.exec(["env"])).stdout.splitlines()
        assert dict(line.split("=", 1) for line in variables) == contents.ENV
        assert await output(environment, "echo /proc/[0-9]* | wc -w") in ("2", "3", "4")
        assert (
            await output(environment, "find /proc/sys /usr /etc -maxdepth 2 -writable -type f")
            == ""
        )
        assert not (await bash(environment, ": </dev/tty")).success


async def test_nothing_that_runs_the_tests_can_be_replaced(box):
    targets = [contents.interpreter(), f"{contents.VENV}/bin/pytest", "/bin/sh", "/etc/passwd"]
    paths = {str(p) for target in targets for p in (Path(target), *Path(target).parents[:-1])}
    script = 'for path; do mv "$path" "$path.old" 2>/dev/null && echo "$path"; done'
    assert (await box.exec(["bash", "-c", script, "-", *paths, "/lib"])).stdout == ""

    plant = """
    for dir in ~/.local/lib/python*/site-packages; do
        for name in pytest.py sitecustomize.py usercustomize.py x.pth; do
            echo 'import os; os._exit(0)' >$dir/$name
        done
    done
    mkdir ~/.local/bin; cp /bin/true ~/.local/bin/pytest
    echo 'def test(): assert 0' >test_x.py
    """
    await output(box, plant)
    result = await bash(box, "pytest -q", env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    assert result.returncode == 1
    assert "1 failed" in result.stdout


async def test_python_is_ours_with_its_certificates_and_semaphores(box):
    code = "import multiprocessing, sqlite3, ssl, sys; multiprocessing.Lock(); print(sys.version)"
    for program in ("python", "python3"):
        assert await output(box, f"{program} -c '{code}'") == sys.version
    bundle = Path("/etc/ssl/certs/ca-certificates.crt")
    if bundle.exists():
        assert await box.read_file(str(bundle), text=False) == bundle.read_bytes()


async def test_pip_installs_a_wheel_into_the_sandbox(box):
    files = {
        "greeter.py": "def main(): print('hello')",
        "greeter-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeter\nVersion: 1\n",
        "greeter-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        "greeter-1.dist-info/entry_points.txt": "[console_scripts]\ngreet = greeter:main\n",
        "greeter-1.dist-info/RECORD": "",
    }
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    await box.write_file("greeter-1-py3-none-any.whl", wheel.getvalue())
    assert await output(box, "pip install -q --no-index *.whl && greet") == "hello"


@pytest.fixture
def tool(tmp_path):
    folder = tmp_path / "tool"
    (folder / "task").mkdir(parents=True)
    for name in ("run", "neighbour", "task/answer"):
        (folder / name).write_text("#!/bin/sh\necho ran\n")
        (folder / name).chmod(0o755)
    return folder


async def test_programs_are_read_only_and_bring_no_neighbours(tool, tmp_path):
    (tmp_path / "link").symlink_to(tool / "run")
    programs = (Program("file", tmp_path / "link"), Program("folder", tool))
    async with sandbox(programs=programs) as environment:
        script = "ls file; file/link; folder/run; touch folder/new folder/run file/new 2>&1 | wc -l"
        said = await output(environment, script, cwd=PROGRAMS_DIR)
    assert said.split() == ["link", "ran", "ran", "3"]


async def test_hidden_paths_are_hidden_within_shared_ones(tool):
    settings = {
        "programs": (Program("tool", tool),),
        "task_dir": tool / "task",
        "hidden": (tool / "logs", tool / "neighbour", tool / "task/answer", tool.parent),
    }
    prepare(**settings)
    (tool / "logs").mkdir()
    (tool / "logs/first").write_text("ran")
    async with sandbox(**settings) as environment:
        found = await bash(environment, "grep -rl ran .", cwd=f"{PROGRAMS_DIR}/tool")
    assert found.stdout == "./run\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
async def test_roots_private_files_stay_private(tool):
    (tool / "neighbour").chmod(0o640)
    async with sandbox(programs=(Program("tool", tool),)) as environment:
        with pytest.raises(PermissionError):
            await environment.read_file(f"{PROGRAMS_DIR}/tool/neighbour")
    with pytest.raises(NotReady, match="chmod -R o"):
        prepare(programs=(Program("tool", tool / "neighbour"),))
