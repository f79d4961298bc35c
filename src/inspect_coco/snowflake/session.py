"""A Snowflake session on the host, through Snowflake's connector."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self
from urllib.request import getproxies

from inspect_coco.errors import BadInput, CocoError, NotReady, Problem
from inspect_coco.snowflake.connections import Connection, LoginKind
from inspect_coco.snowflake.host import BROWSER_SECONDS, Say, open_browser
from inspect_coco.text import printable

if TYPE_CHECKING:
    from snowflake.connector import Error

WAIT_SECONDS = 30
_CONNECTOR_ERRORS = range(250_000, 300_000)

_FIXES = {
    LoginKind.PAT: "Check that the PAT is this user's, has not expired and allows the role, and "
    "that the user has a network policy that admits this machine.",
    LoginKind.OAUTH_TOKEN: "Check that the token is this user's and has not expired.",
    LoginKind.LOCAL_OAUTH: "Log in as the connection's user, with a role that OAuth may use.",
    LoginKind.KEY_PAIR: "Check that the user's RSA_PUBLIC_KEY belongs to this private key, and "
    "that the user has the role.",
    LoginKind.BROWSER: "Log in as the connection's user, and check that the user has the role.",
}


class Refused(NotReady):
    """Snowflake answered, and said no."""

    def __init__(self, connection: Connection, reason: str) -> None:
        self.reason = printable(reason)
        super().__init__(
            f"Snowflake refused connection {connection.name!r}: {self.reason}\n"
            f"{_FIXES[connection.login]}"
        )


def unreachable(connection: Connection, reason: object) -> NotReady:
    return NotReady(
        f"No usable answer from {connection.url} for connection {connection.name!r}: "
        f"{printable(str(reason))}\nCheck its `account` and `host`, and your network or proxy."
    )


class Session:
    """Logs in when made. `login` holds the connector's arguments for the credential."""

    def __init__(self, connection: Connection, login: Mapping[str, Any], say: Say) -> None:
        # Otherwise each login probes cloud metadata addresses to report what kind of host this is.
        os.environ["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] = "true"
        import snowflake.connector

        self._connection = connection
        self._secrets = [login[key] for key in ("password", "token") if key in login]
        waits_for_user = login.get("authenticator") == "externalbrowser"
        arguments = {
            "login_timeout": BROWSER_SECONDS if waits_for_user else WAIT_SECONDS,
            "authentication_timeout": BROWSER_SECONDS,
            "query_timeout": WAIT_SECONDS,
            "retry_max_attempts": 3,
            # Left unset, each of these two prints a warning at every login.
            "use_proxy_env": bool(getproxies().keys() & {"http", "https", "all"}),
            "enable_server_session_keep_alive_auto_detection": False,
            **connection.settings,
            **login,
            # So that revoking a PAT after a long run needs no second visit to the browser.
            "client_session_keep_alive": True,
            "session_parameters": {"CLIENT_TELEMETRY_ENABLED": False},
            "open_external_browser_callback": lambda url: open_browser(url, say),
        }
        try:
            self._client = snowflake.connector.connect(**arguments)
        except snowflake.connector.Error as error:
            raise self._explain(error) from None
        self._client.telemetry_enabled = False
        self.role: str | None = self._client.role

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def is_alive(self) -> bool:
        return bool(self._client.is_valid())

    def query(self, sql: str) -> list[dict[str, Any]]:
        import snowflake.connector

        try:
            with self._client.cursor(snowflake.connector.DictCursor) as cursor:
                cursor.execute(sql)
                return list(cursor.fetchall())
        except snowflake.connector.Error as error:
            raise self._explain(error) from None

    def close(self) -> None:
        import snowflake.connector

        with suppress(snowflake.connector.Error):
            self._client.close()

    def _explain(self, error: Error) -> CocoError:
        reason = str(error)
        for secret in self._secrets:
            reason = reason.replace(secret, "[secret]")
        # The connector raises one class for a refusal and for a dead network. Only the server's
        # own error number, or the connector's words for a rejected login, tell them apart.
        number = error.errno or 0
        if "Login error" in reason or (number >= 1000 and number not in _CONNECTOR_ERRORS):
            return Refused(self._connection, reason)
        if "Invalid argument" in reason:
            return BadInput(Problem(self._connection.source, reason, self._connection.name))
        return unreachable(self._connection, reason)


def stored_name(written: str) -> str:
    """The name that Snowflake stores for an identifier: upper case, unless it is in quotes."""
    if quoted := re.fullmatch(r'"(.+)"', written, re.DOTALL):
        return quoted[1].replace('""', '"')
    return written.upper() if _is_plain(written.upper()) else written


def identifier(stored: str) -> str:
    """The reverse of `stored_name`."""
    return stored if _is_plain(stored) else '"' + stored.replace('"', '""') + '"'


def _is_plain(name: str) -> bool:
    return re.fullmatch(r"[A-Z_][A-Z0-9_$]*", name) is not None
