"""What every Neo4j layout provides: a reading of the graph, and a plan for each change."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable

from neo4j import ManagedTransaction
from neo4j.graph import Node

from curation.memory.changes import Change, Doubt, RenameTerm
from curation.memory.snapshot import Snapshot
from curation.stores.fields import fields_for, is_owner_key
from curation.stores.graph.patch import Key
from curation.stores.graph.planner import PatchPlanner
from curation.stores.source import MemorySource
from curation.stores.store import Edit, Stale, check_sense
from protocols.errors import MeshError

DECISION = "CurationDecision"


class Layout(ABC):
    """Supports a type of change by having a method named for its `op`, which fills a planner."""

    name: str

    def __init__(self, source: MemorySource) -> None:
        self.source = source

    @abstractmethod
    def is_present(self, tx: ManagedTransaction) -> bool:
        """Whether the graph has nodes that only this layout would have."""

    @abstractmethod
    def read(self, tx: ManagedTransaction) -> Snapshot: ...

    @abstractmethod
    def key_of(self, node: Node) -> Key: ...

    def plan(self, tx: ManagedTransaction, change: Change) -> Edit:
        check_sense(change, self)
        planner = PatchPlanner(tx, self.key_of)
        planner.in_batches = isinstance(change, RenameTerm)
        getattr(self, change.op)(planner, change)
        return planner.edit(only_checks=isinstance(change, Doubt))

    def check_rename(self, change: RenameTerm, reserved: dict[str, Iterable[str]]) -> None:
        """Refuse a rename in a category that `reserved` lacks, or of a term that it lists."""
        category = change.category.replace("_", " ")
        if change.category not in reserved:
            raise MeshError(f"The {self.name} layout has no {category}s to rename.")
        for term in {change.old, change.new}.intersection(reserved[change.category]):
            raise MeshError(f"The {self.name} layout needs the {category} {term!r} as it is.")

    def check_identifier(self, term: str) -> None:
        if term != identifier(term):
            raise MeshError(
                f"The owner of the {self.name} layout cannot read the type {term!r}: "
                "it allows only letters, digits and underscores."
            )

    def describe_rename(self, planner: PatchPlanner, change: RenameTerm, uses: int) -> None:
        category = change.category.replace("_", " ")
        planner.names += [change.old, change.new]
        planner.before.append(f"{category} {change.old}, used {uses} times")
        planner.after.append(f"{category} {change.new}")


def identifier(term: str) -> str:
    """The nearest term of the form that mcp-neo4j-memory and Graphiti need to read a graph."""
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", term) if not unicodedata.combining(c)
    )
    word = re.sub(r"[^A-Za-z0-9_]+", "_", letters)
    return word if re.match("[A-Za-z_]", word) else f"_{word}"


def exists(tx: ManagedTransaction, match: str) -> bool:
    return bool(tx.run(f"{match} RETURN 1 LIMIT 1").value())


def owners_to_write(tx: ManagedTransaction, tenant: str) -> dict[str, object]:
    """The properties that give a new node to a tenant, spelt as this graph spells them."""
    if not tenant:
        return {}
    keys = [key for key in tx.run("CALL db.propertyKeys()").value() if is_owner_key(key)]
    query = "MATCH (n) RETURN DISTINCT [k IN $keys WHERE n[k] IS NOT NULL | [k, n[k]]]"
    return fields_for(tenant, map(dict, tx.run(query, keys=keys).value() if keys else ()))


def gone(what: str) -> Stale:
    return Stale(f"The memory no longer holds {what}")
