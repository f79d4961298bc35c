import socket

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from inspect_coco.errors import BadInput, NotReady
from inspect_coco.snowflake import check_login, is_trial_refusal, remove_leftovers


@pytest.fixture(params=["with the connector", "plain install"])
def either_install(request):
    if request.param == "plain install":
        request.getfixturevalue("plain_install")


def test_tokens_really_log_in(account, connect, either_install):
    pat = connect(password=account.add_pat("MINE"), role="sysadmin")
    assert check_login(pat, len) == "Logged in to acme-test as ADA with role SYSADMIN (PAT)"
    oauth = connect(authenticator="oauth", token=account.add_access_token())
    assert check_login(oauth, len).endswith("role ANALYST (OAuth token)")
    assert remove_leftovers(pat) == []


def test_refusal_gives_the_reason_and_the_fix(account, connect, either_install):
    connection = connect(password=account.add_pat("MINE", role="ANALYST"), role="sysadmin")
    with pytest.raises(NotReady, match=r"refused.*'SYSADMIN' is not granted.*\n.*allows the role"):
        check_login(connection, len)
    account.pats.clear()
    with pytest.raises(NotReady, match=r"refused.*token is invalid") as refusal:
        check_login(connection, len)
    assert connection.read_credential() not in str(refusal.value)


def test_dead_network_is_not_called_a_refusal(connect, either_install):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        connection = connect(token="t", port=closed.getsockname()[1], retry_max_attempts=1)
        with pytest.raises(NotReady, match=r"No usable answer from http://127.0.0.1"):
            check_login(connection, len)


def test_connections_own_proxy_is_used(account, connect, either_install):
    proxy = {"proxy_host": "127.0.0.1", "proxy_port": account.port}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        connection = connect(token=account.add_pat("MINE"), port=closed.getsockname()[1], **proxy)
        assert "as ADA" in check_login(connection, len)


def test_key_pair(account, key_pair):
    assert check_login(key_pair(), len).endswith("(key pair)")
    with pytest.raises(NotReady, match=r"refused.*Incorrect username"):
        check_login(key_pair(user="grace"), len)
    account.public_key = rsa.generate_private_key(65537, 2048).public_key()
    with pytest.raises(NotReady, match=r"refused.*JWT token is invalid.*\n.*RSA_PUBLIC_KEY"):
        check_login(key_pair(), len)


def test_setting_that_the_connector_rejects_is_blamed_on_the_file(key_pair):
    with pytest.raises(BadInput, match=r"connections.toml: work: .*login_timeout"):
        check_login(key_pair(login_timeout="soon"), len)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Error: --print mode is not available for subscription/trial accounts.", True),
        ("exec is Not available for\n  subscription/trial accounts", True),
        ("Your trial account has 12 days left", False),
        ("The model is not available for this region", False),
    ],
)
def test_trial_refusal(text, expected):
    assert is_trial_refusal(text) is expected
