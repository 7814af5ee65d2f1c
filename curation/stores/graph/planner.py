"""Collects the steps of a patch, and the lines that tell a person what they do."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal
from uuid import uuid4

from neo4j import ManagedTransaction
from neo4j.graph import Node, Relationship

from curation.memory.snapshot import Statement
from curation.stores.graph.patch import (
    NEW,
    Alter,
    Edge,
    Exist,
    Key,
    Patch,
    Rewire,
    Shape,
    Splice,
    Step,
)
from curation.stores.graph.values import encode, encode_all, quoted
from curation.stores.store import Edit, Stale

BATCH = 1000


def ends(edge: Relationship) -> tuple[Node, Node]:
    start, end = edge.nodes
    assert start is not None and end is not None
    return start, end


def _identity(edge: Edge) -> tuple[object, ...]:
    return edge.start, edge.type, edge.end, frozenset(edge.properties.items())


class PatchPlanner:
    def __init__(self, tx: ManagedTransaction, key_of: Callable[[Node], Key]) -> None:
        self.tx = tx
        self.key_of = key_of
        self.before: list[str] = []
        self.after: list[str] = []
        self.names: list[str] = []
        self.in_batches = False
        self._keys: dict[str, Key] = {}
        self._steps: list[Step] = []
        self._changes = 0

    def edit(self, *, only_checks: bool = False) -> Edit:
        if not (self._changes or only_checks):
            raise Stale("The memory has nothing left to change for this decision.")
        patch = Patch(
            keys=self._keys,
            steps=tuple(self._steps),
            batch=BATCH if self.in_batches else None,
            names=tuple(dict.fromkeys(self.names)),
        )
        return Edit(before=tuple(self.before), after=tuple(self.after), image=patch.to_json())

    def find(self, query: str, **parameters: Any) -> list[Any]:
        """The first column of each row. Return a relationship's ends after it, to load them."""
        return [row[0] for row in self.tx.run(query, parameters)]

    def edges_at(self, node: Node) -> list[Relationship]:
        query = "MATCH (n)-[r]-(m) WHERE elementId(n) = $id RETURN DISTINCT r, n, m"
        return self.find(query, id=node.element_id)

    def handle(self, node: Node | str) -> str:
        if isinstance(node, str):
            return node
        if node.element_id not in self._keys:
            self._keys[node.element_id] = self.key_of(node)
        return node.element_id

    def refine_key(self, node: Node, **fields: object) -> None:
        handle = self.handle(node)
        self._keys[handle] = self._keys[handle].model_copy(update=fields)

    def _add(self, step: Step, changes: bool = True) -> None:
        self._steps.append(step)
        self._changes += changes

    def need(self, node: Node, *properties: str) -> None:
        shape = Shape(properties={name: encode(node.get(name)) for name in properties})
        self._add(Alter(node=self.handle(node), before=shape, after=shape), changes=False)

    def alter(
        self, node: Node, values: Mapping[str, object], relabel: tuple[str, str] | None = None
    ) -> None:
        """Set properties, removing those that are None, and trade one label for another."""
        old = tuple(label for label in relabel or () if label in node.labels)
        before = Shape(labels=old, properties={name: encode(node.get(name)) for name in values})
        after = Shape(labels=relabel[1:] if relabel else (), properties=encode_all(values))
        self._add(Alter(node=self.handle(node), before=before, after=after))

    def create(self, labels: Iterable[str], properties: Mapping[str, object], key: Key) -> str:
        handle = f"{NEW}{uuid4()}"
        self._keys[handle] = key
        present = {name: value for name, value in properties.items() if value is not None}
        shape = Shape(labels=tuple(labels), properties=encode_all(present))
        self._add(Exist(node=handle, shape=shape, create=True))
        return handle

    def delete(self, node: Node, **altered: object) -> None:
        shape = Shape(labels=tuple(sorted(node.labels)), properties=encode_all({**node, **altered}))
        self._add(Exist(node=self.handle(node), shape=shape, create=False))

    def append(
        self, node: Node | str, name: str, texts: Sequence[str], at: int | None = None
    ) -> None:
        held = [] if isinstance(node, str) else node.get(name)
        items = tuple(enumerate(texts, len(held or ()) if at is None else at))
        self._splice(node, name, "put", items, held or (), absent=held is None)

    def add_mark(self, node: Node, name: str, text: str) -> None:
        """Append to a list of ours, which goes with its last item in whatever order they go."""
        held = node.get(name)
        self._splice(node, name, "put", ((len(held or ()), text),), held or (), absent=held != [])

    def cut(self, node: Node, name: str, indexes: Iterable[int]) -> None:
        chosen = set(indexes)
        items = tuple((index, node[name][index]) for index in sorted(chosen))
        rest = [text for index, text in enumerate(node[name]) if index not in chosen]
        self._splice(node, name, "cut", items, rest)

    def need_item(self, node: Node, name: str, text: str) -> None:
        self._splice(node, name, "need", ((0, text),), ())

    def _splice(
        self,
        node: Node | str,
        name: str,
        action: Literal["put", "cut", "need"],
        items: tuple[tuple[int, str], ...],
        rest: Sequence[str],
        absent: bool = False,
    ) -> None:
        if items:
            counts = Counter(rest)
            others = {text: counts[text] for _, text in items if counts[text]}
            step = Splice(
                node=self.handle(node),
                property=name,
                action=action,
                items=items,
                others=others,
                absent=absent,
            )
            self._add(step, changes=action != "need")

    def connect(
        self, start: Node | str, name: str, end: Node | str, properties: Mapping[str, object]
    ) -> None:
        edge = Edge(
            start=self.handle(start),
            type=name,
            end=self.handle(end),
            properties=encode_all(properties),
        )
        self._add(Rewire(before=None, after=edge))

    def describe(self, going: Iterable[Statement], coming: Iterable[Statement]) -> None:
        self.before += [f"{each.subject}: {each.text}" for each in going]
        self.after += [f"{each.subject}: {each.text}" for each in coming]

    def connect_once(self, start: Node | str, name: str, end: Node | str) -> bool:
        """Connect two nodes unless they are one, or are so connected already."""
        query = (
            f"MATCH (a)-[r:{quoted(name)}]->(b) WHERE elementId(a) = $a AND elementId(b) = $b "
            "RETURN r LIMIT 1"
        )
        a, b = self.handle(start), self.handle(end)
        stored = not (a.startswith(NEW) or b.startswith(NEW))
        if a == b or (stored and self.find(query, a=a, b=b)):
            return False
        self.connect(a, name, b, {})
        return True

    def disconnect(self, edge: Relationship) -> None:
        self._add(Rewire(before=self._edge(edge, edge), after=None))

    def alter_edge(self, edge: Relationship, same: Iterable[str], **values: object) -> None:
        """Set properties of a relationship that is known by those in `same`, or only check it."""
        before = self._edge(edge, {name: edge.get(name) for name in (*same, *values)})
        after = before.model_copy(update={"properties": before.properties | encode_all(values)})
        self._add(Rewire(before=before, after=after, whole=False), changes=bool(values))

    def move_edges(
        self, edges: Iterable[Relationship], old: Sequence[Node], new: Node | str
    ) -> None:
        """Move the ends at `old` to `new`. One that would repeat another in full is dropped."""
        held = [] if isinstance(new, str) else self.edges_at(new)
        existing = {_identity(self._edge(edge, edge)) for edge in held}
        handles = dict.fromkeys((self.handle(node) for node in old), self.handle(new))
        copied = {self._keys[handle].value for handle in handles if self._keys[handle].unique}
        for edge in edges:
            before = self._edge(edge, edge)
            start, end = (handles.get(node, node) for node in (before.start, before.end))
            # Graphiti repeats the ends' keys in properties such as `source_node_uuid`.
            properties = {
                name: self._keys[self.handle(new)].value
                if name.endswith("_uuid") and v in copied
                else v
                for name, v in before.properties.items()
            }
            after = Edge(start=start, type=edge.type, end=end, properties=properties)
            if _identity(after) in existing:
                self._add(Rewire(before=after, after=after), changes=False)
                self.disconnect(edge)
            else:
                self._add(Rewire(before=before, after=after))

    def retype_edges(self, old: str, new: str, end_label: str | None = None) -> list[Relationship]:
        """Give relationships another type. One that would repeat another in full is dropped."""
        label = f":{quoted(end_label)}" if end_label else ""
        match = "MATCH (a{0})-[r:{1}]->(b{0}) RETURN r, a, b".format
        existing = {
            _identity(self._edge(edge, edge)) for edge in self.find(match(label, quoted(new)))
        }
        edges = self.find(match(label, quoted(old)))
        for edge in edges:
            before = self._edge(edge, edge)
            after = before.model_copy(update={"type": new})
            repeats = _identity(after) in existing
            self._add(Rewire(before=before, after=None if repeats else after))
        return edges

    def _edge(self, edge: Relationship, properties: Mapping[str, object]) -> Edge:
        start, end = map(self.handle, ends(edge))
        return Edge(start=start, type=edge.type, end=end, properties=encode_all(properties))
