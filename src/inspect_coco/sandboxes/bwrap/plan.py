"""From the settings to everything that a supervisor needs."""

from __future__ import annotations

import os
import shutil
from functools import cache, lru_cache
from pathlib import Path

from inspect_coco.errors import NotReady
from inspect_coco.sandboxes.bwrap import caps, contents, host, mounts
from inspect_coco.sandboxes.bwrap.config import BwrapConfig
from inspect_coco.sandboxes.bwrap.supervisor.wire import Entry, Plan

_ISOLATION = [
    *("--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts"),
    *("--hostname", contents.HOSTNAME, "--as-pid-1", "--die-with-parent", "--chdir", "/"),
    # This one grants nothing in a namespace. Commands lack it, so they cannot inspect process 1.
    *("--cap-drop", "ALL", "--cap-add", "CAP_WAKE_ALARM"),
]
# People keep projects here, above all in containers.
_SOURCE_FOLDERS = ("/usr/src", "/usr/local/src")

gather = cache(contents.gather)


@cache
def exposed(paths: frozenset[Path], programs: tuple[tuple[str, str], ...]) -> frozenset[str]:
    """Those of the host's paths that would show inside unless they were hidden."""
    sources = tuple(f"{source}/" for source in gather(programs).shared.values())
    real = {os.path.realpath(path) for path in paths}
    return frozenset(path for path in real if f"{path}/".startswith(sources))


def make(config: BwrapConfig) -> tuple[Plan, dict[str, str]]:
    """The plan and its facts. A log folder may have appeared since the last sandbox started."""
    return _make(config, tuple(filter(os.path.exists, config.hidden)))


@lru_cache(maxsize=256)
def _make(config: BwrapConfig, hidden: tuple[str, ...]) -> tuple[Plan, dict[str, str]]:
    bwrap = shutil.which("bwrap")
    if reason := (None if bwrap else host.missing()) or (config.network and host.missing_network()):
        raise NotReady(reason)
    assert bwrap
    slirp = shutil.which("slirp4netns") if config.network else None

    inside = gather(config.programs)
    home = os.path.realpath(os.path.expanduser("~"))
    # A service account's home may be a system folder, such as /usr/sbin.
    private = [] if home in inside.shared.values() else [home]
    private += [folder for folder in _SOURCE_FOLDERS if any(Path(folder).glob("*"))]
    storage_mb = config.storage_mb or caps.DEFAULT_STORAGE_MB
    size = ["--size", str(storage_mb << 20)] if "--size" in host.bwrap_options(bwrap) else []
    masks = map(os.path.realpath, [*hidden, *filter(os.path.isdir, private)])
    layout = mounts.arrange(inside, config.workdir, masks, size)
    limits = caps.choose(config.cpus, config.memory_mb, config.storage_mb)
    plan = Plan(
        entry=Entry(
            privileged=host.is_privileged(),
            process_rlimit=limits.process_rlimit,
            workdir=config.workdir,
            env=contents.ENV,
        ),
        bwrap=[bwrap, *_ISOLATION, *layout.options],
        files=inside.files,
        seal=layout.seal,
        writable=layout.writable,
        slirp=slirp,
        cgroups=limits.cgroups,
        watched_memory=limits.watched_memory,
    )
    facts = {
        "bwrap": host.version(bwrap),
        "network": host.version(slirp) if slirp else "loopback only",
        "disk": f"{storage_mb} MB (tmpfs)" if size else "not capped",
    }
    return plan, facts | limits.facts
