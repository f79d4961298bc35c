"""Find the Docker engine as the CLI would, and reach it by its API or through the CLI."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import socket
import ssl
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import httpx

from inspect_coco.errors import NotReady
from inspect_coco.text import printable

# Generous, because an engine that starts fifty containers at once answers slowly.
API_TIMEOUT = 300
# The CLI takes orders from these, so a task's variables of the same names are kept from it.
RESERVED = re.compile(r"(DOCKER|COMPOSE|BUILDX|BUILDKIT|LD|DYLD)_|(PATH|HOME|GCONV_PATH)$")


class EngineError(Exception):
    """The engine refused a request, or (with no status) did not answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Engine:
    host: str
    # The folder with ca.pem, cert.pem and key.pem, when the engine speaks TLS.
    certificates: Path | None = None
    verify: bool = True
    # True when the CLI would not find this engine without being told.
    discovered: bool = False

    def call(self, method: str, path: str, *, timeout: float = API_TIMEOUT, **options: Any) -> Any:
        transport = httpx.HTTPTransport(**self._transport())
        try:
            with httpx.Client(transport=transport, base_url=self._url, timeout=timeout) as client:
                return _reply(client.request(method, path, **options))
        except httpx.HTTPError as error:
            raise self.unreachable(error) from error

    async def acall(self, method: str, path: str, **options: Any) -> Any:
        try:
            async with self.client() as client:
                return _reply(await client.request(method, path, **options))
        except httpx.HTTPError as error:
            raise self.unreachable(error) from error

    def client(self) -> httpx.AsyncClient:
        """Used for one request: a pooled connection could be stale, and nothing is retried."""
        transport = httpx.AsyncHTTPTransport(**self._transport())
        return httpx.AsyncClient(transport=transport, base_url=self._url, timeout=API_TIMEOUT)

    def unreachable(self, error: Exception) -> EngineError:
        cause = str(error) or type(error).__name__
        return EngineError(f"the Docker engine at {self.host} does not answer ({cause})")

    def shares_files(self, info: Mapping[str, Any]) -> bool:
        """Whether a path means the same to the engine, unlike one in a VM or on another host."""
        return self.host.startswith("unix://") and info["Name"] == socket.gethostname()

    def cli(self, *arguments: str) -> list[str]:
        program = shutil.which("docker")
        if program is None:
            raise NotReady("the docker command is not on PATH; install Docker's command line")
        return [program, *(["--host", self.host] if self.discovered else []), *arguments]

    @property
    def _url(self) -> str:
        if self.host.startswith("unix://"):
            return "http://docker"
        return self.host.replace("tcp", "https" if self.certificates else "http", 1)

    def _transport(self) -> dict[str, Any]:
        path = self.host.removeprefix("unix://") if self.host.startswith("unix://") else None
        return {"uds": path, "verify": _tls(self.certificates, self.verify)}


def find_engine() -> Engine:
    try:
        engine = _from_variables() or _from_context() or _from_usual_sockets()
        _tls(engine.certificates, engine.verify)
    except (OSError, ValueError, KeyError) as error:
        raise NotReady(f"Docker's settings cannot be read: {error}") from error
    if not engine.host.startswith(("unix://", "tcp://")):
        raise NotReady(
            f"the Docker engine at {engine.host} is out of reach: only unix:// and tcp:// hosts"
            " are supported. Forward its socket with `ssh -NL ~/docker.sock:/var/run/docker.sock"
            " HOST` and set DOCKER_HOST=unix://$HOME/docker.sock"
        )
    return engine


def config_dir() -> Path:
    return Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker")


def last_lines(result: subprocess.CompletedProcess[bytes], count: int = 20) -> str:
    """The end of what a failed command said."""
    output = (result.stdout + result.stderr).decode(errors="replace")
    return printable("\n".join(output.strip().splitlines()[-count:]))


def _from_variables() -> Engine | None:
    host = os.environ.get("DOCKER_HOST")
    if not host:
        return None
    host = host if "://" in host else f"tcp://{host}"
    verify = bool(os.environ.get("DOCKER_TLS_VERIFY"))
    if not (verify or os.environ.get("DOCKER_TLS")):
        return Engine(host)
    return Engine(host, Path(os.environ.get("DOCKER_CERT_PATH") or config_dir()), verify)


def _from_context() -> Engine | None:
    name, settings = os.environ.get("DOCKER_CONTEXT"), config_dir() / "config.json"
    if not name and settings.is_file():
        name = json.loads(settings.read_bytes().strip() or b"{}").get("currentContext")
    if not name or name == "default":
        return None
    key = hashlib.sha256(name.encode()).hexdigest()
    meta = config_dir() / "contexts/meta" / key / "meta.json"
    if not meta.is_file():
        raise NotReady(f"the Docker context {name!r} does not exist; see `docker context ls`")
    endpoint = json.loads(meta.read_bytes())["Endpoints"]["docker"]
    certificates = config_dir() / "contexts/tls" / key / "docker"
    verify = not endpoint.get("SkipTLSVerify")
    return Engine(endpoint["Host"], certificates if certificates.is_dir() else None, verify)


def _from_usual_sockets() -> Engine:
    system = "/var/run/docker.sock"
    rootless = Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}", "docker.sock")
    if not os.path.exists(system):
        for path in (rootless, Path.home() / ".docker/run/docker.sock"):
            if os.path.exists(path):
                return Engine(f"unix://{path}", discovered=True)
    return Engine(f"unix://{system}")


@cache
def _tls(certificates: Path | None, verify: bool) -> ssl.SSLContext:
    """Also given to plain connections, for which httpx would load every public root each time."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if certificates is None:
        return context
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif (certificates / "ca.pem").exists():
        context.load_verify_locations(certificates / "ca.pem")
    else:
        context.load_default_certs()
    if (certificates / "cert.pem").exists():
        context.load_cert_chain(certificates / "cert.pem", certificates / "key.pem")
    return context


def _reply(response: httpx.Response) -> Any:
    is_json = response.content and "json" in response.headers.get("content-type", "")
    if response.is_error:
        message = response.json().get("message", "") if is_json else response.text
        raise EngineError(printable(message.strip()), response.status_code)
    return response.json() if is_json else response.content
