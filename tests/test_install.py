"""Built and installed outside the checkout, the package still has all that a run needs."""

import subprocess
import sys
import zipfile
from pathlib import Path

from support.cli import OBEY, make_task, run

ROOT = Path(__file__).parents[1]


def test_the_wheel_runs_a_task(embedded, tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
        packed = set(archive.namelist())
    sources = (path for path in (ROOT / "src").rglob("*") if "__pycache__" not in path.parts)
    assert {str(path.relative_to(ROOT / "src")) for path in sources if path.is_file()} <= packed

    make_task(tmp_path / "hello")
    env = {"PYTHONPATH": tmp_path / "site"}
    assert run("hello", *embedded, *OBEY, "--epochs", 1, cwd=tmp_path, env=env).code == 0
