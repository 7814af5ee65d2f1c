"""The part of a graph that some steps touch: locked, copied into memory, and written back."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from neo4j import ManagedTransaction

from curation.stores.graph.patch import NEW, Exist, Key, Step, edges_of, nodes_of
from curation.stores.graph.values import Properties, decode, decode_all, encode_all, quoted

# Writing is the only way to take a lock. The property never outlives its statement.
_LOCK = "SET x.meshLock = true REMOVE x.meshLock"
_NODES = "UNWIND $rows AS row MATCH (x) WHERE elementId(x) = row.element"
_EDGES = "UNWIND $rows AS row MATCH ()-[x]->() WHERE elementId(x) = row.element"
_ENDS = (
    "UNWIND $rows AS row MATCH (a) WHERE elementId(a) = row.start "
    "MATCH (b) WHERE elementId(b) = row.end"
)


@dataclass(eq=False)
class Copy:
    """A node, or a relationship whose one label is its type. `element` is None until stored."""

    labels: set[str]
    properties: Properties
    element: str | None = None
    deleted: bool = False
    stored_labels: set[str] = field(init=False)
    stored_properties: Properties = field(init=False)

    def __post_init__(self) -> None:
        self.stored_labels, self.stored_properties = set(self.labels), dict(self.properties)

    def has(self, properties: Properties) -> bool:
        return all(self.properties.get(key) == value for key, value in properties.items())

    def update(self, properties: Properties) -> None:
        merged = self.properties | properties
        self.properties = {key: value for key, value in merged.items() if value is not None}

    def changes(self) -> dict[str, Any]:
        old, new = self.stored_properties, self.properties
        return {k: decode(new.get(k)) for k in old.keys() | new if old.get(k) != new.get(k)}


class LockedSubgraph:
    def __init__(
        self, tx: ManagedTransaction, keys: dict[str, Key], steps: list[Step], undoing: bool
    ) -> None:
        self._tx = tx
        self.keys = {node: keys[node] for step in steps for node in nodes_of(step)}
        self.nodes: dict[str, Copy] = {}
        self.edges: dict[tuple[str, str], list[Copy]] = defaultdict(list)
        created = {s.node for s in steps if isinstance(s, Exist) and s.create}
        sought = {h: key for h, key in self.keys.items() if key.unique or h not in created}
        self._load_nodes({h: h for h in sought if not h.startswith(NEW)})
        # A node that an undo brought back has a new element id.
        lost = {h: k for h, k in sought.items() if h not in self.nodes and (k.unique or undoing)}
        self._load_nodes(self._search(lost))
        self._load_edges(steps)

    def node(self, handle: str) -> Copy | None:
        node = self.nodes.get(handle)
        return None if node is None or node.deleted else node

    def is_attached(self, handle: str) -> bool:
        touching = (edges for ends, edges in self.edges.items() if handle in ends)
        return any(not edge.deleted for edges in touching for edge in edges)

    def _run(self, query: str, rows: list[dict[str, Any]]) -> list[Any]:
        return list(self._tx.run(query, rows=rows)) if rows else []

    def _load_nodes(self, handles: dict[str, str]) -> None:
        rows = [{"element": element} for element in sorted(handles)]
        self._run(f"{_NODES} {_LOCK}", rows)
        for (found,) in self._run(f"{_NODES} RETURN x", rows):
            node = Copy(set(found.labels), encode_all(found), found.element_id)
            key = self.keys[handles[found.element_id]]
            labelled = key.label is None or key.label in node.labels
            if labelled and key.fits(node.properties):
                self.nodes[handles[found.element_id]] = node

    def _search(self, lost: dict[str, Key]) -> dict[str, str]:
        """Handles by element id, for each key that exactly one unclaimed node has."""
        claimed = {node.element for node in self.nodes.values()}
        groups: dict[tuple[str | None, str], dict[str, list[str]]] = defaultdict(dict)
        for handle, key in lost.items():
            for value in filter(None, (key.value, key.altered)) if key.property else ():
                groups[key.label, key.property or ""].setdefault(value, []).append(handle)
        found: dict[str, list[str]] = defaultdict(list)
        for (label, name), handles in groups.items():
            pattern = f"(x:{quoted(label)})" if label else "(x)"
            query = f"MATCH {pattern} WHERE x.{quoted(name)} IN $values RETURN x"
            for (node,) in self._tx.run(query, values=[decode(v) for v in handles]):
                properties = encode_all(node)
                for handle in handles.get(properties[name] or "", ()):
                    if node.element_id not in claimed and lost[handle].fits(properties):
                        found[handle].append(node.element_id)
        return {elements[0]: handle for handle, elements in found.items() if len(elements) == 1}

    def _load_edges(self, steps: list[Step]) -> None:
        elements = {handle: node.element for handle, node in self.nodes.items()}
        pairs = {(edge.start, edge.end) for step in steps for edge in edges_of(step)}
        doomed = {s.node for s in steps if isinstance(s, Exist) and not s.create}
        found = self._run(
            f"{_ENDS} MATCH (a)-[r]->(b) RETURN elementId(r)",
            [{"start": elements.get(start), "end": elements.get(end)} for start, end in pairs],
        ) + self._run(
            f"{_NODES} MATCH (x)-[r]-() RETURN elementId(r)",
            [{"element": elements.get(handle)} for handle in doomed],
        )
        rows = [{"element": element} for element in sorted({row[0] for row in found})]
        self._run(f"{_EDGES} {_LOCK}", rows)
        handles = {element: handle for handle, element in elements.items()}
        for (edge,) in self._run(f"{_EDGES} RETURN x", rows):
            start, end = (handles.get(node.element_id, "") for node in edge.nodes)
            self.edges[start, end].append(Copy({edge.type}, encode_all(edge), edge.element_id))

    def save(self) -> None:
        """Write back what differs. Removals go first, to free any value that must be unique."""
        nodes = list(self.nodes.values())
        edges = [edge for between in self.edges.values() for edge in between]
        for match, copies in ((_EDGES, edges), (_NODES, nodes)):
            stored = [copy for copy in copies if copy.element]
            self._run(f"{match} DELETE x", [{"element": c.element} for c in stored if c.deleted])
            rows = [{"element": c.element, "set": c.changes()} for c in stored if not c.deleted]
            self._run(f"{match} SET x += row.set", [row for row in rows if row["set"]])
        self._save_labels([node for node in nodes if node.element and not node.deleted])
        for node in nodes:
            if not (node.element or node.deleted):
                labels = "".join(f":{quoted(label)}" for label in sorted(node.labels))
                query = f"CREATE (x{labels}) SET x = $set RETURN elementId(x)"
                node.element = self._tx.run(query, set=decode_all(node.properties)).value()[0]
        self._save_new_edges()

    def _save_labels(self, nodes: list[Copy]) -> None:
        rows: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
        for node in nodes:
            for label in node.labels ^ node.stored_labels:
                verb = "SET" if label in node.labels else "REMOVE"
                rows[verb, label].append({"element": node.element})
        for (verb, label), group in sorted(rows.items()):
            self._run(f"{_NODES} {verb} x:{quoted(label)}", group)

    def _save_new_edges(self) -> None:
        rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for (start, end), edges in self.edges.items():
            for edge in edges:
                if not (edge.element or edge.deleted):
                    ends = {"start": self.nodes[start].element, "end": self.nodes[end].element}
                    rows[min(edge.labels)].append(ends | {"set": decode_all(edge.properties)})
        for name, group in rows.items():
            self._run(f"{_ENDS} CREATE (a)-[r:{quoted(name)}]->(b) SET r = row.set", group)
