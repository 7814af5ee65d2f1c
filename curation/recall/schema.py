"""The vocabulary of a memory, for an agent that is about to write to it or query it."""

from typing import get_args

from curation.memory.snapshot import Snapshot, TermCategory
from protocols.model import Json

_NAMES = {
    "key": "propertyKeys",
    "label": "labels",
    "entity_type": "entityTypes",
    "relation_type": "relationshipTypes",
}


def schema(snapshot: Snapshot, statistics: bool) -> Json:
    uses: dict[str, dict[str, int]] = {_NAMES[name]: {} for name in get_args(TermCategory)}
    for term in sorted(snapshot.terms, key=lambda term: -term.uses):
        counts = uses[_NAMES[term.category]]
        counts[term.name] = counts.get(term.name, 0) + term.uses
    names: Json = {category: list(counts) for category, counts in uses.items()}
    return names | ({"statistics": size(snapshot) | {"uses": uses}} if statistics else {})


def size(snapshot: Snapshot) -> Json:
    return {
        "statements": len(snapshot.statements),
        "entities": len(snapshot.entities),
        "relations": len(snapshot.relations),
    }
