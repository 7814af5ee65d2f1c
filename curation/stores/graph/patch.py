"""A change to a graph as plain data: steps that can each be checked, taken and taken back."""

from typing import Annotated, Literal

from pydantic import Field

from curation.memory.snapshot import Sparse
from curation.stores.graph.values import Properties
from protocols.model import Model

NEW = "new:"
"""Starts the handle of a node that the patch creates. Other handles are element ids."""


class Key(Model):
    """How a node is recognised. An element id alone will not do, since Neo4j reuses them."""

    property: str | None = None
    value: str | None = None
    label: str | None = None
    unique: bool = False
    """Whether any node with this key is the same thing, as with an entity's name."""
    within: Sparse[tuple[tuple[str, str | None], ...]] = ()
    """Further properties that it must have, which tell it from namesakes and other owners'."""
    altered: Sparse[str | None] = None
    """The value that the patch itself gives the property."""

    def fits(self, properties: Properties) -> bool:
        values = (self.value, self.altered or self.value)
        known = self.property is None or properties.get(self.property) in values
        return known and all(properties.get(name) == value for name, value in self.within)


class Shape(Model):
    labels: tuple[str, ...] = ()
    properties: Properties = {}


class Edge(Model):
    start: str
    type: str
    end: str
    properties: Properties = {}


class Alter(Model):
    """Change the named labels and properties of a node. With no difference, it is a check."""

    step: Literal["alter"] = "alter"
    node: str
    before: Shape
    after: Shape

    def inverse(self) -> "Alter":
        return Alter(node=self.node, before=self.after, after=self.before)


class Exist(Model):
    """Create a node, or delete one that has exactly this shape and no relationships."""

    step: Literal["exist"] = "exist"
    node: str
    shape: Shape
    create: bool

    def inverse(self) -> "Exist":
        return self.model_copy(update={"create": not self.create})


class Splice(Model):
    """Put texts into a list property or cut them from it, leaving the rest to its owner."""

    step: Literal["splice"] = "splice"
    node: str
    property: str
    action: Literal["put", "cut", "need"]
    items: tuple[tuple[int, str], ...]
    """Each text with its index in the longer list, in ascending order."""
    others: dict[str, int] = {}
    """How many copies of each text the shorter list has, where it has any."""
    absent: bool = False
    """Whether the shorter list is no property at all."""

    def inverse(self) -> "Splice":
        action = {"put": "cut", "cut": "put", "need": "need"}[self.action]
        return self.model_copy(update={"action": action})


class Rewire(Model):
    """Create, delete, move or alter a relationship. With no difference, it is a check."""

    step: Literal["rewire"] = "rewire"
    before: Edge | None
    after: Edge | None
    whole: bool = True
    """False if the properties are only those that identify the relationship or that change."""

    def inverse(self) -> "Rewire":
        return Rewire(before=self.after, after=self.before, whole=self.whole)


Step = Annotated[Alter | Exist | Splice | Rewire, Field(discriminator="step")]


class Patch(Model):
    keys: dict[str, Key]
    steps: tuple[Step, ...]
    batch: int | None = None
    """For independent steps: how many commit at a time. Stale ones are then skipped."""
    names: tuple[str, ...] = ()
    """What the decision was about, for its `CurationDecision` node."""

    def batches(self) -> list[range]:
        size, total = self.batch or len(self.steps), len(self.steps)
        return [range(start, min(start + size, total)) for start in range(0, total, size or 1)]


def edges_of(step: Step) -> list[Edge]:
    return [edge for edge in (step.before, step.after) if edge] if isinstance(step, Rewire) else []


def nodes_of(step: Step) -> list[str]:
    if isinstance(step, Rewire):
        return [node for edge in edges_of(step) for node in (edge.start, edge.end)]
    return [step.node]
