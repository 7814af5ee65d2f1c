"""What curation needs from a memory. Every call blocks, so async callers use a thread."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Protocol, cast, runtime_checkable

from curation.memory.changes import OPS, Change
from curation.memory.effects import statements_in
from curation.memory.snapshot import Snapshot
from curation.stores.registry import store_type
from curation.stores.source import MemorySource
from protocols.errors import MeshError
from protocols.model import Json, Model


class Stale(MeshError):
    """The memory no longer holds what the decision was about. Nothing was written."""


class Overwritten(Stale):
    """The change was written, and the memory's owner then saved an older copy over it."""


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

    @property
    def changes(self) -> frozenset[str]:
        """The `op` of each type of change that it can carry out."""

    def read(self) -> Snapshot: ...

    def focus(self) -> Json | None:
        """The current focus, if the memory's owner keeps one."""

    def check_writable(self) -> None:
        """Raise BadInput if the memory is read-only, so that no jury is paid in vain."""

    def plan(self, change: Change) -> Edit:
        """Work out the change against the memory as it is now, without writing. May be Stale."""

    def commit(self, stamp: Stamp, edit: Edit) -> None:
        """Write the edit atomically, keeping others' writes, or raise Stale.

        Called again after a crash, it finishes what is left and repeats nothing.
        """

    def revert(self, stamp: Stamp, edit: Edit) -> None:
        """Restore the before-image, keeping others' later writes. Repeatable, like `commit`."""

    def close(self) -> None: ...


@runtime_checkable
class FileBased(Protocol):
    """What a store adds when it has to rewrite a whole file to make one change.

    A meeting's changes are then written together. Each keeps its own edit, to be undone alone.
    """

    def rehearse(self) -> Callable[[Change], Edit]:
        """Read the memory once, and return a `plan` that sees the effect of its earlier calls."""

    def commit_all(self, edits: Sequence[Edit]) -> list[Stale | None]:
        """Commit edits in order with one write, and say of each why it failed, if it did."""

    def revert_all(self, edits: Sequence[Edit]) -> list[Stale | None]:
        """The same for `revert`. The edits come newest first."""


@dataclass
class Contents:
    """A memory being copied, as named entities, which every store can hold."""

    types: dict[str, str] = field(default_factory=dict)
    texts: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    relations: list[tuple[str, str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Backend(Protocol):
    """The functions that each type of store supplies, in the backend.py of its folder."""

    def open_store(self, source: MemorySource) -> Store: ...

    def not_copied(self, store: Store) -> list[str]:
        """Notes on what one of its stores holds that a snapshot, and so a copy, leaves out."""

    def fill(self, target: MemorySource, contents: Contents) -> None:
        """Write a copy into a new or empty memory, whole or not at all."""

    def check_edit(self, source: MemorySource, change: Change, edit: Edit) -> None:
        """Raise `checking.Mismatch` unless the edit makes exactly this change. Opens nothing."""


def backend_of(source: MemorySource, edit: Edit | None = None) -> Backend:
    """The backend for a source, or for an edit of it, which may be checked on another machine."""
    layout = source.layout
    if edit and source.is_path:
        layout = edit.image.get("layout", "memory-file")
    return cast(Backend, import_module(store_type(source.source, layout).backend))


def planned_by(planner: object) -> frozenset[str]:
    """The changes that a planner supports: it has a method named for the `op` of each."""
    return frozenset(op for op in OPS if hasattr(planner, op))


def check_sense(change: Change, planner: object) -> None:
    """Refuse a change that no memory should take, or that this planner does not support."""
    if not hasattr(planner, change.op):
        raise MeshError(f"This memory's layout cannot take a change of the type {change.op!r}.")
    effects = change.effects
    if len(effects.tenants) > 1:
        raise MeshError(f"A change cannot mix the tenants {sorted(effects.tenants)}.")
    if {each.id for each in effects.retired} & {each.id for each in statements_in(effects.kept)}:
        raise MeshError("A change cannot retire the statement that is to survive.")
    if {each.id for each in effects.retired} & {each.id for each in statements_in(effects.cited)}:
        raise MeshError("A change cannot retire a statement that it cites.")
    if any(each.read_only for each in effects.retired):
        raise MeshError("A change cannot retire a statement that is only read as context.")
    if effects.fault:
        raise MeshError(f"A change cannot {effects.fault}.")
