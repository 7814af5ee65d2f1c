"""What curation needs from a memory. Every call blocks, so async callers use a thread."""

from typing import Protocol

from curation.changes import Change
from curation.memory import Snapshot
from protocols.errors import MeshError
from protocols.model import Json, Model


class Stale(MeshError):
    """The memory no longer holds what the decision was about. Nothing was written."""


class Edit(Model):
    """A change worked out against one store. It enters the ledger before the store is written."""

    before: tuple[str, ...]
    """The affected part of the memory as lines for a person to read."""
    after: tuple[str, ...]
    image: Json
    """The store's own exact before-image and expected result, as plain JSON."""


class Stamp(Model):
    """The decision behind a write. A Neo4j store keeps it as a `CurationDecision` node."""

    decision_id: str
    meeting_id: str
    kind: str
    verdict: str
    jurors: tuple[str, ...] = ()


class Store(Protocol):
    @property
    def address(self) -> str:
        """Names this memory for good: a resolved path, or a URI and database with no password."""

    @property
    def layout(self) -> str: ...

    def read(self) -> Snapshot: ...

    def plan(self, change: Change) -> Edit:
        """Work out the change against the memory as it is now, without writing. May be Stale."""

    def commit(self, stamp: Stamp, edit: Edit) -> None:
        """Write the edit atomically, keeping others' writes, or raise Stale.

        Called again after a crash, it finishes what is left and repeats nothing.
        """

    def revert(self, stamp: Stamp, edit: Edit) -> None:
        """Restore the before-image, keeping others' later writes. Repeatable, like `commit`."""

    def close(self) -> None: ...
