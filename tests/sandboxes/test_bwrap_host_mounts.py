import os
import subprocess

import pytest

from support.bwrap import MARKS, harness

pytestmark = MARKS[1]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change the host's mounts")
def test_a_networked_sandbox_leaves_shared_mounts_alone(tmp_path):
    # As on any systemd host, but within a mount namespace of the test's own.
    script = """
        set -e
        mount -t tmpfs outer "$0"; mount --make-shared "$0"
        mkdir "$0/inner"; mount -t tmpfs inner "$0/inner"
        "$@"
        mountpoint -q "$0/inner"
    """
    body = "async with sandbox(network=True) as box: await output(box, 'true')"
    private = ["unshare", "--mount", "--propagation", "private"]
    subprocess.run([*private, "bash", "-c", script, tmp_path, *harness(body)], check=True)
