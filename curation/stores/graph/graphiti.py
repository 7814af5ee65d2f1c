"""The layout of Graphiti: statements are `RELATES_TO` relationships, and a group is a tenant."""

from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from uuid import uuid4

from neo4j import ManagedTransaction
from neo4j.graph import Node, Relationship

from curation.memory.changes import Add, Gather, Link, MergeEntities, RenameTerm, Retire
from curation.memory.snapshot import Entity, Relation, Snapshot, Statement
from curation.stores.graph.layout import DECISION, Layout, exists, gone, identifier
from curation.stores.graph.patch import Key
from curation.stores.graph.planner import PatchPlanner, ends
from curation.stores.graph.values import encode, quoted
from curation.stores.parsing import RELATES_TO, SYNTHESIZES, TOPIC, Vocabulary, arrow, as_time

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

    def retire(self, sketch: PatchPlanner, change: Retire) -> None:
        now = datetime.now(UTC)
        if survivor := change.survivor:
            sketch.alter_edge(_fact(sketch, survivor), _SAME_FACT)
            sketch.before.append(f"{survivor.subject}: {survivor.text}")
            sketch.after.append(f"{survivor.subject}: {survivor.text}")
        for statement in dict.fromkeys(change.retired):
            sketch.alter_edge(_fact(sketch, statement), _SAME_FACT, invalid_at=now, expired_at=now)
            sketch.names.append(statement.subject)
            sketch.before.append(f"{statement.subject}: {statement.text}")

    def merge_entities(self, sketch: PatchPlanner, change: MergeEntities) -> None:
        retired, survivor = _entity(sketch, change.retired), _entity(sketch, change.survivor)
        edges = sketch.edges_at(retired)
        sketch.need(survivor, "name", "group_id")
        sketch.move_edges(edges, [retired], survivor)
        sketch.delete(retired)
        for name in sorted(retired.keys() - survivor.keys() - {"name_embedding", "labels"}):
            sketch.alter(survivor, {name: retired[name]})
        summary = survivor.get("summary")
        if summary is not None and retired.get("summary", "") not in summary:
            sketch.alter(survivor, {"summary": f"{summary}\n{retired['summary']}".strip()})
        sketch.before.append(f"{retired['name']}, with {len(edges)} relationships")
        sketch.after.append(f"{survivor['name']}, with those relationships")

    def rename_term(self, sketch: PatchPlanner, change: RenameTerm) -> None:
        self.check_rename(change, {"entity_type": OWN_LABELS, "relation_type": ()})
        old, new = change.old, change.new
        if change.category == "relation_type":
            query = (
                f"{_FACTS} WHERE r.name = $old AND r.group_id = $group AND {_LIVE} RETURN r, a, b"
            )
            found = sketch.find(query, old=old, group=change.tenant)
            for edge in found:
                sketch.alter_edge(edge, ("uuid",), name=new)
        else:
            self.check_identifier(new)
            query = f"MATCH (n:Entity:{quoted(old)} {{group_id: $group}}) RETURN n"
            found = sketch.find(query, group=change.tenant)
            for node in found:
                # Graphiti repeats a node's labels in a property.
                listed = dict.fromkeys(new if x == old else x for x in node.get("labels", ()))
                sketch.alter(node, {"labels": list(listed)} if listed else {}, (old, new))
        self.describe_rename(sketch, change, len(found))

    def link(self, sketch: PatchPlanner, change: Link) -> None:
        target = _entity(sketch, change.target)
        _relate(sketch, change.source, target, change.target.name)

    def gather(self, sketch: PatchPlanner, change: Gather) -> None:
        topic = _ensure(sketch, change.topic, TOPIC, change.members[0].tenant)
        for member in dict.fromkeys(change.members):
            _relate(sketch, member, topic, change.topic)

    def add(self, sketch: PatchPlanner, change: Add) -> None:
        """A fact needs two ends: its subject, and its first source's or else the subject again."""
        statement = change.statement
        sources = [_fact(sketch, source) for source in change.sources]
        for source in sources:
            sketch.alter_edge(source, _SAME_FACT)
        subject = _ensure(sketch, statement.subject, identifier(change.type), statement.tenant)
        episodes = dict.fromkeys(e for source in sources for e in source.get("episodes", ()))
        properties = {**change.properties, "author": statement.source} | _new_fact(
            SYNTHESIZES if sources else "HAS_NOTE", statement.text, statement.tenant
        )
        properties |= {"episodes": list(episodes), "valid_at": statement.time}
        present = {name: value for name, value in properties.items() if value is not None}
        sketch.connect(subject, RELATES_TO, ends(sources[0])[0] if sources else subject, present)
        sketch.after.append(f"{statement.subject}: {statement.text}")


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


def _fact(sketch: PatchPlanner, statement: Statement) -> Relationship:
    edges: list[Relationship] = sketch.find(
        f"{_FACTS} WHERE r.uuid = $uuid AND r.fact = $fact AND r.group_id = $group AND {_LIVE} "
        "RETURN r, a, b",
        uuid=statement.id,
        fact=statement.text,
        group=statement.tenant,
    )
    if not edges:
        raise gone(f"{statement.subject}: {statement.text}")
    return edges[0]


def _entity(sketch: PatchPlanner, entity: Entity) -> Node:
    query = "MATCH (n:Entity {uuid: $uuid, name: $name, group_id: $group}) RETURN n"
    nodes: list[Node] = sketch.find(query, uuid=entity.id, name=entity.name, group=entity.tenant)
    if not nodes:
        raise gone(f"the entity {entity.name!r}.")
    sketch.names.append(entity.name)
    return nodes[0]


def _ensure(sketch: PatchPlanner, name: str, entity_type: str, group: str) -> Node | str:
    sketch.names.append(name)
    query = "MATCH (n:Entity {name: $name, group_id: $group}) RETURN n ORDER BY n.uuid"
    nodes: list[Node] = sketch.find(query, name=name, group=group)
    if nodes:
        return nodes[0]
    sketch.after.append(f"{name} ({entity_type})")
    properties = _new(name, group) | {"summary": ""}
    return sketch.create({ENTITY, entity_type}, properties, _key(properties["uuid"], ENTITY))


def _relate(sketch: PatchPlanner, entity: Entity, target: Node | str, target_name: str) -> None:
    source = _entity(sketch, entity)
    facts = [e for e in sketch.edges_at(source) if e.type == RELATES_TO and "expired_at" not in e]
    reached = {source.element_id, *(node.element_id for edge in facts for node in ends(edge))}
    if sketch.handle(target) not in reached:
        fact = f"{entity.name} is related to {target_name}"
        sketch.connect(source, RELATES_TO, target, _new_fact(RELATES_TO, fact, entity.tenant))
        sketch.after.append(fact)


def _new(name: str, group: str) -> dict[str, object]:
    return {"uuid": str(uuid4()), "name": name, "group_id": group, "created_at": datetime.now(UTC)}


def _new_fact(name: str, fact: str, group: str) -> dict[str, object]:
    return _new(name, group) | {"fact": fact, "episodes": []}
