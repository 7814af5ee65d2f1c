"""What a decision can do to a memory, whatever its layout.

A new type of change is a class here, a place in `Change`, and a method named for its `op` in the
planner of each store that supports it. Its fields are stored in ledgers, so none is ever changed,
and a new one is `Sparse`.
"""

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, get_args

from pydantic import Field

from curation.memory.effects import Edge, Effects
from curation.memory.snapshot import (
    OUTDATED,
    Dispute,
    Entity,
    Relation,
    Sparse,
    Statement,
    Term,
    TermCategory,
)
from protocols.model import Model

RELATES_TO, SYNTHESIZES, TOPIC = "RELATES_TO", "SYNTHESIZES", "Topic"
ABOUT = "ABOUT"


class Retire(Model):
    """Remove statements. It is stale if any of them, or a survivor, has changed."""

    op: Literal["retire"] = "retire"
    retired: tuple[Statement, ...]
    survivor: Statement | None = None
    also: Sparse[tuple[Statement, ...]] = ()
    """Further survivors, where it takes several to stand in for what is retired."""
    supersedes: Sparse[bool] = False
    """The survivors replace it as the current state, so they inherit nothing from it."""

    @classmethod
    def of(
        cls, retired: Iterable[Statement], by: Sequence[Statement], *, supersedes: bool = False
    ) -> "Retire":
        """Retire statements for any number of survivors. The first inherits a repeat's links."""
        first = by[0] if by else None
        return cls(retired=tuple(retired), survivor=first, also=(*by[1:],), supersedes=supersedes)

    @property
    def survivors(self) -> tuple[Statement, ...]:
        return (self.survivor, *self.also) if self.survivor else self.also

    @property
    def effects(self) -> Effects:
        kept = self.survivors
        texts = dict.fromkeys(each.text for each in self.retired)
        copies = f"{len(self.retired)} copy(ies) of " if [*texts] == [s.text for s in kept] else ""
        sentence = f"retires {copies}“{'” and “'.join(texts)}”"
        return Effects(sentence, removed=self.retired, kept=kept)


class Rewrite(Model):
    """Replace statements by new ones, all at once or not at all."""

    op: Literal["rewrite"] = "rewrite"
    retired: tuple[Statement, ...]
    written: tuple[Statement, ...]
    """They have no id yet, and share a subject that the memory already has."""
    by: tuple[Statement, ...] = ()
    """The later statements that justify dropping a value. They stay."""

    @classmethod
    def of(
        cls,
        retired: Sequence[Statement],
        texts: Iterable[str],
        subject: str | None = None,
        by: Iterable[Statement] = (),
    ) -> "Rewrite":
        """Put the texts under the first source's subject, unless another is named.

        They are as recent and as important as the foremost of their sources: a rewrite tells
        nothing new, so it must not pass for later than what was recorded after them.
        """
        subject = subject or retired[0].subject
        home = next((each for each in retired if each.subject == subject), None)
        time = max((each.time for each in retired if each.time), default=None)
        weights = [each.importance for each in retired if each.importance is not None]
        written = tuple(
            Statement(
                "",
                subject,
                text,
                retired[0].tenant,
                time,
                importance=max(weights, default=None),
                entities=home.entities if home else (),
                context=home.context if home else (),
            )
            for text in texts
        )
        return cls(retired=tuple(retired), written=written, by=tuple(by))

    def net(self) -> tuple[list[Statement], list[Statement], list[Statement]]:
        """The statements to remove, those to write, and those that it gives back word for word."""
        coming = {(each.subject, each.text): each for each in self.written}
        going: list[Statement] = []
        staying: list[Statement] = []
        for each in dict.fromkeys(self.retired):
            (staying if coming.pop((each.subject, each.text), None) else going).append(each)
        return going, list(coming.values()), staying

    @property
    def effects(self) -> Effects:
        texts = [each.text for each in self.written]
        subjects = {each.subject for each in self.written}
        moved = subjects - {each.subject for each in self.retired}
        under = f" under “{min(moved)}”" if moved else ""
        whole = self.retired and len(subjects) == 1 and all(map(str.strip, texts))
        return Effects(
            f"rewrites {len(self.retired)} statement(s) as “{'” and “'.join(texts)}”{under}",
            removed=self.retired,
            added=self.written,
            cited=self.by,
            to_the_rest="cited as the later word in a rewrite",
            fault=None if whole else "rewrite without sources, text or a single subject",
        )


class Doubt(Model):
    """Mark claims, and what rests on them, as disputed. Nothing is removed."""

    op: Literal["doubt"] = "doubt"
    claims: tuple[Statement, ...]
    by: tuple[Statement, ...] = ()
    """The statements that refute the claims. With none, they are asserted on no evidence."""
    dependants: tuple[Statement, ...] = ()
    reason: str = ""

    def marks(self) -> list[tuple[Statement, Dispute]]:
        evidence, claims = (tuple(each.text for each in side) for side in (self.by, self.claims))
        return [(each, Dispute(self.reason, evidence)) for each in self.claims] + [
            (each, Dispute(self.reason, evidence, claims)) for each in self.dependants
        ]

    @property
    def effects(self) -> Effects:
        marked = self.claims + self.dependants
        texts = "” and “".join(each.text for each in self.claims)
        resting = f", with {len(self.dependants)} resting on it" if self.dependants else ""
        ids = [each.id for each in marked + self.by]
        sound = self.claims and len(set(ids)) == len(ids)
        return Effects(
            f"marks “{texts}” as disputed{resting}",
            cited=self.by,
            marked=marked,
            to_the_rest=f"kept, in the dispute over “{texts}”",
            fault=None if sound else "doubt nothing, or give one statement two parts in a doubt",
        )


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
    about: Sparse[tuple[Entity, ...]] = ()
    """Where a statement is a node of its own: the entities to link it to."""
    ratified: Sparse[tuple[tuple[str, str], ...]] = ()
    """Pairs of a key or relationship type that we would write, and the one that a jury chose."""

    @property
    def effects(self) -> Effects:
        new = self.statement
        whole = new.subject.strip() and new.text.strip()
        return Effects(
            f"adds “{new.text}”",
            added=(new, *(Edge(new, "draws on", source) for source in self.sources)),
            cited=self.sources + self.about,
            to_the_rest=f"cited as a source of “{new.text}”",
            types=(self.type, SYNTHESIZES),
            fault=None if whole else "add a statement without a subject or text",
        )


_Change = Retire | Rewrite | Doubt | MergeEntities | RenameTerm | Link | Gather | Repoint | Add
Change = Annotated[_Change, Field(discriminator="op")]
OPS = frozenset[str](each.model_fields["op"].default for each in get_args(_Change))


def outdated(change: Retire, statement: Statement) -> Dispute:
    """The mark for whatever rests on a statement that is superseded."""
    evidence = tuple(each.text for each in change.survivors)
    return Dispute(OUTDATED, evidence, (statement.text,))


def as_written(change: Change, verdict: str | None) -> Change:
    """The change that a store is given.

    A motion on a pair offers one retirement for several verdicts, and only the verdict that
    carried says whether the survivor repeats the retired statement or supersedes it.
    """
    if isinstance(change, Retire) and "supersedes" in (verdict or ""):
        return change.model_copy(update={"supersedes": True})
    return change
