"""What a memory file says: its statements, entities, relations and vocabulary."""

from collections import Counter
from typing import Any

from curation.memory.snapshot import Entity, Relation, Snapshot, Statement
from curation.stores.file.document import Document, Place, observation_key, observation_text
from curation.stores.file.spans import readable
from curation.stores.parsing import Vocabulary, arrow, as_importance, as_time, digest, numbered


def statement_ids(place: Place, keys: list[str]) -> list[str]:
    prefix = digest(repr(place))
    return [f"{prefix}.{key}" for key in numbered(keys)]


def snapshot_of(document: Document) -> Snapshot:
    snapshot = Snapshot()
    vocabulary = Vocabulary()
    seen: Counter[str] = Counter()
    for record in document.records("entity"):
        name = record.name
        if not seen[name]:
            snapshot.entities.append(Entity(name, name, record.type))
        vocabulary.note("entity_type", record.type, name)
        if record.has_list:
            snapshot.statements += _statements((name, seen[name]), record.value["observations"])
        seen[name] += 1
    for record in document.records("relation"):
        source, target = record.ends
        snapshot.relations.append(Relation(source, target, record.type))
        vocabulary.note("relation_type", record.type, arrow(source, record.type, target))
    snapshot.terms = vocabulary.terms()
    return snapshot


def _statements(place: Place, values: list[Any]) -> list[Statement]:
    name, holders = place[0], place[:1]
    statements = []
    ids = statement_ids(place, [observation_key(value) for value in values])
    for statement_id, value in zip(ids, values, strict=True):
        text = observation_text(value)
        if text is None:
            continue
        time = source = importance = None
        if isinstance(value, dict):
            time = as_time(value.get("timestamp"))
            importance = as_importance(value.get("importance"))
            if isinstance(value.get("source"), str):
                source = readable(value["source"])
        statements.append(
            Statement(statement_id, name, text, "", time, source, importance, holders)
        )
    return statements
