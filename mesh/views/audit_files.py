"""Reading exported records and public keys, as people and their tools save them."""

import json
import os
import re
from pathlib import Path
from typing import Any

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from meetings.chain import by_value
from meetings.notary import Notary
from protocols.errors import BadInput
from protocols.model import Json
from protocols.saved_text import read_saved

_HEX_KEY = re.compile(r"(?:0x)?([0-9a-f]{64})", re.IGNORECASE)
_NOT_A_KEY = "an Ed25519 public key, as 64 hex digits or PEM. `mesh audit key` prints one"


def read_export(path: Path) -> Json:
    text = read_saved(path, "the record")
    try:
        export = json.loads(text, object_pairs_hook=_without_repeats, parse_float=_number)
    except json.JSONDecodeError as error:
        raise BadInput(
            f"{path} is not JSON at line {error.lineno}, column {error.colno}: {error.msg}. "
            "Only a whole export in the JSON format can be verified."
        ) from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not a Jury Mesh record: {error}.") from None
    if not isinstance(export, dict) or "events" not in export:
        raise BadInput(f"{path} has no `events`. `mesh audit export` writes a signed record.")
    return export


def _number(text: str) -> object:
    """Read 3.0 as 3, since some tools write every number with a point."""
    return by_value(float(text))


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """Refuse a repeated field, or a person might read one value while the other is checked."""
    fields: Json = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"the field {key!r} is given twice")
        fields[key] = value
    return fields


def parse_key(text: str) -> str:
    """A public key as hex, from hex or PEM."""
    if found := _HEX_KEY.fullmatch("".join(text.split())):
        return found[1].lower()
    if "PRIVATE KEY" in text:
        raise BadInput(f"key: that is a private key. Give {_NOT_A_KEY}.")
    try:
        key = serialization.load_pem_public_key("\n".join(text.splitlines()).encode())
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise BadInput(f"key: give {_NOT_A_KEY}.")
    return key.public_bytes_raw().hex()


def read_key(given: str) -> str:
    """A public key as hex, from the key itself or the name of a file that holds it."""
    # Unlike pathlib, os.path takes a PEM that is too long for a file's name in its stride.
    if os.path.exists(given):  # noqa: PTH110
        return parse_key(read_saved(Path(given), "the key"))
    try:
        return parse_key(given)
    except BadInput as error:
        raise BadInput(f"{error} No file has that name either.") from None


def own_key(key_file: Path) -> str:
    """This installation's public key. Checking a record never creates one."""
    if not key_file.exists():
        raise BadInput(
            f"There is no signing key at {key_file}. Give the signer's public key with --key; "
            "they can print it with `mesh audit key`."
        )
    return Notary(key_file).public_key


def as_pem(public_key: str) -> str:
    key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key))
    form = serialization.PublicFormat.SubjectPublicKeyInfo
    return key.public_bytes(serialization.Encoding.PEM, form).decode()
