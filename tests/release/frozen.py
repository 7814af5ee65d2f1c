"""Brings the installation frozen in `full_1` back to life, without editing its ledger.

Signed events name each memory by its address, and a test can have neither the same folder nor the
same port. So the ledger was written with addresses that lead nowhere, and `redirect` leads them to
the test's own copies.
"""

import gzip
import hashlib
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from neo4j import GraphDatabase
from neo4j.time import DateTime

from curation.stores.file.store import FileStore
from meetings.clerk import Clerk

FROZEN = Path(__file__).with_name("full_1")
FOLDER = Path("/srv/harbour")
"""Where the ledger says that its memory files are."""
LONG_AFTER = datetime(2028, 1, 1, tzinfo=UTC)
"""Past every deadline and due time in the ledger."""


def unpacked(name):
    return gzip.decompress((FROZEN / f"{name}.gz").read_bytes()).decode()


def write_signing_key(home):
    """The key that signed the ledger. It follows from a phrase, so it guards nothing."""
    key = Ed25519PrivateKey.from_private_bytes(hashlib.sha256(b"jury-mesh frozen tests").digest())
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    (home / "signing-key.pem").write_bytes(key.private_bytes(*form, serialization.NoEncryption()))


def restore_home(home):
    """Fill a MESH_HOME with the frozen ledger and its key."""
    write_signing_key(home)
    with closing(sqlite3.connect(home / "ledger.db")) as ledger:
        ledger.executescript(unpacked("ledger.sql"))


def set_clock(monkeypatch):
    """Start every clerk's clock at LONG_AFTER, whatever today's date is."""
    start, offset = Clerk.__init__, LONG_AFTER - datetime.now(UTC)

    def start_then(clerk, *arguments, **options):
        start(clerk, *arguments, **options)
        clerk.clock = lambda: datetime.now(UTC) + offset

    monkeypatch.setattr(Clerk, "__init__", start_then)


def redirect(monkeypatch, folder, neo4j_uri=None):
    """Keep each memory's address, but open the file in `folder` or the graph at `neo4j_uri`."""
    open_file, connect = FileStore.__init__, GraphDatabase.driver

    def open_copy(store, path, source):
        open_file(store, folder / path.relative_to(FOLDER), source)
        store.address = str(path)

    def connect_here(uri, **options):
        assert neo4j_uri, f"This test has no Neo4j to stand for {uri}"
        return connect(neo4j_uri, **options)

    monkeypatch.setattr(FileStore, "__init__", open_copy)
    monkeypatch.setattr(GraphDatabase, "driver", connect_here)


def dump_graph(driver, match="(n)"):
    """The nodes that match and their relationships, as JSON whose order follows from content."""

    def properties(held):
        return {
            key: {"datetime": value.iso_format()} if isinstance(value, DateTime) else value
            for key, value in sorted(held.items())
        }

    found = driver.execute_query(f"MATCH {match} RETURN n").records
    nodes = {n.element_id: [sorted(n.labels), properties(n)] for (n,) in found}
    order = sorted(nodes, key=lambda element: json.dumps(nodes[element]))
    edges = [
        [*(order.index(end.element_id) for end in edge.nodes), edge.type, properties(edge)]
        for (edge,) in driver.execute_query(f"MATCH {match}-[r]->() RETURN r").records
    ]
    return {"nodes": [nodes[each] for each in order], "edges": sorted(edges, key=json.dumps)}


def restore_graph(driver, dump):
    """As after a restore from a backup, the nodes have other element ids than the ledger knew."""

    def values(held):
        return {
            key: DateTime.from_iso_format(value["datetime"]) if isinstance(value, dict) else value
            for key, value in held.items()
        }

    created = driver.execute_query(
        "UNWIND $rows AS row CREATE (n:$(row[0])) SET n = row[1] RETURN elementId(n)",
        rows=[[labels, values(held)] for labels, held in dump["nodes"]],
    ).records
    driver.execute_query(
        "UNWIND $rows AS row MATCH (a), (b) WHERE elementId(a) = row[0] AND elementId(b) = row[1] "
        "CREATE (a)-[r:$(row[2])]->(b) SET r = row[3]",
        rows=[[created[a][0], created[b][0], name, values(p)] for a, b, name, p in dump["edges"]],
    )


def holds(found, expected):
    """Whether an answer still says all that the release's did. It may have more fields."""
    if isinstance(expected, dict):
        return all(key in found and holds(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected
