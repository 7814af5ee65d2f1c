"""What a memory holds, in terms that are the same for every layout."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

from pydantic import Field

if TYPE_CHECKING:
    from curation.memory.index import Index

T = TypeVar("T")

OUTDATED = "It rests on a statement that was superseded."

TermCategory = Literal["key", "label", "entity_type", "relation_type"]
Sparse = Annotated[T, Field(exclude_if=lambda value: value is None or value in ("", (), False))]
"""A field that is left out of JSON while it is empty, so that older documents keep their form."""
_Position = Annotated[int | None, Field(exclude_if=lambda value: value is None)]


@dataclass(frozen=True, slots=True)
class Dispute:
    """The mark that a jury's doubt leaves on a statement."""

    reason: str
    evidence: tuple[str, ...] = ()
    """The texts of the statements that refute it. With none, it was asserted on no evidence."""
    rests_on: tuple[str, ...] = ()
    """The texts of the doubted or outdated claims that it builds on, if it is not one itself."""
    decision: str = ""
    """The id of the decision that made the mark, by which a person settles it."""
    upheld_by: str | None = None
    """The person who looked at the doubt and agreed with it."""

    @property
    def awaits_a_person(self) -> bool:
        """Whether it is a doubt in the review queue, which no jury may settle by removing it."""
        return self.upheld_by is None and self.reason != OUTDATED


@dataclass(frozen=True, slots=True)
class Statement:
    """One remembered fact.

    `id` is the store's own handle. It is unique within a snapshot, and the same in the next
    snapshot unless the statement changed. Statements are compared only within one `tenant`.
    `time` is when it was recorded, with a time zone, if the store knows.

    The fields from `location` on can change while the statement does not, so equality ignores
    them: a remembered change stays the same change when its neighbours move.
    """

    id: str
    subject: str
    text: str
    tenant: str = ""
    time: datetime | None = None
    source: str | None = None
    importance: float | None = None
    entities: tuple[str, ...] = ()
    """Ids of the entities that hold the statement, or that it joins."""
    context: Sparse[tuple[str, ...]] = ()
    """The headings and parent items that it stands under, outermost first."""
    location: Sparse[str] = field(default="", compare=False)
    """Where a person finds it, such as "notes/api.md:12"."""
    position: _Position = field(default=None, compare=False)
    """Its place under its subject, from 0, only where the owner only appends: higher is later."""
    first_seen: Sparse[datetime | None] = field(default=None, compare=False)
    """When a meeting first found it in the memory."""
    disputed: Sparse[Dispute | None] = field(default=None, compare=False)
    read_only: Sparse[bool] = field(default=False, compare=False)
    """It is context: another statement can be retired for it, but it is never edited."""
    signpost: Sparse[bool] = field(default=False, compare=False)
    """It only leads to others, as an index line or a bare label does: nothing is retired for it."""
    under_label: Sparse[bool] = field(default=False, compare=False)
    """Its subject is only a node's label, which does not say what it is about."""


@dataclass(frozen=True, slots=True)
class Entity:
    """A node of the graph. In an open schema, a statement's own node is one too."""

    id: str
    name: str
    type: str = ""
    tenant: str = ""


@dataclass(frozen=True, slots=True)
class Relation:
    """An edge between entity ids. In a file, an end may name an entity that does not exist."""

    source: str
    target: str
    type: str
    tenant: str = ""


@dataclass(frozen=True, slots=True)
class Term:
    """A word of the memory's vocabulary, with how often and a few examples of how it is used."""

    category: TermCategory
    name: str
    uses: int
    examples: tuple[str, ...] = ()
    tenant: str = ""
    load_bearing: bool = False
    """The store finds statements or their times by it, so it outlives its synonyms."""


@dataclass(frozen=True, slots=True)
class Skipped:
    """Things of one sort that a read left out, so that nothing is passed over in silence."""

    what: str
    """Words that follow the count, such as `line(s) with the type "entitty"`."""
    count: int
    remedy: str = ""
    """A sentence that names the setting or the edit which would include them."""
    where: tuple[str, ...] = ()
    """The first few places, such as "line 12"."""

    def __str__(self) -> str:
        more = ", …" if self.count > len(self.where) else ""
        places = f" ({', '.join(self.where)}{more})" if self.where else ""
        return f"Skipped {self.count} {self.what}{places}. {self.remedy}".strip()


@dataclass(slots=True)
class Snapshot:
    """A memory as one read found it, without retired statements or the owner's machinery."""

    statements: list[Statement] = field(default_factory=list)
    entities: list[Entity] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    terms: list[Term] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    index: "Index | None" = None
    """Only a memory that is made of linked files has one."""
