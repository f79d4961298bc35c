"""Turn a connection's raw settings into one validated connection with one kind of login."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from inspect_coco.errors import BadInput, NotReady, Problem, did_you_mean
from inspect_coco.snowflake.config import (
    CREDENTIAL_KEYS,
    KNOWN_KEYS,
    PASSPHRASE_KEYS,
    Entry,
    find_entry,
)
from inspect_coco.text import printable, read_text


class LoginKind(StrEnum):
    PAT = "PAT"
    OAUTH_TOKEN = "OAuth token"
    LOCAL_OAUTH = "local OAuth"
    KEY_PAIR = "key pair"
    BROWSER = "external browser"


# Logins whose credential is a token that the user already has.
READY_MADE = (LoginKind.PAT, LoginKind.OAUTH_TOKEN)
_AUTHENTICATORS = {
    "programmatic_access_token": LoginKind.PAT,
    "oauth": LoginKind.OAUTH_TOKEN,
    "oauth_authorization_code": LoginKind.LOCAL_OAUTH,
    "snowflake_jwt": LoginKind.KEY_PAIR,
    "externalbrowser": LoginKind.BROWSER,
}
OAUTH_CLIENT = "LOCAL_APPLICATION"
_OAUTH_CLIENT_KEYS = (
    "oauth_client_id",
    "oauth_client_secret",
    "oauth_authorization_url",
    "oauth_token_request_url",
    "oauth_scope",
)
_KEY_FILE_KEYS = ("private_key_file", "private_key_path")
_KEY_TEXT_KEYS = ("private_key_raw", "private_key")
# Snowflake issues PATs as JSON web tokens or in its own "ver:" form. No one picks such a password.
_TOKEN_SHAPE = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]+|ver:\d+-(hint|did):\S{20,}", re.ASCII)
_HOST_NAME = re.compile(r"[\w-]+(\.[\w-]+)*", re.ASCII)


@dataclass(frozen=True)
class Connection:
    name: str
    login: LoginKind
    source: Path | str
    # Everything but the login: the account, its host, the role, a proxy and so on.
    settings: Mapping[str, Any] = field(repr=False, hash=False)
    # The token or private key, or the file that holds it.
    credential: str | Path = field(default="", repr=False)
    passphrase: str | None = field(default=None, repr=False)

    @property
    def account(self) -> str:
        return str(self.settings["account"])

    @property
    def user(self) -> str | None:
        return self.settings.get("user")

    @property
    def role(self) -> str | None:
        return self.settings.get("role")

    @property
    def url(self) -> str:
        port = f":{self.settings['port']}" if "port" in self.settings else ""
        return f"{self.settings.get('protocol', 'https')}://{self.settings['host']}{port}"

    def describe(self) -> str:
        line = (
            f"Snowflake connection {self.name!r}: account {self.account}, "
            f"user {self.user or '(from the login)'}, role {self.role or '(default)'}, "
            f"{self.login} login"
        )
        return " ".join(printable(line).split())

    def read_credential(self) -> str:
        """Read afresh each time, because another program may renew a token file."""
        if isinstance(self.credential, str):
            return self.credential.strip()
        if text := read_text(self.credential).strip():
            return text
        raise BadInput(Problem(self.credential, f"is empty; connection {self.name!r} needs it"))


def resolve_connection(name: str | None) -> Connection:
    """The named connection, or Snowflake's default one. Uses no network."""
    entry = find_entry(name)
    for key in KNOWN_KEYS:
        if key != "port" and not isinstance(entry.values.get(key, ""), str):
            raise entry.bad(key, "must be text in quotes")
    settings = _settings(entry)
    login = _login_kind(entry)
    credential: str | Path = ""
    passphrase = None
    if login is LoginKind.KEY_PAIR:
        credential = _private_key(entry)
        passphrase = os.environ.get("PRIVATE_KEY_PASSPHRASE") or _first(entry, PASSPHRASE_KEYS)
    elif login in READY_MADE:
        credential = _token(entry, login)
    elif login is LoginKind.LOCAL_OAUTH:
        _refuse_other_oauth_clients(entry)
    if login in (LoginKind.KEY_PAIR, LoginKind.BROWSER) and "user" not in settings:
        raise _missing(entry, "user", f"is missing, and the {login} login needs it")
    connection = Connection(entry.name, login, entry.source, settings, credential, passphrase)
    secret = connection.read_credential()
    if login in READY_MADE and not re.fullmatch("[!-~]+", secret):
        cause = "must be the token alone, with no spaces, line breaks or special characters"
        if isinstance(credential, Path):
            raise BadInput(Problem(credential, cause))
        raise entry.bad("token", cause)
    return connection


def _settings(entry: Entry) -> dict[str, Any]:
    login_keys = {"authenticator", *CREDENTIAL_KEYS, *PASSPHRASE_KEYS}
    settings = {
        key: value.strip() if key in KNOWN_KEYS and isinstance(value, str) else value
        for key, value in entry.values.items()
        if key not in login_keys
    }
    if "account" not in settings:
        raise _missing(entry, "account", "is missing")
    account = settings["account"]
    if not _HOST_NAME.fullmatch(account) or ".snowflakecomputing." in account.lower():
        raise entry.bad("account", "must be an identifier such as myorg-myaccount, not an address")
    if "server_url" in settings:
        raise entry.bad("server_url", "is not read by every client; use host, port and protocol")
    region = settings.pop("region", None)
    settings.setdefault("host", _default_host(account, region, settings))
    if not _HOST_NAME.fullmatch(settings["host"]):
        raise entry.bad("host", "must be a host name alone, with no https://, port or path")
    if "protocol" in settings:
        settings["protocol"] = settings["protocol"].lower()
        if settings["protocol"] not in ("http", "https"):
            raise entry.bad("protocol", "must be https or http")
    if "port" in settings:
        port = str(settings["port"])
        if not (re.fullmatch("[0-9]{1,5}", port) and 0 < int(port) < 65536):
            raise entry.bad("port", "must be a whole number from 1 to 65535")
        settings["port"] = int(port)
    return settings


def _default_host(account: str, region: str | None, settings: Mapping[str, Any]) -> str:
    # The original region, us-west-2, is no part of a host name.
    if region and region != "us-west-2":
        account = f"{account.partition('.')[0]}.{region}"
    if not settings.get("preserve_underscores_in_hostname"):
        account = account.replace("_", "-")
    in_china = account.partition(".")[2].lower().startswith("cn-")
    return f"{account}.snowflakecomputing.{'cn' if in_china else 'com'}"


def _login_kind(entry: Entry) -> LoginKind:
    written = entry.values.get("authenticator", "snowflake").strip()
    if written.lower() == "snowflake":
        has_key = _first(entry, _KEY_FILE_KEYS + _KEY_TEXT_KEYS)
        return LoginKind.KEY_PAIR if has_key else LoginKind.PAT
    if kind := _AUTHENTICATORS.get(written.lower()):
        return kind
    raise NotReady(
        f"Snowflake connection {entry.name!r} in {entry.source} has the authenticator {written!r}, "
        f"which is not supported{did_you_mean(written, _AUTHENTICATORS) or '.'} "
        f"Use one of: {', '.join(_AUTHENTICATORS)}."
    )


def _refuse_other_oauth_clients(entry: Entry) -> None:
    for key in _OAUTH_CLIENT_KEYS:
        if entry.values.get(key, OAUTH_CLIENT) != OAUTH_CLIENT:
            raise NotReady(
                f"Snowflake connection {entry.name!r} in {entry.source} sets {key}, but only "
                "Snowflake's own local OAuth is supported. Remove it, or use a PAT."
            )


def _token(entry: Entry, login: LoginKind) -> str | Path:
    if path := entry.values.get("token_file_path"):
        return _path(path)
    if token := entry.values.get("token", "").strip():
        return str(token)
    if login is LoginKind.OAUTH_TOKEN:
        raise _missing(entry, "token", "is missing; authenticator oauth needs it or its file")
    password: str = entry.values.get("password", "").strip()
    if _TOKEN_SHAPE.fullmatch(password):
        return password
    account = entry.values["account"].strip()
    variable = "PAT_" + re.sub(r"\W", "_", account).upper()
    for spelling in (f"PAT_{account}", f"PAT_{account.upper()}", variable):
        if token := os.environ.get(spelling, "").strip():
            return token
    where = f"Snowflake connection {entry.name!r} in {entry.source}"
    if password:
        raise NotReady(
            f"{where} logs in with a password, which is not supported: the agent could read it. "
            "Create a programmatic access token (PAT) and put it in `password`, or in "
            f"{variable}. If the value already is a PAT, name it `token` instead."
        )
    raise NotReady(
        f"{where} has no login. Put a programmatic access token (PAT) in `password` or in "
        f"{variable}, or set `authenticator` to one of: {', '.join(_AUTHENTICATORS)}."
    )


def _private_key(entry: Entry) -> str | Path:
    if path := _first(entry, _KEY_FILE_KEYS):
        return _path(path)
    if text := _first(entry, _KEY_TEXT_KEYS):
        return text
    raise _missing(entry, "private_key_file", "is missing, and the key pair login needs it")


def _first(entry: Entry, keys: tuple[str, ...]) -> str | None:
    return next((entry.values[key] for key in keys if key in entry.values), None)


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text)).absolute()


def _missing(entry: Entry, key: str, cause: str) -> BadInput:
    strays = [written for written in entry.values if written not in KNOWN_KEYS]
    typo = next((stray for stray in strays if did_you_mean(stray, [key])), None)
    return entry.bad(key, f"{cause}; is {typo!r} meant to be {key!r}?" if typo else cause)
