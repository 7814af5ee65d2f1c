"""The layout of Graphiti: statements are `RELATES_TO` relationships, and a group is a tenant."""

from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from uuid import uuid4

from neo4j import ManagedTransaction
from neo4j.graph import Node, Relationship

from curation.memory.changes import (
    RELATES_TO,
    SYNTHESIZES,
    TOPIC,
    Add,
    Gather,
    Link,
    MergeEntities,
    RenameTerm,
    Retire,
)
from curation.memory.snapshot import Entity, Relation, Snapshot, Statement
from curation.stores.graph.layout import DECISION, Layout, exists, gone, identifier
from curation.stores.graph.patch import Key
from curation.stores.graph.planner import PatchPlanner, ends
from curation.stores.graph.values import encode, quoted
from curation.stores.parsing import Vocabulary, arrow, as_time

ENTITY = "Entity"
OWN_LABELS = (ENTITY, "Episodic", "Community", "Saga", DECISION)

_FACTS = "MATCH (a:Entity)-[r:RELATES_TO]->(b:Entity)"
_LIVE = "r.invalid_at IS NULL AND r.expired_at IS NULL"
_SAME_FACT = ("uuid", "fact", "group_id", "invalid_at", "expired_at")


class Graphiti(Layout):
    name = "graphiti"

    def is_present(self, tx: ManagedTransaction) -> bool:
        needed = "n.uuid IS NOT NULL AND n.group_id IS NOT NULL"
        return exists(tx, f"MATCH (n:Entity|Episodic) WHERE {needed}")

    def key_of(self, node: Node) -> Key:
        label = next((label for label in OWN_LABELS if label in node.labels), None)
        return _key(node["uuid"], label) if "uuid" in node else Key()

    def read(self, tx: ManagedTransaction) -> Snapshot:
        snapshot, vocabulary = Snapshot(), Vocabulary()
        entities = {}
        for uuid, name, group, labels in tx.run(
            "MATCH (n:Entity) WHERE n.uuid IS NOT NULL AND n.group_id IS NOT NULL "
            "RETURN n.uuid, coalesce(n.name, ''), n.group_id, labels(n)"
        ):
            types = sorted(set(labels).difference(OWN_LABELS))
            entities[uuid] = Entity(uuid, name, min(types, default=""), group)
            for entity_type in types:
                vocabulary.note("entity_type", entity_type, name, group)
        for start, end, uuid, name, fact, group, time, episode in tx.run(
            f"{_FACTS} WHERE {_LIVE} AND r.uuid IS NOT NULL AND r.fact IS NOT NULL "
            "AND a.group_id = r.group_id AND b.group_id = r.group_id "
            "RETURN a.uuid, b.uuid, r.uuid, coalesce(r.name, ''), r.fact, r.group_id, "
            "toString(coalesce(r.valid_at, r.created_at)), head(r.episodes)"
        ):
            if start in entities and end in entities:
                subject = entities[start].name
                snapshot.statements.append(
                    Statement(
                        uuid, subject, fact, group, as_time(time), episode, None, (start, end)
                    )
                )
                snapshot.relations.append(Relation(start, end, name, group))
                example = arrow(subject, name, entities[end].name)
                vocabulary.note("relation_type", name, example, group)
        snapshot.statements = _keep_links_apart(snapshot.statements, entities)
        snapshot.entities = list(entities.values())
        snapshot.terms = vocabulary.terms()
        return snapshot

    def retire(self, planner: PatchPlanner, change: Retire) -> None:
        now = datetime.now(UTC)
        if survivor := change.survivor:
            planner.alter_edge(_fact(planner, survivor), _SAME_FACT)
            planner.before.append(f"{survivor.subject}: {survivor.text}")
            planner.after.append(f"{survivor.subject}: {survivor.text}")
        for statement in dict.fromkeys(change.retired):
            planner.alter_edge(
                _fact(planner, statement), _SAME_FACT, invalid_at=now, expired_at=now
            )
            planner.names.append(statement.subject)
            planner.before.append(f"{statement.subject}: {statement.text}")

    def merge_entities(self, planner: PatchPlanner, change: MergeEntities) -> None:
        retired, survivor = _entity(planner, change.retired), _entity(planner, change.survivor)
        edges = planner.edges_at(retired)
        planner.need(survivor, "name", "group_id")
        planner.move_edges(edges, [retired], survivor)
        planner.delete(retired)
        for name in sorted(retired.keys() - survivor.keys() - {"name_embedding", "labels"}):
            planner.alter(survivor, {name: retired[name]})
        summary = survivor.get("summary")
        if summary is not None and retired.get("summary", "") not in summary:
            planner.alter(survivor, {"summary": f"{summary}\n{retired['summary']}".strip()})
        planner.before.append(f"{retired['name']}, with {len(edges)} relationships")
        planner.after.append(f"{survivor['name']}, with those relationships")

    def rename_term(self, planner: PatchPlanner, change: RenameTerm) -> None:
        self.check_rename(change, {"entity_type": OWN_LABELS, "relation_type": ()})
        old, new = change.old, change.new
        if change.category == "relation_type":
            query = (
                f"{_FACTS} WHERE r.name = $old AND r.group_id = $group AND {_LIVE} RETURN r, a, b"
            )
            found = planner.find(query, old=old, group=change.tenant)
            for edge in found:
                planner.alter_edge(edge, ("uuid",), name=new)
        else:
            self.check_identifier(new)
            query = f"MATCH (n:Entity:{quoted(old)} {{group_id: $group}}) RETURN n"
            found = planner.find(query, group=change.tenant)
            for node in found:
                # Graphiti repeats a node's labels in a property.
                listed = dict.fromkeys(new if x == old else x for x in node.get("labels", ()))
                planner.alter(node, {"labels": list(listed)} if listed else {}, (old, new))
        self.describe_rename(planner, change, len(found))

    def link(self, planner: PatchPlanner, change: Link) -> None:
        target = _entity(planner, change.target)
        _relate(planner, change.source, target, change.target.name)

    def gather(self, planner: PatchPlanner, change: Gather) -> None:
        topic = _ensure(planner, change.topic, TOPIC, change.members[0].tenant)
        for member in dict.fromkeys(change.members):
            _relate(planner, member, topic, change.topic)

    def add(self, planner: PatchPlanner, change: Add) -> None:
        """A fact needs two ends: its subject, and its first source's or else the subject again."""
        statement = change.statement
        sources = [_fact(planner, source) for source in change.sources]
        for source in sources:
            planner.alter_edge(source, _SAME_FACT)
        subject = _ensure(planner, statement.subject, identifier(change.type), statement.tenant)
        episodes = dict.fromkeys(e for source in sources for e in source.get("episodes", ()))
        properties = {**change.properties, "author": statement.source} | _new_fact(
            SYNTHESIZES if sources else "HAS_NOTE", statement.text, statement.tenant
        )
        properties |= {"episodes": list(episodes), "valid_at": statement.time}
        present = {name: value for name, value in properties.items() if value is not None}
        planner.connect(subject, RELATES_TO, ends(sources[0])[0] if sources else subject, present)
        planner.after.append(f"{statement.subject}: {statement.text}")


def _keep_links_apart(statements: list[Statement], entities: dict[str, Entity]) -> list[Statement]:
    """One sentence can make several links ("Ann met Bo and Cy"), and none repeats another."""
    targets = defaultdict(set)
    for s in statements:
        targets[s.tenant, s.subject, s.text].add(s.entities)
    return [
        replace(s, subject=f"{s.subject} -> {entities[s.entities[1]].name}")
        if len(targets[s.tenant, s.subject, s.text]) > 1
        else s
        for s in statements
    ]


def _key(uuid: object, label: str | None) -> Key:
    return Key(property="uuid", value=encode(uuid), label=label, unique=True)


def _fact(planner: PatchPlanner, statement: Statement) -> Relationship:
    edges: list[Relationship] = planner.find(
        f"{_FACTS} WHERE r.uuid = $uuid AND r.fact = $fact AND r.group_id = $group AND {_LIVE} "
        "RETURN r, a, b",
        uuid=statement.id,
        fact=statement.text,
        group=statement.tenant,
    )
    if not edges:
        raise gone(f"{statement.subject}: {statement.text}")
    return edges[0]


def _entity(planner: PatchPlanner, entity: Entity) -> Node:
    query = "MATCH (n:Entity {uuid: $uuid, name: $name, group_id: $group}) RETURN n"
    nodes: list[Node] = planner.find(query, uuid=entity.id, name=entity.name, group=entity.tenant)
    if not nodes:
        raise gone(f"the entity {entity.name!r}.")
    planner.names.append(entity.name)
    return nodes[0]


def _ensure(planner: PatchPlanner, name: str, entity_type: str, group: str) -> Node | str:
    planner.names.append(name)
    query = "MATCH (n:Entity {name: $name, group_id: $group}) RETURN n ORDER BY n.uuid"
    nodes: list[Node] = planner.find(query, name=name, group=group)
    if nodes:
        return nodes[0]
    planner.after.append(f"{name} ({entity_type})")
    properties = _new(name, group) | {"summary": ""}
    return planner.create({ENTITY, entity_type}, properties, _key(properties["uuid"], ENTITY))


def _relate(planner: PatchPlanner, entity: Entity, target: Node | str, target_name: str) -> None:
    source = _entity(planner, entity)
    facts = [e for e in planner.edges_at(source) if e.type == RELATES_TO and "expired_at" not in e]
    reached = {source.element_id, *(node.element_id for edge in facts for node in ends(edge))}
    if planner.handle(target) not in reached:
        fact = f"{entity.name} is related to {target_name}"
        planner.connect(source, RELATES_TO, target, _new_fact(RELATES_TO, fact, entity.tenant))
        planner.after.append(fact)


def _new(name: str, group: str) -> dict[str, object]:
    return {"uuid": str(uuid4()), "name": name, "group_id": group, "created_at": datetime.now(UTC)}


def _new_fact(name: str, fact: str, group: str) -> dict[str, object]:
    return _new(name, group) | {"fact": fact, "episodes": []}
