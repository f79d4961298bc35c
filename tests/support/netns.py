"""Run a command in a world of its own: as an ordinary user, or on a private two-host network.

On that network the command's host is 192.0.2.1 and the only other host is 192.0.2.2. Nothing that
is sent there can leave it.
"""

import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

REMOTE = "192.0.2.2"
REMOTE_NAME = "remote.test"
PORT = 8080
# A resolver on the loopback, as with systemd-resolved.
RESOLVER = "127.0.0.53"
ORDINARY_ID = 54321
TESTS = Path(__file__).parents[1]


def as_ordinary_user(argv):
    """For root. Our Python may lie under /root, so a private view opens the way to it."""
    view = ["bwrap", "--dev-bind", "/", "/", "--cap-add", "ALL", "--die-with-parent"]
    covered = set()
    for needed in sorted({Path(p).resolve() for p in (sys.base_prefix, sys.prefix, TESTS.parent)}):
        parents = list(reversed(needed.parents))
        if closed := next((p for p in parents if not p.stat().st_mode & 0o001), None):
            view += [] if closed in covered else ["--tmpfs", closed]
            covered.add(closed)
            view += [word for parent in parents for word in ("--dir", parent)]
            view += ["--ro-bind", needed, needed]
    ids = [f"--reuid={ORDINARY_ID}", f"--regid={ORDINARY_ID}", "--clear-groups", "--inh-caps=-all"]
    view += ["--perms", "1777", "--tmpfs", "/var/tmp", "setpriv", *ids]
    return [*map(str, view), "env", "HOME=/var/tmp", "TMPDIR=/var/tmp", "USER=ordinary", *argv]


def on_private_network(argv):
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    return ["unshare", *user, "--net", "--mount", sys.executable, __file__, "host", *argv]


def greet(family, address, greeting):
    """Answer every connection with the greeting."""
    server = socket.socket(family)
    server.bind(address)
    server.listen()

    def serve():
        while True:
            with server.accept()[0] as peer:
                peer.sendall(greeting)

    threading.Thread(target=serve, daemon=True).start()


def _resolve():
    """Every name has the remote host's address."""
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind((RESOLVER, 53))

    def serve():
        while True:
            query, peer = server.recvfrom(512)
            question = query[12 : query.index(0, 12) + 5]
            wants_ipv4 = question[-4:-2] == b"\0\1"
            head = query[:2] + b"\x81\x80\0\1\0" + bytes([wants_ipv4]) + bytes(4)
            record = b"\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4" + socket.inet_aton(REMOTE)
            server.sendto(head + question + record * wants_ipv4, peer)

    threading.Thread(target=serve, daemon=True).start()


def _ip(*commands):
    env = {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True, env=env)


def _be_host(argv):
    import tempfile

    command = ["unshare", "--net", sys.executable, __file__, "remote"]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as far,
        tempfile.NamedTemporaryFile("w", buffering=1) as settings,
    ):
        far.stdout.readline()
        _ip(
            "link set lo up",
            f"link add near type veth peer name far netns {far.pid}",
            "address add 192.0.2.1/24 dev near",
            "link set near up",
        )
        far.stdin.write(b"\n")
        far.stdout.readline()
        _resolve()
        settings.write(f"nameserver {RESOLVER}\n")
        os.chmod(settings.name, 0o644)
        subprocess.run(["mount", "--bind", settings.name, "/etc/resolv.conf"], check=True)
        return subprocess.run(argv).returncode


def _be_remote():
    print(flush=True)
    input()
    _ip(f"address add {REMOTE}/24 dev far", "link set far up")
    greet(socket.AF_INET, (REMOTE, PORT), b"remote")
    print(flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    sys.exit(_be_host(sys.argv[2:]) if sys.argv[1] == "host" else _be_remote())
