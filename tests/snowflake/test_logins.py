"""Tokens that the user supplies, and the shared key: what a grant holds."""

import subprocess
import sys
import time
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspect_coco.errors import BadInput, NotReady
from inspect_coco.snowflake import Connection, LoginKind, open_login, resolve_connection
from inspect_coco.snowflake.session import identifier, stored_name
from support.snowflake_server import web_token

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def granted(connection, folder="/root/.snowflake", share_key=False, say=len):
    with open_login(connection, epoch_seconds=1200, share_key=share_key, say=say) as login:
        return login.grant(str(folder))


def test_only_the_chosen_connection_enters_under_its_own_name(write, plain_install):
    pat = web_token()
    chosen = {"account": "acme", "user": "ada", "role": "dev", "warehouse": "w"}
    private = {"password": "hunter2", "proxy_password": "p", "private_key_file_pwd": "q"}
    other = {"account": "b", "password": "other"}
    write("connections.toml", {"default": other, "x": {**chosen, **private, "token": pat}})
    grant = granted(resolve_connection("x"))
    assert {name: tomllib.loads(text.decode()) for name, text in grant.files.items()} == {
        "config.toml": {"default_connection_name": "x"},
        "connections.toml": {
            "x": {**chosen, "host": "acme.snowflakecomputing.com", "password": pat}
        },
    }
    assert grant.secrets == (pat,)
    assert pat not in repr(grant)


@pytest.mark.parametrize("user", ["ada", None])
@pytest.mark.parametrize("authenticator", ["programmatic_access_token", "oauth"])
def test_token_needs_no_network_and_the_connector_accepts_its_grant(
    account, connect, role_of, user, authenticator
):
    token = account.add_access_token() if authenticator == "oauth" else account.add_pat("MINE")
    grant = granted(connect(authenticator=authenticator, token=token, user=user, role="sysadmin"))
    assert account.paths == []
    assert role_of(grant) == "SYSADMIN"


def test_grant_is_the_connectors_default_connection(account, connect, install, monkeypatch):
    folder = install(granted(connect(password=account.add_pat("MINE"))))
    monkeypatch.setenv("SNOWFLAKE_HOME", str(folder))
    script = """
from snowflake.connector import connect
print(connect(session_parameters={"CLIENT_TELEMETRY_ENABLED": False}, connection_name="work").role)
from snowflake.connector.config_manager import CONFIG_MANAGER
print(CONFIG_MANAGER["default_connection_name"])
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b"ANALYST\nwork\n"


@quick
@given(name=st.text(min_size=1), role=st.text(), token=st.text(min_size=1).map(lambda t: f"a{t}z"))
def test_any_text_survives_the_files(name, role, token):
    values = {"account": "a", "user": "u", "role": role}
    files = granted(Connection(name, LoginKind.PAT, "test", values, token)).files
    assert tomllib.loads(files["connections.toml"].decode()) == {
        name: {**values, "password": token}
    }
    assert tomllib.loads(files["config.toml"].decode()) == {"default_connection_name": name}


@quick
@given(st.text(min_size=1))
def test_any_stored_name_survives_as_an_identifier(name):
    assert stored_name(identifier(name)) == name


def test_each_epoch_reads_the_token_file_afresh(connect, write):
    path = write("token", "first")
    connection = connect(token_file_path=str(path))
    with open_login(connection, epoch_seconds=1, share_key=False, say=len) as login:
        write("token", "second")
        assert login.grant("/home").secrets == ("second",)
        path.unlink()
        with pytest.raises(NotReady, match="cannot be read"):
            login.grant("/home")


@pytest.mark.parametrize(("left", "message"), [(-5, "has expired"), (900, "may need 1260 s")])
def test_token_that_would_lapse_in_an_epoch_is_refused_up_front(connect, left, message):
    connection = connect(password=web_token(exp=time.time() + left))
    login = open_login(connection, epoch_seconds=1200, share_key=False, say=len)
    with pytest.raises(NotReady, match=message), login:
        pytest.fail("the run must not start")


def test_oauth_token_of_unknown_life_is_pointed_out(connect):
    said = []
    granted(
        connect(authenticator="oauth", token=web_token(exp=time.time() + 9000)), say=said.append
    )
    assert said == []
    granted(connect(authenticator="oauth", token="opaque"), say=said.append)
    assert "does not say when it expires" in said[0]


@pytest.mark.parametrize("login", ["snowflake_jwt", "externalbrowser", "oauth_authorization_code"])
def test_plain_install_says_how_to_get_the_connector(connect, plain_install, login):
    with pytest.raises(NotReady, match=r'pip install "\.\[snowflake\]"'):
        granted(connect(authenticator=login, private_key_raw="key"))


@pytest.mark.parametrize(
    ("path_key", "passphrase_key"),
    [
        ("private_key_file", "private_key_file_pwd"),
        ("private_key_file", "private_key_password"),
        ("private_key_path", "private_key_passphrase"),
    ],
)
def test_shared_key_is_unlocked_and_its_passphrase_stays(
    account, connect, write, pem, role_of, tmp_path, path_key, passphrase_key
):
    write("key.p8", "\ufeff" + pem("open sesame").replace("\n", "\r\n"))
    connection = connect(**{path_key: "~/.snowflake/key.p8", passphrase_key: "open sesame"})
    said = []
    grant = granted(connection, tmp_path / "sandbox", share_key=True, say=said.append)
    assert (len(account.logins), account.statements) == (1, [])
    assert "the agent can read it" in said[0]
    assert role_of(grant) == "ANALYST"
    assert b"sesame" not in b"".join(grant.files.values())
    assert set(pem().splitlines()[1:-2]) <= set(grant.secrets)


def test_passphrase_variable_outranks_the_file(connect, pem, monkeypatch):
    monkeypatch.setenv("PRIVATE_KEY_PASSPHRASE", "right")
    bare = "".join(pem().splitlines()[1:-1])
    for key in (pem("right"), pem(), bare):
        connection = connect(private_key_raw=key, private_key_passphrase="wrong")
        assert granted(connection, share_key=True).files["private_key.p8"] == pem().encode()


def test_key_that_cannot_be_opened(account, connect, write, pem):
    for text, passphrase, message in [
        (pem("right"), None, "is encrypted; set PRIVATE_KEY_PASSPHRASE"),
        (pem("right"), "wrong", "does not open with the passphrase"),
        (pem().replace("PRIVATE", "PUBLIC"), None, "is not a private key"),
        ("clé", None, "is not a private key"),
    ]:
        path = str(write("key.p8", text))
        with pytest.raises(BadInput, match=f"key.p8: {message}"):
            granted(connect(private_key_file=path, private_key_file_pwd=passphrase))
    assert account.paths == []
