"""The layout of Graphiti: statements are `RELATES_TO` relationships, and a group is a tenant."""

from collections import Counter, defaultdict
from collections.abc import Iterable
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
    Doubt,
    Gather,
    Link,
    MergeEntities,
    RenameTerm,
    Retire,
    Rewrite,
)
from curation.memory.snapshot import Entity, Relation, Skipped, Snapshot, Statement
from curation.memory.subjects import possible_names, qualified
from curation.stores.graph.layout import DECISION, Layout, exists, gone, identifier
from curation.stores.graph.patch import Key
from curation.stores.graph.planner import PatchPlanner, ends
from curation.stores.graph.values import encode, quoted
from curation.stores.parsing import Vocabulary, arrow, as_time

ENTITY = "Entity"
OWN_LABELS = (ENTITY, "Episodic", "Community", "Saga", DECISION)

_FACTS = "MATCH (a:Entity)-[r:RELATES_TO]->(b:Entity)"
_LIVE = "r.invalid_at IS NULL AND r.expired_at IS NULL"
_TOWARDS = " -> "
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
        subjects = _subjects(entities.values())
        for start, end, uuid, name, fact, group, time, episode in tx.run(
            f"{_FACTS} WHERE {_LIVE} AND r.uuid IS NOT NULL AND r.fact IS NOT NULL "
            "AND a.group_id = r.group_id AND b.group_id = r.group_id "
            "RETURN a.uuid, b.uuid, r.uuid, coalesce(r.name, ''), r.fact, r.group_id, "
            "toString(coalesce(r.valid_at, r.created_at)), head(r.episodes)"
        ):
            if start in entities and end in entities:
                subject = subjects[start]
                snapshot.statements.append(
                    Statement(
                        uuid, subject, fact, group, as_time(time), episode, None, (start, end)
                    )
                )
                snapshot.relations.append(Relation(start, end, name, group))
                example = arrow(subject, name, entities[end].name)
                vocabulary.note("relation_type", name, example, group)
        snapshot.statements = _keep_links_apart(snapshot.statements, subjects)
        live = tx.run(f"{_FACTS} WHERE {_LIVE} RETURN count(r)").value()[0]
        if unread := live - len(snapshot.statements):
            what = "fact(s) that lack a uuid or text, or whose ends are in another group"
            snapshot.skipped.append(Skipped(what, unread))
        snapshot.entities = list(entities.values())
        snapshot.terms = vocabulary.terms()
        return snapshot

    def retire(self, planner: PatchPlanner, change: Retire) -> None:
        """Only a superseded fact gets `invalid_at`, which tells Graphiti that it stopped holding.

        A repeat's episodes pass to its survivor, which would otherwise go with its own.
        """
        now, retired = datetime.now(UTC), list(dict.fromkeys(change.retired))
        old = [_fact(planner, each) for each in retired]
        for n, survivor in enumerate(change.survivors):
            edge = _fact(planner, survivor)
            episodes = _episodes([edge, *old])
            inherits = not (n or change.supersedes) and episodes != _episodes([edge])
            planner.alter_edge(edge, _SAME_FACT, **({"episodes": episodes} if inherits else {}))
        for statement, edge in zip(retired, old, strict=True):
            ended = {"invalid_at": end_of(statement, change) or now} if change.supersedes else {}
            planner.alter_edge(edge, _SAME_FACT, expired_at=now, **ended)
            planner.names.append(statement.subject)
        planner.describe((*change.survivors, *retired), change.survivors)

    def rewrite(self, planner: PatchPlanner, change: Rewrite) -> None:
        """A new fact links the sources' targets that it names, or else the last source's."""
        going, coming, staying = change.net()
        sources = {each: _fact(planner, each) for each in (*staying, *going)}
        new, now = change.written[0], datetime.now(UTC)
        at_home = [edge for each, edge in sources.items() if each.subject == new.subject]
        if (start := ends(at_home[-1])[0] if at_home else _subject_node(planner, new)) is None:
            raise gone(f"the entity {new.subject!r}.")
        planner.need(start, "name")
        links = list({ends(edge)[1].element_id: edge for edge in sources.values()}.values())
        for statement in coming:
            said = statement.text.casefold()
            named = [e for e in links if str(ends(e)[1].get("name")).casefold() in said]
            for edge in named or links[-1:]:
                fact = _new_fact(edge.get("name", RELATES_TO), statement.text, statement.tenant)
                fact["episodes"] = _episodes(sources.values())
                fact |= {"valid_at": statement.time} if statement.time else {}
                planner.connect(start, RELATES_TO, ends(edge)[1], fact)
        for statement in going:
            planner.alter_edge(sources[statement], _SAME_FACT, expired_at=now)
        for statement in (*staying, *change.by):
            planner.alter_edge(_fact(planner, statement), _SAME_FACT)
        planner.names.append(new.subject)
        planner.describe(going, coming)

    def doubt(self, planner: PatchPlanner, change: Doubt) -> None:
        """Graphiti would not show a mark, so the ledger keeps it. This only checks the facts."""
        for statement in change.effects.needed:
            planner.alter_edge(_fact(planner, statement), _SAME_FACT)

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
        properties = {**change.properties, "author": statement.source} | _new_fact(
            SYNTHESIZES if sources else "HAS_NOTE", statement.text, statement.tenant
        )
        properties |= {"episodes": _episodes(sources), "valid_at": statement.time}
        present = {name: value for name, value in properties.items() if value is not None}
        planner.connect(subject, RELATES_TO, ends(sources[0])[0] if sources else subject, present)
        planner.after.append(f"{statement.subject}: {statement.text}")


def end_of(statement: Statement, change: Retire) -> datetime | None:
    """When a superseded fact stopped holding: when its successor began to, if that is later."""
    times = (each.time for each in change.survivors if each.time)
    return min((t for t in times if not statement.time or t > statement.time), default=None)


def _episodes(facts: Iterable[Relationship]) -> list[str]:
    return list(dict.fromkeys(each for fact in facts for each in fact.get("episodes", ())))


def _subjects(entities: Iterable[Entity]) -> dict[str, str]:
    """Each entity's subject by its uuid. Namesakes are told apart by the start of that."""
    entities = list(entities)
    names = Counter((each.tenant, each.name) for each in entities)
    starts = Counter((each.tenant, each.name, str(each.id)[:8]) for each in entities)

    def subject(entity: Entity) -> str:
        if names[entity.tenant, entity.name] == 1:
            return entity.name
        start = str(entity.id)[:8]
        alone = starts[entity.tenant, entity.name, start] == 1
        return qualified(entity.name, start if alone else entity.id)

    return {each.id: subject(each) for each in entities}


def names_for(subject: str) -> list[str]:
    """The names that the entity at the start of a fact can have, given the fact's subject."""
    return [subject, *possible_names(subject.partition(_TOWARDS)[0])]


def _subject_node(planner: PatchPlanner, statement: Statement) -> Node | None:
    names = names_for(statement.subject)
    query = "MATCH (n:Entity {group_id: $group}) WHERE n.name IN $names RETURN n ORDER BY n.uuid"
    nodes: list[Node] = planner.find(query, names=names, group=statement.tenant)
    subjects = _subjects(Entity(node["uuid"], node["name"]) for node in nodes)
    return next(
        (n for s in names[:2] for n in nodes if s in (subjects[n["uuid"]], n["name"])), None
    )


def _keep_links_apart(statements: list[Statement], subjects: dict[str, str]) -> list[Statement]:
    """One sentence can make several links ("Ann met Bo and Cy"), and none repeats another."""
    targets = defaultdict(set)
    for s in statements:
        targets[s.tenant, s.subject, s.text].add(s.entities)
    return [
        replace(s, subject=f"{s.subject}{_TOWARDS}{subjects[s.entities[1]]}")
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
    if (node := _subject_node(planner, Statement("", name, "", group))) is not None:
        return node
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
