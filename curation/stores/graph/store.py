"""The store for Neo4j: it finds the layout, and writes each patch with its decision."""

from contextlib import suppress
from functools import partial

from neo4j import ManagedTransaction
from neo4j.exceptions import ClientError, TransientError

from curation.memory.changes import Change
from curation.memory.snapshot import Snapshot
from curation.stores.graph.connection import Connection
from curation.stores.graph.graphiti import Graphiti
from curation.stores.graph.layout import DECISION, Layout, exists
from curation.stores.graph.locked_subgraph import LockedSubgraph
from curation.stores.graph.named_entities import NamedEntities
from curation.stores.graph.open_layout import OpenLayout
from curation.stores.graph.open_schema import read_focus
from curation.stores.graph.patch import Patch
from curation.stores.graph.steps import take
from curation.stores.source import MemorySource
from curation.stores.store import Edit, Stale, Stamp, planned_by
from protocols.errors import BadInput, MeshError, Unavailable
from protocols.model import Json

LAYOUTS: dict[str, type[Layout]] = {
    layout.name: layout for layout in (NamedEntities, OpenLayout, Graphiti)
}

_DECISION = f"(d:{DECISION} {{decisionId: $id}})"


class GraphStore:
    def __init__(self, source: MemorySource) -> None:
        if source.layout is not None and source.layout not in LAYOUTS:
            raise BadInput(
                f"Unknown layout {source.layout!r} for {source.source}: "
                f"choose from {', '.join(LAYOUTS)}."
            )
        self.connection = Connection(source)
        self.address = self.connection.address
        self._constrained = False
        try:
            self._layout = self.connection.read(partial(self._find_layout, source))
        except MeshError:
            self.close()
            raise
        self.layout = self._layout.name
        self.changes = planned_by(self._layout)

    def read(self) -> Snapshot:
        return self.connection.read(self._layout.read)

    def focus(self) -> Json | None:
        """The current focus that an open schema keeps on its landing page, if it has one."""
        return self.connection.read(read_focus)

    def check_writable(self) -> None:
        try:
            with self.connection.session() as session, session.begin_transaction() as tx:
                tx.run("CREATE ()").consume()
                tx.rollback()
        except Unavailable:
            raise
        except MeshError as error:
            raise BadInput(f"Cannot write the memory {self.address}. {error}") from None

    def plan(self, change: Change) -> Edit:
        return self.connection.read(lambda tx: self._layout.plan(tx, change))

    def commit(self, stamp: Stamp, edit: Edit) -> None:
        patch = Patch.model_validate(edit.image)
        self._constrain_decisions()
        while self.connection.write(lambda tx: _commit_batch(tx, stamp, patch)):
            pass

    def revert(self, stamp: Stamp, edit: Edit) -> None:
        patch = Patch.model_validate(edit.image)
        while self.connection.write(lambda tx: _revert_batch(tx, stamp, patch)):
            pass

    def close(self) -> None:
        self.connection.close()

    def _find_layout(self, source: MemorySource, tx: ManagedTransaction) -> Layout:
        if source.layout == OpenLayout.name or (
            source.layout is None and (source.labels or source.text_properties)
        ):
            return OpenLayout(source)
        if not exists(tx, f"MATCH (n) WHERE NOT n:{DECISION}"):
            return LAYOUTS[source.layout or NamedEntities.name](source)
        present = [name for name, layout in LAYOUTS.items() if layout(source).is_present(tx)]
        chosen = [name for name in present if source.layout in (None, name)]
        if len(chosen) == 1:
            return LAYOUTS[chosen[0]](source)
        if chosen:
            raise BadInput(
                f"{self.address} mixes the layouts {' and '.join(chosen)}. "
                "Set the memory's layout to the one to curate."
            )
        labels = tx.run("CALL db.labels() YIELD label RETURN label ORDER BY label LIMIT 12").value()
        fault = (
            f"is not in the {source.layout} layout" if source.layout else "has an unknown layout"
        )
        raise BadInput(
            f"{self.address} {fault} (labels: {', '.join(labels) or 'none'}). If its statements "
            'are nodes, set the memory\'s layout to "open", with its labels and text_properties.'
        )

    def _constrain_decisions(self) -> None:
        """Make finding a decision quick, and creating it twice impossible."""
        if not self._constrained:
            # A user who may not change the schema can still curate.
            with self.connection.session() as session, suppress(ClientError, TransientError):
                session.run(
                    f"CREATE CONSTRAINT curation_decision_id IF NOT EXISTS FOR (d:{DECISION}) "
                    "REQUIRE d.decisionId IS UNIQUE"
                ).consume()
            self._constrained = True


def _commit_batch(tx: ManagedTransaction, stamp: Stamp, patch: Patch) -> bool:
    """Write the next batch with the count of those written. Returns whether more remain."""
    done, skipped = tx.run(
        f"MERGE {_DECISION} ON CREATE SET d += $stamp, d.batches = 0, d.skipped = [] "
        "SET d.batches = d.batches + 0 RETURN d.batches, d.skipped",
        id=stamp.decision_id,
        stamp=stamp.to_json() | {"about": list(patch.names)},
    ).single(strict=True)
    batches = patch.batches()
    if done >= len(batches):
        return False
    subgraph = LockedSubgraph(
        tx, patch.keys, [patch.steps[i] for i in batches[done]], undoing=False
    )
    failed = [i for i in batches[done] if not take(subgraph, patch.steps[i], undoing=False)]
    if failed and (patch.batch is None or len(failed) == len(patch.steps)):
        raise Stale(f"The memory has changed at {', '.join(patch.names[:5])} since it was read.")
    subgraph.save()
    more: bool = done + 1 < len(batches)
    _record(tx, stamp, "applying" if more else "applied", done + 1, skipped + failed)
    return more


def _revert_batch(tx: ManagedTransaction, stamp: Stamp, patch: Patch) -> bool:
    rows = tx.run(
        f"MATCH {_DECISION} SET d.batches = d.batches + 0 RETURN d.batches, d.skipped",
        id=stamp.decision_id,
    ).values()
    done, skipped = rows[0] if rows else (0, [])
    if not done:
        return False
    batch = patch.batches()[done - 1]
    steps = [patch.steps[i].inverse() for i in sorted(set(batch) - set(skipped), reverse=True)]
    subgraph = LockedSubgraph(tx, patch.keys, steps, undoing=True)
    for step in steps:
        take(subgraph, step, undoing=True)  # What others have changed since stays as they left it.
    subgraph.save()
    more: bool = done > 1
    earlier = [i for i in skipped if i < batch.start]
    _record(tx, stamp, "undoing" if more else "undone", done - 1, earlier)
    return more


def _record(
    tx: ManagedTransaction, stamp: Stamp, status: str, batches: int, skipped: list[int]
) -> None:
    tx.run(
        f"MATCH {_DECISION} SET d += $state, d.changedAt = datetime()",
        id=stamp.decision_id,
        state={"status": status, "batches": batches, "skipped": skipped},
    ).consume()
