"""Why a model call failed, and what that means for the epoch."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from inspect_coco.errors import EpochError, NotReady

# `other` may be the agent's own doing, such as a conversation that outgrew the context.
Kind = Literal["rate_limit", "overloaded", "outage", "login", "billing", "model", "other"]

_STATUSES: dict[int, Kind] = {
    401: "login",
    402: "billing",
    403: "login",
    404: "model",
    407: "outage",
    408: "outage",
    429: "rate_limit",
    503: "overloaded",
    529: "overloaded",
}
# The `type` or `code` of an API's error, and the `error` of a CLI's event.
_CODES: dict[Kind, str] = {
    "billing": "billing_error insufficient_quota billing_hard_limit_reached usage_not_included",
    "model": "model_not_found not_found_error",
    "login": "authentication_error authentication_failed permission_error invalid_api_key",
    "rate_limit": "rate_limit rate_limit_error rate_limit_exceeded usage_limit_reached",
    "overloaded": "overloaded overloaded_error server_is_overloaded slow_down",
    "outage": "api_error server_error timeout_error",
}
_STATUS = re.compile(
    r"(?:^|\(|\b(?:http(?:/[\d.]+)?|status|code|error|returned)\W{1,3})([45]\d\d)\b(?![.,]\d)",
    re.I | re.M,
)
_PHRASES: dict[Kind, str] = {
    "rate_limit": r"too many requests|rate.?limit|throttl",
    "overloaded": r"overloaded|at capacity|service unavailable",
    "login": r"unauthori[sz]ed|authentication.(failed|error)|failed to authenticate"
    r"|not authenticated|login failed|incorrect username or password|\b390[0-4]\d\d\b"
    r"|token (is |has )?(invalid|expired)|(invalid|expired) [\w ]{0,30}token",
    "model": r"(unknown|invalid|unsupported) model"
    r"|model\b.{0,80}(not found|not available|not supported|does not exist)",
    "outage": r"internal server error|bad gateway|gateway time-?out|fetch failed|socket hang up"
    r"|connection (error|refused|reset)|network error|unable to connect|request timed out"
    r"|\bE(CONN(REFUSED|RESET)|NOTFOUND|TIMEDOUT|AI_AGAIN)\b",
}
_PASSING = {
    "rate_limit": "the provider's rate limit was hit",
    "overloaded": "the provider is overloaded",
    "outage": "the provider could not be reached, or failed",
}


@dataclass(frozen=True)
class Fault:
    kind: Kind
    # The provider's own words.
    reason: str

    @property
    def is_transient(self) -> bool:
        return self.kind in _PASSING

    def error(self, agent: str, login_fix: str) -> EpochError | NotReady | None:
        if self.is_transient:
            return EpochError(self.kind, f"{_PASSING[self.kind]}: {self.reason}", transient=True)
        lasting = {
            "login": ("the login was refused", login_fix),
            "billing": ("the account is out of credit", "Add credit, or use another login."),
            "model": ("the model was not found", "Choose one that the login may use with --model."),
        }
        if self.kind not in lasting:
            return None
        what, fix = lasting[self.kind]
        return NotReady(f"{agent}: {what} ({self.reason}). {fix}")


def fault_of(reason: str, status: object = None, *codes: object) -> Fault:
    """A code outranks the status: OpenAI's 429, for one, may mean that the money is gone."""
    number = status if isinstance(status, int) else 0
    for kind, names in _CODES.items():
        is_vague = kind == "outage" and number in _STATUSES
        if not is_vague and any(code in names.split() for code in codes):
            return Fault(kind, reason)
    return Fault(_STATUSES.get(number, "outage" if number >= 500 else "other"), reason)


def fault_in(complaint: str) -> Fault:
    """For a CLI that has only words for why it gave up. Never give this the model's words."""
    for status in _STATUS.findall(complaint):
        # A 404 may be for anything that the CLI fetches.
        if status != "404" and (fault := fault_of(complaint, int(status))).kind != "other":
            return fault
    found = (kind for kind, words in _PHRASES.items() if re.search(words, complaint, re.I))
    return Fault(next(found, "other"), complaint)
