"""Real runs, with their logs in a real S3 server on this machine."""

import socket
import subprocess
import time
from contextlib import suppress

import httpx
import pytest

from support.cli import OBEY, coco, make_task, run
from support.programs import require

KEY, SECRET = "dummy-key", "dummy-secret"


@pytest.fixture
def store(tmp_path):
    """The variables that lead to the server, and to nothing else."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = f"127.0.0.1:{spare.getsockname()[1]}"
    (tmp_path / "data/bucket").mkdir(parents=True)
    settings = {"ROOT_USER": KEY, "ROOT_PASSWORD": SECRET, "UPDATE": "off", "BROWSER": "off"}
    server = subprocess.Popen(
        [require("minio"), "server", "--quiet", "--address", address, tmp_path / "data"],
        env={"HOME": tmp_path} | {f"MINIO_{name}": value for name, value in settings.items()},
    )
    try:
        while not _is_ready(address):
            assert server.poll() is None
            time.sleep(0.1)
        yield {
            "AWS_ENDPOINT_URL": f"http://{address}",
            "AWS_ENDPOINT_URL_S3": f"http://{address}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_SESSION_TOKEN": "",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": tmp_path / "none",
            "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "none",
            "no_proxy": "127.0.0.1",
        }
    finally:
        server.kill()
        server.wait()


def _is_ready(address):
    with suppress(httpx.TransportError):
        return httpx.get(f"http://{address}/minio/health/cluster", trust_env=False).is_success
    return False


def test_shards_resume_report_and_compare(tmp_path, embedded, store):
    make_task(tmp_path / "evals/a")
    make_task(tmp_path / "evals/b", "[ $INSPECT_COCO_EPOCH = 2 ] || echo hello > out.txt")
    where, url = {"cwd": tmp_path, "env": store}, "s3://bucket/logs"
    flags = ["evals", *embedded, *OBEY, "--no-check", "--log-dir", url]
    shards = [run(*flags, "--epochs", 2, "--shard", f"{i}/2", **where) for i in (1, 2)]
    assert [shard.code for shard in shards] == [0, 1]

    joined = coco("report", url, "--format", "json", **where)
    assert joined.tasks == shards[0].tasks | shards[1].tasks
    assert joined.tasks["a"]["log"].startswith(url)

    resumed = run(*flags, "--resume", **where)
    assert [epoch["reused"] for epoch in resumed.tasks["b"]["epochs"]] == [True, True, False]
    compared = coco(
        "compare", joined.json["run_id"], url, "--log-dir", url, "--format", "json", **where
    )
    assert (compared.code, compared.tasks["b"]["shared_epochs"]) == (0, 2)

    refused = coco("report", url, cwd=tmp_path, env=store | {"AWS_SECRET_ACCESS_KEY": "wrong"})
    assert refused.code == 3
    assert f"{url}: the logs cannot be listed" in refused.err
