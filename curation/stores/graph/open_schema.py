"""How to read a graph that an agent wrote with Cypher, whose statements are whole nodes."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from neo4j import ManagedTransaction

from curation.memory.changes import TOPIC
from curation.memory.snapshot import Entity, Relation, Snapshot, Statement
from curation.stores.graph.layout import DECISION
from curation.stores.graph.values import plain
from curation.stores.parsing import Vocabulary, arrow, as_importance, as_time
from curation.stores.source import MemorySource
from protocols.model import Json

STATEMENT_LABELS = ("KnowledgeItem", "Insight", "Pattern", "Decision")
TEXT_PROPERTIES = ("content", "description", "text", "name", "title", "body")
TIME_PROPERTIES = ("created_at", "createdAt", "created", "timestamp")
FOCUS_PROPERTIES = ("current_focus", "focus_areas", "active_questions", "recent_insights")
LANDING_PAGE = "AIluminaLandingPage"
DERIVED_LABELS = frozenset({"Embedding", "KnowledgeText"})
DERIVED_TYPES = ("HAS_EMBEDDING", "HAS_CONCATENATED_TEXT")
MACHINERY = DERIVED_LABELS | {LANDING_PAGE, DECISION}
RETIRED_PROPERTIES = "retired_properties"


class OpenSchema:
    def __init__(self, source: MemorySource) -> None:
        self.only_named_labels = bool(source.labels)
        self.labels = source.labels or STATEMENT_LABELS
        self.text_properties = source.text_properties or TEXT_PROPERTIES
        self.own_keys = {"id", "subject", "embedding", RETIRED_PROPERTIES}
        self.own_keys.update(TEXT_PROPERTIES, self.text_properties)
        self.own_labels = MACHINERY | {TOPIC}
        self.own_types = {*DERIVED_TYPES}

    def text_property(self, properties: Mapping[str, Any]) -> str | None:
        return next((key for key in self.text_properties if _is_text(properties.get(key))), None)

    def entity(
        self, element: str, labels: Collection[str], properties: Mapping[str, Any]
    ) -> Entity:
        keys = ("name", "title", *self.text_properties, "id")
        name = next((properties[key] for key in keys if _is_text(properties.get(key))), "")
        known = (label for label in (TOPIC, *self.labels) if label in labels)
        return Entity(element, name, next(known, ":".join(sorted(labels))))

    def statement(
        self, element: str, labels: Collection[str], properties: Mapping[str, Any]
    ) -> Statement | None:
        key = self.text_property(properties)
        subject = self.entity(element, labels, properties).type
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
        times = (as_time(properties.get(name)) for name in TIME_PROPERTIES)
        source = properties.get("source") or properties.get("author")
        return Statement(
            element,
            subject,
            properties[key],
            time=next(filter(None, times), None),
            source=source if _is_text(source) else None,
            importance=as_importance(properties.get("importance")),
            entities=(element,),
        )

    def read(self, tx: ManagedTransaction) -> Snapshot:
        snapshot, vocabulary = Snapshot(), Vocabulary()
        names = {}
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
            names[element] = entity.name
            snapshot.entities.append(entity)
            if statement := self.statement(element, labels, properties):
                snapshot.statements.append(statement)
            for label in set(labels) - self.own_labels:
                vocabulary.note("label", label, entity.name)
            for key in properties.keys() - self.own_keys:
                vocabulary.note("key", key, properties[key] or "")
        for start, name, end in tx.run(
            "MATCH (a)-[r]->(b) RETURN elementId(a), type(r), elementId(b)"
        ):
            if start in names and end in names and name not in self.own_types:
                snapshot.relations.append(Relation(start, end, name))
                vocabulary.note("relation_type", name, arrow(names[start][:45], name, names[end]))
        read_by = {
            "label": self.labels,
            "key": (*TIME_PROPERTIES, "importance", "source", "author"),
        }
        snapshot.terms = [
            replace(term, load_bearing=term.name in read_by.get(term.category, ()))
            for term in vocabulary.terms()
        ]
        return snapshot


def read_focus(tx: ManagedTransaction) -> Json | None:
    """The focus on the landing page; of several pages, the one that was changed last."""
    pages = [row[0] for row in tx.run(f"MATCH (n:{LANDING_PAGE}) RETURN n")]
    if not pages:
        return None
    page = max(pages, key=_last_change)
    return {key: plain(page[key]) for key in FOCUS_PROPERTIES if key in page}


def _last_change(page: Mapping[str, Any]) -> float:
    keys = ("last_updated", "updated_at", "updatedAt", *TIME_PROPERTIES)
    return max((time.timestamp() for key in keys if (time := as_time(page.get(key)))), default=0)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())
