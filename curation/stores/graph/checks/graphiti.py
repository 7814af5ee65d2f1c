"""Checks a patch for the layout of Graphiti."""

from collections.abc import Mapping
from functools import cached_property

from curation.memory.changes import (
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
)
from curation.memory.snapshot import Entity, Statement
from curation.stores.checking import Mismatch, require
from curation.stores.graph.checks.patch_check import PatchCheck, holds, line, moment, present
from curation.stores.graph.graphiti import ENTITY, Graphiti, end_of, names_for
from curation.stores.graph.layout import identifier
from curation.stores.graph.patch import Alter, Edge, Exist, Key, Rewire
from curation.stores.graph.values import Properties, decode, encode, encode_all


class GraphitiCheck(PatchCheck):
    name = Graphiti.name

    def id_of(self, handle: str, key: Key) -> str:
        return str(decode(key.value)) if key.property == "uuid" and key.unique else f"\0{handle}"

    def retire(self, change: Retire) -> None:
        retired = list(dict.fromkeys(change.retired))
        for n, survivor in enumerate(change.survivors):
            if n or change.supersedes or not self._inherits(survivor):
                self._need(survivor)
        for statement in retired:
            live, ended = self._expired(statement)
            now = ended["expired_at"]
            if change.supersedes:
                ended["invalid_at"] = encode(end_of(statement, change)) or now
            # The first release set both times on every fact that it retired.
            released = not (change.supersedes or change.also)
            if not (released and self.steps.may(_altered(live, ended | {"invalid_at": now}))):
                self.steps.must(_altered(live, ended))
        self.describe((*change.survivors, *retired), change.survivors)

    def rewrite(self, change: Rewrite) -> None:
        going, coming, staying = change.net()
        sources = {each: self._fact(each)[0] for each in (*going, *staying)}
        start = self._need_subject(change.written[0].subject)
        targets = {edge.end for edge in sources.values()}
        for statement in coming:
            made = [
                e for e in self.new_edges() if e.properties.get("fact") == encode(statement.text)
            ]
            require(made, f"it does not write {statement.text!r}")
            for edge in made:
                joins = edge.end in targets and edge.start == start
                # The sources' names and episodes are in no record, so they are taken as given.
                given = {key: decode(edge.properties.get(key)) for key in ("name", "episodes")}
                own = {"group_id": statement.tenant, "fact": statement.text}
                own_time = {"valid_at": statement.time}
                written = self._connect(edge.start, edge.end, given | own | own_time)
                require(joins and written, f"it writes more than {statement.text!r}")
        for statement in going:
            self.steps.must(_altered(*self._expired(statement)))
        for statement in (*staying, *change.by):
            self._need(statement)
        self.describe(going, coming)

    def doubt(self, change: Doubt) -> None:
        for statement in change.effects.needed:
            self._need(statement)

    def merge_entities(self, change: MergeEntities) -> None:
        old, new = change.retired, change.survivor
        named = encode_all({"name": new.name, "group_id": new.tenant})
        self.steps.must(self.alter(new.id, named, named))
        count = self.move_edges([old.id], new.id)
        shape, *more = self.delete([old.id])[old.id]
        same = holds(shape, uuid=old.id, name=old.name, group_id=old.tenant)
        require(same and not more, f"it deletes another entity than {old.name!r}")
        for name, value in shape.properties.items():
            self.steps.may(self.alter(new.id, {name: None}, {name: value}))
        for step in self.left(Alter)[:1]:
            own, gained = (decode(s.properties.get("summary")) for s in (step.before, shape))
            sides = (encode_all({"summary": text}) for text in (own, f"{own}\n{gained}".strip()))
            self.steps.may(self.alter(new.id, *sides))
        self.before.append(f"{old.name}, with {count} relationships")
        self.after.append(f"{new.name}, with those relationships")

    def rename_term(self, change: RenameTerm) -> None:
        old, new = change.old, change.new
        if change.category == "relation_type":
            for edge in [step.before for step in self.left(Rewire)]:
                if edge and edge.type == RELATES_TO:
                    known = {"uuid": edge.properties.get("uuid"), "name": encode(old)}
                    named = edge.model_copy(update={"properties": known})
                    self.steps.may(_altered(named, {"name": encode(new)}))
        elif change.category == "entity_type":
            for step in self.left(Alter):
                listed = decode(step.before.properties.get("labels")) or []
                renamed = list(dict.fromkeys(new if each == old else each for each in listed))
                sides = (present({"labels": labels or None}) for labels in (listed, renamed))
                if old in step.before.labels:
                    self.relabel(step, change, *sides)
        self.describe_rename(change)

    def link(self, change: Link) -> None:
        self._relate(change.source, change.target.id, change.target.name)

    def gather(self, change: Gather) -> None:
        stored = next((edge.end for edge in self.new_edges()), "")
        topic = self._create(change.topic, TOPIC, change.members[0].tenant) or stored
        for member in dict.fromkeys(change.members):
            self._relate(member, topic, change.topic)

    def add(self, change: Add) -> None:
        statement = change.statement
        sources = [self._need(source) for source in change.sources]
        made = self._create(statement.subject, identifier(change.type), statement.tenant)
        for edge in self.new_edges()[:1]:
            subject = made or edge.start
            # The sources' episodes are in no record, so they are taken as given.
            episodes = decode(edge.properties.get("episodes")) if sources else []
            stated = {"author": statement.source, "valid_at": statement.time, "episodes": episodes}
            name = SYNTHESIZES if sources else "HAS_NOTE"
            own = {"name": name, "group_id": statement.tenant, "fact": statement.text}
            end = sources[0].start if sources else subject
            if self._connect(subject, end, change.properties | stated | own):
                self.after.append(line(statement))
                return
        raise Mismatch(f"it does not add {statement.text!r}")

    @cached_property
    def _facts(self) -> dict[str | None, Rewire]:
        return {s.before.properties.get("uuid"): s for s in self.left(Rewire) if s.before}

    def _fact(self, statement: Statement) -> tuple[Edge, Rewire]:
        """A statement's live relationship, and the step on it. A merge may have moved its ends."""
        step = self._facts.get(encode(statement.id))
        if step is None or step.before is None:
            raise Mismatch(f"none of its steps is about {statement.text!r}")
        known = {"uuid": statement.id, "fact": statement.text, "group_id": statement.tenant}
        live = encode_all(known | {"invalid_at": None, "expired_at": None})
        return step.before.model_copy(update={"type": RELATES_TO, "properties": live}), step

    def _need_subject(self, subject: str) -> str:
        """Require a check that some entity has this subject's name, and return its id."""
        for step in self.left(Alter):
            for name in map(encode, names_for(subject)):
                if self.steps.may(self.alter(step.node, {"name": name}, {"name": name})):
                    return step.node
        raise Mismatch(f"it does not check that {subject!r} is there")

    def _expired(self, statement: Statement) -> tuple[Edge, Properties]:
        live, step = self._fact(statement)
        now = moment(step.after.properties.get("expired_at") if step.after else None)
        return live, {"expired_at": now}

    def _inherits(self, statement: Statement) -> bool:
        """Allow a fact to gain episodes. Those of its repeats are in no record."""
        live, step = self._fact(statement)
        had, has = (e.properties.get("episodes") if e else None for e in (step.before, step.after))
        own = list(dict.fromkeys(decode(had) or ()))
        if not has or decode(has)[: len(own)] != own:
            return False
        before = live.model_copy(update={"properties": live.properties | {"episodes": had}})
        return self.steps.may(_altered(before, {"episodes": has}))

    def _need(self, statement: Statement) -> Edge:
        live, _ = self._fact(statement)
        self.steps.must(_altered(live, {}))
        return live

    def _create(self, name: str, type_: str, group: str) -> str | None:
        """Allow one new entity, and return its id."""
        for step in self.left(Exist)[:1]:
            own = encode_all({"uuid": step.node, "name": name, "group_id": group, "summary": ""})
            created = {"created_at": moment(step.shape.properties.get("created_at"))}
            if self.create(step.node, (ENTITY, type_), own | created):
                self.after.append(f"{name} ({type_})")
                return step.node
        return None

    def _relate(self, entity: Entity, target: str, target_name: str) -> None:
        fact = f"{entity.name} is related to {target_name}"
        properties = {"name": RELATES_TO, "group_id": entity.tenant, "fact": fact, "episodes": []}
        if self._connect(entity.id, target, properties):
            self.after.append(fact)

    def _connect(self, start: str, end: str, properties: Mapping[str, object]) -> bool:
        for edge in self.new_edges():
            if edge.start == start:
                own = {
                    "uuid": edge.properties.get("uuid"),
                    "created_at": moment(edge.properties.get("created_at")),
                }
                fact = Edge(
                    start=start, type=RELATES_TO, end=end, properties=present(properties) | own
                )
                return self.steps.may(Rewire(before=None, after=fact))
        return False


def _altered(edge: Edge, values: Properties) -> Rewire:
    after = edge.model_copy(update={"properties": edge.properties | values})
    return Rewire(before=edge, after=after, whole=False)
