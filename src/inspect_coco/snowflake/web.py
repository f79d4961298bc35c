"""Requests to the account's HTTP API that the connector does not make for us."""

from __future__ import annotations

from typing import Any
from urllib.parse import quote

from inspect_coco.snowflake.connections import Connection
from inspect_coco.snowflake.session import WAIT_SECONDS, Refused, unreachable


def post(connection: Connection, path: str, **request: Any) -> dict[str, Any]:
    """The JSON reply to a POST. `request` holds httpx's `data`, `json` or `headers`."""
    import httpx

    try:
        response = httpx.post(
            connection.url + path, proxy=_proxy(connection), timeout=WAIT_SECONDS, **request
        )
    except httpx.HTTPError as error:
        raise unreachable(connection, error) from None
    try:
        reply = dict(response.json())
    except (TypeError, ValueError):
        raise unreachable(connection, f"HTTP {response.status_code} with no JSON") from None
    reason = str(reply.get("message") or reply.get("error") or f"HTTP {response.status_code}")
    if response.is_success and reply.get("success") is not False:
        return reply
    if response.status_code in (200, 400, 401, 403, 422):
        raise Refused(connection, reason)
    raise unreachable(connection, reason)


def _proxy(connection: Connection) -> str | None:
    """The connection's own proxy. Without one, httpx follows HTTPS_PROXY as the connector does."""
    settings = connection.settings
    if "proxy_host" not in settings:
        return None
    user, password = (quote(str(settings.get(f"proxy_{k}", "")), "") for k in ("user", "password"))
    login = f"{user}:{password}@" if user else ""
    port = f":{settings['proxy_port']}" if "proxy_port" in settings else ""
    return f"{settings.get('proxy_scheme', 'http')}://{login}{settings['proxy_host']}{port}"
