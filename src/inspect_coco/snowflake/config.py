"""Find one connection's raw settings, in the files and variables that Snowflake's clients read.

The connector is an optional extra and fixes its paths at import, so the files are read here.
"""

from __future__ import annotations

import os
import stat
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import platformdirs

from inspect_coco.errors import BadInput, NotReady, Problem, did_you_mean
from inspect_coco.text import read_toml

DEFAULT_KEY = "default_connection_name"
CREDENTIAL_KEYS = (
    "password",
    "token",
    "token_file_path",
    "private_key_file",
    "private_key_path",
    "private_key_raw",
    "private_key",
)
PASSPHRASE_KEYS = ("private_key_passphrase", "private_key_file_pwd", "private_key_password")
TARGET_KEYS = (
    "account",
    "user",
    "role",
    "warehouse",
    "database",
    "schema",
    "host",
    "port",
    "protocol",
    "region",
)
KNOWN_KEYS = (*TARGET_KEYS, "authenticator", *CREDENTIAL_KEYS, *PASSPHRASE_KEYS)

_EXAMPLE = """\
  [default]
  account = "ORGANIZATION-ACCOUNT"
  user = "NAME"
  password = "A PROGRAMMATIC ACCESS TOKEN\""""


@dataclass(frozen=True)
class Entry:
    """A connection as it was written, after the environment's overrides."""

    name: str
    source: Path | str
    values: dict[str, Any] = field(repr=False)

    def bad(self, key: str, cause: str) -> BadInput:
        return BadInput(Problem(self.source, cause, f"{self.name}.{key}"))


def config_folder() -> Path:
    home = Path(os.path.expanduser(os.environ.get("SNOWFLAKE_HOME") or "~/.snowflake"))
    if os.path.exists(home):
        return home.absolute()
    return platformdirs.user_config_path("snowflake", appauthor=False)


def find_entry(name: str | None) -> Entry:
    folder = config_folder()
    config = _read(folder / "config.toml") or {}
    source, tables = _connection_tables(folder, config)
    chosen = name or os.environ.get("SNOWFLAKE_DEFAULT_CONNECTION_NAME") or config.get(DEFAULT_KEY)
    if not isinstance(chosen, str | None):
        raise BadInput(Problem(folder / "config.toml", "must be text in quotes", DEFAULT_KEY))
    chosen = chosen or "default"

    overrides = _variables(f"SNOWFLAKE_CONNECTIONS_{chosen.upper()}_")
    table = tables.get(chosen)
    if not isinstance(table, dict):
        if "account" not in overrides:
            raise NotReady(_why_missing(chosen, source, tables, config, named=bool(name)))
        source, table = "the environment", {}
    own = {key.lower(): value for key, value in table.items() if value != ""} | overrides
    general = _variables("SNOWFLAKE_")
    if any(key in own for key in CREDENTIAL_KEYS):
        # A variable left over from another tool must not replace this connection's own login.
        for key in (*CREDENTIAL_KEYS, "authenticator"):
            general.pop(key, None)
    return Entry(chosen, source, general | own)


def _connection_tables(folder: Path, config: dict[str, Any]) -> tuple[Path | str, dict[str, Any]]:
    """The first source that exists replaces the later ones wholly."""
    if inline := os.environ.get("SNOWFLAKE_CONNECTIONS"):
        try:
            return "SNOWFLAKE_CONNECTIONS", tomllib.loads(inline)
        except ValueError as error:
            cause = f"is not valid TOML: {error}"
            raise BadInput(Problem("SNOWFLAKE_CONNECTIONS", cause)) from error
    separate = _read(folder / "connections.toml")
    if separate is not None or "connections" not in config:
        return folder / "connections.toml", separate or {}
    if not isinstance(config["connections"], dict):
        cause = "must hold one [connections.NAME] table for each connection"
        raise BadInput(Problem(folder / "config.toml", cause, "connections"))
    return folder / "config.toml", config["connections"]


def _read(path: Path) -> dict[str, Any] | None:
    if not os.path.exists(path):
        return None
    # Whoever can write this file can send the login to a host of their own.
    if path.is_file() and path.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        cause = "other users can write to it, so Snowflake's clients refuse it; `chmod 600` it"
        raise BadInput(Problem(path, cause))
    return read_toml(path)


def _variables(prefix: str) -> dict[str, Any]:
    return {key: value for key in KNOWN_KEYS if (value := os.environ.get(prefix + key.upper()))}


def _why_missing(
    name: str, source: Path | str, tables: dict[str, Any], config: dict[str, Any], *, named: bool
) -> str:
    known = [key for key, table in tables.items() if isinstance(table, dict)]
    missing = f"There is no Snowflake connection {name!r} in {source}"
    if _holds(tables, name):
        return f"{missing}. Write its heading as [{name}] there, not [connections.{name}]."
    if _holds(config, name):
        return f"{missing}, which replaces all connections in config.toml. Move it there."
    if not known:
        return (
            f"No Snowflake connection is set up. Write one in {source}, with mode 600:\n"
            f"{_EXAMPLE}\nTo use the files in another folder, set SNOWFLAKE_HOME."
        )
    message = f"{missing}{did_you_mean(name, known) or '.'} It has: {', '.join(map(repr, known))}."
    if named:
        return message
    return (
        f"{message} Choose one with --connection, or set {DEFAULT_KEY} in config.toml, "
        "the only file where Snowflake's clients look for it."
    )


def _holds(document: dict[str, Any], name: str) -> bool:
    connections = document.get("connections")
    return isinstance(connections, dict) and isinstance(connections.get(name), dict)
