"""What a decision can do to a memory, whatever its layout."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from curation.memory.snapshot import Entity, Relation, Statement, TermCategory
from protocols.model import Model


class Retire(Model):
    """Remove statements. It is stale if any of them, or the survivor, has changed."""

    op: Literal["retire"] = "retire"
    retired: tuple[Statement, ...]
    survivor: Statement | None = None


class MergeEntities(Model):
    """Move every statement and relationship of one entity to another, and drop its name."""

    op: Literal["merge_entities"] = "merge_entities"
    retired: Entity
    survivor: Entity
    relation_types: tuple[str, ...] = ()
    """Of the relationships that move. It tells which renames bear on undoing the merge."""


class RenameTerm(Model):
    """Use `new` wherever `old` is used. A node holding both with different values keeps both."""

    op: Literal["rename_term"] = "rename_term"
    category: TermCategory
    old: str
    new: str
    tenant: str = ""


class Link(Model):
    op: Literal["link"] = "link"
    source: Entity
    target: Entity


class Gather(Model):
    """Create a topic and link its members to it."""

    op: Literal["gather"] = "gather"
    topic: str
    members: tuple[Entity, ...]


class Repoint(Model):
    """Mend a relation whose end names no entity."""

    op: Literal["repoint"] = "repoint"
    old: Relation
    new: Relation


class Add(Model):
    """Store a new statement, creating its subject if need be, linked to its sources."""

    op: Literal["add"] = "add"
    statement: Statement
    type: str = "Note"
    sources: tuple[Statement, ...] = ()
    properties: dict[str, str | float | bool] = {}
    """Kept where the layout has room for them."""


Change = Annotated[
    Retire | MergeEntities | RenameTerm | Link | Gather | Repoint | Add,
    Field(discriminator="op"),
]
OPS: tuple[str, ...] = tuple(
    each.model_fields["op"].default for each in get_args(get_args(Change)[0])
)
