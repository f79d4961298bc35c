"""State that outlives the sandbox, kept by a real server on a private network of the test's own."""

import json
import subprocess
import sys

from support import bwrap, netns
from support.cli import COMMAND, OBEY, make_task, write

pytestmark = bwrap.MARKS[1]

# Serves a set of names while the command runs, and then prints what happened to it.
STORE = """
import http.server, json, subprocess, sys, threading
names, history = set(), []
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        _, action, name = self.path.split("/", 2)
        history.append([action, name])
        found = action != "has" or name in names
        {"put": names.add, "drop": names.discard}.get(action, len)(name)
        self.send_response(200 if found else 404)
        self.end_headers()
    def log_message(self, *_): pass
server = http.server.ThreadingHTTPServer(("192.0.2.1", 8000), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
result = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE)
print(json.dumps({"run": json.loads(result.stdout), "left": list(names), "history": history}))
"""


def ask(action):
    return f"curl -sf http://192.0.2.1:8000/{action}/$INSPECT_COCO_RUN_ID"


def test_no_epoch_passes_on_anothers_work(tmp_path):
    scripts = {"setup.sh": ask("open"), "teardown.sh": ask("drop"), "solution/solve.sh": ask("put")}
    agent = f"""
        case $INSPECT_COCO_EPOCH in
          1) {ask("put")};;
          3) {ask("put")}; sleep 600;;
          4) {ask("put")}; cd /var/tmp; rm -rf .inspect-coco; touch .inspect-coco; chmod 0 .;;
        esac
    """
    make_task(tmp_path / "table", agent, ask("has"), "[agent]\ntimeout_sec = 2", scripts)
    write(tmp_path, {"store.py": STORE})
    run = [
        *COMMAND,
        "run",
        "table",
        "--sandbox",
        "bwrap",
        *OBEY,
        "--epochs",
        "4",
        "--format",
        "json",
    ]
    command = netns.on_private_network([sys.executable, "store.py", *run])
    seen = json.loads(subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE).stdout)

    epochs = seen["run"]["tasks"][0]["epochs"]
    assert [epoch["outcome"] for epoch in epochs] == ["pass", "fail", "pass", "fail"]
    assert epochs[3]["labels"] == ["sandbox_wrecked"]
    assert seen["left"] == []
    opened, dropped = (
        [n for a, n in seen["history"] if a == action] for action in ("open", "drop")
    )
    assert sorted(opened) == sorted(set(dropped))
    assert {epoch["id"] for epoch in epochs} <= set(opened)
    assert all(name.isidentifier() and name.isupper() for name in opened)
