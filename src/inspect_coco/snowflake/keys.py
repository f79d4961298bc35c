"""Read a key pair connection's private key."""

from __future__ import annotations

import base64
from pathlib import Path

from inspect_coco.errors import BadInput, Problem
from inspect_coco.snowflake.connections import Connection


def unlocked_key(connection: Connection) -> str:
    """The key as unencrypted PKCS #8 PEM, the one form that every client is known to read."""
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization

    def bad(cause: str) -> BadInput:
        if isinstance(connection.credential, Path):
            return BadInput(Problem(connection.credential, cause))
        return BadInput(Problem(connection.source, cause, f"the private key of {connection.name}"))

    text = connection.read_credential()
    not_a_key = "is not a private key in PEM form"
    try:
        if "-----BEGIN" in text:
            load, data = serialization.load_pem_private_key, text.encode()
        else:
            load, data = serialization.load_der_private_key, base64.b64decode(text)
        key = load(data, None)
    except (ValueError, UnsupportedAlgorithm):
        raise bad(not_a_key) from None
    except TypeError:  # How the library reports an encrypted key.
        if not connection.passphrase:
            raise bad("is encrypted; set PRIVATE_KEY_PASSPHRASE to its passphrase") from None
        try:
            key = load(data, connection.passphrase.encode())
        except (ValueError, UnsupportedAlgorithm):
            cause = "does not open with the passphrase; PRIVATE_KEY_PASSPHRASE outranks the file's"
            raise bad(cause) from None
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    ).decode()
