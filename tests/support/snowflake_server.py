"""A stand-in Snowflake account on loopback, strict about the documented rules.

It serves the connector's login and query requests, local OAuth, browser single sign-on and the
SQL API, for one user. It knows only the few statements that inspect-coco sends.
"""

import base64
import gzip
import hashlib
import json
import re
import secrets
import ssl
import threading
import time
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

ACCOUNT = "acme-test"
USER = "ADA"
DAY = 86_400


class Denied(Exception):
    def __init__(self, message, code="390100"):
        super().__init__(message)
        self.code = code


@dataclass
class Token:
    """A PAT, OAuth token or session. `role` is the only role it may use, if it names one."""

    secret: str
    role: str | None
    expires: float = float("inf")
    from_pat: bool = False


def web_token(**claims):
    parts = ({"alg": "ES256"}, {"p": secrets.token_hex(8), **claims})
    return ".".join([*(_encode(json.dumps(p).encode()) for p in parts), secrets.token_urlsafe(32)])


def _encode(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _decode(text):
    return base64.urlsafe_b64decode(text + "==")


def _resolve(identifier):
    if identifier.startswith('"'):
        return identifier[1:-1].replace('""', '"')
    return identifier.upper()


class Account:
    def __init__(self):
        # What an administrator can set.
        self.roles = {"ANALYST", "SYSADMIN"}
        self.default_role = "ANALYST"
        self.public_key = None
        self.network_policy = True
        self.may_add_pats = True
        self.may_remove_pats = True
        self.access_token_seconds = 600
        self.issues_refresh_tokens = True
        self.rotates_refresh_tokens = False
        self.oauth_outage = False
        self.user_consents = True
        # What happened.
        self.pats = {}
        self.access_tokens = {}
        self.refresh_tokens = {}
        self.sessions = {}
        self.logins = []
        self.statements = []
        self.paths = []
        self.browser_visits = 0

        self._spent_refresh_tokens = set()
        self._codes = {}
        self._lock = threading.Lock()
        self._servers = []

    def __enter__(self):
        self.port = self._serve()
        return self

    def __exit__(self, *_):
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def serve_sign_on(self, key_and_certificate):
        """Add the single sign-on page, which the connector opens only over TLS."""
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(key_and_certificate)
        self._serve(tls)

    def _serve(self, tls=None):
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        server.account = self
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        self._servers.append(server)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server.server_port

    @property
    def settings(self):
        """What a connection needs to reach this account."""
        address = {"host": "127.0.0.1", "port": self.port, "protocol": "http"}
        return {"account": ACCOUNT, "user": USER.lower(), **address}

    def add_pat(self, name, role=None, days=15):
        expires = time.time() + days * DAY
        self.pats[name] = Token(web_token(exp=int(expires)), role, expires, from_pat=True)
        return self.pats[name].secret

    def add_access_token(self, role=None):
        secret = f"ver:1-hint:1-{secrets.token_urlsafe(32)}"
        self.access_tokens[secret] = Token(secret, role, time.time() + self.access_token_seconds)
        return secret

    def answer(self, path, query, headers, body):
        """The status, and the JSON reply or the address of a redirect."""
        with self._lock:
            self.paths.append(path)
            try:
                return self._route(path, query, headers, body)
            except Denied as denial:
                status = {"/oauth/token-request": 400, "/api/v2/statements": 401}.get(path, 200)
                reply = {"success": False, "code": denial.code, "message": str(denial)}
                return status, {**reply, "data": None}

    def _route(self, path, query, headers, body):
        match path:
            case "/oauth/authorize":
                return 302, self._authorize(query)
            case "/oauth/token-request" if self.oauth_outage:
                return 503, {"success": False, "message": "Service unavailable"}
            case "/oauth/token-request":
                return 200, self._token_request(dict(parse_qsl(body.decode())), headers)
            case "/sso":
                self.browser_visits += 1
                return 302, f"http://127.0.0.1:{query['port']}/?token=saml-{self.port}"
            case "/api/v2/statements":
                return 200, self._sql_api(json.loads(body), headers)
            case "/session/authenticator-request":
                port = json.loads(body)["data"]["BROWSER_MODE_REDIRECT_PORT"]
                url = f"https://127.0.0.1:{self._servers[1].server_port}/sso?port={port}"
                data = {"ssoUrl": url, "proofKey": "proof"}
            case "/session/v1/login-request":
                data = self._log_in(json.loads(body)["data"], query)
            case "/queries/v1/query-request":
                data = self._query(json.loads(body)["sqlText"], self._session(headers))
            case "/session/heartbeat":
                self._session(headers)
                data = None
            case "/session" if query.get("delete") == "true":
                data = None
                del self.sessions[self._session(headers).secret]
            case _:
                return 404, {"success": False, "message": "Not found"}
        return 200, {"success": True, "code": None, "message": None, "data": data}

    def _session(self, headers):
        secret = headers["Authorization"].removeprefix("Snowflake Token=").strip('"')
        if secret not in self.sessions:
            raise Denied("Session no longer exists. New login required.", "390111")
        return self.sessions[secret]

    def _log_in(self, request, query):
        self.logins.append(request)
        named = request.get("LOGIN_NAME") or USER
        if (request["ACCOUNT_NAME"].lower(), named.upper()) != (ACCOUNT, USER):
            raise Denied("Incorrect username or password was specified.")
        token = Token("", None)
        match (request.get("AUTHENTICATOR") or "SNOWFLAKE").upper():
            case "SNOWFLAKE":
                token = self._pat(request["PASSWORD"])
            case "PROGRAMMATIC_ACCESS_TOKEN":
                token = self._pat(request["TOKEN"])
            case "OAUTH":
                token = self._access_token(request["TOKEN"])
            case "SNOWFLAKE_JWT":
                self._verify_signature(request["TOKEN"])
            case "EXTERNALBROWSER":
                if (request["TOKEN"], request["PROOF_KEY"]) != (f"saml-{self.port}", "proof"):
                    raise Denied("SAML response is invalid.")
            case other:
                raise Denied(f"Unknown authenticator {other}.")
        role = self._role(token, _resolve(query.get("roleName", "")))
        session = Token(secrets.token_hex(16), role, from_pat=token.from_pat)
        self.sessions[session.secret] = session
        return {
            "token": session.secret,
            "masterToken": secrets.token_hex(16),
            "validityInSeconds": 3600,
            "masterValidityInSeconds": 14400,
            "sessionId": len(self.logins),
            "parameters": [{"name": "CLIENT_TELEMETRY_ENABLED", "value": self._telemetry(request)}],
            "sessionInfo": {"roleName": role},
        }

    @staticmethod
    def _telemetry(request):
        asked = request.get("SESSION_PARAMETERS", {}).get("CLIENT_TELEMETRY_ENABLED", True)
        return str(asked).lower() == "true"

    def _role(self, token, asked):
        if asked and (asked not in self.roles or token.role not in (None, asked)):
            raise Denied(f"Role '{asked}' is not granted to this user.", "390186")
        return asked or token.role or self.default_role

    def _pat(self, secret):
        token = next((pat for pat in self.pats.values() if pat.secret == secret), None)
        if token is None or token.expires < time.time():
            raise Denied("Programmatic access token is invalid.", "394400")
        if not self.network_policy:
            raise Denied("Fail : Network policy is required.", "390432")
        return token

    def _access_token(self, secret):
        if secret not in self.access_tokens or self.access_tokens[secret].expires < time.time():
            raise Denied("Invalid OAuth access token.", "390303")
        return self.access_tokens[secret]

    def _verify_signature(self, token):
        from cryptography.exceptions import InvalidSignature
        from cryptography.hazmat.primitives import hashes, serialization
        from cryptography.hazmat.primitives.asymmetric import padding

        invalid = Denied("JWT token is invalid.", "390144")
        signed, _, signature = token.rpartition(".")
        try:
            self.public_key.verify(
                _decode(signature), signed.encode(), padding.PKCS1v15(), hashes.SHA256()
            )
        except InvalidSignature:
            raise invalid from None
        der = self.public_key.public_bytes(
            serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
        )
        subject = f"{ACCOUNT.upper()}.{USER}"
        issuer = f"{subject}.SHA256:{base64.b64encode(hashlib.sha256(der).digest()).decode()}"
        claims = json.loads(_decode(signed.split(".")[1]))
        if (claims["sub"], claims["iss"]) != (subject, issuer):
            raise invalid

    def _query(self, sql, session):
        self.statements.append(sql)
        columns, rows = self._execute(sql, session)
        text = {"type": "text", "nullable": True, "length": 4096, "byteLength": 4096}
        text |= {"precision": None, "scale": None}
        return {
            "queryId": str(uuid.uuid4()),
            "queryResultFormat": "json",
            "rowtype": [{"name": name, **text} for name in columns],
            "rowset": rows,
            "total": len(rows),
            "returned": len(rows),
            "statementTypeId": 4096,
            "finalRoleName": session.role,
        }

    def _execute(self, sql, session):
        if sql.upper() == "SELECT CURRENT_USER(), CURRENT_ROLE()":
            return ["CURRENT_USER()", "CURRENT_ROLE()"], [[USER, session.role]]
        if sql == "SHOW USER PROGRAMMATIC ACCESS TOKENS":
            return ["name", "role_restriction"], [[n, pat.role] for n, pat in self.pats.items()]
        if sql.upper() in ("COMMIT", "ROLLBACK"):
            return ["status"], [["Statement executed successfully."]]
        if sql.startswith("ALTER USER") and session.from_pat:
            raise Denied("Cannot change programmatic access tokens from a PAT session.", "099413")
        literal = r"'((?:[^'\\]|''|\\.)*)'"
        if add := re.fullmatch(
            rf"ALTER USER ADD PAT (\w+)(?: ROLE_RESTRICTION = {literal})? "
            rf"DAYS_TO_EXPIRY = (\d+)(?: COMMENT = {literal})?",
            sql,
        ):
            role = add[2] and _resolve(re.sub(r"\\(.)|'(')", lambda m: m[1] or m[2], add[2]))
            return self._add_pat(add[1], role, int(add[3]))
        if remove := re.fullmatch(r"ALTER USER REMOVE PAT (\w+)", sql):
            if not self.may_remove_pats or remove[1] not in self.pats:
                raise Denied(f"Token {remove[1]} does not exist or not authorized.", "002003")
            del self.pats[remove[1]]
            return ["status"], [[f"Programmatic access token {remove[1]} successfully removed."]]
        raise Denied("SQL compilation error: syntax error.", "001003")

    def _add_pat(self, name, role, days):
        if not self.may_add_pats:
            raise Denied("Insufficient privileges to operate on user.", "003001")
        if len(self.pats) >= 15:
            raise Denied("Exceeded maximum of 15 programmatic access tokens.", "099401")
        if name in self.pats or not 1 <= days <= 365 or (role and role not in self.roles):
            raise Denied("SQL compilation error: invalid value.", "001008")
        return ["token_name", "token_secret"], [[name, self.add_pat(name, role, days)]]

    def _sql_api(self, request, headers):
        kind = headers["X-Snowflake-Authorization-Token-Type"]
        find = {"PROGRAMMATIC_ACCESS_TOKEN": self._pat, "OAUTH": self._access_token}[kind]
        token = find(headers["Authorization"].removeprefix("Bearer "))
        session = Token("", self._role(token, request.get("role")), from_pat=token.from_pat)
        return {"code": "090001", "data": self._execute(request["statement"], session)[1]}

    def _authorize(self, query):
        self.browser_visits += 1
        assert (query["client_id"], query["response_type"]) == ("LOCAL_APPLICATION", "code")
        assert query["code_challenge_method"] == "S256"
        assert re.fullmatch(r"http://127\.0\.0\.1(:\d+)?(/.*)?", query["redirect_uri"])
        role = None
        for scope in query["scope"].split(" "):
            if scope.startswith("session:role:"):
                role = scope.removeprefix("session:role:")
            elif scope.startswith("session:role-encoded:"):
                role = unquote(scope.removeprefix("session:role-encoded:"))
        if not self.user_consents:
            answer = {"error": "access_denied"}
        elif role and role not in self.roles:
            answer = {"error": "invalid_scope"}
        else:
            answer = {"code": secrets.token_hex(8)}
            self._codes[answer["code"]] = (query, role or self.default_role)
        return f"{query['redirect_uri']}?{urlencode({**answer, 'state': query['state']})}"

    def _token_request(self, form, headers):
        if form.get("client_id") != "LOCAL_APPLICATION" or "Authorization" in headers:
            raise Denied("invalid_client")
        if form["grant_type"] == "authorization_code":
            query, role = self._codes.pop(form["code"])
            challenge = _encode(hashlib.sha256(form["code_verifier"].encode()).digest())
            if (challenge, form["redirect_uri"]) != (
                query["code_challenge"],
                query["redirect_uri"],
            ):
                raise Denied("invalid_grant")
            new_refresh_token = self.issues_refresh_tokens and "refresh_token" in query["scope"]
        else:
            role = self._refresh(form["refresh_token"])
            new_refresh_token = self.rotates_refresh_tokens
        reply = {
            "access_token": self.add_access_token(role),
            "expires_in": self.access_token_seconds,
            "token_type": "Bearer",
        }
        if new_refresh_token:
            reply["refresh_token"] = f"ver:2-hint:1-{secrets.token_urlsafe(32)}"
            self.refresh_tokens[reply["refresh_token"]] = role
        return reply

    def _refresh(self, token):
        if token in self._spent_refresh_tokens:
            self.access_tokens.clear()
            self.refresh_tokens.clear()
        if token not in self.refresh_tokens:
            raise Denied("invalid_grant")
        if not self.rotates_refresh_tokens:
            return self.refresh_tokens[token]
        self.access_tokens.clear()
        self._spent_refresh_tokens.add(token)
        return self.refresh_tokens.pop(token)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            body = gzip.decompress(body)
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        status, reply = self.server.account.answer(url.path, query, self.headers, body)
        content = json.dumps(reply).encode()
        self.send_response(status)
        if status == 302:
            self.send_header("Location", reply)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *_):
        pass
