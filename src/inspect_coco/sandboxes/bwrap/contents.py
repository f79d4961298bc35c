"""What a sandbox holds: the host's system and Python, read-only, and a few files of its own."""

from __future__ import annotations

import glob
import os
import site
import sys
import sysconfig
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from inspect_coco.sandboxes.bwrap.supervisor.confine import USER_ID
from inspect_coco.sandboxes.request import PROGRAMS_DIR

USER = "agent"
HOME = f"/home/{USER}"
HOSTNAME = "sandbox"
VENV = "/opt/inspect-coco/python"
ENV = {
    "HOME": HOME,
    "USER": USER,
    "LOGNAME": USER,
    "SHELL": "/bin/bash",
    "LANG": "C.UTF-8",
    "PATH": f"{VENV}/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    f":{HOME}/.local/bin",
}

# Mounted even where the host has links, which the agent could point elsewhere.
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64")
# Nothing that may hold a credential, such as pip.conf, npmrc, gitconfig or ssl/private.
_SETTINGS = """
    /etc/alternatives /etc/ld.so.cache /etc/ld-musl-* /etc/localtime /etc/os-release /etc/services
    /etc/protocols /etc/mime.types /etc/terminfo /etc/fonts /etc/java /etc/java-*
    /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/ca-bundle.pem /etc/ssl/openssl.cnf
    /etc/ca-certificates/extracted /etc/crypto-policies /etc/pki/ca-trust /etc/pki/java
    /etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf /var/lib/ca-certificates
"""
# An interpreter from one of these loads libraries from all over it.
_STORES = ("/nix/store", "/home/linuxbrew/.linuxbrew")
_SLIRP_RESOLVER = "10.0.2.3"
_LAUNCHER = """#!{venv}/bin/python
import runpy
runpy.run_module("{module}", run_name="__main__", alter_sys=True)
"""


@dataclass
class Contents:
    """All keyed by the path inside."""

    shared: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    writable: list[str] = field(default_factory=list)

    def share(self, source: str, target: str | None = None) -> None:
        target = target or source
        covered = any(Path(target).is_relative_to(other) for other in self.shared)
        if os.path.exists(source) and not covered:
            self.shared[target] = os.path.realpath(source)


def gather(programs: tuple[tuple[str, str], ...]) -> Contents:
    contents = Contents(writable=["/workspace", HOME, "/tmp", "/var/tmp", "/run"])
    for pattern in (*SYSTEM, *_SETTINGS.split()):
        for path in sorted(glob.glob(pattern)):
            contents.share(path)
    _add_names(contents)
    _add_python(contents)
    for name, path in programs:
        folder = f"{PROGRAMS_DIR}/{name}"
        contents.share(path, folder if os.path.isdir(path) else f"{folder}/{Path(path).name}")
    return contents


def _add_names(contents: Contents) -> None:
    hosts = [line for line in _lines("/etc/hosts") if not line.startswith(("127.", "::1"))]
    search = [line for line in _lines("/etc/resolv.conf") if line.startswith(("search", "domain"))]
    files = {
        "passwd": [
            "root:x:0:0::/root:/bin/bash",
            f"{USER}:x:{USER_ID}:{USER_ID}::{HOME}:/bin/bash",
            "nobody:x:65534:65534::/:/bin/false",
        ],
        "group": ["root:x:0:", f"{USER}:x:{USER_ID}:", "nogroup:x:65534:"],
        "hosts": [f"127.0.0.1 localhost {HOSTNAME}", "::1 localhost", *hosts],
        "resolv.conf": [f"nameserver {_SLIRP_RESOLVER}", *search],
        "nsswitch.conf": ["hosts: files dns"],
    }
    contents.files |= {f"/etc/{name}": "\n".join(lines) + "\n" for name, lines in files.items()}
    contents.links["/etc/mtab"] = "/proc/self/mounts"


def _lines(path: str) -> list[str]:
    try:
        lines = os.fsdecode(Path(path).read_bytes()).splitlines()
    except OSError:
        return []
    return [entry for line in lines if (entry := line.partition("#")[0].strip())]


def interpreter() -> str:
    """The real program behind any virtual environment."""
    return os.path.realpath(getattr(sys, "_base_executable", sys.executable))


def package_folders() -> list[str]:
    """Where our own packages come from, in the order of the import path."""
    known = {*site.getsitepackages(), site.getusersitepackages()}
    if (pytest := find_spec("pytest")) and pytest.origin:
        known.add(str(Path(pytest.origin).parents[1]))
    return [path for path in dict.fromkeys(sys.path) if path in known and os.path.isdir(path)]


def _add_python(contents: Contents) -> None:
    """A read-only virtual environment over our interpreter and packages.

    Its path file lists them, then the folder that pip installs into. Python runs no start-up code
    from a folder that is listed so, and nothing that comes last can shadow pytest.
    """
    python, prefix = interpreter(), os.path.realpath(sys.base_prefix)
    for store in _STORES:
        if Path(python).is_relative_to(store):
            contents.share(store)
    # Not the whole prefix, which may be ~/.local or hold other conda environments.
    for base in dict.fromkeys((prefix, sys.base_prefix)):
        for part in dict.fromkeys(("lib", sys.platlibdir, "include", "ssl/cert.pem")):
            contents.share(f"{base}/{part}")
    contents.share(python)

    paths = []
    for number, folder in enumerate(package_folders()):
        # Packages within the prefix may find their libraries by a relative path.
        inside = Path(folder).is_relative_to(prefix)
        paths.append(folder if inside else f"{VENV}/packages/{number}")
        contents.share(folder, paths[-1])
    if find_spec("pip") is None:
        wheels = sysconfig.get_config_var("WHEEL_PKG_DIR")
        wheels = wheels or f"{sysconfig.get_path('stdlib')}/ensurepip/_bundled"
        paths += glob.glob(f"{glob.escape(wheels)}/pip-*.whl")[:1]
    name = "python{}.{}".format(*sys.version_info)
    packages = f"{name}{'t' if 't' in sys.abiflags else ''}/site-packages"
    installed = [f"{HOME}/.local/{lib}/{packages}" for lib in sorted({"lib", sys.platlibdir})]
    contents.writable += installed

    files = {
        "pyvenv.cfg": f"home = {Path(python).parent}\ninclude-system-site-packages = false\n",
        "pip.conf": f"[install]\nprefix = {HOME}/.local\ndisable-pip-version-check = true\n",
        f"lib/{packages}/paths.pth": "\n".join([*paths, *installed]) + "\n",
        f"lib/{packages}/sitecustomize.py": "",
        "bin/pytest": _LAUNCHER.format(venv=VENV, module="pytest"),
        "bin/pip": _LAUNCHER.format(venv=VENV, module="pip"),
    }
    links = {"python": python, "python3": "python", name: "python", "pip3": "pip"}
    contents.files |= {f"{VENV}/{path}": text for path, text in files.items()}
    contents.links |= {f"{VENV}/bin/{path}": target for path, target in links.items()}
