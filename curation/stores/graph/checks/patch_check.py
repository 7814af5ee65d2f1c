"""What the checks of all Neo4j layouts share."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TypeVar

from curation.memory.changes import Change, Doubt, RenameTerm
from curation.memory.snapshot import Statement
from curation.stores.checking import Checklist, Mismatch, check_lines, require
from curation.stores.fields import is_owner_key, owner_of
from curation.stores.graph.patch import NEW, Alter, Edge, Exist, Key, Patch, Rewire, Shape, Step
from curation.stores.graph.values import Properties, decode, decode_all, encode, encode_all
from curation.stores.source import MemorySource
from curation.stores.store import Edit

S = TypeVar("S", bound=Step)


class PatchCheck:
    """A layout's subclass has one method for each `op` of a change, as its planner has.

    Its steps name each node as the change does, by an entity's or statement's id.
    """

    name: str

    def __init__(self, source: MemorySource, patch: Patch, edit: Edit) -> None:
        self.source = source
        self.patch = patch
        self.edit = edit
        self.before: list[str] = []
        self.after: list[str] = []
        self.ids = {handle: self.id_of(handle, key) for handle, key in patch.keys.items()}
        self.steps: Checklist[Step] = Checklist(map(self._by_id, patch.steps), _spelt)

    def id_of(self, handle: str, key: Key) -> str:
        """The id of the node that a handle and its key will find."""
        raise NotImplementedError

    def run(self, change: Change) -> None:
        patch = self.patch
        require(hasattr(self, change.op), f"no {change.op} can be made")
        # In batches, a step whose check fails is skipped and the others are still taken.
        batched = isinstance(change, RenameTerm)
        require((patch.batch or 0) > 0 if batched else patch.batch is None, "its batches are wrong")
        changing = any(step != step.inverse() for step in patch.steps)
        require(changing or isinstance(change, Doubt), "it changes nothing")
        whole = [step for step in patch.steps if isinstance(step, Exist)]
        require(len({step.node for step in whole}) == len(whole), "it repeats a step")
        made = {step.node for step in whole if step.create}
        new = {handle for handle in patch.keys if handle.startswith(NEW)}
        require(made == new, "it mistakes a new node for a stored one")
        getattr(self, change.op)(change)
        self.steps.close()
        check_lines(self.edit, self.before, self.after)

    def left(self, sort: type[S]) -> list[S]:
        return [step for step in self.steps.left() if isinstance(step, sort)]

    def new_edges(self) -> list[Edge]:
        return [step.after for step in self.left(Rewire) if step.after and not step.before]

    def connect(self, start: str, type_: str, end: str, **properties: object) -> bool:
        edge = Edge(start=start, type=type_, end=end, properties=encode_all(properties))
        return self.steps.may(Rewire(before=None, after=edge))

    def create(self, node: str, labels: Iterable[str], properties: Properties) -> bool:
        shape = Shape(labels=tuple({*labels}), properties=properties)
        return self.steps.may(Exist(node=node, shape=shape, create=True))

    def alter(self, node: str, before: Properties, after: Properties) -> Alter:
        return Alter(node=node, before=Shape(properties=before), after=Shape(properties=after))

    def delete(self, nodes: Collection[str]) -> dict[str, list[Shape]]:
        """Require that these nodes are deleted. Returns what an undo would bring back."""
        shapes: dict[str, list[Shape]] = {node: [] for node in nodes}
        for step in self.left(Exist):
            if not step.create and step.node in shapes:
                self.steps.must(step)
                shapes[step.node].append(step.shape)
        for node, found in shapes.items():
            require(found, f"it does not delete {node!r}")
        return shapes

    def move_edges(self, old: Collection[str], new: str) -> int:
        """Allow relationships to move from `old` to `new`, or to go if it has them. Counts them."""
        keys = {self.ids[handle]: key for handle, key in self.patch.keys.items()}
        copied = {keys[node].value for node in old if node in keys and keys[node].unique}
        count = 0
        for edge in self.edges_at(old):
            start, end = (new if node in old else node for node in (edge.start, edge.end))
            properties = {
                name: encode(new) if name.endswith("_uuid") and value in copied else value
                for name, value in edge.properties.items()
            }
            moved = Edge(start=start, type=edge.type, end=end, properties=properties)
            if self.steps.may(Rewire(before=edge, after=moved)):
                count += 1
            elif self.steps.may(Rewire(before=moved, after=moved)):
                self.steps.must(Rewire(before=edge, after=None))
                count += 1
        return count

    def edges_at(self, nodes: Collection[str]) -> Iterator[Edge]:
        edges = (step.before for step in self.left(Rewire) if step.before)
        return (edge for edge in edges if edge.start in nodes or edge.end in nodes)

    def retype_edges(self, change: RenameTerm) -> None:
        for edge in [step.before for step in self.left(Rewire)]:
            if edge and edge.type == change.old:
                retyped = edge.model_copy(update={"type": change.new})
                if not self.steps.may(Rewire(before=edge, after=retyped)):
                    self.steps.must(Rewire(before=edge, after=None))

    def relabel(self, step: Alter, change: RenameTerm, old: Properties, new: Properties) -> None:
        held = {change.old, change.new}.intersection(step.before.labels)
        before = Shape(labels=tuple(held), properties=old)
        after = Shape(labels=(change.new,), properties=new)
        if change.old in held or old:
            self.steps.may(Alter(node=step.node, before=before, after=after))

    def describe_rename(self, change: RenameTerm) -> None:
        category = change.category.replace("_", " ")
        self.before.append(f"{category} {change.old}, used {len(self.patch.steps)} times")
        self.after.append(f"{category} {change.new}")

    def describe(self, going: Iterable[Statement], coming: Iterable[Statement]) -> None:
        self.before += map(line, going)
        self.after += map(line, coming)

    def owners_in(self, shape: Shape, tenant: str) -> Properties:
        """The properties that give a new node to its owner, who must be this tenant."""
        owners = {key: value for key, value in shape.properties.items() if is_owner_key(key)}
        require(owner_of(decode_all(owners)) in ("", tenant), "it writes for another owner")
        return owners

    def _by_id(self, step: Step) -> Step:
        if not isinstance(step, Rewire):
            return step.model_copy(update={"node": self.ids[step.node]})
        before, after = (
            edge
            and edge.model_copy(update={"start": self.ids[edge.start], "end": self.ids[edge.end]})
            for edge in (step.before, step.after)
        )
        return Rewire(before=before, after=after, whole=step.whole)


def line(statement: Statement) -> str:
    return f"{statement.subject}: {statement.text}"


def present(properties: Mapping[str, object]) -> Properties:
    return encode_all({name: value for name, value in properties.items() if value is not None})


def holds(shape: Shape, **values: object) -> bool:
    return encode_all(values).items() <= shape.properties.items()


def moment(encoded: str | None) -> str:
    """A time that the planner read from its clock, so that only its type can be checked."""
    if encoded is None or not hasattr(decode(encoded), "tzinfo"):
        raise Mismatch(f"it has {encoded} where a time belongs")
    return encoded


def _spelt(step: Step) -> str:
    """Equal for equal steps, whatever the order of their labels and properties."""
    fields = step.to_json()
    for part in fields.values():
        if isinstance(part, dict) and isinstance(part.get("labels"), list):
            part["labels"].sort()
    return json.dumps(fields, sort_keys=True, ensure_ascii=False)
