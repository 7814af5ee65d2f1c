"""How to read a graph that an agent wrote with Cypher, whose statements are whole nodes."""

import json
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from neo4j import ManagedTransaction

from curation.memory.changes import TOPIC, Add
from curation.memory.snapshot import Entity, Relation, Snapshot, Statement, Term
from curation.stores.fields import FURTHER_TEXT_KEYS, is_owner_key, is_time_key, owner_of, time_of
from curation.stores.graph.layout import DECISION
from curation.stores.graph.marks import MARK_KEYS, mark_on
from curation.stores.graph.values import plain
from curation.stores.parsing import Omissions, Vocabulary, arrow, as_importance, as_time
from curation.stores.source import MemorySource
from protocols.model import Json

STATEMENT_LABELS = ("KnowledgeItem", "Insight", "Pattern", "Decision")
TEXT_PROPERTIES = ("content", "description", "text", "name", "title", "body", *FURTHER_TEXT_KEYS)
FOCUS_PROPERTIES = ("current_focus", "focus_areas", "active_questions", "recent_insights")
LANDING_PAGE = "AIluminaLandingPage"
DERIVED_LABELS = frozenset({"Embedding", "KnowledgeText"})
DERIVED_TYPES = ("HAS_EMBEDDING", "HAS_CONCATENATED_TEXT")
MACHINERY = DERIVED_LABELS | {LANDING_PAGE, DECISION}
RETIRED_PROPERTIES = "retired_properties"

_HEADINGS = ("name", "title")
_SENTENCE_WORDS = 4


class OpenSchema:
    def __init__(self, source: MemorySource) -> None:
        self.only_named_labels = bool(source.labels)
        self.labels = source.labels or STATEMENT_LABELS
        self.text_properties = source.text_properties or TEXT_PROPERTIES
        self._in_given_order = not {*TEXT_PROPERTIES} <= {*self.text_properties}
        self.own_keys = {"id", "subject", "embedding", RETIRED_PROPERTIES, *MARK_KEYS}
        self.own_keys.update(TEXT_PROPERTIES, self.text_properties)
        self.own_labels = MACHINERY | {TOPIC}
        self.own_types = {*DERIVED_TYPES}

    def text_property(self, properties: Mapping[str, Any]) -> str | None:
        """Where a node's text is. A name or title gives way to a longer text under a later key."""
        keys = [key for key in self.text_properties if _is_text(properties.get(key))]
        if self._in_given_order or not keys or keys[0] not in _HEADINGS:
            return next(iter(keys), None)
        candidates = [keys[0], *(key for key in keys if key not in _HEADINGS)]
        return max(candidates, key=lambda key: len(properties[key]))

    def is_named_thing(self, labels: Collection[str], properties: Mapping[str, Any]) -> bool:
        """Whether a node is an entity with a description, which must outlive that text."""
        return _is_text(properties.get("name")) and not any(each in labels for each in self.labels)

    def entity(
        self, element: str, labels: Collection[str], properties: Mapping[str, Any]
    ) -> Entity:
        keys = ("name", "title", *self.text_properties, "id")
        name = next((properties[key] for key in keys if _is_text(properties.get(key))), "")
        known = (label for label in (TOPIC, *self.labels) if label in labels)
        return Entity(element, name, next(known, ":".join(sorted(labels))), owner_of(properties))

    def statement(
        self, element: str, labels: Collection[str], properties: Mapping[str, Any]
    ) -> Statement | None:
        key = self.text_property(properties)
        subject = label = self.entity(element, labels, properties).type
        if key is None or subject == TOPIC:
            return None
        if subject not in self.labels:
            # Two people can share a name, and two services a description, without being one.
            if self.only_named_labels or key == "name":
                return None
            if _is_text(properties.get("name")):
                subject = f"{subject} {properties['name']}"
        if _is_text(properties.get("subject")):
            subject = properties["subject"]
        source = properties.get("source") or properties.get("author")
        return Statement(
            element,
            subject,
            properties[key],
            owner_of(properties),
            time_of(properties),
            source=source if _is_text(source) else None,
            importance=as_importance(properties.get("importance")),
            entities=(element,),
            disputed=mark_on(properties),
            under_label=subject == label,
        )

    def new_node(self, change: Add) -> tuple[str, dict[str, object]]:
        """The label and properties of a new statement. With no type, its subject may be a label."""
        statement, wanted = change.statement, change.type or change.statement.subject
        label = wanted if wanted in self.labels else self.labels[0]
        stated = {
            "type": None if change.type in (label, "") else change.type,
            "subject": None if statement.subject == label else statement.subject,
            "author": statement.source,
            "importance": statement.importance,
            "created_at": statement.time,
            self.text_properties[0]: statement.text,
        }
        ratified = dict(change.ratified)
        present = {ratified.get(k, k): value for k, value in stated.items() if value is not None}
        return label, {**change.properties, **present}

    def read(self, tx: ManagedTransaction) -> Snapshot:
        snapshot, vocabulary, omissions = Snapshot(), Vocabulary(), Omissions()
        names, tenants = {}, {}
        # Lists come back as null, so that no embedding crosses the network.
        for element, labels, pairs in tx.run(
            "MATCH (n) WHERE none(label IN labels(n) WHERE label IN $machinery) "
            "RETURN elementId(n), labels(n), [k IN keys(n) | [k, CASE WHEN k IN $exact "
            "THEN n[k] ELSE toStringOrNull(n[k]) END]]",
            machinery=sorted(MACHINERY),
            exact=sorted(self.own_keys - {"embedding", RETIRED_PROPERTIES}),
        ):
            properties = dict(pairs)
            entity = self.entity(element, labels, properties)
            names[element], tenants[element] = entity.name, entity.tenant
            snapshot.entities.append(entity)
            if statement := self.statement(element, labels, properties):
                snapshot.statements.append(statement)
            if unread := self._unread(entity, statement, properties):
                omissions.note(*unread, str(properties.get("id") or entity.type))
            for label in set(labels) - self.own_labels:
                vocabulary.note("label", label, entity.name)
            for key in properties.keys() - self.own_keys:
                if not is_owner_key(key):
                    vocabulary.note("key", key, properties[key] or "")
        for start, name, end in tx.run(
            "MATCH (a)-[r]->(b) RETURN elementId(a), type(r), elementId(b)"
        ):
            if start in names and end in names and name not in self.own_types:
                snapshot.relations.append(Relation(start, end, name, tenants[start]))
                vocabulary.note("relation_type", name, arrow(names[start][:45], name, names[end]))
        snapshot.terms = [replace(t, load_bearing=self._reads_by(t)) for t in vocabulary.terms()]
        snapshot.skipped = omissions.skipped()
        return snapshot

    def _reads_by(self, term: Term) -> bool:
        if term.category == "key":
            return is_time_key(term.name) or term.name in ("importance", "source", "author")
        return term.category == "label" and term.name in self.labels

    def _unread(
        self, entity: Entity, statement: Statement | None, properties: Mapping[str, Any]
    ) -> tuple[str, str] | None:
        """What a node says that no statement holds, and the setting that would include it."""
        key = self.text_property(properties)
        if entity.type == TOPIC or (statement and key not in _HEADINGS):
            return None
        if key not in (None, "name") and not statement:
            labels = json.dumps([*self.labels, *entity.type.split(":")[:1]], ensure_ascii=False)
            what = f"node(s) labelled {entity.type or 'nothing'}"
            return what, f"To read them, set the memory's labels = {labels}."
        # An entity's short values are attributes, but a node with nothing else says something.
        least = _SENTENCE_WORDS if key else 1
        texts = {
            name: value
            for name, value in properties.items()
            if name not in (*_HEADINGS, "id", "subject") and _is_text(value)
            if not (is_owner_key(name) or is_time_key(name)) and len(value.split()) >= least
        }
        if not texts:
            return None if key else ("node(s) with no text", "")
        longest = max(texts, key=lambda name: len(texts[name]))
        keys = json.dumps([*self.text_properties, longest], ensure_ascii=False)
        return (
            f"node(s) with text under {json.dumps(longest, ensure_ascii=False)}",
            f"To read them, set the memory's text_properties = {keys}.",
        )


def read_focus(tx: ManagedTransaction) -> Json | None:
    """The focus on the landing page; of several pages, the one that was changed last."""
    pages = [row[0] for row in tx.run(f"MATCH (n:{LANDING_PAGE}) RETURN n")]
    if not pages:
        return None
    page = max(pages, key=_last_change)
    return {key: plain(page[key]) for key in FOCUS_PROPERTIES if key in page}


def _last_change(page: Mapping[str, Any]) -> float:
    keys = ("last_updated", "updated_at", "updatedAt", *filter(is_time_key, page))
    return max((time.timestamp() for key in keys if (time := as_time(page.get(key)))), default=0)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())
