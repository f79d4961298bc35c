"""Temporary PATs, which stand in for a login that must stay on the host.

Each PAT has an empty marker file of its name, locked for as long as its run lives. The system
drops the lock when a run is killed, so an unlocked marker means a PAT that no one is using.
"""

from __future__ import annotations

import fcntl
import math
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from inspect_coco.errors import CocoError, NotReady
from inspect_coco.snowflake.connections import Connection, LoginKind
from inspect_coco.snowflake.grants import Grant, pat_grant, pat_login
from inspect_coco.snowflake.host import Say, make_state_folder, state_folder
from inspect_coco.snowflake.session import Refused, Session, identifier
from inspect_coco.text import printable

_PREFIX = "INSPECT_COCO_"
_DAY = 86_400


@dataclass(frozen=True)
class _Marker:
    path: Path
    lock: IO[bytes]


@dataclass(frozen=True)
class _Pat:
    grant: Grant = field(repr=False)
    expires: float


class TemporaryPats:
    """One run's PATs. `log_in` opens the user's own session, which alone can revoke them."""

    def __init__(self, connection: Connection, log_in: Callable[[], Session], say: Say) -> None:
        self._connection = connection
        self._log_in = log_in
        self._say = say
        self._lock = threading.Lock()
        self._session: Session | None = None
        self._role: str | None = None
        self._current: _Pat | None = None
        self._held: dict[_Marker, float] = {}
        self._closed = False

    def lasting(self, seconds: float) -> Grant:
        """A PAT with this long to live. Earlier ones stay valid for the epochs that hold them."""
        with self._lock:
            if self._closed:
                raise NotReady("The run has ended, and its Snowflake login with it.")
            if self._current is None or self._current.expires - time.time() < seconds:
                # A user may have only 15, so a very long run clears away its expired ones.
                self._revoke([m for m, expires in self._held.items() if expires < time.time()])
                # Twice the need, so that one PAT serves many epochs however long they are.
                self._current = self._mint(days=max(1, math.ceil(2 * seconds / _DAY)))
            return self._current.grant

    def close(self) -> None:
        with self._lock:
            self._closed = True
            try:
                self._revoke(list(self._held))
            finally:
                if self._session:
                    self._session.close()

    def revoke_leftovers(self) -> list[str]:
        """Revoke this user's PATs that ended runs on this machine left behind."""
        revoked = []
        for path in sorted(state_folder(self._connection).glob(f"{_PREFIX}*")):
            try:
                with path.open("rb") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    if self._remove(path):
                        revoked.append(path.name)
            except (BlockingIOError, FileNotFoundError):
                continue
        return revoked

    def _own_session(self) -> Session:
        if self._session and not self._session.is_alive():
            self._session.close()
            self._session = None
        self._session = self._session or self._log_in()
        return self._session

    def _mint(self, days: int) -> _Pat:
        session = self._own_session()
        # With no role in the connection this is the user's default role. A PAT without a
        # restriction would open every role that the user has.
        role = self._role = self._role or session.role
        if not role:
            raise NotReady(
                f"Connection {self._connection.name!r} logs in with no role, so a temporary PAT "
                "cannot be restricted to one. Set its `role`."
            )
        restricted = replace(
            self._connection, settings={**self._connection.settings, "role": identifier(role)}
        )
        marker = self._new_marker()
        name = marker.path.name
        # Held before Snowflake is asked, because the PAT may exist even if no answer comes.
        expires = self._held[marker] = time.time() + days * _DAY
        try:
            rows = session.query(
                f"ALTER USER ADD PAT {name} ROLE_RESTRICTION = {_literal(identifier(role))} "
                f"DAYS_TO_EXPIRY = {days} COMMENT = 'Temporary, for one inspect-coco run'"
            )
        except Refused as refusal:
            raise self._refusal("would not create a temporary PAT", refusal.reason) from None
        secret = rows[0]["token_secret"]
        try:
            with Session(restricted, pat_login(restricted, secret), self._say) as proof:
                if proof.role != role:
                    raise Refused(restricted, f"it has the role {proof.role}, not {role}")
        except Refused as refusal:
            raise self._refusal("created a PAT that does not log in", refusal.reason) from None
        self._say(
            f"Created the temporary PAT {name} for the sandbox, restricted to role "
            f"{printable(role)}. It logs in, is revoked when this command ends, and would expire "
            f"in {days * 24} hours. Your own login stays on this machine."
        )
        return _Pat(pat_grant(restricted, secret), expires)

    def _new_marker(self) -> _Marker:
        path = make_state_folder(self._connection) / f"{_PREFIX}{secrets.token_hex(8).upper()}"
        # Locked under another name first, so that it is never seen unlocked.
        draft = path.with_name(f".{path.name}")
        lock = draft.open("xb")
        fcntl.flock(lock, fcntl.LOCK_EX)
        draft.rename(path)
        return _Marker(path, lock)

    def _revoke(self, markers: list[_Marker]) -> None:
        """Reports a failure rather than raising it, which would cost the run its results."""
        for marker in markers:
            name = marker.path.name
            del self._held[marker]
            with marker.lock:
                try:
                    if self._remove(marker.path):
                        self._say(f"Revoked the temporary PAT {name}.")
                except CocoError as error:
                    self._say(
                        f"Could not revoke the temporary PAT {name}. {error}\nRevoke it with "
                        f"`inspect-coco doctor`, or in SQL: ALTER USER REMOVE PAT {name}"
                    )

    def _remove(self, marker: Path) -> bool:
        """Whether the PAT still existed. The marker goes only once the PAT is known to be gone."""
        session = self._own_session()
        existed = True
        try:
            session.query(f"ALTER USER REMOVE PAT {identifier(marker.name)}")
        except Refused:
            pats = session.query("SHOW USER PROGRAMMATIC ACCESS TOKENS")
            if any(pat["name"] == marker.name for pat in pats):
                raise
            existed = False
        marker.unlink(missing_ok=True)
        return existed

    def _refusal(self, what: str, reason: str) -> NotReady:
        fixes = [
            "Give the user a network policy that admits this machine, or an authentication policy "
            "that allows PATs without one.",
            "If the user has the limit of 15 PATs, remove one; `inspect-coco doctor` removes those "
            "of killed runs.",
            "Use a connection with a PAT of your own.",
        ]
        if self._connection.login is LoginKind.KEY_PAIR:
            fixes.append("Pass --share-private-key, which lets the agent read your private key.")
        return NotReady(
            f"Snowflake {what} for connection {self._connection.name!r}: {reason}\n"
            "The sandbox needs one so that your own login can stay on this machine. Fixes:\n"
            + "\n".join(f"- {fix}" for fix in fixes)
        )


def _literal(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "''") + "'"
