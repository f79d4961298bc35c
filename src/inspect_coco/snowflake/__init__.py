"""Snowflake connections, and the credentials that a sandbox gets for them.

Everything here is synchronous. Only logins other than a ready-made token need the connector.
"""

from inspect_coco.snowflake.checks import check_login, is_trial_refusal, remove_leftovers
from inspect_coco.snowflake.connections import Connection, LoginKind, resolve_connection
from inspect_coco.snowflake.grants import Grant, Login
from inspect_coco.snowflake.logins import open_login

__all__ = [
    "Connection",
    "Grant",
    "Login",
    "LoginKind",
    "check_login",
    "is_trial_refusal",
    "open_login",
    "remove_leftovers",
    "resolve_connection",
]
