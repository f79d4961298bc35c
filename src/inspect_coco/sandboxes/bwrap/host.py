"""What this machine offers, and how to get what it lacks."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

_INSTALLERS = {
    "apt-get": "apt-get install -y",
    "dnf": "dnf install -y",
    "yum": "yum install -y",
    "pacman": "pacman -S --needed",
    "zypper": "zypper install -y",
    "apk": "apk add",
}
_PROFILE = "abi <abi/4.0>, profile inspect-coco-bwrap {bwrap} flags=(unconfined) {{ userns, }}"
SYSCTLS = Path("/proc/sys")
TUN = Path("/dev/net/tun")


def missing() -> str | None:
    if sys.platform != "linux":
        return "The bwrap sandbox needs Linux. On macOS and Windows, install and start Docker."
    from inspect_coco.sandboxes.bwrap.supervisor.linux import MACHINES

    if os.uname().machine not in MACHINES:
        return f"The bwrap sandbox needs one of {', '.join(MACHINES)}. Install and start Docker."
    bwrap = shutil.which("bwrap")
    if bwrap is None:
        return f"bubblewrap is not installed. {_install('bubblewrap slirp4netns')}"
    if not os.path.exists("/bin/bash"):
        return f"/bin/bash is not installed. {_install('bash')}"
    trial = [bwrap, "--unshare-user", "--unshare-pid", "--unshare-net", "--ro-bind", "/", "/"]
    result = _run(*trial, "--proc", "/proc", "/bin/bash", "-c", ":")
    if result.returncode != 0:
        return f"bubblewrap cannot make a sandbox here ({result.stderr.strip()}). {_allow(bwrap)}"
    if "--perms" not in bwrap_options(bwrap):
        return f"{version(bwrap)} is too old. Install 0.5 or later, or use Docker."
    return None


def missing_network() -> str | None:
    """Why a sandbox can have no way out. Tasks with `no-network` run all the same."""
    if shutil.which("slirp4netns") is None:
        cause = f"slirp4netns is not installed. {_install('slirp4netns')}"
    elif not os.access(TUN, os.R_OK | os.W_OK):
        cause = (
            f"{TUN} cannot be opened. Run: {_sudo()}modprobe tun (a container needs --device {TUN})"
        )
    else:
        return None
    return f"The bwrap sandbox cannot reach the network: {cause}"


@cache
def bwrap_options(bwrap: str) -> list[str]:
    return _run(bwrap, "--help").stdout.split()


@cache
def version(program: str) -> str:
    return _run(program, "--version").stdout.partition("\n")[0]


def is_privileged() -> bool:
    """Whether we are a root who can act as another user, unlike the one of `unshare -r`."""
    from inspect_coco.sandboxes.bwrap.supervisor.confine import HOST_ID

    ranges = (
        map(int, line.split()) for line in Path("/proc/self/uid_map").read_text().splitlines()
    )
    return os.geteuid() == 0 and any(first <= HOST_ID < first + size for first, _, size in ranges)


def _run(*argv: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", env={}
    )


def _sudo() -> str:
    return "" if os.geteuid() == 0 else "sudo "


def _install(packages: str) -> str:
    for manager, command in _INSTALLERS.items():
        if shutil.which(manager):
            return f"Run: {_sudo()}{command} {packages}"
    return f"Install with your package manager: {packages}"


def _allow(bwrap: str) -> str:
    if _sysctl("kernel/apparmor_restrict_unprivileged_userns") == "1":
        profile, path = _PROFILE.format(bwrap=Path(bwrap).resolve()), "/etc/apparmor.d/coco-bwrap"
        return (
            "AppArmor restricts user namespaces, as on Ubuntu 24.04. To allow them for bubblewrap, "
            f"run: echo '{profile}' | {_sudo()}tee {path} && {_sudo()}apparmor_parser -r {path}"
        )
    for name, value in (
        ("kernel/unprivileged_userns_clone", 1),
        ("user/max_user_namespaces", 9999),
    ):
        if _sysctl(name) == "0":
            setting = f"{name.replace('/', '.')}={value}"
            return f"User namespaces are switched off. Run: {_sudo()}sysctl -w {setting}"
    return "A container has to be started with --privileged; or use --sandbox docker."


def _sysctl(name: str) -> str | None:
    try:
        return (SYSCTLS / name).read_text().strip()
    except OSError:
        return None
