"""The whole table of faults, with the same right results as on the other sandboxes."""

import pytest
from faults.test_faults import *  # noqa: F403

from support.cli import OBEY, finish, start
from support.faults import FAULTS

# A pod has no cap on processes, and test_cluster.py has its other caps. The second is bwrap's.
del test_a_wild_epoch_fails_alone  # noqa: F821
del test_a_library_with_a_plugin_works_and_is_not_recompiled  # noqa: F821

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
