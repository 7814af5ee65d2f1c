"""The three steps that every edit of a file is made of, each with an exact inverse.

A step finds its item by content, since the owner may have rewritten the file. It also knows how
many equal items there were before it, which tells whether it has been taken already.
"""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from curation.stores.file.document import Document, Observation, Place, Record, Row
from curation.stores.file.spans import dump, value_at
from curation.stores.store import Stale

NEIGHBOURS = 6

Target = tuple[Place | None, str]


@dataclass(frozen=True)
class Step:
    action: Literal["cut", "put", "swap", "need"]
    """`need` changes nothing: it names an item that must still be there."""
    kind: str
    """entity, relation or observation."""
    key: str
    count: int
    about: str
    place: Place | None = None
    index: int = 0
    raw: str = ""
    gap: str | None = None
    previous: list[str] = field(default_factory=list)
    following: list[str] = field(default_factory=list)
    """Keys of the neighbours, nearest first."""
    old: dict[str, str] = field(default_factory=dict)
    new: dict[str, str] = field(default_factory=dict)
    new_key: str = ""
    new_count: int = 0
    dangling: int = 0
    """The relations that named an entity before it was put, and so do not keep it."""
    bearer: dict[str, str] = field(default_factory=dict)
    """The `owner` and `type` of its record, if that has an owner or a namesake."""

    @property
    def target(self) -> Target:
        return self.place, self.key

    def inverse(self) -> "Step":
        if self.action == "swap":
            return replace(
                self,
                key=self.new_key,
                count=self.new_count + 1,
                old=self.new,
                new=self.old,
                new_key=self.key,
                new_count=self.count - 1,
            )
        if self.action == "cut":
            return replace(self, action="put", count=self.count - 1)
        return replace(self, action="cut", count=self.count + 1)

    def pack(self) -> str:
        """Serialise the step as ASCII, so that bytes which are not text survive any ledger."""
        return json.dumps({name: value for name, value in vars(self).items() if value != {}})

    @classmethod
    def unpack(cls, packed: str) -> "Step":
        fields = json.loads(packed)
        return cls(**fields | {"place": fields["place"] and tuple(fields["place"])})


def holder(document: Document, place: Place, bearer: dict[str, str]) -> Record | None:
    """The record at a place, which is never another owner's or a namesake's that has moved up."""
    name, nth = place
    records = document.named(name)
    found = records[nth : nth + 1]
    if bearer:
        found = [each for each in (*found, *records) if each.owner == bearer["owner"]]
        found = [each for each in found if bearer.get("type", each.type) == each.type]
    return found[0] if found and found[0].has_list else None


def row_of(document: Document, step: Step) -> Row[Any] | None:
    if step.place is None:
        return document.row(step.kind)
    record = holder(document, step.place, step.bearer)
    return record.observations if record else None


def is_due(document: Document, step: Step) -> bool:
    row = row_of(document, step)
    count = row.counts[step.key] if row else 0
    return count <= step.count if step.action == "put" else count >= step.count


def progress(document: Document, steps: Iterable[Step]) -> set[bool]:
    """For each item that the steps leave changed, whether the change is still to be made."""
    first: dict[Target, Step] = {}
    gained: Counter[Target] = Counter()
    for step in steps:
        if step.action != "need":
            first.setdefault(step.target, step)
            gained[step.target] += 1 if step.action == "put" else -1
            if step.action == "swap":
                gained[None, step.new_key] += 1
    return {is_due(document, step) for target, step in first.items() if gained[target]}


def advance(document: Document, steps: list[Step]) -> None:
    """Take every step, or raise Stale."""
    for step in steps:
        if not is_due(document, step) and step.action != "put":
            raise Stale(f"{document.origin} no longer holds {step.about}")
        if step.action != "need" and not take(document, step):
            raise Stale(f"{document.origin} has gained more on {step.about}")


def inverses(steps: list[Step]) -> list[Step]:
    return [step.inverse() for step in reversed(steps) if step.action != "need"]


def retreat(document: Document, steps: list[Step]) -> None:
    """Take back each step that still stands. An entity that others have built on stays."""
    for inverse in inverses(steps):
        if is_due(document, inverse):
            take(document, inverse)


def take(document: Document, step: Step) -> bool:
    """Make this step. Returns False, having done nothing, if it would cut an entity in use."""
    row = row_of(document, step)
    if row is None:
        missing = f"the entity {step.place[0]!r}" if step.place else f"a place for {step.about}"
        raise Stale(f"{document.origin} no longer holds {missing}")
    if step.action == "put":
        item, gap = _revive(document, step)
        row.put(_vacancy(row.keys, step), item, gap)
    else:
        index = _index_of(row, step)
        if step.action == "swap":
            row.replace(index, row.items[index].respelt(step.new))
        elif step.kind == "entity" and in_use(document, row.items[index], step.dangling):
            return False
        else:
            row.cut(index)
    document.steps_taken += 1
    if step.kind == "entity":
        document.entities_changed()
    return True


def in_use(document: Document, entity: Record, dangling: int) -> bool:
    if entity.has_list and entity.observations.items:
        return True
    last = len(document.named(entity.name)) == 1
    return last and relations_naming(document, entity) > dangling


def relations_naming(document: Document, entity: Record) -> int:
    return sum(entity.name in r.ends for r in document.records("relation"))


def _revive(document: Document, step: Step) -> tuple[Record | Observation, str | None]:
    if step.place is None:
        return document.new_record(step.raw, step.kind), step.gap
    value = value_at(step.raw, 0).value
    record = holder(document, step.place, step.bearer)
    breaks = "\n" in step.raw + (step.gap or "")
    if breaks and document.in_lines and record and "\n" not in record.raw:
        # The owner has rewritten an indented file as lines, where a line break ends a record.
        return Observation(dump(value), value), None
    return Observation(step.raw, value), step.gap


def _index_of(row: Row[Any], step: Step) -> int:
    """A record's key leaves out its owner, so of records with one key the owner's own is taken."""
    if step.place is None and step.bearer:
        owner = step.bearer["owner"]
        keys = [each.key if each.owner == owner else "" for each in row.items]
        if step.key in keys:
            return _nearest(keys, step.key, step.index)
    return _nearest(row.keys, step.key, step.index)


def _nearest(keys: list[str], key: str, index: int) -> int:
    if keys[index : index + 1] == [key]:
        return index
    return min((i for i, other in enumerate(keys) if other == key), key=lambda i: abs(i - index))


def _vacancy(keys: list[str], step: Step) -> int:
    """Where an item belongs: beside the nearest of its neighbours that is still there."""
    for distance in range(NEIGHBOURS):
        if distance == len(step.previous):
            return 0
        if step.previous[distance] in keys[max(step.index - 1, 0) : step.index]:
            return step.index
        if step.previous[distance] in keys:
            return _nearest(keys, step.previous[distance], step.index - 1) + 1
        if distance < len(step.following) and step.following[distance] in keys:
            return _nearest(keys, step.following[distance], step.index)
    return min(step.index, len(keys))
