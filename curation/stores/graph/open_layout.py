"""How each change is made in an open schema."""

import json
from collections.abc import Collection, Sequence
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
from curation.memory.snapshot import Entity, Snapshot, Statement
from curation.stores.graph.layout import Layout, exists, gone
from curation.stores.graph.open_schema import (
    DERIVED_LABELS,
    LANDING_PAGE,
    MACHINERY,
    RETIRED_PROPERTIES,
    TIME_PROPERTIES,
    OpenSchema,
)
from curation.stores.graph.patch import Key
from curation.stores.graph.planner import PatchPlanner, ends
from curation.stores.graph.values import encode, plain, quoted
from curation.stores.parsing import arrow
from curation.stores.source import MemorySource
from protocols.errors import MeshError


class OpenLayout(Layout):
    name = "open"

    def __init__(self, source: MemorySource) -> None:
        super().__init__(source)
        self.schema = OpenSchema(source)

    def is_present(self, tx: ManagedTransaction) -> bool:
        # The other layouts use an entity's type as a label, and that may be "Decision".
        labels = "|".join(map(quoted, (*self.schema.labels, LANDING_PAGE)))
        others = "n:Entity OR n:__Node__ OR (n:Memory AND n.observations IS NOT NULL)"
        return exists(tx, f"MATCH (n:{labels}) WHERE NOT ({others})")

    def read(self, tx: ManagedTransaction) -> Snapshot:
        return self.schema.read(tx)

    def key_of(self, node: Node) -> Key:
        """Recognise a node by its id or text, since those properties are never renamed."""
        name = next((key for key in ("id", *self.schema.text_properties) if key in node), None)
        return Key(property=name, value=encode(node.get(name)) if name else None)

    def retire(self, planner: PatchPlanner, change: Retire) -> None:
        retired = [self._statement(planner, s) for s in dict.fromkeys(change.retired)]
        survivors = [change.survivor] if change.survivor else []
        survivor = self._statement(planner, change.survivor) if change.survivor else None
        self._absorb(planner, retired, survivor, unsaid=True)
        planner.before += [f"{s.subject}: {s.text}" for s in (*survivors, *change.retired)]
        planner.after += [f"{s.subject}: {s.text}" for s in survivors]

    def merge_entities(self, planner: PatchPlanner, change: MergeEntities) -> None:
        retired, survivor = (self._entity(planner, e) for e in (change.retired, change.survivor))
        said = [self.schema.statement(n.element_id, n.labels, n) for n in (retired, survivor)]
        if said[0] and said[0].text not in (change.retired.name, said[1] and said[1].text):
            raise MeshError(
                f"{change.retired.name!r} is a statement of its own, which a merge would lose."
            )
        self._absorb(planner, [retired], survivor, unsaid=False)
        planner.before += [change.survivor.name, change.retired.name]
        planner.after.append(change.survivor.name)

    def rename_term(self, planner: PatchPlanner, change: RenameTerm) -> None:
        schema, old, new = self.schema, change.old, change.new
        self.check_rename(
            change,
            {"key": schema.own_keys, "label": schema.own_labels, "relation_type": schema.own_types},
        )
        if change.category == "label" and old in schema.labels and new not in schema.labels:
            raise MeshError(f"The label {old!r} marks statements, and {new!r} would not.")
        if change.category == "relation_type":
            uses = len(planner.retype_edges(old, new))
        elif change.category == "label":
            nodes = _memories(planner, f"n:{quoted(old)}")
            for node in nodes:
                planner.alter(node, {}, (old, new))
            uses = len(nodes)
        else:
            nodes = _memories(planner, f"n.{quoted(old)} IS NOT NULL")
            agreed = [n for n in nodes if new not in n or encode(n[new]) == encode(n[old])]
            for node in agreed:
                planner.alter(node, {old: None, new: node[old]})
            if (uses := len(agreed)) < len(nodes):
                planner.after.append(f"{len(nodes) - uses} nodes with two values keep both keys")
        self.describe_rename(planner, change, uses)

    def link(self, planner: PatchPlanner, change: Link) -> None:
        source, target = (self._entity(planner, e) for e in (change.source, change.target))
        if planner.connect_once(source, RELATES_TO, target):
            planner.after.append(arrow(change.source.name, RELATES_TO, change.target.name))

    def gather(self, planner: PatchPlanner, change: Gather) -> None:
        found = planner.find(f"MATCH (n:{TOPIC} {{name: $name}}) RETURN n", name=change.topic)
        topic = found[0] if found else _create(planner, [TOPIC], {"name": change.topic})
        planner.names.append(change.topic)
        for member in dict.fromkeys(change.members):
            if planner.connect_once(self._entity(planner, member), RELATES_TO, topic):
                planner.after.append(arrow(member.name, RELATES_TO, change.topic))

    def add(self, planner: PatchPlanner, change: Add) -> None:
        statement, schema = change.statement, self.schema
        sources = [self._statement(planner, source) for source in dict.fromkeys(change.sources)]
        label = change.type if change.type in schema.labels else schema.labels[0]
        stated = {
            "type": None if change.type == label else change.type,
            "subject": None if statement.subject == label else statement.subject,
            "author": statement.source,
            "importance": statement.importance,
            "created_at": statement.time,
            schema.text_properties[0]: statement.text,
        }
        present = {key: value for key, value in stated.items() if value is not None}
        node = _create(planner, [label], {**change.properties, **present})
        for source in sources:
            planner.connect(node, SYNTHESIZES, source, {})
        planner.after.append(f"{statement.subject}: {statement.text}")

    def _statement(self, planner: PatchPlanner, statement: Statement) -> Node:
        for node in _at(planner, statement.id):
            now = self.schema.statement(node.element_id, node.labels, node)
            if now and (now.subject, now.text) == (statement.subject, statement.text):
                planner.need(node, *self.schema.text_properties)
                planner.names.append(str(node.get("id", statement.subject)))
                return node
        raise gone(f"{statement.subject}: {statement.text}")

    def _entity(self, planner: PatchPlanner, entity: Entity) -> Node:
        for node in _at(planner, entity.id):
            if self.schema.entity(node.element_id, node.labels, node).name == entity.name:
                planner.need(node, "name")
                planner.names.append(str(node.get("id", entity.name)))
                return node
        raise gone(f"the node {entity.name!r}.")

    def _absorb(
        self, planner: PatchPlanner, retired: Sequence[Node], survivor: Node | None, unsaid: bool
    ) -> None:
        """Delete nodes, handing their relationships and properties to the survivor."""
        edges = {edge.element_id: edge for node in retired for edge in planner.edges_at(node)}
        # By id, since the driver's nodes are equal only if one query returned them.
        group = {node.element_id for node in (*retired, survivor) if node is not None}
        moved, derived = [], []
        for edge in edges.values():
            outside = [node for node in ends(edge) if node.element_id not in group]
            machinery = [node for node in outside if node.labels & DERIVED_LABELS]
            derived += machinery
            if survivor is not None and not machinery and (outside or not unsaid):
                moved.append(edge)
            else:
                planner.disconnect(edge)
        if survivor is not None:
            planner.move_edges(moved, retired, survivor)
        _delete_unshared(planner, derived, edges)
        for node in retired:
            planner.delete(node)
        if survivor is not None:
            self._inherit(planner, retired, survivor, unsaid)

    def _inherit(
        self, planner: PatchPlanner, retired: Sequence[Node], heir: Node, unsaid: bool
    ) -> None:
        """Copy properties to the heir, setting aside any that clash or change what it says."""
        held, aside = dict(heir), []
        telling = self.schema.own_keys.union(TIME_PROPERTIES)
        for node in retired:
            skipped = {"embedding", RETIRED_PROPERTIES, unsaid and self.schema.text_property(node)}
            rest = {}
            for key in sorted(node.keys() - skipped):
                if key not in held and key not in telling:
                    held[key] = node[key]
                    planner.alter(heir, {key: node[key]})
                elif encode(held.get(key)) != encode(node[key]):
                    rest[key] = plain(node[key])
            if labels := node.labels - heir.labels:
                rest[":labels"] = sorted(labels)
            aside += node.get(RETIRED_PROPERTIES, [])
            aside += [json.dumps(rest, ensure_ascii=False)] if rest else []
        planner.append(heir, RETIRED_PROPERTIES, aside)


def _at(planner: PatchPlanner, element: str) -> list[Node]:
    return planner.find("MATCH (n) WHERE elementId(n) = $id RETURN n", id=element)


def _memories(planner: PatchPlanner, condition: str) -> list[Node]:
    return planner.find(
        f"MATCH (n) WHERE {condition} AND none(l IN labels(n) WHERE l IN $machinery) RETURN n",
        machinery=sorted(MACHINERY),
    )


def _create(planner: PatchPlanner, labels: list[str], properties: dict[str, object]) -> str:
    node_id = str(uuid4())
    key = Key(property="id", value=encode(node_id), label=labels[0], unique=True)
    stamped = {"created_at": datetime.now(UTC)} | properties | {"id": node_id}
    return planner.create(labels, stamped, key)


def _delete_unshared(planner: PatchPlanner, derived: list[Node], cut: Collection[str]) -> None:
    """Delete the embeddings and search texts that served only retired nodes."""
    doomed: dict[str, Node] = {}
    edges: dict[str, Relationship] = {}
    while derived:  # A search text can have an embedding of its own.
        node = derived.pop()
        if node.element_id not in doomed:
            doomed[node.element_id] = node
            rest = {e.element_id: e for e in planner.edges_at(node) if e.element_id not in cut}
            edges |= rest
            derived += [end for _, end in map(ends, rest.values()) if end.labels & DERIVED_LABELS]
    routes = {element: [node.element_id for node in ends(edge)] for element, edge in edges.items()}
    while shared := {
        end for start, end in routes.values() if end in doomed and start not in doomed
    }:
        doomed = {element: node for element, node in doomed.items() if element not in shared}
    for element, (start, _) in routes.items():
        if start in doomed:
            planner.disconnect(edges[element])
    for node in doomed.values():
        planner.delete(node)
