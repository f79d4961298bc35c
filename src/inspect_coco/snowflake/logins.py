"""Choose what a run's sandboxes get for each kind of login."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from inspect_coco.errors import NotReady
from inspect_coco.snowflake.connections import Connection, LoginKind
from inspect_coco.snowflake.grants import Grant, Login, oauth_grant, pat_grant


@contextmanager
def open_login(
    connection: Connection, *, epoch_seconds: float, share_key: bool, say: Callable[[str], None]
) -> Iterator[Login]:
    if connection.login not in (LoginKind.PAT, LoginKind.OAUTH_TOKEN):
        raise NotReady(f"The {connection.login} login is not supported. Use a PAT.")
    yield _OwnToken(connection)


@dataclass(frozen=True)
class _OwnToken:
    connection: Connection

    def grant(self, folder: str) -> Grant:
        make = pat_grant if self.connection.login is LoginKind.PAT else oauth_grant
        return make(self.connection, self.connection.read_credential())
