"""Pull and build images, each once: a build's tag is the hash of all that goes into it."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inspect_coco.errors import EpochError
from inspect_coco.filetree import FileTree, scan
from inspect_coco.sandboxes.docker import builds, ownership
from inspect_coco.sandboxes.docker.engine import RESERVED, Engine, EngineError, last_lines
from inspect_coco.sandboxes.request import PROGRAMS_DIR, Program, SandboxRequest

_HERE = Path(__file__).parent
_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
# By name and time limit. Every task of a suite would otherwise wait for the same failure.
_failures: dict[tuple[str, float], EpochError] = {}


@dataclass(frozen=True)
class Image:
    name: str
    id: str
    # The engine's `Config`: User, WorkingDir, Entrypoint and so on.
    settings: Mapping[str, Any]


def kept_from_agent(request: SandboxRequest) -> Callable[[Path], bool]:
    """Tells the parts of the task's folder, and the logs, that no image or mount may hold."""
    task = request.task_dir.resolve()
    own = {(task / "tests").resolve(), (task / "solution").resolve()}
    secret = request.hidden_resolved - {task, *task.parents} | own
    return lambda path: not secret.isdisjoint((path, *path.parents))


def visible_files(folder: Path, request: SandboxRequest) -> FileTree:
    inside = folder.resolve().is_relative_to(request.task_dir.resolve())
    tree = scan(folder, within=request.task_dir if inside else None, skip=kept_from_agent(request))
    return request.less_emptied(tree)


@dataclass(frozen=True)
class Images:
    engine: Engine
    request: SandboxRequest
    say: Callable[[str], None]

    def main(self) -> Image:
        """The image that the request names, builds, or leaves to us."""
        if self.request.image:
            return self.pull(self.request.image)
        if self.request.build_context:
            return self.build(self.request.build_context)
        return self.default()

    def default(self) -> Image:
        base = os.environ.get("INSPECT_COCO_BASE_IMAGE")
        image = self._layer("default", "Dockerfile", {"BASE_IMAGE": base} if base else {})
        if not self.request.cortex:
            return image
        channel = os.environ.get("INSPECT_COCO_CHANNEL") or "stable"
        arguments = {"BASE_IMAGE": image.name, "CORTEX_CHANNEL": channel}
        return self._layer("cortex", "cortex.Dockerfile", arguments, image.id)

    def pull(self, name: str, platform: str | None = None) -> Image:
        def fetch() -> None:
            options = [f"--platform={platform}"] if platform else []
            self._run(f"pull the image {name}", ["pull", *options, "--", name])

        return self._once(name, f"Pulling {name}", fetch)

    def build(
        self,
        context: Path,
        dockerfile: str | None = None,
        arguments: Mapping[str, str] | None = None,
        options: Sequence[str] = (),
    ) -> Image:
        """`dockerfile` is the text of one, in place of the file in `context`."""
        tree = visible_files(context, self.request)
        key = (tree.digest, dockerfile)
        what = f"the image of {self.request.task_dir.name}"

        def fill(folder: Path) -> None:
            _copy(tree, folder)

        return self._build("task", what, key, fill, dockerfile, arguments or {}, options)

    def with_programs(self, image: Image, programs: Sequence[Program]) -> Image:
        """For an engine that cannot mount our files. One layer spares a copy in every epoch."""
        hidden = self.request.hidden_resolved

        def left_out(folder: str, names: list[str]) -> list[str]:
            return [name for name in names if Path(folder, name) in hidden]

        def fill(folder: Path) -> None:
            for program in programs:
                target = folder / program.name
                if program.path.is_dir():
                    shutil.copytree(program.path.resolve(), target, True, left_out)
                else:
                    target.mkdir()
                    shutil.copy(program.path, target)

        key = (image.id, [(p.name, _stamps(p.path.resolve(), hidden)) for p in programs])
        dockerfile = f"FROM {image.name}\nCOPY . {PROGRAMS_DIR}/\n"
        return self._build("programs", "a layer with the agent", key, fill, dockerfile, {})

    def _layer(self, kind: str, file: str, arguments: Mapping[str, str], parent: str = "") -> Image:
        text = (_HERE / file).read_text()
        what = f"the {kind} image"
        return self._build(kind, what, (text, parent), lambda _: None, text, arguments)

    def _build(
        self,
        kind: str,
        what: str,
        key: object,
        fill: Callable[[Path], None],
        dockerfile: str | None,
        arguments: Mapping[str, str],
        options: Sequence[str] = (),
    ) -> Image:
        digest = hashlib.sha256(ascii((key, sorted(arguments.items()), list(options))).encode())
        tag = f"inspect-coco/{kind}:{digest.hexdigest()[:24]}"

        def build() -> None:
            with ownership.scratch_folder() as scratch:
                context, file = Path(scratch, "context"), Path(scratch, "Dockerfile")
                context.mkdir()
                fill(context)
                # What may be a secret goes by the environment, where a task's other words,
                # such as LD_PRELOAD, would steer the CLI on this machine.
                handed = [value for value in self.request.variables.values() if len(value) >= 4]
                env = {k: v for k, v in arguments.items() if any(part in v for part in handed)}
                if name := next(filter(RESERVED.match, env), None):
                    raise EpochError(
                        "sandbox", f"the build argument {name} may hold no --env value"
                    )
                flags = [
                    f"--build-arg={key}" + ("" if key in env else f"={value}")
                    for key, value in arguments.items()
                ]
                if dockerfile is not None:
                    file.write_text(dockerfile, encoding="utf-8")
                    flags.append(f"--file={file}")
                command = ["build", f"--tag={tag}", *flags, *options, str(context)]
                # Without this, a builder that runs in a container keeps the image to itself.
                self._run("build the image", command, {"BUILDX_DEFAULT_LOAD": "1", **env})

        return self._once(tag, f"Building {what}", build)

    def _once(self, name: str, note: str, make: Callable[[], None]) -> Image:
        with _locks[name]:
            try:
                found = self.engine.call("GET", f"/images/{name}/json")
            except EngineError as error:
                if error.status is None:
                    raise
                self._make(name, note, make)
                found = self.engine.call("GET", f"/images/{name}/json")
        return Image(name, found["Id"], found.get("Config") or {})

    def _make(self, name: str, note: str, make: Callable[[], None]) -> None:
        key = name, self.request.build_timeout
        if key not in _failures:
            self.say(note)
            try:
                return make()
            except EpochError as error:
                _failures[key] = error
        raise _failures[key]

    def _run(self, goal: str, arguments: list[str], env: Mapping[str, str] | None = None) -> None:
        timeout = self.request.build_timeout
        try:
            result = builds.run(self.engine.cli(*arguments), {**os.environ, **(env or {})}, timeout)
        except subprocess.TimeoutExpired as error:
            raise EpochError("image", f"could not {goal} in {timeout:g} s") from error
        if result.returncode:
            raise EpochError("image", f"could not {goal}:\n{last_lines(result)}")


def _copy(tree: FileTree, folder: Path) -> None:
    for entry in tree.entries:
        target = folder / entry.path
        if entry.link is not None:
            target.symlink_to(entry.link)
        elif entry.is_dir:
            target.mkdir()
            target.chmod(entry.mode | 0o700)
        else:
            shutil.copy(entry.source, target)


def _stamps(path: Path, hidden: frozenset[Path]) -> list[tuple[str, int, int]]:
    """Tells when a program has changed, without reading hundreds of megabytes."""
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    shown = [
        file for file in files if hidden.isdisjoint((file, *file.parents[:-1])) or file == path
    ]
    return [(str(file), file.lstat().st_size, file.lstat().st_mtime_ns) for file in shown]
