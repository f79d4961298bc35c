"""The way out, tried from a harness on a private network of two hosts."""

import json
import os
import subprocess

import pytest

from support import netns
from support.bwrap import MARKS, harness

pytestmark = MARKS

PROBE = f"""
import json, socket
def ask(family, address):
    with socket.socket(family) as peer:
        peer.settimeout(5)
        try:
            peer.connect(address)
            return peer.recv(99).decode()
        except OSError:
            return None
hosts = ["{netns.REMOTE}", "{netns.REMOTE_NAME}", "127.0.0.1", "10.0.2.2", "10.0.2.3"]
answers = {{host: ask(socket.AF_INET, (host, {netns.PORT})) for host in hosts}}
answers["abstract"] = ask(socket.AF_UNIX, "\\0service")
print(json.dumps({{name: answer for name, answer in answers.items() if answer}}))
"""
HARNESS = f"""
import socket, subprocess
from support.netns import PORT, RESOLVER, greet
for address in ("127.0.0.1", RESOLVER):
    greet(socket.AF_INET, (address, PORT), b"private")
greet(socket.AF_UNIX, "\\0service", b"private")
subprocess.run([sys.executable, "-c", {PROBE!r}])
for network in (True, False):
    async with sandbox(network=network) as box:
        print(await output(box, "python", input={PROBE!r}))
"""


@pytest.mark.parametrize("user", ["ours", "ordinary"])
def test_only_other_hosts_can_be_reached_and_only_with_network(user):
    argv = harness(HARNESS)
    if user == "ordinary":
        if os.geteuid() != 0:
            pytest.skip("we are an ordinary user")
        argv = netns.as_ordinary_user(argv)
    result = subprocess.run(netns.on_private_network(argv), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    host, public, offline = map(json.loads, result.stdout.splitlines())
    remote = {netns.REMOTE: "remote", netns.REMOTE_NAME: "remote"}
    assert host == remote | {"127.0.0.1": "private", "abstract": "private"}
    assert public == remote
    assert offline == {}
