"""Checks a patch for an open schema."""

import json
import re
from collections.abc import Collection, Mapping

from curation.memory.changes import (
    ABOUT,
    RELATES_TO,
    SYNTHESIZES,
    TOPIC,
    Add,
    Doubt,
    Gather,
    Link,
    MergeEntities,
    RenameTerm,
    Retire,
    Rewrite,
    outdated,
)
from curation.memory.snapshot import Dispute, Entity, Statement
from curation.stores.checking import Mismatch, require
from curation.stores.graph.checks.patch_check import PatchCheck, line, moment, present
from curation.stores.graph.marks import (
    LEADS_TO,
    MARK_KEYS,
    RESTS_ON,
    marked_line,
    written,
)
from curation.stores.graph.open_layout import OpenLayout
from curation.stores.graph.open_schema import (
    DERIVED_LABELS,
    DERIVED_TYPES,
    RETIRED_PROPERTIES,
    OpenSchema,
)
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
        for survivor in change.survivors:
            self._need_statement(survivor)
        if change.supersedes:
            self._mark_dependants(change)
        heir = change.survivor.id if change.survivor and not change.supersedes else None
        stripped = {each.id for each in change.retired if self._reword(each, None)}
        self._absorb({n: said[n] for n in said if n not in stripped}, heir, stripped)
        self.describe((*change.survivors, *change.retired), change.survivors)

    def rewrite(self, change: Rewrite) -> None:
        going, coming, staying = change.net()
        said = {each.id: self._need_statement(each) for each in going}
        for statement in (*staying, *change.by):
            self._need_statement(statement)
        reworded = [s.id for s in going if coming and self._reword(s, coming[0])]
        require(len(reworded) < 2, "it writes one text twice")
        made = [
            self._create_statement(Add(statement=each, type="")) for each in coming[len(reworded) :]
        ]
        heir = [*reworded, *(each.id for each in staying), *made][0]
        stay = {*reworded, *(each.id for each in going if self._reword(each, None))}
        self._absorb({n: said[n] for n in said if n not in stay}, heir, stay)
        self.describe(going, coming)

    def doubt(self, change: Doubt) -> None:
        for statement in change.effects.needed:
            self._need_statement(statement)
        for statement, mark in change.marks():
            require(self._mark(statement.id, mark), f"it does not mark {statement.text!r}")
            self.after.append(marked_line(statement.text))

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
        topic = self._create(TOPIC, {"name": change.topic}, change.members[0].tenant) or stored
        for member in dict.fromkeys(change.members):
            self._relate(member, topic, change.topic)

    def add(self, change: Add) -> None:
        node = self._create_statement(change)
        for source in dict.fromkeys(change.sources):
            self._need_statement(source)
            require(self.connect(node, SYNTHESIZES, source.id), "it leaves out a source")
        for entity in change.about:
            self._need_entity(entity)
            about = dict(change.ratified).get(ABOUT, ABOUT)
            require(self.connect(node, about, entity.id), f"it leaves out {entity.name!r}")
        self.after.append(line(change.statement))

    def _create_statement(self, change: Add) -> str:
        statement, (label, properties) = change.statement, OpenSchema(self.source).new_node(change)
        node = self._create(label, properties, statement.tenant, dated=bool(statement.time))
        if node is None:
            raise Mismatch(f"it does not add {statement.text!r}")
        return node

    def _reword(self, old: Statement, new: Statement | None) -> bool:
        """Allow a node's text to be replaced or taken off, with what must change beside it."""
        was, now = encode(old.text), encode(new and new.text)
        for step in self.left(Alter):
            before, after = dict(step.before.properties), dict(step.after.properties)
            key = next((k for k in before if (before[k], after.get(k)) == (was, now)), None)
            if step.node != old.id or key is None or before.keys() != after.keys():
                continue
            allowed: Properties = {key: now, "embedding": None}
            labels = (step.before.labels, step.after.labels)
            if new and new.subject != old.subject:
                allowed["subject"] = encode(new.subject)
                moved = "subject" in after or labels == ((old.subject,), (new.subject,))
                fits = moved and ("subject" in after) == (labels == ((), ()))
            else:
                fits = labels == ((), ())
            return fits and after.items() <= allowed.items() and self.steps.may(step)
        return False

    def _mark(self, node: str, mark: Dispute) -> bool:
        for step in self.left(Splice):
            ours = (step.node, step.action) == (node, "put") and step.property in MARK_KEYS
            if ours and [text for _, text in step.items] == [written(mark)]:
                return self.steps.may(step)
        return False

    def _mark_dependants(self, change: Retire) -> None:
        """Allow a mark on each node that a checked relationship shows to rest on a retired one."""
        bases = {each.id: each for each in change.retired}
        spared = {each.id for each in change.survivors}
        for step in self.left(Rewire):
            edge = step.before
            if edge and edge == step.after and edge.type.upper() in (*RESTS_ON, *LEADS_TO):
                upper, lower = (edge.start, edge.end)[:: -1 if edge.type.upper() in LEADS_TO else 1]
                require(lower in bases and upper not in spared, "it marks what rests on nothing")
                self.steps.must(step)
                bases[upper] = bases[lower]
                if self._mark(upper, outdated(change, bases[lower])):
                    lines = {marked_line(str(decode(v))) for v in self._need(upper).values()}
                    self.after += [*lines.intersection(self.edit.after)][:1]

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

    def _create(
        self, label: str, properties: Mapping[str, object], tenant: str, dated: bool = False
    ) -> str | None:
        """Allow one new node, and return its handle."""
        for step in filter(lambda each: each.create, self.left(Exist)):
            key = self.patch.keys.get(step.node, Key())
            stamp = step.shape.properties.get("created_at")
            created = {} if dated else {"created_at": moment(stamp)}
            owners = self.owners_in(step.shape, tenant)
            whole = created | present(properties) | owners | {"id": key.value}
            known = (key.property, key.label) == ("id", label)
            if known and self.create(step.node, [label], whole):
                return step.node
        return None

    def _absorb(
        self, retired: dict[str, Properties], heir: str | None, reworded: Collection[str] = ()
    ) -> None:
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
        for edge in self.edges_at(reworded):
            served = edge.start in reworded and (edge.end in derived or edge.type in DERIVED_TYPES)
            cut = served and self.steps.may(Rewire(before=edge, after=None))
            if cut and edge.end in derived and self.steps.may(derived[edge.end]):
                gone.add(edge.end)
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
