"""A model API, and the user's login to it, as the host's variables give them."""

from __future__ import annotations

import os
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import httpx

from inspect_coco.errors import NotReady

# Beside SSL_CERT_FILE and SSL_CERT_DIR, which httpx reads: what the CLIs themselves would honour.
_CA_FILES = ("NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE", "REQUESTS_CA_BUNDLE")


@dataclass(frozen=True)
class Api:
    url_variable: str
    default_url: str
    # All that is forwarded, and only by POST. The first is the path of a model's turn.
    paths: tuple[str, ...]
    # The variables that may hold the login, the strongest first, and the header of each.
    logins: Mapping[str, str]
    # How to get one of those.
    advice: str
    # Variables that choose a login which cannot go through the host.
    refused: tuple[str, ...] = ()


@dataclass(frozen=True)
class Upstream:
    api: Api
    url: httpx.URL = field(repr=False)
    # The variable that holds the login.
    login: str
    key: str = field(repr=False)

    @property
    def header(self) -> dict[str, str]:
        name = self.api.logins[self.login]
        return {name: f"Bearer {self.key}" if name == "authorization" else self.key}

    @property
    def secrets(self) -> tuple[str, ...]:
        keys = (os.environ.get(name, "") for name in self.api.logins)
        return tuple(filter(None, (*keys, self.url.password)))

    def address(self, path: str, query: str) -> httpx.URL:
        params = httpx.QueryParams(query).merge(self.url.params)
        return self.url.copy_with(path=self.url.path.rstrip("/") + path, params=params or None)

    def client(self) -> httpx.AsyncClient:
        # The agent's time limit bounds a reply, however long the model thinks.
        return httpx.AsyncClient(verify=self._trust, timeout=httpx.Timeout(None, connect=20))

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        """Made once, since reading the certificates takes longer than a quick model call."""
        context = httpx.create_ssl_context()
        context.load_default_certs()
        for path in filter(os.path.isfile, (os.environ.get(name, "") for name in _CA_FILES)):
            context.load_verify_locations(path)
        return context


def find_upstream(api: Api) -> Upstream:
    """Raises NotReady, with the fix."""
    accepted = f"Set {' or '.join(api.logins)}. {api.advice}"
    for name in api.refused:
        if os.environ.get(name, "").strip().lower() not in ("", "0", "false"):
            raise NotReady(f"The login that {name} chooses is not supported. Unset it. {accepted}")
    login = next((name for name in api.logins if os.environ.get(name, "").strip()), None)
    if not login:
        raise NotReady(f"No login was found, and one that the CLI stored is not used. {accepted}")
    key = os.environ[login].strip()
    if not (key.isascii() and key.isprintable()):
        raise NotReady(f"{login} holds a line break or another character that no key has.")
    try:
        url = httpx.URL(os.environ.get(api.url_variable, "").strip() or api.default_url)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise NotReady(f"{api.url_variable} must be a URL, such as {api.default_url}.")
    upstream = Upstream(api, url, login, key)
    try:
        upstream.client()
    except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
        raise NotReady(f"This machine's proxy or CA settings cannot be used: {error}") from None
    return upstream
