"""Signing a meeting's chain with Ed25519. The key is a file, never a row of the ledger."""

import hmac
import json
import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from meetings.chain import Event
from meetings.tables import SealRow
from protocols.errors import BadInput


def event_message(digest: str) -> bytes:
    return f"jury-mesh event {digest}".encode()


def head_message(meeting_id: str, seq: int, digest: str) -> bytes:
    """What is signed for a head. It differs from an event's, so no event can pass for the last."""
    return f"jury-mesh head {meeting_id} {seq} {digest}".encode()


def signed_by(public_key: str, signature: object, message: bytes) -> bool:
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key))
        key.verify(bytes.fromhex(str(signature)), message)
    except (InvalidSignature, ValueError, TypeError):
        return False
    return True


class Notary:
    def __init__(self, key_file: Path) -> None:
        self.key_file = key_file

    @cached_property
    def _key(self) -> Ed25519PrivateKey:
        try:
            if not self.key_file.exists():
                self._create()
            key = serialization.load_pem_private_key(self.key_file.read_bytes(), password=None)
        except OSError as error:
            raise BadInput(
                f"Cannot use the signing key {self.key_file}: {error.strerror}"
            ) from None
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            raise BadInput(f"{self.key_file} is not an unencrypted Ed25519 key in PEM form")
        return key

    @property
    def public_key(self) -> str:
        return self._key.public_key().public_bytes_raw().hex()

    @property
    def exists(self) -> bool:
        return "_key" in vars(self) or self.key_file.exists()

    @cached_property
    def secret(self) -> bytes:
        """What marks are made with. The key cannot be worked out from it."""
        return hmac.digest(self._key.private_bytes_raw(), b"jury-mesh marks", "sha256")

    def sign(self, message: bytes) -> str:
        return self._key.sign(message).hex()

    def check(self) -> None:
        """Create or read the key now, rather than fail at the end of a meeting."""
        _ = self._key

    def seal(self, unsigned: Sequence[Event]) -> SealRow:
        """Sign the head, and each event too, so that a rebuilt chain shows where it was changed."""
        head = unsigned[-1]
        signatures = [self.sign(event_message(event.hash)) for event in unsigned]
        return SealRow(
            meeting_id=head.meeting_id,
            seq=head.seq,
            hash=head.hash,
            public_key=self.public_key,
            signature=self.sign(head_message(head.meeting_id, head.seq, head.hash)),
            event_signatures=json.dumps(signatures),
        )

    def _create(self) -> None:
        pem = Ed25519PrivateKey.generate().private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        self.key_file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self.key_file.parent) as draft:
            draft.write(pem)
            draft.flush()
            os.fsync(draft.fileno())
            # Linking fails if another process got there first, and then its key is the key.
            with suppress(FileExistsError):
                os.link(draft.name, self.key_file)
