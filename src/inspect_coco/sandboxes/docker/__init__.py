"""The Docker back end: see `Backend` in request.py. Each function imports only what it needs."""

from __future__ import annotations

from collections.abc import Callable

from inspect_coco.errors import BadInput, EpochError, NotReady, Problem
from inspect_coco.sandboxes.request import Prepared, SandboxRequest

_PING_TIMEOUT = 5


def missing() -> str | None:
    from inspect_coco.sandboxes.docker.engine import EngineError, find_engine

    try:
        engine = find_engine()
        engine.cli()
        system = engine.call("GET", "/version", timeout=_PING_TIMEOUT)["Os"]
    except NotReady as error:
        return str(error)
    except EngineError as error:
        if "Permission denied" in str(error):
            return f"{error}; run `sudo usermod -aG docker $USER` and log in again"
        return f"{error}; start Docker Desktop, or run `sudo systemctl start docker`"
    return None if system == "linux" else "the Docker engine must run Linux containers"


def problems(request: SandboxRequest) -> list[Problem]:
    from inspect_coco.sandboxes.docker import compose_file, images

    try:
        if request.compose:
            # Without Compose there is no telling; `prepare` then says how to get it.
            compose_file.load(request)
        if request.build_context and not request.image:
            images.visible_files(request.build_context, request)
            if not (request.build_context / "Dockerfile").is_file():
                return [Problem(request.build_context, "has no Dockerfile")]
    except BadInput as error:
        return list(error.problems)
    except NotReady:
        pass
    return []


def prepare(request: SandboxRequest, say: Callable[[str], None]) -> Prepared:
    from inspect_coco.sandboxes.docker.engine import EngineError, find_engine
    from inspect_coco.sandboxes.docker.preparation import settle
    from inspect_coco.sandboxes.docker.provider import DockerSandbox

    try:
        config, identity, facts = settle(find_engine(), request, say)
    except EngineError as error:
        if reason := missing():
            raise NotReady(reason) from error
        raise EpochError("sandbox", str(error), transient=error.status is None) from error
    except BadInput as error:
        raise EpochError("sandbox", str(error)) from error
    return Prepared(DockerSandbox, config, identity, facts)


def remove_leftovers() -> list[str]:
    from inspect_coco.sandboxes.docker.engine import EngineError, find_engine
    from inspect_coco.sandboxes.docker.ownership import OWNER, is_dead, remove, remove_dead_scratch

    folders = remove_dead_scratch()
    if missing():
        return folders
    try:
        return folders + remove(find_engine(), OWNER, lambda labels: is_dead(labels[OWNER]))
    except EngineError as error:
        raise NotReady(f"leftovers could not be removed: {error}") from error
