"""The layout of `mcp-neo4j-memory`: named `Memory` nodes, each with a list of observations."""

from collections import defaultdict
from collections.abc import Iterable

from neo4j import ManagedTransaction
from neo4j.graph import Node

from curation.memory.changes import Add, Gather, Link, MergeEntities, RenameTerm, Retire
from curation.memory.snapshot import Entity, Relation, Snapshot, Statement
from curation.stores.graph.layout import DECISION, Layout, exists, gone, identifier
from curation.stores.graph.patch import Key
from curation.stores.graph.planner import PatchPlanner
from curation.stores.graph.values import encode
from curation.stores.parsing import (
    RELATES_TO,
    SYNTHESIZES,
    TOPIC,
    Vocabulary,
    arrow,
    digest,
    numbered,
)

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

    def retire(self, sketch: PatchPlanner, change: Retire) -> None:
        survivors = [change.survivor] if change.survivor else []
        places = _locate(sketch, [*change.retired, *survivors])
        indexes: dict[Node, list[int]] = defaultdict(list)
        for statement in change.retired:
            node, index = places[statement.id]
            indexes[node].append(index)
        for node, chosen in indexes.items():
            sketch.cut(node, OBSERVATIONS, chosen)
        for statement in survivors:
            sketch.need_item(places[statement.id][0], OBSERVATIONS, statement.text)
        sketch.names += [statement.subject for statement in change.retired]
        sketch.before += [f"{s.subject}: {s.text}" for s in (*survivors, *change.retired)]
        sketch.after += [f"{s.subject}: {s.text}" for s in survivors]

    def merge_entities(self, sketch: PatchPlanner, change: MergeEntities) -> None:
        old, new = change.retired.id, change.survivor.id
        retired, survivor = _named(sketch, old), _named(sketch, new)[0]
        texts = [text for node in retired for text in _texts(node.get(OBSERVATIONS))]
        edges = {edge.element_id: edge for node in retired for edge in sketch.edges_at(node)}
        sketch.need(survivor)
        sketch.append(survivor, OBSERVATIONS, texts)
        sketch.move_edges(edges.values(), retired, survivor)
        for node in retired:
            held = _texts(node.get(OBSERVATIONS))
            if held:
                sketch.cut(node, OBSERVATIONS, range(len(held)))
            sketch.delete(node, **({OBSERVATIONS: []} if held else {}))
        sketch.names += [old, new]
        sketch.before += [f"{old}, with {len(edges)} relations", *(f"{old}: {t}" for t in texts)]
        sketch.after += [f"{new}, with those relations", *(f"{new}: {t}" for t in texts)]

    def rename_term(self, sketch: PatchPlanner, change: RenameTerm) -> None:
        self.check_rename(change, {"entity_type": (MEMORY, DECISION), "relation_type": ()})
        self.check_identifier(change.new)
        if change.category == "relation_type":
            uses = len(sketch.retype_edges(change.old, change.new, MEMORY))
        else:
            nodes = sketch.find("MATCH (n:Memory {type: $old}) RETURN n", old=change.old)
            for node in nodes:
                sketch.alter(node, {"type": change.new}, (change.old, change.new))
            uses = len(nodes)
        self.describe_rename(sketch, change, uses)

    def link(self, sketch: PatchPlanner, change: Link) -> None:
        target = _named(sketch, change.target.id)[0]
        if sketch.connect_once(_named(sketch, change.source.id)[0], RELATES_TO, target):
            sketch.after.append(arrow(change.source.id, RELATES_TO, change.target.id))

    def gather(self, sketch: PatchPlanner, change: Gather) -> None:
        topic = _ensure(sketch, change.topic, TOPIC)
        for name in dict.fromkeys(member.id for member in change.members):
            if sketch.connect_once(_named(sketch, name)[0], RELATES_TO, topic):
                sketch.after.append(arrow(name, RELATES_TO, change.topic))

    def add(self, sketch: PatchPlanner, change: Add) -> None:
        name, text = change.statement.subject, change.statement.text
        places = _locate(sketch, change.sources)
        for source in change.sources:
            sketch.need_item(places[source.id][0], OBSERVATIONS, source.text)
        node = _ensure(sketch, name, identifier(change.type))
        sketch.append(node, OBSERVATIONS, [text])
        sketch.after.append(f"{name}: {text}")
        for origin in dict.fromkeys(places[source.id][0] for source in change.sources):
            if sketch.connect_once(node, SYNTHESIZES, origin):
                sketch.after.append(arrow(name, SYNTHESIZES, origin["name"]))


def _key(name: object) -> Key:
    return Key(property="name", value=encode(name), label=MEMORY, unique=True)


def _texts(observations: object) -> list[str]:
    """A list in Neo4j has one type, so it is all text or none."""
    items = observations if isinstance(observations, list) else []
    return [item for item in items if isinstance(item, str)]


def _ids(name: str, texts: list[str]) -> list[str]:
    return numbered(digest(f"{len(name)}:{name}{text}") for text in texts)


def _find(sketch: PatchPlanner, name: str) -> list[Node]:
    """The owner has no constraint on names, so a race can leave it two nodes for one."""
    return sketch.find("MATCH (n:Memory {name: $name}) RETURN n", name=name)


def _named(sketch: PatchPlanner, name: str) -> list[Node]:
    if not (nodes := _find(sketch, name)):
        raise gone(f"the entity {name!r}.")
    sketch.names.append(name)
    return nodes


def _ensure(sketch: PatchPlanner, name: str, entity_type: str) -> Node | str:
    sketch.names.append(name)
    if nodes := _find(sketch, name):
        return nodes[0]
    sketch.after.append(f"{name} ({entity_type})")
    properties = {"name": name, "type": entity_type, OBSERVATIONS: []}
    return sketch.create({MEMORY, entity_type}, properties, _key(name))


def _locate(sketch: PatchPlanner, statements: Iterable[Statement]) -> dict[str, tuple[Node, int]]:
    places: dict[str, tuple[Node, int]] = {}
    searched = set()
    for statement in statements:
        name = statement.subject
        if name not in searched:
            searched.add(name)
            held = [(n, _texts(n.get(OBSERVATIONS))) for n in _find(sketch, name)]
            slots = [(node, index) for node, texts in held for index in range(len(texts))]
            ids = _ids(name, [text for _, texts in held for text in texts])
            places.update(zip(ids, slots, strict=True))
        if statement.id not in places:
            raise gone(f"{name}: {statement.text}")
    return places
