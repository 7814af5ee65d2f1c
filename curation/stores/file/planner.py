"""Works out a change to a memory file by making it on a copy and noting each step."""

from dataclasses import replace
from typing import Any, Literal

from curation.memory.changes import (
    RELATES_TO,
    SYNTHESIZES,
    TOPIC,
    Add,
    Change,
    Gather,
    Link,
    MergeEntities,
    RenameTerm,
    Repoint,
    Retire,
)
from curation.memory.snapshot import Statement
from curation.stores.file.document import (
    Document,
    Observation,
    Place,
    Record,
    Row,
    observation_text,
)
from curation.stores.file.snapshot import statement_ids
from curation.stores.file.spans import dump, readable
from curation.stores.file.steps import NEIGHBOURS, Step, relations_naming, row_of
from curation.stores.parsing import arrow
from curation.stores.store import Edit, Stale, check_sense
from protocols.errors import MeshError


def plan_edit(document: Document, change: Change) -> Edit:
    check_sense(change, FilePlanner)
    planner = FilePlanner(document)
    getattr(planner, change.op)(change)
    if all(step.action == "need" for step in planner.steps):
        raise Stale(f"{document.origin} has nothing left to change for this decision.")
    image = {"steps": [step.pack() for step in planner.steps]}
    return Edit(before=tuple(planner.before), after=tuple(planner.after), image=image)


class FilePlanner:
    """Has one public method for each `op` of a change."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.steps: list[Step] = []
        self.before: list[str] = []
        self.after: list[str] = []
        self._located: dict[str, dict[str, tuple[Place, int]]] = {}

    def retire(self, change: Retire) -> None:
        retired = {self._locate(statement) for statement in change.retired}
        kept = None
        if change.survivor:
            place, index = self._locate(change.survivor)
            kept = self._step("need", "observation", place, index)
            self.before.append(kept.about)
            self.after.append(kept.about)
        for place, index in sorted(retired, reverse=True):
            self._cut("observation", place, index)
        if kept:  # Checked last, so that it cannot be one of the copies that were cut.
            self.steps.append(replace(kept, count=1))

    def merge_entities(self, change: MergeEntities) -> None:
        old, new = change.retired.id, change.survivor.id
        survivor = self._need_entity(new)
        self._entity(old)
        for index, relation in self._indexed("relation"):
            ends = [end for end in ("from", "to") if relation.text(end) == old]
            if ends:
                self._swap("relation", index, dict.fromkeys(ends, survivor.spelling("name")))
        records = self.document.named(old)
        for observation in [o for r in records if r.has_list for o in r.observations.items]:
            self._put("observation", (new, 0), Observation(observation.raw, observation.value))
        for nth, record in reversed(list(enumerate(records))):
            for index in reversed(range(len(record.observations.items) if record.has_list else 0)):
                self._cut("observation", (old, nth), index)
            self._cut("entity", None, self._row("entity").items.index(record))

    def rename_term(self, change: RenameTerm) -> None:
        kind = {"entity_type": "entity", "relation_type": "relation"}.get(change.category)
        if kind is None:
            raise MeshError(f"A memory file has no {change.category}s to rename.")
        for index, record in self._indexed(kind):
            if record.type == change.old:
                self._swap(kind, index, {record.type_field: dump(change.new)})

    def link(self, change: Link) -> None:
        self._relate(change.source.id, RELATES_TO, change.target.id)

    def gather(self, change: Gather) -> None:
        self._ensure_entity(change.topic, TOPIC)
        for member in change.members:
            self._relate(member.id, RELATES_TO, change.topic)

    def repoint(self, change: Repoint) -> None:
        old, new = change.old, change.new
        spellings = {}
        for end, was, name in (("from", old.source, new.source), ("to", old.target, new.target)):
            if name != was:
                if self.document.named(was):
                    raise Stale(f"{self.document.origin} now has an entity named {was!r}.")
                spellings[end] = self._need_entity(name).spelling("name")
        for index, record in self._indexed("relation"):
            if (*record.ends, record.type) == (old.source, old.target, old.type):
                retyped = {record.type_field: dump(new.type)} if new.type != old.type else {}
                self._swap("relation", index, spellings | retyped)

    def add(self, change: Add) -> None:
        statement = change.statement
        for source in change.sources:
            need = self._step("need", "observation", *self._locate(source))
            self.steps.append(replace(need, count=1))
        value: object = statement.text
        if self._observations_are_objects():
            time = {"timestamp": statement.time.isoformat()} if statement.time else {}
            value = {"text": statement.text} | time
        self._ensure_entity(statement.subject, change.type)
        self._put("observation", (statement.subject, 0), Observation(dump(value), value))
        for subject in dict.fromkeys(source.subject for source in change.sources):
            self._relate(statement.subject, SYNTHESIZES, subject)

    def _observations_are_objects(self) -> bool:
        lists = [r.value["observations"] for r in self.document.records("entity") if r.has_list]
        return any(lists) and all(isinstance(value, dict) for values in lists for value in values)

    def _locate(self, statement: Statement) -> tuple[Place, int]:
        name = statement.subject
        if name not in self._located:
            self._located[name] = {
                statement_id: ((name, nth), index)
                for nth, record in enumerate(self.document.named(name))
                if record.has_list
                for index, statement_id in enumerate(
                    statement_ids((name, nth), record.observations.keys)
                )
            }
        if statement.id not in self._located[name]:
            raise Stale(f"{self.document.origin} no longer holds {name}: {statement.text}")
        return self._located[name][statement.id]

    def _entity(self, name: str) -> Record:
        if not self.document.named(name):
            raise Stale(f"{self.document.origin} no longer holds the entity {name!r}.")
        return self.document.named(name)[0]

    def _need_entity(self, name: str) -> Record:
        record = self._entity(name)
        self.steps.append(Step("need", "entity", record.key, 1, _describe(record, None)))
        return record

    def _ensure_entity(self, name: str, entity_type: str) -> None:
        if not self.document.named(name):
            self._create("entity", {"name": name, "entityType": entity_type, "observations": []})

    def _relate(self, source: str, relation_type: str, target: str) -> None:
        relations = list(self.document.records("relation"))
        known = any((r.ends, r.type) == ((source, target), relation_type) for r in relations)
        if source != target and not known:
            ends = {"from": self._need_entity(source), "to": self._need_entity(target)}
            type_field = relations[0].type_field if relations else "relationType"
            names = {end: record.value["name"] for end, record in ends.items()}
            self._create("relation", names | {type_field: relation_type})

    def _create(self, kind: str, fields: dict[str, Any]) -> None:
        """Write a record in the dialect of the file's other records."""
        model = next((r for r in self.document.records() if r.kind != "other"), None)
        marks = [mark for mark in ("type", "_type") if model and mark in model.value]
        value = dict.fromkeys(marks if model else ["type"], kind) | fields
        self._put(kind, None, self.document.new_record(dump(value), kind))

    def _indexed(self, kind: str) -> list[tuple[int, Record]]:
        """A kind's records with their indexes, last first, so that a cut shifts none to come."""
        row = self.document.row(kind)
        return [(i, r) for i, r in enumerate(row.items if row else []) if r.kind == kind][::-1]

    def _row(self, kind: str, place: Place | None = None) -> Row[Any]:
        row = row_of(self.document, kind, place)
        if row is None:
            owner = f"the entity {place[0]!r}" if place else "it"
            raise MeshError(f"Cannot write to {self.document.origin}: {owner} has no {kind} list.")
        return row

    def _step(
        self, action: Literal["cut", "swap", "need"], kind: str, place: Place | None, index: int
    ) -> Step:
        row = self._row(kind, place)
        key = row.keys[index]
        return Step(action, kind, key, row.counts[key], _describe(row.items[index], place), place)

    def _removal(self, kind: str, place: Place | None, index: int) -> Step:
        row = self._row(kind, place)
        return replace(
            self._step("cut", kind, place, index),
            index=index,
            raw=row.items[index].render(),
            previous=row.keys[max(index - NEIGHBOURS, 0) : index][::-1],
            following=row.keys[index + 1 : index + 1 + NEIGHBOURS],
        )

    def _cut(self, kind: str, place: Place | None, index: int) -> None:
        step = self._removal(kind, place, index)
        self._note(replace(step, gap=self._row(kind, place).cut(index)))
        self.before.append(step.about)

    def _put(self, kind: str, place: Place | None, item: Record | Observation) -> None:
        row = self._row(kind, place)
        index, gap = len(row.items), row.gaps[-1] if row.gaps else None
        row.put(index, item, gap)
        step = replace(self._removal(kind, place, index).inverse(), gap=gap)
        if kind == "entity" and isinstance(item, Record):
            step = replace(step, dangling=relations_naming(self.document, item))
        self._note(step)
        self.after.append(step.about)

    def _swap(self, kind: str, index: int, spellings: dict[str, str]) -> None:
        row = self._row(kind)
        old = row.items[index]
        new = old.respelt(spellings)
        twins = row.items if kind == "relation" and row.counts[new.key] else []
        if twin := next((other for other in twins if other.value == new.value), None):
            self._cut(kind, None, index)  # The file says this already.
            self.steps.append(Step("need", kind, twin.key, 1, _describe(twin, None)))
        else:
            step = replace(
                self._step("swap", kind, None, index),
                index=index,
                old={field: old.spelling(field) for field in spellings},
                new=spellings,
                new_key=new.key,
                new_count=row.counts[new.key],
            )
            row.replace(index, new)
            self._note(step)
            self.before.append(step.about)
        self.after.append(_describe(new, None))

    def _note(self, step: Step) -> None:
        self.steps.append(step)
        if step.kind == "entity":
            self.document.entities_changed()


def _describe(item: Record | Observation, place: Place | None) -> str:
    if isinstance(item, Observation):
        text = observation_text(item.value)
        return f"{place[0] if place else ''}: {readable(item.raw) if text is None else text}"
    if item.kind == "entity":
        return f"{item.name} ({item.type})"
    return arrow(item.ends[0], item.type, item.ends[1])
