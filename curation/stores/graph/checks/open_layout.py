"""Checks a patch for an open schema."""

import json
import re
from collections.abc import Mapping

from curation.memory.changes import (
    RELATES_TO,
    SYNTHESIZES,
    TOPIC,
    Add,
    Gather,
    Link,
    MergeEntities,
    RenameTerm,
    Retire,
)
from curation.memory.snapshot import Entity, Statement
from curation.stores.checking import Mismatch, require
from curation.stores.graph.checks.patch_check import PatchCheck, line, moment, present
from curation.stores.graph.open_layout import OpenLayout
from curation.stores.graph.open_schema import DERIVED_LABELS, RETIRED_PROPERTIES, OpenSchema
from curation.stores.graph.patch import NEW, Alter, Exist, Key, Rewire, Shape, Splice
from curation.stores.graph.values import Properties, decode, encode, plain
from curation.stores.parsing import arrow

_KEEP_BOTH = re.compile(r"\d+ nodes with two values keep both keys")


class OpenLayoutCheck(PatchCheck):
    name = OpenLayout.name

    def id_of(self, handle: str, key: Key) -> str:
        """A unique key would find another node than the one with this element id."""
        fits = key.unique == bool(key.label) == handle.startswith(NEW)
        return handle if fits else f"\0{handle}"

    def retire(self, change: Retire) -> None:
        said = {each.id: self._need_statement(each) for each in dict.fromkeys(change.retired)}
        if change.survivor:
            self._need_statement(change.survivor)
        self._absorb(said, change.survivor.id if change.survivor else None)
        self.describe_retirement(change.retired, change.survivor)

    def merge_entities(self, change: MergeEntities) -> None:
        old, new = change.retired, change.survivor
        self._need_entity(new)
        self._absorb({old.id: self._need_entity(old)}, new.id)
        self.before += [new.name, old.name]
        self.after.append(new.name)

    def rename_term(self, change: RenameTerm) -> None:
        old, new = change.old, change.new
        if change.category == "relation_type":
            self.retype_edges(change)
        for step in self.left(Alter):
            if change.category == "label":
                self.relabel(step, change, {}, {})
            elif change.category == "key" and (value := step.before.properties.get(old)):
                held = value if step.before.properties.get(new) else None
                self.steps.may(
                    self.alter(step.node, {old: value, new: held}, {old: None, new: value})
                )
        if change.category == "key":
            self.after += [*filter(_KEEP_BOTH.fullmatch, self.edit.after)][:1]
        self.describe_rename(change)

    def link(self, change: Link) -> None:
        self._need_entity(change.target)
        self._relate(change.source, change.target.id, change.target.name)

    def gather(self, change: Gather) -> None:
        stored = next((edge.end for edge in self.new_edges()), "")
        topic = self._create(TOPIC, {"name": change.topic}) or stored
        for member in dict.fromkeys(change.members):
            self._relate(member, topic, change.topic)

    def add(self, change: Add) -> None:
        statement, schema = change.statement, OpenSchema(self.source)
        label = change.type if change.type in schema.labels else schema.labels[0]
        stated = {
            "type": None if change.type == label else change.type,
            "subject": None if statement.subject == label else statement.subject,
            "author": statement.source,
            "importance": statement.importance,
            "created_at": statement.time,
            schema.text_properties[0]: statement.text,
        }
        given = {name: value for name, value in stated.items() if value is not None}
        node = self._create(label, change.properties | given)
        if node is None:
            raise Mismatch(f"it does not add {statement.text!r}")
        for source in dict.fromkeys(change.sources):
            self._need_statement(source)
            require(self.connect(node, SYNTHESIZES, source.id), "it leaves out a source")
        self.after.append(line(statement))

    def _need(self, node: str) -> Properties:
        """Require a step that only checks this node. Returns the properties that it checks."""
        for step in self.patch.steps:
            if isinstance(step, Alter) and step.node == node:
                checked = step.before.properties
                self.steps.must(self.alter(node, checked, checked))
                return checked
        raise Mismatch(f"none of its steps is about the node {node}")

    def _need_statement(self, statement: Statement) -> Properties:
        checked = self._need(statement.id)
        require(encode(statement.text) in checked.values(), f"it is not about {statement.text!r}")
        return checked

    def _need_entity(self, entity: Entity) -> Properties:
        """A node with no `name` is named by another property, which the planner does not check."""
        checked = self._need(entity.id)
        name = decode(checked.get("name"))
        unnamed = not (isinstance(name, str) and name.strip())
        require(unnamed or name == entity.name, f"it is not about {entity.name!r}")
        return checked

    def _relate(self, entity: Entity, target: str, target_name: str) -> None:
        self._need_entity(entity)
        if self.connect(entity.id, RELATES_TO, target):
            self.after.append(arrow(entity.name, RELATES_TO, target_name))

    def _create(self, label: str, properties: Mapping[str, object]) -> str | None:
        """Allow one new node, and return its handle."""
        for step in self.left(Exist)[:1]:
            key = self.patch.keys.get(step.node, Key())
            created = {"created_at": moment(step.shape.properties.get("created_at"))}
            whole = created | present(properties) | {"id": key.value}
            if (key.property, key.label) == ("id", label) and self.create(
                step.node, [label], whole
            ):
                return step.node
        return None

    def _absorb(self, retired: dict[str, Properties], heir: str | None) -> None:
        """Require that nodes are deleted, and allow what they had to pass to their heir."""
        shapes = []
        for node, (shape, *more) in self.delete(retired).items():
            key = self.patch.keys[node]
            known = retired[node] | ({key.property: key.value} if key.property else {})
            same = all(shape.properties.get(name) == value for name, value in known.items())
            require(same and not more, f"its undo would bring back another node than {node}")
            shapes.append(shape)
        if heir:
            self.move_edges(retired, heir)
            self._inherit(shapes, heir)
        # An embedding or search text goes with the node that it served, and so do its own.
        derived = {
            step.node: step
            for step in self.left(Exist)
            if not step.create and DERIVED_LABELS.intersection(step.shape.labels)
        }
        gone = set(retired)
        while gone:
            reached: set[str] = set()
            for edge in self.edges_at(gone):
                if self.steps.may(Rewire(before=edge, after=None)):
                    reached |= {edge.start, edge.end}
            gone = {node for node in reached & derived.keys() if self.steps.may(derived[node])}

    def _inherit(self, shapes: list[Shape], heir: str) -> None:
        telling = {"id", "subject", *(self.source.text_properties or ["content"])}
        for name, value in {each for shape in shapes for each in shape.properties.items()}:
            if name not in telling:
                self.steps.may(self.alter(heir, {name: None}, {name: value}))
        for step in self.left(Splice)[:1]:
            aside = (step.node, step.property, step.action) == (heir, RETIRED_PROPERTIES, "put")
            if aside and all(any(_had(s, text) for s in shapes) for _, text in step.items):
                self.steps.must(step)


def _had(shape: Shape, aside: str) -> bool:
    """Whether an entry of `retired_properties` holds only what this node had."""
    if aside in (decode(shape.properties.get(RETIRED_PROPERTIES)) or ()):
        return True
    entry = json.loads(aside) if aside.startswith("{") else {aside: ()}
    labels = entry.pop(":labels", ())
    own = all(plain(decode(shape.properties.get(name))) == value for name, value in entry.items())
    return own and {*labels} <= {*shape.labels}
