"""The whole table of faults, with the same right results as on the other sandboxes."""

import pytest
from faults.test_faults import *  # noqa: F403

from support.cli import OBEY, finish, start
from support.faults import FAULTS

# Each epoch installs a release.
SECONDS = 1800
pytestmark = [pytest.mark.k8s, pytest.mark.timeout(SECONDS)]


@pytest.fixture(scope="module")
def suite(sandbox, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    for name, fault in FAULTS.items():
        fault.write(folder / name)
    flags = ["--epochs", 1, "--no-check", "--jobs", 6, "--format", "json"]
    return finish(start("run", ".", *sandbox, *OBEY, *flags, cwd=folder), timeout=SECONDS), folder
