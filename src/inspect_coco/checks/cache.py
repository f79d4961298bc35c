"""Remember which tasks were found sound. The folder can be deleted at any time."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cache
from importlib.metadata import version

from platformdirs import user_cache_path
from pydantic import TypeAdapter

from inspect_coco.checks.proof import Proof
from inspect_coco.results.records import Cause
from inspect_coco.runner.describe import digest
from inspect_coco.runner.stage import Stage

_CAUSES = TypeAdapter(tuple[Cause, ...])
# Other warnings may come from a passing fault.
_LASTING = ("hidden_requirement", "weak_test")
_version = cache(version)


class Memory:
    """A finding of unsound is never reused, as its cause may have passed. It is proved anew."""

    def __init__(self, stage: Stage) -> None:
        task, folder = stage.task, user_cache_path("inspect-coco") / "checks"
        what = (_version("inspect-coco"), task.key, task.digest, [b.digest for b in task.bundles])
        where = (
            (stage.sandbox_name, stage.prepared and stage.prepared.identity),
            stage.variables.digest,
            stage.connection and stage.connection.describe(),
        )
        self._sound = folder / f"{digest((what, where))}.json"
        # Whatever the sandbox: `check` and `run` may use different images.
        self._unsound = folder / f"{digest(what)}.unsound"

    def was_unsound(self) -> bool:
        return os.path.exists(self._unsound)

    def if_sound(self) -> tuple[Cause, ...] | None:
        """The warnings of a task that was found sound."""
        with suppress(OSError, ValueError):
            causes = _CAUSES.validate_json(self._sound.read_bytes())
            if all(cause.warning for cause in causes) and not self.was_unsound():
                return causes
        return None

    def keep(self, proof: Proof) -> None:
        with suppress(OSError):
            self._sound.parent.mkdir(parents=True, exist_ok=True)
            if proof.soundness == "unsound":
                self._sound.unlink(missing_ok=True)
                self._unsound.touch()
            elif not proof.error and all(cause.code in _LASTING for cause in proof.causes):
                draft = self._sound.with_suffix(f".{os.urandom(8).hex()}")
                draft.write_bytes(_CAUSES.dump_json(proof.causes))
                draft.replace(self._sound)
                self._unsound.unlink(missing_ok=True)
