import os
import shlex
import sys
import time
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
import tomli_w
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from inspect_coco.snowflake import resolve_connection
from support.snowflake_server import Account

# A browser whose user is already logged in: it follows redirects, and chatters on stdout.
BROWSER = "import sys, urllib.request as r; print('Opening'); r.urlopen(sys.argv[1]).read()"


@pytest.fixture(autouse=True)
def home(request, tmp_path, monkeypatch):
    """An empty home, with none of the developer's own connections, proxies or keyring."""
    if request.node.get_closest_marker("live"):
        return None
    for name in os.environ:
        if name.startswith(("SNOWFLAKE_", "SF_", "PAT_", "XDG_", "PRIVATE_KEY_", "DBUS_")) or (
            name.lower().endswith("_proxy")
        ):
            monkeypatch.delenv(name)
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.setenv("BROWSER", shlex.join([sys.executable, "-I", "-c", BROWSER, "%s"]))
    return home


@pytest.fixture
def write(home):
    """Write a file in ~/.snowflake, from text, bytes or a TOML document."""

    def write(name, content):
        path = home / ".snowflake" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            content = tomli_w.dumps(content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(0o600)
        return path

    return write


@pytest.fixture(scope="session")
def private_key():
    return rsa.generate_private_key(65537, 2048)


@pytest.fixture
def pem(private_key):
    def pem(passphrase=None, key=private_key):
        lock = serialization.NoEncryption()
        if passphrase:
            lock = serialization.BestAvailableEncryption(passphrase.encode())
        form = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8)
        return key.private_bytes(*form, lock).decode()

    return pem


@pytest.fixture
def account(private_key):
    with Account() as account:
        account.public_key = private_key.public_key()
        yield account


@pytest.fixture
def connect(account, write):
    """Write and resolve a connection to the stand-in account. None leaves a setting out."""

    def connect(**settings):
        table = {k: v for k, v in (account.settings | settings).items() if v is not None}
        write("connections.toml", {"work": table})
        return resolve_connection("work")

    return connect


@pytest.fixture
def key_pair(connect, write, pem):
    path = str(write("key.p8", pem()))
    return lambda **more: connect(authenticator="SNOWFLAKE_JWT", private_key_file=path, **more)


@pytest.fixture
def single_sign_on(account, connect, private_key, pem, tmp_path, monkeypatch):
    """An externalbrowser connection, whose sign-on page has a certificate the browser trusts."""
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "sign-on")])
    now, day = datetime.now(UTC), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, private_key.public_key(), 1, now - day, now + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(private_key, hashes.SHA256())
    )
    path = tmp_path / "sign-on.pem"
    path.write_bytes(pem().encode() + certificate.public_bytes(serialization.Encoding.PEM))
    account.serve_sign_on(path)
    monkeypatch.setenv("SSL_CERT_FILE", str(path))
    return connect(authenticator="externalbrowser", client_store_temporary_credential=False)


@pytest.fixture
def plain_install(monkeypatch):
    """As if the `snowflake` extra were not installed."""
    for name in ("snowflake", "snowflake.connector", "keyring", "cryptography"):
        monkeypatch.setitem(sys.modules, name, None)


@pytest.fixture
def wait(monkeypatch):
    """Move the clock forward, for the product and the stand-in alike."""

    def wait(seconds):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + seconds)

    return wait


@pytest.fixture
def install(tmp_path):
    """Write a grant's files as the runner does, and return their SNOWFLAKE_HOME."""

    def install(grant, folder=tmp_path / "sandbox"):
        folder.mkdir(exist_ok=True)
        for name, content in grant.files.items():
            (folder / name).write_bytes(content)
            (folder / name).chmod(0o600)
        return folder

    return install


@pytest.fixture
def role_of(install):
    """Log in with the real connector from a grant's files alone, and return the role it gets."""
    import snowflake.connector

    def role_of(grant, name="work"):
        path = install(grant) / "connections.toml"
        with snowflake.connector.connect(
            connection_name=name,
            connections_file_path=path,
            enable_server_session_keep_alive_auto_detection=False,
            session_parameters={"CLIENT_TELEMETRY_ENABLED": False},
        ) as client:
            return client.cursor().execute("SELECT CURRENT_USER(), CURRENT_ROLE()").fetchone()[1]

    return role_of
