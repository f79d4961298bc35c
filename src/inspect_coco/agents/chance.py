"""Whether a CLI had a fair chance, judged from its events and the host's view of its calls."""

from __future__ import annotations

from dataclasses import dataclass, field

from inspect_coco.agents.events import Reader
from inspect_coco.agents.faults import Fault, fault_in
from inspect_coco.agents.gateway.forward import Forwarder
from inspect_coco.agents.gateway.relay import Relay
from inspect_coco.box.box import Wrecked
from inspect_coco.box.stream import Ending
from inspect_coco.errors import EpochError, NotReady

# A timeout is not the agent's own when it lost this share of its time to others' faults.
_TOO_MUCH_LOST = 0.25
_MAX_REASON = 600


@dataclass
class Attempt:
    reader: Reader
    limit: float
    # These two are set when model calls go through the host.
    calls: Forwarder | None = None
    relay: Relay | None = None
    ending: Ending = field(default_factory=Ending)
    has_worked: bool = False
    # The end of what the CLI itself said, which holds none of the model's words.
    last_words: str = ""
    lost: tuple[float, Fault | None] = (0, None)

    def end(self, ending: Ending) -> None:
        reader = self.reader
        self.ending = ending
        self.has_worked = reader.started or bool(self.calls and self.calls.answered)
        self.lost = self.calls.time_lost() if self.calls else (reader.waited, reader.fault)
        reader.note_noise()
        said = ending.stderr.strip()
        if not (said or self.has_worked):
            said = "".join(message.text for message in reader.transcript.messages()[-1:])
        self.last_words = reader.transcript.clean(" ".join(said.splitlines()[-8:]), _MAX_REASON)

    @property
    def turn_limit(self) -> bool:
        refused = self.calls and self.calls.turn_limit and not self.reader.finished
        return self.reader.turn_limit or bool(refused)


def unfair(attempt: Attempt, agent: str, login_fix: str) -> EpochError | NotReady | None:
    ending, reader = attempt.ending, attempt.reader
    if ending.stopped or ending.flooded or ending.wrecked or attempt.turn_limit:
        return None
    if reader.finished and (attempt.has_worked or not attempt.calls):
        return None
    if failure := _relay_failure(attempt):
        # Only an agent that has run something can have broken it, and only from inside.
        if reader.acted and isinstance(failure, Wrecked):
            return None
        message = f"model calls could not be relayed to the host: {failure}"
        return EpochError("sandbox", message, transient=True)
    fault = _held_up(attempt) if ending.timed_out else _gave_up(attempt)
    if fault:
        fault = Fault(fault.kind, reader.transcript.clean(fault.reason, _MAX_REASON))
        if reader.acted and not attempt.calls and fault.kind in ("login", "model"):
            # Both have worked in this run, so neither is a reason to stop all the others.
            fault = Fault("outage" if fault.kind == "login" else "other", fault.reason)
        if error := fault.error(agent, login_fix):
            return error
    if attempt.has_worked or ending.timed_out:
        return None
    said = (fault and fault.reason) or attempt.last_words
    how = "was killed" if ending.exit_code is None else f"exited {ending.exit_code}"
    message = f"{agent} {how} before it started work: {said}".removesuffix(": ")
    return EpochError("agent_start", message, transient=(ending.exit_code or 0) > 128)


def _gave_up(attempt: Attempt) -> Fault | None:
    """The host's view comes first, since it has the provider's status and words."""
    told = attempt.reader.fault
    if attempt.calls:
        faults = [attempt.calls.fault, told]
    elif (told and told.reason) or (attempt.has_worked and attempt.ending.exit_code == 0):
        faults = [told]
    else:
        faults = [told, fault_in(attempt.last_words)]
    found = filter(None, faults)
    return min(found, key=lambda fault: (fault.kind == "other", not fault.reason), default=None)


def _held_up(attempt: Attempt) -> Fault | None:
    if not attempt.has_worked and (fault := (attempt.calls or attempt.reader).fault):
        return fault
    seconds, fault = attempt.lost
    return fault if seconds >= _TOO_MUCH_LOST * attempt.limit else None


def _relay_failure(attempt: Attempt) -> Wrecked | EpochError | None:
    """Set if the relay's being out of order is what ended the run."""
    relay, reader = attempt.relay, attempt.reader
    if not relay:
        return None
    if attempt.ending.timed_out:
        return relay.failure if relay.seconds_down >= _TOO_MUCH_LOST * attempt.limit else None
    return relay.failure if reader.fault or not attempt.has_worked else None
