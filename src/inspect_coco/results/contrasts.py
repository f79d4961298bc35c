"""What failing epochs do that passing ones do not, where the counts rule out chance."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from inspect_coco.results.lift import load_counts
from inspect_coco.results.records import Cause, EpochRecord
from inspect_coco.results.skill_causes import FIX_DESCRIPTION
from inspect_coco.stats.difference import differs

# The skill's loading, timeouts, the turn limit and crashes. Other labels occur only in failures.
_FIXED_FEATURES = 4
_MOST_LISTED = 5
_MOST_TESTED = 20


def listed(epochs: Sequence[EpochRecord]) -> str:
    numbers = ", ".join(str(epoch.epoch) for epoch in epochs[:_MOST_LISTED])
    more = f" and {len(epochs) - _MOST_LISTED:,} more" if len(epochs) > _MOST_LISTED else ""
    return f"epoch{'s' * (len(epochs) > 1)} {numbers}{more}"


class Contrasts:
    def __init__(self, passed: Sequence[EpochRecord], failed: Sequence[EpochRecord]) -> None:
        self._passed = passed
        self._failed = failed
        self._commands = self._tally("failed_commands")
        self._files = self._tally("files_written")
        self._features = _FIXED_FEATURES + len(self._commands) + len(self._files)

    def supports(self, in_failures: int, in_passes: int) -> bool:
        return differs(in_failures, len(self._failed), in_passes, len(self._passed), self._features)

    def skill(self) -> Cause | None:
        """Epochs in which nobody knows whether it was loaded are left out."""
        loaded_failed, unloaded_failed = load_counts(self._failed)
        loaded_passed, unloaded_passed = load_counts(self._passed)
        failures, passes = loaded_failed + unloaded_failed, loaded_passed + unloaded_passed
        if not differs(loaded_failed, failures, loaded_passed, passes, self._features):
            return None
        message = (
            f"The skill was loaded in {loaded_passed:,} of {passes:,} passes "
            f"and in {loaded_failed:,} of {failures:,} failures."
        )
        helps = loaded_passed / passes > loaded_failed / failures
        odd = [e for e in self._failed if e.skill_loaded == ("no" if helps else "yes")]
        evidence = (f"{listed(odd)} failed {'without' if helps else 'with'} it",)
        if helps:
            code, step = "skill_not_loaded", FIX_DESCRIPTION
        else:
            # An agent may reach for the skill because it is in trouble.
            code, step = "skill_harmful", "Run with --lift, to see if the skill is the cause."
        return Cause(code=code, message=message, next_step=step, evidence=evidence)

    def commands_and_files(self) -> Iterator[Cause]:
        if names := [
            name for name in self._differing(self._commands) if self._gap(self._commands[name]) > 0
        ]:
            name = names[0]
            failing = [epoch for epoch in self._failed if name in epoch.failed_commands]
            yield Cause(
                code="failing_command",
                message=f"`{name}` failed {self._counted(self._commands[name])}.",
                next_step=f"Read its error in epoch {failing[0].epoch}, and show in the skill "
                f"how to call {name}.",
                evidence=(listed(failing),),
            )
        if names := self._differing(self._files):
            name, extra = names[0], self._gap(self._files[names[0]]) > 0
            odd = [epoch for epoch in self._failed if (name in epoch.files_written) == extra]
            yield Cause(
                code="files_differ",
                message=f"{name} was written {self._counted(self._files[name])}.",
                next_step=f"Say in the instruction or the skill that {name} is "
                + ("not the file to write." if extra else "to be written."),
                evidence=(
                    f"{listed(odd)} failed {'with' if extra else 'without'} it",
                    *(f"{other}: {self._counted(self._files[other])}" for other in names[1:3]),
                ),
            )

    def _tally(self, field: str) -> dict[str, tuple[int, int]]:
        """In how many failures and passes each name occurs. One that occurs once shows nothing."""
        passes = Counter(name for epoch in self._passed for name in getattr(epoch, field))
        failures = Counter(name for epoch in self._failed for name in getattr(epoch, field))
        totals = passes + failures
        return {name: (failures[name], passes[name]) for name in totals if totals[name] > 1}

    def _differing(self, tally: dict[str, tuple[int, int]]) -> list[str]:
        if not self._passed:
            return []
        widest = sorted(tally, key=lambda name: -abs(self._gap(tally[name])))[:_MOST_TESTED]
        return [name for name in widest if self.supports(*tally[name])]

    def _gap(self, counts: tuple[int, int]) -> float:
        return counts[0] / len(self._failed) - counts[1] / len(self._passed)

    def _counted(self, counts: tuple[int, int]) -> str:
        return (
            f"in {counts[0]:,} of {len(self._failed):,} failures "
            f"and {counts[1]:,} of {len(self._passed):,} passes"
        )
