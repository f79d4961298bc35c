"""What `doctor` asks: does the login work, and did a killed run leave a PAT behind?"""

from __future__ import annotations

import re
import sys
from contextlib import closing
from functools import partial

from inspect_coco.snowflake import web
from inspect_coco.snowflake.connections import READY_MADE, Connection, LoginKind
from inspect_coco.snowflake.grants import oauth_login, pat_login
from inspect_coco.snowflake.host import Say, has_extra
from inspect_coco.snowflake.logins import own_session
from inspect_coco.snowflake.session import Session, stored_name, unreachable
from inspect_coco.snowflake.temporary import TemporaryPats
from inspect_coco.text import printable

_WHO_AM_I = "SELECT CURRENT_USER(), CURRENT_ROLE()"
_TRIAL = re.compile(r"not\s+available\s+for\s+(subscription\s*/\s*)?trial\s+accounts", re.I)


def check_login(connection: Connection, say: Say) -> str:
    """Log in, and return one line on who Snowflake took us for. Raises NotReady if it refuses."""
    if connection.login in READY_MADE and not has_extra():
        user, role = _ask_sql_api(connection)
    else:
        with _session(connection, say) as session:
            user, role = session.query(_WHO_AM_I)[0].values()
    return printable(
        f"Logged in to {connection.account} as {user} with role {role} ({connection.login})"
    )


def is_trial_refusal(text: str) -> bool:
    """Whether the Cortex CLI's error says that this kind of account may not run it headless."""
    return _TRIAL.search(text) is not None


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


def remove_leftovers(connection: Connection, say: Say = _to_stderr) -> list[str]:
    """Revoke the temporary PATs of this machine's ended runs, and return their names.

    Logs in only if there are any. Those of live runs, and of other machines, are left alone.
    """
    if connection.login in READY_MADE:  # These mint none, and a PAT may not revoke another.
        return []
    with closing(TemporaryPats(connection, partial(own_session, connection, say), say)) as pats:
        return pats.revoke_leftovers()


def _session(connection: Connection, say: Say) -> Session:
    if connection.login is LoginKind.PAT:
        return Session(connection, pat_login(connection, connection.read_credential()), say)
    if connection.login is LoginKind.OAUTH_TOKEN:
        return Session(connection, oauth_login(connection.read_credential()), say)
    return own_session(connection, say)


def _ask_sql_api(connection: Connection) -> tuple[str, str]:
    """The check for a plain install. It proves the token, but not the connection's user name."""
    kind = "PROGRAMMATIC_ACCESS_TOKEN" if connection.login is LoginKind.PAT else "OAUTH"
    headers = {
        "Authorization": f"Bearer {connection.read_credential()}",
        "X-Snowflake-Authorization-Token-Type": kind,
        "Accept": "application/json",
    }
    role = {"role": stored_name(connection.role)} if connection.role else {}
    statement = {"statement": _WHO_AM_I, **role}
    reply = web.post(connection, "/api/v2/statements", headers=headers, json=statement)
    match reply.get("data"):
        case [[user, current_role]]:
            return user, current_role
    raise unreachable(connection, "the reply holds no result")
