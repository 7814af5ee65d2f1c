"""What a memory file says: its statements, entities, relations and vocabulary."""

from collections.abc import Iterator
from typing import Any

from curation.memory.snapshot import Relation, Snapshot, Statement
from curation.stores.fields import time_of
from curation.stores.file.document import (
    Document,
    Place,
    Record,
    is_marker,
    observation_key,
    observation_text,
    shape_of,
)
from curation.stores.file.spans import dump, readable
from curation.stores.namesakes import Bearer
from curation.stores.parsing import Omissions, Vocabulary, arrow, as_importance, digest, numbered


def id_prefix(place: Place) -> str:
    """A statement's id is this, its observation's key, and which copy of that it is, from 1."""
    return digest(repr(place))


def snapshot_of(document: Document) -> Snapshot:
    snapshot, vocabulary, omissions = Snapshot(), Vocabulary(), Omissions()
    for record in document.records("entity"):
        vocabulary.note("entity_type", record.type, record.name)
    for name in dict.fromkeys(record.name for record in document.records("entity")):
        for bearer in document.bearers(name):
            snapshot.entities.append(bearer.entity)
            for nth in bearer.holders:
                snapshot.statements += _statements(document, bearer, nth, omissions)
    tenants = {entity.id: entity.tenant for entity in snapshot.entities}
    for record in document.records("relation"):
        source, target = document.ends_of(record)
        tenant = record.owner or tenants.get(source) or tenants.get(target, "")
        snapshot.relations.append(Relation(source, target, record.type, tenant))
        vocabulary.note("relation_type", record.type, arrow(source, record.type, target))
    for record in document.records("other"):
        if not is_marker(record):
            omissions.note(*_unread_line(record), f"line {document.line_at(record.offset)}")
    snapshot.terms, snapshot.skipped = vocabulary.terms(), omissions.skipped()
    return snapshot


def _statements(
    document: Document, bearer: Bearer[int], nth: int, omissions: Omissions
) -> Iterator[Statement]:
    name, holders = bearer.entity.name, (bearer.entity.id,)
    record, prefix = document.named(name)[nth], id_prefix((name, nth))
    values = record.value["observations"] if record.has_list else []
    keys = numbered(map(observation_key, values))
    for index, (key, value) in enumerate(zip(keys, values, strict=True)):
        text = observation_text(value, document.text_keys)
        if text is None:
            omissions.note(*_unread_observation(value), f"line {document.line_at(record.offset)}")
            continue
        time = source = importance = None
        if isinstance(value, dict):
            time, importance = time_of(value), as_importance(value.get("importance"))
            if isinstance(value.get("source"), str):
                source = readable(value["source"])
        yield Statement(
            f"{prefix}.{key}",
            bearer.subject,
            text,
            record.tenant_of(value),
            time,
            source,
            importance,
            holders,
            # Of two records with one name, the owner may have added to either last.
            position=index if len(bearer.holders) == 1 else None,
        )


def _unread_line(record: Record) -> tuple[str, str]:
    stated = record.value.get("_type", record.value.get("type"))
    what = "line(s) with no type" if stated is None else f"line(s) of the type {dump(stated):.60}"
    if isinstance(stated, str) and shape_of(record.value) != "other":
        return what, f"Correct the type, or set the memory's labels = {dump([stated])}."
    return what, 'An entity needs "name" and "observations", and a relation "from" and "to".'


def _unread_observation(value: Any) -> tuple[str, str]:
    texts = {k: v for k, v in value.items() if isinstance(v, str)} if type(value) is dict else {}
    if not texts:
        return "observation(s) with no text", ""
    key = max(texts, key=lambda key: len(texts[key]))
    return (
        f"observation(s) with text under {dump(key):.60}",
        f"To read them, set the memory's text_properties = {dump([key])}.",
    )
