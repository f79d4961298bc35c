"""Against a real account: `make test-live`. The last test spends a little Cortex credit.

INSPECT_COCO_SNOWFLAKE_CONNECTION names the connection; otherwise Snowflake's default is used.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from inspect_coco.errors import NotReady
from inspect_coco.snowflake import check_login, open_login, resolve_connection
from inspect_coco.snowflake.connections import READY_MADE

pytestmark = pytest.mark.live
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def connection():
    return resolve_connection(os.environ.get("INSPECT_COCO_SNOWFLAKE_CONNECTION"))


def test_login(connection):
    assert check_login(connection, print).startswith(f"Logged in to {connection.account}")


def test_temporary_pat_logs_in_until_it_is_revoked(connection, install, monkeypatch):
    if connection.login in READY_MADE:
        pytest.skip("only key pair, browser and local OAuth logins mint a PAT")
    said = []
    # Longer than any access token lives, so that local OAuth mints a PAT too.
    with open_login(connection, epoch_seconds=7200, share_key=False, say=said.append) as login:
        folder = install(login.grant("/unused"))
        with monkeypatch.context() as sandbox:
            for name in [name for name in os.environ if name.startswith("SNOWFLAKE_")]:
                sandbox.delenv(name)
            sandbox.setenv("SNOWFLAKE_HOME", str(folder))
            temporary = resolve_connection(None)
        assert check_login(temporary, print).endswith("(PAT)")
    assert said[-1].startswith("Revoked"), said
    with pytest.raises(NotReady, match="refused"):
        check_login(temporary, print)


def test_cortex_code_passes_an_example(connection, tmp_path):
    program = Path(sys.executable).with_name("inspect-coco")
    arguments = ["run", "examples/hello-file", "--epochs", "1", "--format", "json"]
    run = subprocess.run(
        [program, *arguments, "--log-dir", tmp_path], cwd=ROOT, stdout=subprocess.PIPE, text=True
    )
    assert run.returncode == 0, run.stdout
    [task] = json.loads(run.stdout)["tasks"]
    assert (task["passed"], task["total"], task["errors"]) == (1, 1, 0)
