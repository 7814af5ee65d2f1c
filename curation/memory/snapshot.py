"""What a memory holds, in terms that are the same for every layout."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

TermCategory = Literal["key", "label", "entity_type", "relation_type"]


@dataclass(frozen=True, slots=True)
class Statement:
    """One remembered fact.

    `id` is the store's own handle. It is unique within a snapshot, and the same in the next
    snapshot unless the statement changed. Statements are compared only within one `subject`
    and one `tenant`. `time` is when it was recorded, with a time zone, if the store knows.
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


@dataclass(slots=True)
class Snapshot:
    """A memory as one read found it, without retired statements or the owner's machinery."""

    statements: list[Statement] = field(default_factory=list)
    entities: list[Entity] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    terms: list[Term] = field(default_factory=list)
