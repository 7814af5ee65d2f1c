"""Surroundings other than the plain ones: no `fcntl`, a pooler, TLS, and newer Neo4j values."""

import socket
import ssl
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from uuid import UUID

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from neo4j.vector import Vector
from sqlalchemy import text

from curation.stores import MemorySource, open_store
from curation.stores.file import disk
from curation.stores.graph.values import decode, encode, plain
from meetings.database import open_engine
from protocols.errors import Unavailable


def test_writers_take_turns_with_the_calls_that_windows_has(tmp_path, monkeypatch):
    import filelock  # noqa: F401  It needs `fcntl` here, as it does not on Windows.

    monkeypatch.setattr(disk, "WINDOWS", True)
    monkeypatch.setitem(sys.modules, "fcntl", None)
    for name in ("fchown", "fchmod"):
        monkeypatch.delattr(f"os.{name}")
    path = tmp_path / "memory.jsonl"
    disk.create(path, b"\r\n")

    def append(_):
        with disk.sole_writer(path) as folder:
            old = disk.read_bytes(path)
            return disk.replace_if_unchanged(path, folder, old, old + b"x")

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(append, range(12)))
    assert path.read_bytes() == b"\r\n" + b"x" * 12


def test_the_ledger_prepares_no_statement_that_a_pooler_would_lose(postgres_url):
    engine = open_engine(postgres_url)
    with engine.connect() as connection:
        query = text("SELECT count(*) FROM pg_prepared_statements")
        assert {connection.scalar(query) for _ in range(10)} == {0}
    engine.dispose()


@pytest.mark.parametrize("dtype", ["i8", "i64", "f32", "f64"])
def test_a_vector_is_restored_with_its_type(dtype):
    numbers = [1, -2] if dtype[0] == "i" else [0.5, -2.0]
    vector = Vector(numbers, dtype)
    restored = decode(encode(vector))
    assert (restored.dtype, restored.raw()) == (vector.dtype, vector.raw())
    assert plain(vector) == numbers and encode(vector) != encode(numbers)


def test_a_uuid_is_not_restored_as_text():
    assert decode(encode([UUID(int=7)])) == [UUID(int=7)]


@contextmanager
def self_signed_server(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=127.0.0.1")
    period = now - timedelta(days=1), now + timedelta(days=1)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, *period)
    pem = serialization.Encoding.PEM
    (folder / "tls.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        + certificate.sign(key, hashes.SHA256()).public_bytes(pem)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "tls.pem")

    def greet(listener):
        with suppress(OSError):
            context.wrap_socket(listener.accept()[0], server_side=True).close()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=greet, args=(listener,), daemon=True).start()
        yield listener.getsockname()[1]


@pytest.mark.parametrize("scheme", ["bolt+s", "neo4j+s"])
def test_an_untrusted_certificate_is_named_as_the_cause(scheme, tmp_path):
    with self_signed_server(tmp_path) as port, pytest.raises(Unavailable) as refusal:
        open_store(MemorySource(source=f"{scheme}://127.0.0.1:{port}"))
    assert "is not trusted: self" in str(refusal.value)


def test_tls_to_a_server_that_has_none_is_named_as_the_cause(neo4j):
    with pytest.raises(Unavailable, match=r"leave out \+s"):
        open_store(MemorySource(source=neo4j.uri.replace("://", "+s://")))
