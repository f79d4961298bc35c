"""Local OAuth: the browser once, with PKCE, and from then on a refresh token in the OS keyring.

The connector can do this login too, but has no public way to hand over the access token.
"""

from __future__ import annotations

import base64
import fcntl
import hashlib
import json
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, SimpleQueue
from threading import Thread
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from inspect_coco.errors import NotReady
from inspect_coco.snowflake import web
from inspect_coco.snowflake.connections import OAUTH_CLIENT, Connection
from inspect_coco.snowflake.grants import oauth_login
from inspect_coco.snowflake.host import BROWSER_SECONDS, Say, make_state_folder, open_browser
from inspect_coco.snowflake.session import WAIT_SECONDS, Refused, Session, stored_name, unreachable

KEYRING_SERVICE = "inspect-coco"


@dataclass(frozen=True)
class _AccessToken:
    secret: str = field(repr=False)
    expires: float

    def lasts(self, seconds: float) -> bool:
        return self.expires - time.time() >= seconds


class LocalOAuth:
    def __init__(self, connection: Connection, say: Say) -> None:
        self._connection = connection
        self._say = say
        self._store = _RefreshTokenStore(connection, say)
        self._access = _AccessToken("", 0)

    def session(self) -> Session:
        with self._one_at_a_time():
            # Another run's refresh may have voided the token in hand, so get a new one if that
            # needs no browser.
            if self._store.load() or not self._access.lasts(WAIT_SECONDS):
                self._renew()
            try:
                return Session(self._connection, oauth_login(self._access.secret), self._say)
            except Refused:
                # The browser may have been logged in as someone else: ask again next time.
                self._store.forget()
                raise

    def outlasts(self, seconds: float) -> bool:
        """Whether access tokens live this long, even when later epochs or other runs refresh."""
        with self._one_at_a_time():
            self._renew()
            earlier = self._access
            if not (earlier.lasts(seconds) and self._store.load()):
                return False
            self._renew()
            try:
                Session(self._connection, oauth_login(earlier.secret), self._say).close()
            except Refused:
                return False
            return True

    def access_token(self, seconds: float) -> str:
        with self._one_at_a_time():
            if not self._access.lasts(seconds):
                self._renew()
            if not self._access.lasts(seconds):
                raise NotReady("Snowflake's access tokens no longer outlast an epoch. Run again.")
            return self._access.secret

    @contextmanager
    def _one_at_a_time(self) -> Iterator[None]:
        """Across threads and runs: using a single-use refresh token twice voids every token."""
        with (make_state_folder(self._connection) / "oauth.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _renew(self) -> None:
        if refresh_token := self._store.load():
            try:
                return self._request(grant_type="refresh_token", refresh_token=refresh_token)
            except Refused:
                self._store.forget()
        verifier = secrets.token_urlsafe(48)
        code, redirect = _authorize(self._connection, verifier, self._say)
        return self._request(
            grant_type="authorization_code",
            code=code,
            code_verifier=verifier,
            redirect_uri=redirect,
        )

    def _request(self, **form: str) -> None:
        asked = time.time()
        reply = web.post(
            self._connection, "/oauth/token-request", data={**form, "client_id": OAUTH_CLIENT}
        )
        try:
            self._access = _AccessToken(reply["access_token"], asked + float(reply["expires_in"]))
        except (KeyError, TypeError, ValueError):
            raise unreachable(self._connection, "the reply holds no access token") from None
        if refresh_token := reply.get("refresh_token"):
            self._store.save(refresh_token)


class _RefreshTokenStore:
    """The OS keyring, or this process's memory where there is none. Never a file."""

    def __init__(self, connection: Connection, say: Say) -> None:
        import keyring

        role = stored_name(connection.role or "")
        user = (connection.user or "").upper()
        self._entry = json.dumps([connection.account.upper(), user, role, connection.url.lower()])
        self._say = say
        self._in_memory: str | None = None
        backend = keyring.get_keyring()
        # Back ends that keep secrets in plain files rank themselves below 1.
        self._keyring = backend if backend.priority >= 1 else None

    def load(self) -> str | None:
        from keyring.errors import KeyringError

        if self._keyring and not self._in_memory:
            with suppress(KeyringError):
                return self._keyring.get_password(KEYRING_SERVICE, self._entry)
        return self._in_memory

    def save(self, token: str) -> None:
        from keyring.errors import KeyringError

        if self._keyring and not self._in_memory:
            with suppress(KeyringError):
                return self._keyring.set_password(KEYRING_SERVICE, self._entry, token)
        if not self._in_memory:
            self._say("No OS keyring is available, so the next run will open the browser again.")
        self._in_memory = token

    def forget(self) -> None:
        from keyring.errors import KeyringError

        self._in_memory = None
        if self._keyring:
            with suppress(KeyringError):
                self._keyring.delete_password(KEYRING_SERVICE, self._entry)


def _authorize(connection: Connection, verifier: str, say: Say) -> tuple[str, str]:
    """Send the user to the browser. Returns the code and the address that it came back to."""
    state = secrets.token_urlsafe(24)
    answers: SimpleQueue[dict[str, str]] = SimpleQueue()

    class Callback(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            answer = dict(parse_qsl(urlsplit(self.path).query))
            if answer.get("state") != state:
                self.send_error(404)
                return
            answers.put(answer)
            self.send_response(200)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(b"You can close this tab and go back to inspect-coco.\n")

        def log_message(self, format: str, *args: object) -> None:
            """The default would print the code."""

    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=")
    with ThreadingHTTPServer(("127.0.0.1", 0), Callback) as server:
        redirect = f"http://127.0.0.1:{server.server_port}"
        query = {
            "client_id": OAUTH_CLIENT,
            "response_type": "code",
            "redirect_uri": redirect,
            "scope": _scope(connection.role),
            "state": state,
            "code_challenge": challenge.decode(),
            "code_challenge_method": "S256",
        }
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            open_browser(f"{connection.url}/oauth/authorize?{urlencode(query)}", say)
            answer = answers.get(timeout=BROWSER_SECONDS)
        except Empty:
            raise NotReady(
                f"No one logged in to Snowflake within {BROWSER_SECONDS} s. On a machine with no "
                "browser, use a connection with a PAT or a key pair."
            ) from None
        finally:
            server.shutdown()
    if "code" not in answer:
        raise Refused(connection, answer.get("error_description") or answer.get("error", "no code"))
    return answer["code"], redirect


def _scope(role: str | None) -> str:
    if not role:
        return "refresh_token"
    name = stored_name(role)
    encoded = quote(name, safe="")
    return f"refresh_token session:{'role' if encoded == name else 'role-encoded'}:{encoded}"
