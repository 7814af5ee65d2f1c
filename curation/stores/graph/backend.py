"""What the registry asks of Neo4j: opening a memory, copying one, and checking an edit."""

from collections import defaultdict
from contextlib import closing

from neo4j import ManagedTransaction

from curation.stores.graph.checks import check_edit as check_edit
from curation.stores.graph.connection import Connection
from curation.stores.graph.layout import DECISION, exists, identifier
from curation.stores.graph.named_entities import NamedEntities
from curation.stores.graph.store import GraphStore
from curation.stores.graph.values import quoted
from curation.stores.parsing import arrow
from curation.stores.source import MemorySource
from curation.stores.store import Contents, Store
from protocols.errors import BadInput

_SEARCH_INDEX = (
    "CREATE FULLTEXT INDEX search IF NOT EXISTS "
    "FOR (m:Memory) ON EACH [m.name, m.type, m.observations]"
)
_CARRIED_KEYS = {"mcp-neo4j-memory": ["name", "type", "observations"], "graphiti": ["name", "fact"]}
_LAYOUT_NOTES = {
    "graphiti": "Not copied: episodes, communities, expired facts, and all but one type an entity.",
    "open": "Each node became an entity holding its text. Not copied: embeddings and the focus.",
}


def open_store(source: MemorySource) -> Store:
    return GraphStore(source)


def not_copied(store: Store) -> list[str]:
    assert isinstance(store, GraphStore)
    query = (
        f"CALL {{ MATCH (x) WHERE NOT x:{DECISION} RETURN keys(x) AS keys UNION ALL "
        "MATCH ()-[x]->() RETURN keys(x) AS keys } "
        "UNWIND keys AS key WITH key WHERE NOT key IN $carried RETURN key, count(*) ORDER BY key"
    )
    carried = _CARRIED_KEYS.get(store.layout, [])
    keys = store.connection.read(lambda tx: tx.run(query, carried=carried).values())
    notes = [_LAYOUT_NOTES[store.layout]] if store.layout in _LAYOUT_NOTES else []
    notes += [f"Not copied as a property: {key!r} ({count})." for key, count in keys]
    if store.layout == NamedEntities.name:
        others = f"MATCH (n) WHERE NOT (n:Memory AND n.name IS NOT NULL) AND NOT n:{DECISION}"
        if store.connection.read(lambda tx: exists(tx, others)):
            notes.append("Not copied: nodes that are not named Memory nodes, and their relations.")
    return notes


def fill(target: MemorySource, contents: Contents) -> None:
    """Write `contents` in one transaction, first fitting it to what the owner can read."""
    if target.layout not in (None, NamedEntities.name):
        raise BadInput(f"A copy into Neo4j is written in the {NamedEntities.name} layout only.")
    _fit(contents)
    with closing(Connection(target)) as connection:
        connection.write(lambda tx: _write(tx, contents, connection.address))
        connection.write(lambda tx: tx.run(_SEARCH_INDEX).consume())


def _fit(contents: Contents) -> None:
    relations = []
    for source, kind, target in contents.relations:
        if source in contents.types and target in contents.types:
            relations.append((source, kind, target))
        else:
            contents.notes.append(
                f"Not copied, as an end is missing: {arrow(source, kind, target)}"
            )
    kinds = {*contents.types.values(), *(kind for _, kind, _ in relations)}
    spelt = {kind: f"{kind}_" if kind == DECISION else identifier(kind) for kind in sorted(kinds)}
    contents.notes += [f"The type {a!r} is now {b!r}." for a, b in spelt.items() if a != b]
    contents.types = {name: spelt[kind] for name, kind in contents.types.items()}
    contents.relations = [(source, spelt[kind], target) for source, kind, target in relations]


def _write(tx: ManagedTransaction, contents: Contents, address: str) -> None:
    if exists(tx, f"MATCH (n) WHERE NOT n:{DECISION}"):
        raise BadInput(f"{address} is not empty, and a copy never overwrites.")
    nodes, edges = defaultdict(list), defaultdict(list)
    for name, kind in contents.types.items():
        nodes[kind].append({"name": name, "type": kind, "observations": contents.texts[name]})
    elements: dict[str, str] = {}
    for kind, rows in nodes.items():
        query = f"UNWIND $rows AS row CREATE (n:Memory:{quoted(kind)}) SET n = row"
        for name, element in tx.run(f"{query} RETURN n.name, elementId(n)", rows=rows):
            elements[name] = element
    for source, kind, target in contents.relations:
        edges[kind].append([elements[source], elements[target]])
    for kind, pairs in edges.items():
        tx.run(
            "UNWIND $pairs AS pair MATCH (a) WHERE elementId(a) = pair[0] "
            f"MATCH (b) WHERE elementId(b) = pair[1] CREATE (a)-[:{quoted(kind)}]->(b)",
            pairs=pairs,
        ).consume()
