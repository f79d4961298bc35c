"""The files that one epoch's sandbox gets: one connection, with one credential."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, Protocol

import tomli_w

from inspect_coco.snowflake.config import DEFAULT_KEY, TARGET_KEYS
from inspect_coco.snowflake.connections import Connection

KEY_FILE = "private_key.p8"
# Any other setting may be a secret, or name a file or proxy that only the host has.
_SHARED_KEYS = (*TARGET_KEYS, "secondary_roles", "query_tag", "timezone", "session_parameters")


@dataclass(frozen=True)
class Grant:
    """`files` are relative to the sandbox's SNOWFLAKE_HOME; `secrets` must stay out of logs."""

    files: Mapping[str, bytes] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)


class Login(Protocol):
    def grant(self, folder: str) -> Grant:
        """Files for an epoch that starts now, whose SNOWFLAKE_HOME is `folder`. Thread-safe."""


def pat_login(connection: Connection, token: str) -> dict[str, str]:
    # Snowflake documents `password` for the Cortex CLI, but that spelling needs a user name.
    if connection.user:
        return {"password": token}
    return {"authenticator": "programmatic_access_token", "token": token}


def oauth_login(token: str) -> dict[str, str]:
    return {"authenticator": "oauth", "token": token}


def pat_grant(connection: Connection, token: str) -> Grant:
    return Grant(_config_files(connection, pat_login(connection, token)), (token,))


def oauth_grant(connection: Connection, token: str) -> Grant:
    return Grant(_config_files(connection, oauth_login(token)), (token,))


def key_grant(connection: Connection, pem: str, folder: str) -> Grant:
    path = str(PurePosixPath(folder, KEY_FILE))
    # The Cortex CLI reads the first spelling and the connector the second.
    login = {"authenticator": "SNOWFLAKE_JWT", "private_key_path": path, "private_key_file": path}
    # Line by line as well, since a log may hold the key with its line ends escaped. A very short
    # last line would match innocent text.
    lines = pem.splitlines()[1:-1]
    secrets = ("".join(lines), *(line for line in lines if len(line) >= 12))
    return Grant({**_config_files(connection, login), KEY_FILE: pem.encode()}, secrets)


def _config_files(connection: Connection, login: Mapping[str, Any]) -> dict[str, bytes]:
    shared = {key: connection.settings[key] for key in _SHARED_KEYS if key in connection.settings}
    return {
        "config.toml": tomli_w.dumps({DEFAULT_KEY: connection.name}).encode(),
        "connections.toml": tomli_w.dumps({connection.name: {**shared, **login}}).encode(),
    }
