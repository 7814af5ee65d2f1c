"""What a kind of motion must supply."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from curation.inference.embedding import Embedder
from curation.kinds.case import Case
from curation.lineage.absorbed import Lineage
from curation.memory.changes import OPS, Change
from curation.memory.snapshot import Snapshot
from protocols.motions import Motion

Progress = Callable[[str, int, int], None]
"""Takes a step's name, how much of it is done, and its total."""


@dataclass(frozen=True)
class Survey:
    """What nomination works from."""

    snapshot: Snapshot
    layout: str
    embedder: Embedder
    lineage: Lineage
    applied: tuple[Change, ...] = ()
    """The changes made to this memory so far, oldest first."""
    index_dir: Path | None = None
    progress: Progress | None = None
    changes: frozenset[str] = frozenset(OPS)
    """The `op` of each type of change that the store can carry out."""


@dataclass(frozen=True, slots=True)
class Nominee:
    """A case that is built only when it is wanted: a large memory has far more than a docket."""

    value: float
    fingerprint: str
    case: Callable[[], Case]
    converse: str | None = None
    """The fingerprint that the question has when its two names are the other way round."""
    subject: str = ""
    """What it is about, so that no one subject takes the whole docket."""

    @classmethod
    def of(cls, case: Case, converse: str | None = None) -> "Nominee":
        subject = case.statements[0].subject if case.statements else ""
        return cls(case.value, case.fingerprint, lambda: case, converse, subject)


@dataclass(frozen=True)
class Kind:
    name: str
    nominate: Callable[[Survey], list[Nominee]]
    """Blocking, and the same for the same memory."""
    veto: Callable[[Change, Collection[str]], str | None]
    """Why a change must not be made whatever the jury says, given the verdicts that back it."""
    by_default: bool = True
    complete: Callable[[Case, Motion], Case] | None = None
    """For a drafted case: fills in its changes from the words that the juror proposed."""
    finish: Callable[[Change, Survey], Change] | None = None
    """Blocking. Adds to a carried change what only the memory as it now stands can tell."""
    plain_from: float = 1.0
    """The value from which a nominee is heard even where jurors read. They find the rest."""
