"""What a decision can do to a memory, whatever its layout.

A new type of change is a class here, a place in `Change`, and a method named for its `op` in the
planner of each store that supports it. Its fields are stored in ledgers, so they never change.
"""

from typing import Annotated, Literal, get_args

from pydantic import Field

from curation.memory.effects import Edge, Effects
from curation.memory.snapshot import Entity, Relation, Statement, Term, TermCategory
from protocols.model import Model

RELATES_TO, SYNTHESIZES, TOPIC = "RELATES_TO", "SYNTHESIZES", "Topic"


class Retire(Model):
    """Remove statements. It is stale if any of them, or the survivor, has changed."""

    op: Literal["retire"] = "retire"
    retired: tuple[Statement, ...]
    survivor: Statement | None = None

    @property
    def effects(self) -> Effects:
        kept = (self.survivor,) if self.survivor else ()
        texts = dict.fromkeys(each.text for each in self.retired)
        copies = f"{len(self.retired)} copy(ies) of " if [*texts] == [s.text for s in kept] else ""
        sentence = f"retires {copies}“{'” and “'.join(texts)}”"
        return Effects(sentence, removed=self.retired, kept=kept)


class MergeEntities(Model):
    """Move every statement and relationship of one entity to another, and drop its name."""

    op: Literal["merge_entities"] = "merge_entities"
    retired: Entity
    survivor: Entity
    relation_types: tuple[str, ...] = ()
    """Of the relationships that move. It tells which renames bear on undoing the merge."""

    @property
    def effects(self) -> Effects:
        old, new = self.retired, self.survivor
        return Effects(
            f"merges “{old.name}” into “{new.name}”",
            removed=(old,),
            kept=(new,),
            to_the_rest=f"kept, with “{old.name}” merged into “{new.name}”",
            types=(old.type, *self.relation_types),
            fault=f"join {old.name!r} to itself" if old.id == new.id else None,
        )


class RenameTerm(Model):
    """Use `new` wherever `old` is used. A node holding both with different values keeps both."""

    op: Literal["rename_term"] = "rename_term"
    category: TermCategory
    old: str
    new: str
    tenant: str = ""

    @property
    def effects(self) -> Effects:
        old, new = self.old, self.new
        return Effects(
            f"renames the {self.category.replace('_', ' ')} “{old}” to “{new}”",
            removed=(Term(self.category, old, 0, tenant=self.tenant),),
            kept=(Term(self.category, new, 0, tenant=self.tenant),),
            to_the_rest=f"unified: “{old}” becomes “{new}”",
            fault=f"rename {old!r} to {new!r}" if old == new or not new.strip() else None,
        )


class Link(Model):
    op: Literal["link"] = "link"
    source: Entity
    target: Entity

    @property
    def effects(self) -> Effects:
        source, target = self.source, self.target
        return Effects(
            f"links “{source.name}” to “{target.name}”",
            added=(Edge(source, "relates to", target, f"{source.name} → {target.name}"),),
            cited=(source, target),
            types=(RELATES_TO,),
            fault=f"join {source.name!r} to itself" if source.id == target.id else None,
        )


class Gather(Model):
    """Create a topic and link its members to it."""

    op: Literal["gather"] = "gather"
    topic: str
    members: tuple[Entity, ...]

    @property
    def effects(self) -> Effects:
        name, members = self.topic, self.members
        topic = Entity(name, name, TOPIC, members[0].tenant if members else "")
        return Effects(
            f"gathers {len(members)} memories under “{name}”",
            added=(topic, *(Edge(m, "belongs to", topic, f"{m.name} → {name}") for m in members)),
            cited=members,
            types=(RELATES_TO, TOPIC),
            fault=None if name.strip() and members else "make a topic without a name or members",
        )


class Repoint(Model):
    """Mend a relation whose end names no entity."""

    op: Literal["repoint"] = "repoint"
    old: Relation
    new: Relation

    @property
    def effects(self) -> Effects:
        def ends(r: Relation) -> tuple[Entity, Entity]:
            return Entity(r.source, r.source, "", r.tenant), Entity(
                r.target, r.target, "", r.tenant
            )

        broken, mended = (
            Edge(ends(r)[0], r.type, ends(r)[1], f"{r.source} {r.type} {r.target}")
            for r in (self.old, self.new)
        )
        return Effects(
            f"mends the relation: {mended.text}",
            removed=(broken,),
            added=(mended,),
            cited=ends(self.new),
            types=(self.new.type,),
            fault="repoint a relation to where it points" if self.old == self.new else None,
        )


class Add(Model):
    """Store a new statement, creating its subject if need be, linked to its sources."""

    op: Literal["add"] = "add"
    statement: Statement
    type: str = "Note"
    sources: tuple[Statement, ...] = ()
    properties: dict[str, str | float | bool] = {}
    """Kept where the layout has room for them."""

    @property
    def effects(self) -> Effects:
        new = self.statement
        whole = new.subject.strip() and new.text.strip()
        return Effects(
            f"adds “{new.text}”",
            added=(new, *(Edge(new, "draws on", source) for source in self.sources)),
            cited=self.sources,
            to_the_rest=f"cited as a source of “{new.text}”",
            types=(self.type, SYNTHESIZES),
            fault=None if whole else "add a statement without a subject or text",
        )


_Change = Retire | MergeEntities | RenameTerm | Link | Gather | Repoint | Add
Change = Annotated[_Change, Field(discriminator="op")]
OPS = frozenset[str](each.model_fields["op"].default for each in get_args(_Change))
