"""Choose what a run's sandboxes get for each kind of login."""

from __future__ import annotations

import base64
import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial

from inspect_coco.errors import BadInput, NotReady
from inspect_coco.snowflake.connections import READY_MADE, Connection, LoginKind
from inspect_coco.snowflake.grants import Grant, Login, key_grant, oauth_grant, pat_grant
from inspect_coco.snowflake.host import Say, require_extra
from inspect_coco.snowflake.keys import unlocked_key
from inspect_coco.snowflake.oauth import LocalOAuth
from inspect_coco.snowflake.session import Session
from inspect_coco.snowflake.temporary import TemporaryPats

# For clocks that disagree, and the moments between a grant and the start of its epoch.
MARGIN_SECONDS = 60


@dataclass(frozen=True)
class _Login:
    make_grant: Callable[[str], Grant]

    def grant(self, folder: str) -> Grant:
        return self.make_grant(folder)


@contextmanager
def open_login(
    connection: Connection, *, epoch_seconds: float, share_key: bool, say: Say
) -> Iterator[Login]:
    """A login for one run, whose every grant outlasts an epoch of `epoch_seconds`.

    A token that the user supplied is passed on without using the network. Every other login is
    proved here, so that a refusal comes before any spending.
    """
    seconds = epoch_seconds + MARGIN_SECONDS
    if connection.login in READY_MADE:
        _own_token_grant(connection, seconds)
        if connection.login is LoginKind.OAUTH_TOKEN and not _expiry(connection.read_credential()):
            say(
                f"The OAuth token of connection {connection.name!r} does not say when it expires. "
                "Snowflake's own last 10 minutes; for a longer run, use a PAT or local OAuth."
            )
        yield _Login(lambda _: _own_token_grant(connection, seconds))
        return

    require_extra(connection)
    if connection.login is LoginKind.KEY_PAIR and share_key:
        pem = unlocked_key(connection)
        own_session(connection, say).close()
        say(f"Sharing the private key of connection {connection.name!r}: the agent can read it.")
        yield _Login(lambda folder: key_grant(connection, pem, folder))
        return

    if connection.login is LoginKind.LOCAL_OAUTH:
        oauth = LocalOAuth(connection, say)
        if oauth.outlasts(seconds):
            say("The sandbox gets OAuth access tokens. The refresh token stays on this machine.")
            yield _Login(lambda _: oauth_grant(connection, oauth.access_token(seconds)))
            return
        log_in: Callable[[], Session] = oauth.session
    else:
        log_in = partial(own_session, connection, say)
    with closing(TemporaryPats(connection, log_in, say)) as pats:
        pats.lasting(seconds)
        yield _Login(lambda _: pats.lasting(seconds))


def own_session(connection: Connection, say: Say) -> Session:
    """Log in with a credential that stays on the host."""
    require_extra(connection)
    if connection.login is LoginKind.LOCAL_OAUTH:
        return LocalOAuth(connection, say).session()
    if connection.login is LoginKind.BROWSER:
        return Session(connection, {"authenticator": "externalbrowser"}, say)
    login = {"authenticator": "SNOWFLAKE_JWT", "private_key": unlocked_key(connection)}
    return Session(connection, login, say)


def _own_token_grant(connection: Connection, seconds: float) -> Grant:
    try:
        token = connection.read_credential()
    except BadInput as error:  # The file was sound when the run began.
        raise NotReady(str(error)) from None
    # A token that lapsed in mid-epoch would fail the task's test and be blamed on the agent.
    if (expiry := _expiry(token)) and (left := expiry - time.time()) < seconds:
        when = f"expires in {left:.0f} s, and an epoch may need {seconds:.0f} s"
        raise NotReady(
            f"The {connection.login} of Snowflake connection {connection.name!r} "
            f"{when if left > 0 else 'has expired'}. Put a new one in its place."
        )
    make = pat_grant if connection.login is LoginKind.PAT else oauth_grant
    return make(connection, token)


def _expiry(token: str) -> float | None:
    """When a JSON web token says that it expires. Other tokens do not say."""
    try:
        _, claims, _ = token.split(".")
        return float(json.loads(base64.urlsafe_b64decode(claims + "=="))["exp"])
    except (KeyError, TypeError, ValueError):
        return None
