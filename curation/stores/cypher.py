"""Runs a caller's own Cypher on a Neo4j memory, within limits."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal

from neo4j import Session
from neo4j.graph import Node, Path, Relationship

from curation.stores.graph.store import GraphStore
from curation.stores.graph.values import plain
from curation.stores.store import Store
from protocols.errors import BadInput, Refusal
from protocols.model import Json, Model

ALLOWED_PROCEDURES = frozenset(
    {
        "db.labels",
        "db.relationshipTypes",
        "db.propertyKeys",
        "db.schema.visualization",
        "db.schema.nodeTypeProperties",
        "db.schema.relTypeProperties",
        "db.index.fulltext.queryNodes",
        "db.index.fulltext.queryRelationships",
        "db.index.vector.queryNodes",
        "db.index.vector.queryRelationships",
    }
)
# These reach past the memory, to the users, their queries and the server's settings.
_SERVER_OPERATORS = (
    "AdministrationCommand",
    "ShowTransactions",
    "TerminateTransactions",
    "ShowSettings",
)
_NESTED_CALL = re.compile(r"\b(?:ResolvedCall\(|CALL )([\w.`]+)\(")
# A plugin's function can run Cypher of its own, or call another host.
_PLUGIN_FUNCTION = re.compile(r"\b(apoc|gds|genai|ai)(\.\w+)+\(", re.IGNORECASE)


class CypherResult(Model):
    columns: tuple[str, ...]
    rows: tuple[Json, ...]
    truncated: bool
    """Whether the query had more rows than the limit."""
    counters: dict[str, int]
    """What a WRITE changed, such as `nodes_created`."""


def execute_cypher(
    store: Store,
    query: str,
    mode: Literal["READ", "WRITE"],
    parameters: Json | None = None,
    *,
    max_rows: int = 1000,
    seconds: float = 10,
) -> CypherResult:
    """Run a query that reads no file and calls only allowed procedures. Callers check roles."""
    if not isinstance(store, GraphStore):
        raise BadInput(f"Cypher needs Neo4j, and {store.address} is a file.")
    if not query.strip():
        raise BadInput("The query is empty.")
    with store.connection.session("WRITE" if mode == "WRITE" else "READ") as session:
        try:
            _check_plan(session, query, mode, parameters, seconds)
            with session.begin_transaction(timeout=seconds) as tx:
                result = tx.run(query, parameters)
                columns = tuple(result.keys())
                rows = [_as_json(dict(record)) for record in islice(result, max_rows + 1)]
                counters = {}
                if mode == "WRITE":
                    counters = vars(result.consume().counters)
                else:
                    tx.rollback()
        except (OverflowError, ValueError) as error:
            raise BadInput(f"Neo4j cannot take this query's values: {error}") from None
    return CypherResult(
        columns=columns,
        rows=tuple(rows[:max_rows]),
        truncated=len(rows) > max_rows,
        counters={name: n for name, n in counters.items() if n and not name.startswith("_")},
    )


def _check_plan(
    session: Session, query: str, mode: str, parameters: Json | None, seconds: float
) -> None:
    """Judge the server's plan rather than the text, which comments and escapes can disguise."""
    # In a transaction that is never committed, should anything in the text undo the EXPLAIN.
    with session.begin_transaction(timeout=seconds) as tx:
        summary = tx.run(f"EXPLAIN {query}", parameters).consume()
        tx.rollback()
    if summary.plan is None or summary.database == "system":
        raise Refusal("cypher-memory-only", "Only queries on the memory itself may be run")
    for operator, details in _operators(summary.plan):
        # A subquery inside an expression has no operators of its own, only normalised text.
        if operator == "LoadCSV" or "LOAD CSV" in details:
            raise Refusal("cypher-no-load-csv", "LOAD CSV is not allowed")
        if operator in _SERVER_OPERATORS:
            raise Refusal("cypher-memory-only", "Only queries on the memory itself may be run")
        called = _NESTED_CALL.findall(details)
        if operator == "ProcedureCall":
            called.append(details.partition("(")[0])
        for procedure in sorted(set(called) - ALLOWED_PROCEDURES):
            allowed = ", ".join(sorted(ALLOWED_PROCEDURES))
            raise Refusal("cypher-procedures", f"{procedure} is not allowed. These are: {allowed}")
        if _PLUGIN_FUNCTION.search(details):
            raise Refusal("cypher-procedures", "Functions of plugins are not allowed")
    if mode != "WRITE" and summary.query_type != "r":
        raise Refusal("cypher-read-only", "This query writes, and the mode is READ")


def _operators(plan: Json) -> Iterator[tuple[str, str]]:
    yield plan["operatorType"].partition("@")[0], plan.get("args", {}).get("Details", "")
    for child in plan.get("children", ()):
        yield from _operators(child)


def _as_json(value: object) -> Any:
    match value:
        case Node():
            content = {"labels": sorted(value.labels), "properties": _as_json(dict(value))}
            return {"elementId": value.element_id, **content}
        case Relationship():
            start, end = (None if node is None else node.element_id for node in value.nodes)
            content = {"start": start, "end": end, "properties": _as_json(dict(value))}
            return {"elementId": value.element_id, "type": value.type, **content}
        case Path():
            return _as_json({"nodes": [*value.nodes], "relationships": [*value.relationships]})
        case dict():
            return {key: _as_json(item) for key, item in value.items()}
        case list():
            return [_as_json(item) for item in value]
    return plain(value)
