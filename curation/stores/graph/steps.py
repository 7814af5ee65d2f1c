"""What each step of a patch does to a subgraph. Each does all of its work or none."""

from collections import Counter

from curation.stores.graph.locked_subgraph import Copy, LockedSubgraph
from curation.stores.graph.patch import Alter, Edge, Exist, Rewire, Splice, Step
from curation.stores.graph.values import decode, encode
from curation.stores.store import Stale


def take(subgraph: LockedSubgraph, step: Step, undoing: bool) -> bool:
    """Returns False if the graph is not as the step expects."""
    match step:
        case Alter():
            return _alter(subgraph, step)
        case Exist():
            return _exist(subgraph, step)
        case Splice():
            return _splice(subgraph, step, undoing)
        case Rewire():
            return _rewire(subgraph, step, undoing)


def _alter(subgraph: LockedSubgraph, step: Alter) -> bool:
    node = subgraph.node(step.node)
    if node is None or not (
        node.has(step.before.properties) and node.labels >= {*step.before.labels}
    ):
        return False
    node.labels = node.labels - {*step.before.labels} | {*step.after.labels}
    node.update(step.after.properties)
    return True


def _exist(subgraph: LockedSubgraph, step: Exist) -> bool:
    node, shape = subgraph.node(step.node), step.shape
    if step.create:
        if node is None:  # Otherwise the owner has made the same thing meanwhile.
            subgraph.nodes[step.node] = Copy(set(shape.labels), dict(shape.properties))
        return True
    if node is None or (node.labels, node.properties) != (set(shape.labels), shape.properties):
        return False
    node.deleted = not subgraph.is_attached(step.node)
    return node.deleted


def _splice(subgraph: LockedSubgraph, step: Splice, undoing: bool) -> bool:
    node = subgraph.node(step.node)
    texts = decode(node.properties.get(step.property, "[]")) if node else None
    if node is None or not isinstance(texts, list):
        if undoing and step.action == "put":
            raise Stale(f"The node that held {step.items[0][1]!r} is no longer in the memory.")
        return False
    have, wanted = Counter(texts), Counter(text for _, text in step.items)
    if step.action == "put":
        for index, text in step.items:
            # An undo does not repeat what the owner has written again.
            if not undoing or have[text] < step.others.get(text, 0) + wanted[text]:
                texts.insert(index, text)
                have[text] += 1
    elif not undoing and wanted - have:
        return False
    elif step.action == "cut":
        for index, text in reversed(step.items):
            if have[text] > (step.others.get(text, 0) if undoing else 0):
                del texts[index if texts[index : index + 1] == [text] else texts.index(text)]
                have[text] -= 1
    if step.action != "need":
        node.update({step.property: None if step.absent and not texts else encode(texts)})
    return True


def _rewire(subgraph: LockedSubgraph, step: Rewire, undoing: bool) -> bool:
    before, after = step.before, step.after
    if after and not _has_ends(subgraph, after):
        return False
    edge = _find(subgraph, before, step.whole) if before else None
    if before and edge is None:
        # It went when the owner deleted a node that it had been moved to: bring it back.
        orphaned = undoing and step.whole and not _has_ends(subgraph, before)
        if not orphaned:
            return False
    if edge and before and after and _route(before) == _route(after):
        edge.update(after.properties)
        return True
    if after:
        moved = Copy({after.type}, dict(edge.properties) if edge else {})
        moved.update(after.properties)
        subgraph.edges[after.start, after.end].append(moved)
    if edge:
        edge.deleted = True
    return True


def _route(edge: Edge) -> tuple[str, str, str]:
    return edge.start, edge.type, edge.end


def _has_ends(subgraph: LockedSubgraph, edge: Edge) -> bool:
    return bool(subgraph.node(edge.start) and subgraph.node(edge.end))


def _find(subgraph: LockedSubgraph, edge: Edge, whole: bool) -> Copy | None:
    for copy in subgraph.edges[edge.start, edge.end]:
        same = copy.properties == edge.properties if whole else copy.has(edge.properties)
        if same and edge.type in copy.labels and not copy.deleted:
            return copy
    return None
