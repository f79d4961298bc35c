"""From the name given to `--sandbox` to a back end."""

from __future__ import annotations

from inspect_coco.errors import BadInput, NotReady, Problem
from inspect_coco.sandboxes import bwrap, docker, k8s
from inspect_coco.sandboxes.request import Backend

OURS: dict[str, Backend] = {"docker": docker, "bwrap": bwrap}


def choose(name: str) -> tuple[str, Backend]:
    """`auto` is Docker if an engine answers, and otherwise bwrap."""
    if name == "local":
        cause = "'local' is no sandbox: the agent would run on this machine. Use docker or bwrap"
        raise BadInput(Problem("--sandbox", cause))
    if name == "auto":
        reasons = []
        for candidate, backend in OURS.items():
            if (reason := backend.missing()) is None:
                return candidate, backend
            reasons.append(f"  {candidate}: {reason}")
        raise NotReady("\n".join(["No sandbox works on this machine. Set up either:", *reasons]))
    if name in OURS:
        return name, OURS[name]
    if name == "k8s":
        return name, k8s
    from inspect_coco.sandboxes.other import OtherProvider

    return name, OtherProvider(name)
