"""The layout of `mcp-neo4j-memory`: named `Memory` nodes, each with a list of observations."""

from collections import defaultdict
from collections.abc import Iterable

from neo4j import ManagedTransaction
from neo4j.graph import Node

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
from curation.stores.graph.planner import PatchPlanner
from curation.stores.graph.values import encode
from curation.stores.parsing import Vocabulary, arrow, digest, numbered

MEMORY = "Memory"
OBSERVATIONS = "observations"


class NamedEntities(Layout):
    name = "mcp-neo4j-memory"

    def is_present(self, tx: ManagedTransaction) -> bool:
        needed = "n.name IS NOT NULL AND n.observations IS NOT NULL"
        return exists(tx, f"MATCH (n:Memory) WHERE {needed}")

    def key_of(self, node: Node) -> Key:
        if MEMORY in node.labels and "name" in node:
            return _key(node["name"])
        name = min(node, default=None)
        return Key(property=name, value=encode(node.get(name)) if name else None)

    def read(self, tx: ManagedTransaction) -> Snapshot:
        snapshot, vocabulary = Snapshot(), Vocabulary()
        texts: dict[str, list[str]] = {}
        for name, entity_type, observations in tx.run(
            "MATCH (n:Memory) WHERE n.name = toStringOrNull(n.name) "
            "RETURN n.name, coalesce(toStringOrNull(n.type), ''), n.observations"
        ):
            if name not in texts:
                snapshot.entities.append(Entity(name, name, entity_type))
            texts.setdefault(name, []).extend(_texts(observations))
            if entity_type != MEMORY:
                vocabulary.note("entity_type", entity_type, name)
        snapshot.entities.sort(key=lambda entity: entity.name)
        for name, held in sorted(texts.items()):
            snapshot.statements += [
                Statement(statement_id, name, text, entities=(name,))
                for statement_id, text in zip(_ids(name, held), held, strict=True)
            ]
        for source, relation_type, target in tx.run(
            "MATCH (a:Memory)-[r]->(b:Memory) RETURN a.name, type(r), b.name"
        ):
            if source in texts and target in texts:
                snapshot.relations.append(Relation(source, target, relation_type))
                vocabulary.note(
                    "relation_type", relation_type, arrow(source, relation_type, target)
                )
        snapshot.terms = vocabulary.terms()
        return snapshot

    def retire(self, planner: PatchPlanner, change: Retire) -> None:
        survivors = [change.survivor] if change.survivor else []
        places = _locate(planner, [*change.retired, *survivors])
        indexes: dict[Node, list[int]] = defaultdict(list)
        for statement in change.retired:
            node, index = places[statement.id]
            indexes[node].append(index)
        for node, chosen in indexes.items():
            planner.cut(node, OBSERVATIONS, chosen)
        for statement in survivors:
            planner.need_item(places[statement.id][0], OBSERVATIONS, statement.text)
        planner.names += [statement.subject for statement in change.retired]
        planner.before += [f"{s.subject}: {s.text}" for s in (*survivors, *change.retired)]
        planner.after += [f"{s.subject}: {s.text}" for s in survivors]

    def merge_entities(self, planner: PatchPlanner, change: MergeEntities) -> None:
        old, new = change.retired.id, change.survivor.id
        retired, survivor = _named(planner, old), _named(planner, new)[0]
        texts = [text for node in retired for text in _texts(node.get(OBSERVATIONS))]
        edges = {edge.element_id: edge for node in retired for edge in planner.edges_at(node)}
        planner.need(survivor)
        planner.append(survivor, OBSERVATIONS, texts)
        planner.move_edges(edges.values(), retired, survivor)
        for node in retired:
            held = _texts(node.get(OBSERVATIONS))
            if held:
                planner.cut(node, OBSERVATIONS, range(len(held)))
            planner.delete(node, **({OBSERVATIONS: []} if held else {}))
        planner.names += [old, new]
        planner.before += [f"{old}, with {len(edges)} relations", *(f"{old}: {t}" for t in texts)]
        planner.after += [f"{new}, with those relations", *(f"{new}: {t}" for t in texts)]

    def rename_term(self, planner: PatchPlanner, change: RenameTerm) -> None:
        self.check_rename(change, {"entity_type": (MEMORY, DECISION), "relation_type": ()})
        self.check_identifier(change.new)
        if change.category == "relation_type":
            uses = len(planner.retype_edges(change.old, change.new, MEMORY))
        else:
            nodes = planner.find("MATCH (n:Memory {type: $old}) RETURN n", old=change.old)
            for node in nodes:
                planner.alter(node, {"type": change.new}, (change.old, change.new))
            uses = len(nodes)
        self.describe_rename(planner, change, uses)

    def link(self, planner: PatchPlanner, change: Link) -> None:
        target = _named(planner, change.target.id)[0]
        if planner.connect_once(_named(planner, change.source.id)[0], RELATES_TO, target):
            planner.after.append(arrow(change.source.id, RELATES_TO, change.target.id))

    def gather(self, planner: PatchPlanner, change: Gather) -> None:
        topic = _ensure(planner, change.topic, TOPIC)
        for name in dict.fromkeys(member.id for member in change.members):
            if planner.connect_once(_named(planner, name)[0], RELATES_TO, topic):
                planner.after.append(arrow(name, RELATES_TO, change.topic))

    def add(self, planner: PatchPlanner, change: Add) -> None:
        name, text = change.statement.subject, change.statement.text
        places = _locate(planner, change.sources)
        for source in change.sources:
            planner.need_item(places[source.id][0], OBSERVATIONS, source.text)
        node = _ensure(planner, name, identifier(change.type))
        planner.append(node, OBSERVATIONS, [text])
        planner.after.append(f"{name}: {text}")
        for origin in dict.fromkeys(places[source.id][0] for source in change.sources):
            if planner.connect_once(node, SYNTHESIZES, origin):
                planner.after.append(arrow(name, SYNTHESIZES, origin["name"]))


def _key(name: object) -> Key:
    return Key(property="name", value=encode(name), label=MEMORY, unique=True)


def _texts(observations: object) -> list[str]:
    """The texts in a property. A list in Neo4j has one type, so it is all text or none."""
    items = observations if isinstance(observations, list) else []
    return [item for item in items if isinstance(item, str)]


def _ids(name: str, texts: list[str]) -> list[str]:
    return numbered(digest(f"{len(name)}:{name}{text}") for text in texts)


def _find(planner: PatchPlanner, name: str) -> list[Node]:
    """Every node of this name. The owner has no constraint, so a race can leave two."""
    return planner.find("MATCH (n:Memory {name: $name}) RETURN n", name=name)


def _named(planner: PatchPlanner, name: str) -> list[Node]:
    if not (nodes := _find(planner, name)):
        raise gone(f"the entity {name!r}.")
    planner.names.append(name)
    return nodes


def _ensure(planner: PatchPlanner, name: str, entity_type: str) -> Node | str:
    planner.names.append(name)
    if nodes := _find(planner, name):
        return nodes[0]
    planner.after.append(f"{name} ({entity_type})")
    properties = {"name": name, "type": entity_type, OBSERVATIONS: []}
    return planner.create({MEMORY, entity_type}, properties, _key(name))


def _locate(planner: PatchPlanner, statements: Iterable[Statement]) -> dict[str, tuple[Node, int]]:
    places: dict[str, tuple[Node, int]] = {}
    searched = set()
    for statement in statements:
        name = statement.subject
        if name not in searched:
            searched.add(name)
            held = [(n, _texts(n.get(OBSERVATIONS))) for n in _find(planner, name)]
            slots = [(node, index) for node, texts in held for index in range(len(texts))]
            ids = _ids(name, [text for _, texts in held for text in texts])
            places.update(zip(ids, slots, strict=True))
        if statement.id not in places:
            raise gone(f"{name}: {statement.text}")
    return places
