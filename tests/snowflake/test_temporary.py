"""Key pair and browser logins, through the real connector."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import snowflake.connector

from inspect_coco.errors import NotReady
from inspect_coco.snowflake import open_login, remove_leftovers
from support.snowflake_server import DAY

FOLDER = "/root/.snowflake"
RUN_THAT_WAITS = """
import sys
from inspect_coco.snowflake import open_login, resolve_connection
with open_login(resolve_connection("work"), epoch_seconds=900, share_key=False, say=len):
    print("open", flush=True)
    sys.stdin.read()
"""


def opened(connection, said=None, seconds=1200):
    say = ([] if said is None else said).append
    return open_login(connection, epoch_seconds=seconds, share_key=False, say=say)


def test_key_stays_on_the_host_and_a_restricted_pat_goes_in(account, key_pair, role_of, pem):
    said = []
    with opened(key_pair(role="sysadmin"), said) as login:
        [(name, pat)] = account.pats.items()
        assert account.logins[-1]["PASSWORD"] == pat.secret, "proved before any epoch"
        grant = login.grant(FOLDER)
        assert (pat.role, grant.secrets) == ("SYSADMIN", (pat.secret,))
        assert role_of(grant) == "SYSADMIN"
        everything = b"".join(grant.files.values()).decode()
        assert "private_key" not in everything
        assert pem().splitlines()[1] not in everything
    assert (account.pats, account.sessions) == ({}, {})
    assert [name in line for line in said] == [True, True]
    assert "SYSADMIN" in said[0]
    assert pat.secret not in "".join(said)
    with pytest.raises(snowflake.connector.DatabaseError):
        role_of(grant)


def test_without_a_role_the_pat_is_restricted_to_the_default_one(account, key_pair):
    with opened(key_pair()):
        assert [pat.role for pat in account.pats.values()] == ["ANALYST"]


@pytest.mark.parametrize("role", ["lower", 'it\'s a \\ "role"', "x' DAYS_TO_EXPIRY = 365 --"])
def test_odd_role_names_stay_names(account, key_pair, role_of, role):
    account.roles.add(role)
    account.default_role = role
    with opened(key_pair()) as login:
        assert [pat.role for pat in account.pats.values()] == [role]
        assert role_of(login.grant(FOLDER)) == role


def test_no_role_at_all_never_gives_an_unrestricted_pat(account, key_pair):
    account.default_role = None
    with pytest.raises(NotReady, match="Set its `role`"), opened(key_pair()):
        pass
    assert account.statements == []


@pytest.mark.parametrize("stop", [KeyboardInterrupt, RuntimeError, SystemExit])
def test_pat_is_revoked_however_the_run_ends(account, key_pair, stop):
    with pytest.raises(stop), opened(key_pair()):
        assert len(account.pats) == 1
        raise stop
    assert account.pats == {}


@pytest.mark.parametrize(
    ("setting", "reason"),
    [("may_add_pats", "Insufficient privileges"), ("network_policy", "Network policy is required")],
)
def test_refusal_comes_up_front_with_the_fixes(account, key_pair, home, setting, reason):
    setattr(account, setting, False)
    said = []
    with pytest.raises(NotReady, match=reason) as refusal, opened(key_pair(), said):
        pytest.fail("the run must not start")
    assert "--share-private-key" in str(refusal.value)
    assert "network policy" in str(refusal.value)
    assert (account.pats, account.sessions) == ({}, {})
    assert not list(home.rglob("*INSPECT_COCO_*"))
    assert not any("Could not" in line for line in said)


def test_users_own_pats_are_untouched_at_the_limit(account, key_pair):
    for number in range(15):
        account.add_pat(f"MINE_{number}")
    with pytest.raises(NotReady, match="maximum of 15"), opened(key_pair()):
        pass
    assert len(account.pats) == 15


def test_a_run_of_weeks_keeps_working(account, key_pair, role_of, wait):
    with opened(key_pair()) as login:
        first = login.grant(FOLDER)
        wait(DAY - 1000)
        with ThreadPoolExecutor(8) as pool:
            [renewed] = {grant.secrets for grant in pool.map(login.grant, [FOLDER] * 8)}
        assert renewed != first.secrets
        assert role_of(first) == "ANALYST", "a running epoch keeps its PAT"
        for _ in range(16):
            wait(DAY)
            assert role_of(login.grant(FOLDER)) == "ANALYST"
    assert account.pats == {}


def test_pat_outlasts_an_epoch_of_more_than_a_day(key_pair, role_of, wait):
    with opened(key_pair(), seconds=1.5 * DAY) as login:
        grant = login.grant(FOLDER)
        assert login.grant(FOLDER) == grant
        wait(1.5 * DAY)
        assert role_of(grant) == "ANALYST"


def test_pat_is_revoked_after_the_hosts_session_has_lapsed(account, key_pair):
    with opened(key_pair()):
        account.sessions.clear()
    assert account.pats == {}


def test_no_pat_is_minted_after_the_end(account, key_pair, wait):
    with opened(key_pair()) as login:
        wait(DAY)
    with pytest.raises(NotReady, match="ended"):
        login.grant(FOLDER)
    assert account.pats == {}


def test_failure_to_revoke_is_reported_and_left_for_doctor(account, key_pair):
    said = []
    with opened(key_pair(), said):
        account.may_remove_pats = False
    [name] = account.pats
    assert f"ALTER USER REMOVE PAT {name}" in said[-1]
    with pytest.raises(NotReady, match="not authorized"):
        remove_leftovers(key_pair())
    account.may_remove_pats = True
    assert remove_leftovers(key_pair()) == [name]
    assert account.pats == {}


def test_doctor_revokes_only_the_pat_of_a_killed_run(account, key_pair, role_of):
    connection = key_pair()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", RUN_THAT_WAITS], **pipes) as run:
        assert run.stdout.readline() == b"open\n"
        [name] = account.pats
        account.add_pat("INSPECT_COCO_0123456789ABCDEF")  # Another machine's.
        with opened(connection) as live:
            logins = len(account.logins)
            assert remove_leftovers(connection) == []
            assert len(account.logins) == logins, "nothing to do needs no login"
            run.kill()
            run.wait()
            assert remove_leftovers(connection) == [name]
            assert role_of(live.grant(FOLDER)) == "ANALYST"
    assert list(account.pats) == ["INSPECT_COCO_0123456789ABCDEF"]


def test_browser_opens_once_and_leaves_stdout_clean(account, single_sign_on, role_of, capfd):
    said = []
    with opened(single_sign_on, said) as login:
        assert role_of(login.grant(FOLDER)) == "ANALYST"
    assert (account.browser_visits, account.pats) == (1, {})
    assert "/sso?" in said[0]
    assert capfd.readouterr().out == ""


def test_browser_login_is_not_offered_the_key_option(account, single_sign_on):
    account.may_add_pats = False
    with pytest.raises(NotReady, match="PAT of your own") as refusal, opened(single_sign_on):
        pass
    assert "--share-private-key" not in str(refusal.value)


def test_connector_sends_no_telemetry_and_probes_no_platform(account, key_pair, monkeypatch):
    connect = snowflake.connector.connect

    def connect_if_probes_are_off(**arguments):
        assert os.environ.get("SNOWFLAKE_DISABLE_PLATFORM_DETECTION") == "true"
        return connect(**arguments)

    monkeypatch.delenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION")
    monkeypatch.setattr(snowflake.connector, "connect", connect_if_probes_are_off)
    with opened(key_pair()):
        pass
    assert len(account.logins) == 2
    assert not [path for path in account.paths if "telemetry" in path]
