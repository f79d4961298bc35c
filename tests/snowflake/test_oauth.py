from concurrent.futures import ThreadPoolExecutor

import httpx
import keyring
import pytest
from keyring.backend import KeyringBackend
from keyring.errors import KeyringLocked

from inspect_coco.errors import NotReady
from inspect_coco.snowflake import check_login, oauth, open_login

FOLDER = "/root/.snowflake"


class MemoryKeyring(KeyringBackend):
    priority = 5

    def __init__(self):
        self.entries = {}
        self.locked = False

    def get_password(self, service, username):
        if self.locked:
            raise KeyringLocked
        return self.entries.get(username)

    def set_password(self, service, username, password):
        self.get_password(service, username)
        self.entries[username] = password

    def delete_password(self, service, username):
        self.entries.pop(username, None)


@pytest.fixture(autouse=True)
def ring(monkeypatch):
    ring = MemoryKeyring()
    monkeypatch.setattr(keyring, "get_keyring", lambda: ring)
    return ring


@pytest.fixture
def local(connect):
    return lambda **more: connect(authenticator="OAUTH_AUTHORIZATION_CODE", **more)


def opened(connection, seconds, say=len):
    return open_login(connection, epoch_seconds=seconds, share_key=False, say=say)


def test_short_epochs_get_access_tokens_that_outlast_them(account, local, role_of, wait, ring):
    with opened(local(role="sysadmin"), 300) as login:
        first = login.grant(FOLDER)
        wait(299)
        with ThreadPoolExecutor(4) as pool:
            grants = list(pool.map(login.grant, [FOLDER] * 4))
        assert len({grant.secrets for grant in grants}) == 1
        assert role_of(first) == "SYSADMIN", "the refresh spared a running epoch"
        wait(305)
        assert role_of(grants[0]) == "SYSADMIN"
    [refresh_token] = ring.entries.values()
    assert refresh_token.encode() not in b"".join(first.files.values())
    assert (account.browser_visits, account.pats) == (1, {})


@pytest.mark.parametrize(
    ("seconds", "setting"),
    [
        (1200, {}),
        (300, {"rotates_refresh_tokens": True}),
        (300, {"issues_refresh_tokens": False}),
    ],
)
def test_otherwise_a_temporary_pat_is_used(account, local, role_of, wait, seconds, setting):
    vars(account).update(setting)
    with opened(local(), seconds) as login:
        grant = login.grant(FOLDER)
        assert grant.secrets == tuple(pat.secret for pat in account.pats.values())
        wait(seconds)
        assert role_of(grant) == "ANALYST"
    assert (account.browser_visits, account.pats) == (1, {})


def test_runs_at_once_share_single_use_refresh_tokens(account, local, role_of):
    account.rotates_refresh_tokens = True
    connection = local()
    runs = [opened(connection, 300) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        logins = list(pool.map(lambda run: run.__enter__(), runs))
    assert [role_of(login.grant(FOLDER)) for login in logins] == ["ANALYST"] * 3
    for run in runs:
        run.__exit__(None, None, None)
    assert (account.browser_visits, account.pats) == (1, {})


def test_refresh_token_is_kept_for_each_user_and_role_and_in_no_file(account, local, ring, home):
    for settings, visits in [
        ({"role": "analyst"}, 1),
        ({"role": "ANALYST"}, 1),
        ({"role": "sysadmin"}, 2),
        ({"role": "sysadmin", "user": None}, 3),
    ]:
        assert settings["role"].upper() in check_login(local(**settings), len)
        assert account.browser_visits == visits
    assert set(ring.entries.values()) == set(account.refresh_tokens)
    assert not [path for path in home.rglob("*") if path.is_file() and b"hint" in path.read_bytes()]


def test_quoted_role_keeps_its_case_and_spaces(account, local):
    account.roles.add("Data team")
    assert "role Data team" in check_login(local(role='"Data team"'), len)


@pytest.mark.parametrize("fault", [{"priority": 0.5}, {"locked": True}])
def test_without_an_os_keyring_the_token_lives_in_memory(account, local, ring, wait, fault):
    vars(ring).update(fault)
    said = []
    with opened(local(), 300, said.append) as login:
        first = login.grant(FOLDER)
        wait(600)
        assert login.grant(FOLDER) != first
    assert (account.browser_visits, ring.entries) == (1, {})
    assert sum("No OS keyring" in line for line in said) == 1


def test_dead_refresh_token_reopens_the_browser(account, local):
    check_login(local(), len)
    account.refresh_tokens.clear()
    check_login(local(), len)
    assert account.browser_visits == 2


def test_outage_keeps_the_refresh_token(account, local, ring):
    check_login(local(), len)
    account.oauth_outage = True
    with pytest.raises(NotReady, match=r"No usable answer.*Service unavailable"):
        check_login(local(), len)
    assert (account.browser_visits, len(ring.entries)) == (1, 1)


def test_login_as_someone_else_is_not_remembered(local, ring):
    with pytest.raises(NotReady, match="Log in as the connection's user"):
        check_login(local(user="grace"), len)
    assert ring.entries == {}


def test_declined_consent(account, local):
    account.user_consents = False
    with pytest.raises(NotReady, match="access_denied"):
        check_login(local(), len)


def test_callback_of_another_login_is_ignored_until_the_time_is_up(local, monkeypatch):
    statuses = []

    def stale_tab(url, say):
        callback = httpx.URL(url).params["redirect_uri"]
        statuses.append(httpx.get(callback, params={"code": "old", "state": "old"}).status_code)

    monkeypatch.setattr(oauth, "open_browser", stale_tab)
    monkeypatch.setattr(oauth, "BROWSER_SECONDS", 0.1)
    with pytest.raises(NotReady, match="No one logged in"):
        check_login(local(), len)
    assert statuses == [404]
