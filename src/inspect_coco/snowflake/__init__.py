"""Snowflake connections, and the credentials that a sandbox gets for them.

Everything here is synchronous. Only logins other than a ready-made token need the connector.
"""

from inspect_coco.snowflake.connections import Connection, LoginKind, resolve_connection
from inspect_coco.snowflake.grants import Grant, Login
from inspect_coco.snowflake.logins import open_login
from inspect_coco.snowflake.refusals import is_trial_refusal

__all__ = [
    "Connection",
    "Grant",
    "Login",
    "LoginKind",
    "is_trial_refusal",
    "open_login",
    "resolve_connection",
]
