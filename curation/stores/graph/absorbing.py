"""Removing nodes from an open schema, and what passes from them to the node that stays."""

import json
from collections.abc import Collection, Sequence

from neo4j.graph import Node, Relationship

from curation.stores.fields import is_owner_key, is_time_key
from curation.stores.graph.marks import LEADS_TO, MARK_KEYS, RESTS_ON
from curation.stores.graph.open_schema import DERIVED_LABELS, RETIRED_PROPERTIES, OpenSchema
from curation.stores.graph.planner import PatchPlanner, ends
from curation.stores.graph.values import encode, plain


def absorb(
    planner: PatchPlanner,
    retired: Sequence[Node],
    heir: Node | str | None,
    *,
    keep_between: bool = False,
    reworded: Sequence[Node] = (),
) -> None:
    """Delete nodes, and hand their relationships to the heir, if there is one.

    The `reworded` nodes stay, but lose the embeddings and search texts of what they said.
    """
    edges = {edge.element_id: edge for node in retired for edge in planner.edges_at(node)}
    for edge in (edge for node in reworded for edge in planner.edges_at(node)):
        if ends(edge)[1].labels & DERIVED_LABELS:
            edges[edge.element_id] = edge
    # By id, since the driver's nodes are equal only if one query returned them.
    group = {planner.handle(node) for node in (*retired, heir) if node is not None}
    moved, derived = [], []
    for edge in edges.values():
        outside = [node for node in ends(edge) if node.element_id not in group]
        machinery = [node for node in outside if node.labels & DERIVED_LABELS]
        derived += machinery
        if heir is not None and not machinery and (outside or keep_between):
            moved.append(edge)
        else:
            planner.disconnect(edge)
    if heir is not None:
        planner.move_edges(moved, retired, heir)
    _delete_unshared(planner, derived, edges)
    for node in retired:
        planner.delete(node)


def inherit(
    planner: PatchPlanner, schema: OpenSchema, retired: Sequence[Node], heir: Node, unsaid: bool
) -> None:
    """Copy properties to the heir, setting aside any that clash or change what it says.

    With `unsaid`, the retired nodes' own text is dropped.
    """
    held, aside = dict(heir), []
    telling = schema.own_keys.difference(MARK_KEYS)
    for node in retired:
        skipped = {"embedding", RETIRED_PROPERTIES, unsaid and schema.text_property(node)}
        rest = {}
        for key in sorted(node.keys() - skipped):
            if not (key in held or key in telling or is_time_key(key) or is_owner_key(key)):
                held[key] = node[key]
                planner.alter(heir, {key: node[key]})
            elif encode(held.get(key)) != encode(node[key]):
                rest[key] = plain(node[key])
        if labels := node.labels - heir.labels:
            rest[":labels"] = sorted(labels)
        aside += node.get(RETIRED_PROPERTIES, [])
        aside += [json.dumps(rest, ensure_ascii=False)] if rest else []
    planner.append(heir, RETIRED_PROPERTIES, aside)


def resting_on(
    planner: PatchPlanner, node: Node, spared: Collection[str]
) -> list[tuple[Node, Relationship]]:
    """The nodes that rest on this one, directly or through others, each with its link."""
    found: list[tuple[Node, Relationship]] = []
    seen, reached = {node.element_id, *spared}, [node]
    while reached:
        base = reached.pop()
        for edge in planner.edges_at(base):
            upper, lower = ends(edge)[:: -1 if edge.type.upper() in LEADS_TO else 1]
            rests = edge.type.upper() in (*RESTS_ON, *LEADS_TO)
            if rests and lower.element_id == base.element_id and upper.element_id not in seen:
                seen.add(upper.element_id)
                reached.append(upper)
                found.append((upper, edge))
    return found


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
