"""The layout of `mcp-neo4j-memory`: named `Memory` nodes, each with a list of observations."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from neo4j import ManagedTransaction
from neo4j.graph import Node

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
from curation.memory.snapshot import Relation, Snapshot, Statement
from curation.stores.fields import is_owner_key, owner_fields, owner_of
from curation.stores.graph.layout import DECISION, Layout, exists, gone, identifier, owners_to_write
from curation.stores.graph.patch import Key
from curation.stores.graph.planner import PatchPlanner
from curation.stores.graph.values import encode, encode_all
from curation.stores.namesakes import Bearer, bearers, by_id, by_subject
from curation.stores.parsing import Omissions, Vocabulary, arrow, digest, numbered

MEMORY = "Memory"
OBSERVATIONS = "observations"

Fields = TypeVar("Fields", bound=Mapping[str, Any])


class NamedEntities(Layout):
    name = "mcp-neo4j-memory"

    def is_present(self, tx: ManagedTransaction) -> bool:
        needed = "n.name IS NOT NULL AND n.observations IS NOT NULL"
        return exists(tx, f"MATCH (n:Memory) WHERE {needed}")

    def key_of(self, node: Node) -> Key:
        if MEMORY in node.labels and "name" in node:
            return _key(node["name"], owner_fields(node))
        name = min(node, default=None)
        return Key(property=name, value=encode(node.get(name)) if name else None)

    def read(self, tx: ManagedTransaction) -> Snapshot:
        snapshot, vocabulary, omissions = Snapshot(), Vocabulary(), Omissions()
        named: dict[str, list[dict[str, Any]]] = defaultdict(list)
        # Other lists come back as null, so that no embedding crosses the network.
        for element, pairs in tx.run(
            "MATCH (n:Memory) RETURN elementId(n), [k IN keys(n) | [k, CASE WHEN k IN "
            "['name', 'observations'] THEN n[k] ELSE toStringOrNull(n[k]) END]]"
        ):
            node = dict(pairs) | {":element": element}
            if not isinstance(node.get("name"), str):
                omissions.note("Memory node(s) with no name", "Give each a `name`.")
                continue
            named[node["name"]].append(node)
            if node.get(OBSERVATIONS) and not _texts(node[OBSERVATIONS]):
                what = "Memory node(s) whose observations are not a list of texts"
                omissions.note(what, "", node["name"])
        entities = {}
        for name, nodes in sorted(named.items()):
            for bearer in _grouped(name, nodes):
                snapshot.entities.append(bearer.entity)
                snapshot.statements += _statements(bearer)
                for node in bearer.holders:
                    entities[node[":element"]] = bearer.entity
                    if node.get("type") != MEMORY:
                        vocabulary.note("entity_type", node.get("type") or "", name)
        for start, type_, end in tx.run(
            "MATCH (a:Memory)-[r]->(b:Memory) RETURN elementId(a), type(r), elementId(b)"
        ):
            if (a := entities.get(start)) and (b := entities.get(end)):
                snapshot.relations.append(Relation(a.id, b.id, type_, a.tenant))
                vocabulary.note("relation_type", type_, arrow(a.name, type_, b.name))
        for labels, count in tx.run(f"MATCH (n:!Memory&!{DECISION}) RETURN labels(n), count(*)"):
            remedy = 'To curate them, add the memory again with layout = "open" and its labels.'
            omissions.note("node(s) without the label Memory", remedy, ":".join(labels), count)
        snapshot.terms, snapshot.skipped = vocabulary.terms(), omissions.skipped()
        return snapshot

    def retire(self, planner: PatchPlanner, change: Retire) -> None:
        places = _locate(planner, change.effects.needed)
        _cut(planner, places, change.retired)
        _need(planner, places, change.survivors)
        planner.describe((*change.survivors, *change.retired), change.survivors)

    def rewrite(self, planner: PatchPlanner, change: Rewrite) -> None:
        """The new text takes the place of its last source, so that it looks no more recent."""
        going, coming, staying = change.net()
        places, new = _locate(planner, change.effects.needed), change.written[0]
        if (bearer := _home(planner, new)) is None or bearer.entity.tenant != new.tenant:
            raise gone(f"the entity {new.subject!r}.")
        at_home = [places[each.id] for each in change.retired if each.subject == bearer.subject]
        node, last = max(at_home, key=lambda place: place[1], default=(bearer.holders[0], None))
        texts = [each.text for each in coming]
        planner.append(node, OBSERVATIONS, texts, None if last is None else last + 1)
        _cut(planner, places, going)
        _need(planner, places, (*staying, *change.by))
        planner.describe(going, coming)

    def doubt(self, planner: PatchPlanner, change: Doubt) -> None:
        """A list of texts has no room for a mark, which the ledger keeps. This only checks."""
        _need(planner, _locate(planner, change.effects.needed), change.effects.needed)

    def merge_entities(self, planner: PatchPlanner, change: MergeEntities) -> None:
        old, new = change.retired.name, change.survivor.name
        retired = _named(planner, change.retired.id)
        survivor = _named(planner, change.survivor.id)[0]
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
            planner.after.append(arrow(change.source.name, RELATES_TO, change.target.name))

    def gather(self, planner: PatchPlanner, change: Gather) -> None:
        topic = _ensure(planner, Statement("", change.topic, "", change.members[0].tenant), TOPIC)
        for member in dict.fromkeys(change.members):
            if planner.connect_once(_named(planner, member.id)[0], RELATES_TO, topic):
                planner.after.append(arrow(member.name, RELATES_TO, change.topic))

    def add(self, planner: PatchPlanner, change: Add) -> None:
        places = _locate(planner, change.sources)
        _need(planner, places, change.sources)
        node = _ensure(planner, change.statement, identifier(change.type))
        planner.append(node, OBSERVATIONS, [change.statement.text])
        planner.describe((), [change.statement])
        for origin in dict.fromkeys(places[source.id][0] for source in change.sources):
            if planner.connect_once(node, SYNTHESIZES, origin):
                planner.after.append(arrow(change.statement.subject, SYNTHESIZES, origin["name"]))


_Places = dict[str, tuple[Node, int]]


def _key(name: object, owners: Mapping[str, object]) -> Key:
    within = tuple(sorted(encode_all(owners).items()))
    return Key(property="name", value=encode(name), label=MEMORY, unique=True, within=within)


def _texts(observations: object) -> list[str]:
    """The texts in a property. A list in Neo4j has one type, so it is all text or none."""
    items = observations if isinstance(observations, list) else []
    return [item for item in items if isinstance(item, str)]


def _grouped(name: str, nodes: Iterable[Fields]) -> list[Bearer[Fields]]:
    """The owner has no constraint, so even one thing can have several nodes after a race."""
    return bearers(name, ((owner_of(n), str(n.get("type") or ""), n) for n in nodes))


def _statements(bearer: Bearer[Fields]) -> list[Statement]:
    entity, ordered = bearer.entity, len(bearer.holders) == 1
    texts = [text for node in bearer.holders for text in _texts(node.get(OBSERVATIONS))]
    ids = numbered(digest(f"{len(entity.id)}:{entity.id}{text}") for text in texts)
    return [
        Statement(
            id_,
            bearer.subject,
            text,
            entity.tenant,
            entities=(entity.id,),
            position=at if ordered else None,
        )
        for at, (id_, text) in enumerate(zip(ids, texts, strict=True))
    ]


def _bearers(planner: PatchPlanner, name: str) -> list[Bearer[Node]]:
    nodes: list[Node] = planner.find("MATCH (n:Memory {name: $name}) RETURN n", name=name)
    found = _grouped(name, nodes)
    if len(found) > 1:  # An undo must not take one of them for another.
        keys = sorted({"type", *(key for node in nodes for key in node if is_owner_key(key))})
        for node in nodes:
            planner.refine_key(node, within=tuple((key, encode(node.get(key))) for key in keys))
    return found


def _named(planner: PatchPlanner, entity_id: str) -> list[Node]:
    if (bearer := by_id(entity_id, partial(_bearers, planner))) is None:
        raise gone(f"the entity {entity_id!r}.")
    planner.names.append(bearer.entity.name)
    return bearer.holders


def _home(planner: PatchPlanner, statement: Statement, type_: str = "") -> Bearer[Node] | None:
    """The entity that a new statement belongs to. In a graph with no owners, any tenant will do."""
    tenant = statement.tenant if owners_to_write(planner.tx, statement.tenant) else ""
    found = by_subject(statement.subject, partial(_bearers, planner))
    found = [each for each in found if each.entity.tenant == tenant]
    return min(found, key=lambda each: each.entity.type.lower() != type_.lower(), default=None)


def _ensure(planner: PatchPlanner, statement: Statement, entity_type: str) -> Node | str:
    name = statement.subject
    planner.names.append(name)
    if bearer := _home(planner, statement, entity_type):
        return bearer.holders[0]
    planner.after.append(f"{name} ({entity_type})")
    owners = owners_to_write(planner.tx, statement.tenant)
    # Another owner's node of this name must not pass for the new one.
    others = {
        key: None for each in _bearers(planner, name) for key in owner_fields(each.holders[0])
    }
    properties = {"name": name, "type": entity_type, OBSERVATIONS: []} | owners
    return planner.create({MEMORY, entity_type}, properties, _key(name, others | owners))


def _locate(planner: PatchPlanner, statements: Sequence[Statement]) -> _Places:
    places: _Places = {}
    for subject in dict.fromkeys(each.subject for each in statements):
        for bearer in by_subject(subject, partial(_bearers, planner)):
            slots = [
                (n, i) for n in bearer.holders for i in range(len(_texts(n.get(OBSERVATIONS))))
            ]
            for held, slot in zip(_statements(bearer), slots, strict=True):
                if held.tenant == statements[0].tenant:
                    places[held.id] = slot
    for statement in statements:
        if statement.id not in places:
            raise gone(f"{statement.subject}: {statement.text}")
    return places


def _cut(planner: PatchPlanner, places: _Places, statements: Iterable[Statement]) -> None:
    indexes: dict[Node, list[int]] = defaultdict(list)
    for statement in statements:
        node, index = places[statement.id]
        indexes[node].append(index)
        planner.names.append(statement.subject)
    for node, chosen in indexes.items():
        planner.cut(node, OBSERVATIONS, chosen)


def _need(planner: PatchPlanner, places: _Places, statements: Iterable[Statement]) -> None:
    for statement in statements:
        planner.need_item(places[statement.id][0], OBSERVATIONS, statement.text)
