"""State outside the sandboxes: a set of names, served on a private network of the test's own."""

import http.server
import json
import subprocess
import sys
import threading

ADDRESS = ("192.0.2.1", 8000)


def ask(action, name="$INSPECT_COCO_RUN_ID"):
    """Bash for `put`, `drop` or `has`. Any other action is only noted."""
    return f"curl -sf http://{ADDRESS[0]}:{ADDRESS[1]}/{action}/{name}"


def wait_for(name):
    return f"until {ask('has', name)}; do sleep 0.05; done"


def run_beside_store(*arguments, cwd):
    """The run's JSON document, the names that are left, and all that was asked."""
    from support import netns
    from support.cli import COMMAND

    run = [*COMMAND, "run", *map(str, arguments), "--sandbox=bwrap", "--format=json"]
    command = netns.on_private_network([sys.executable, "-P", __file__, *run])
    return json.loads(subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE).stdout)


def _serve_during(command):
    names, history = set(), []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            _, action, name = self.path.split("/", 2)
            history.append([action, name])
            found = action != "has" or name in names
            {"put": names.add, "drop": names.discard}.get(action, len)(name)
            self.send_response(200 if found else 404)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(ADDRESS, Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    result = subprocess.run(command, stdout=subprocess.PIPE)
    print(json.dumps({"run": json.loads(result.stdout), "left": list(names), "history": history}))


if __name__ == "__main__":
    _serve_during(sys.argv[1:])
