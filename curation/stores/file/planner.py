"""Works out a change to a memory file by making it on a copy and noting each step."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Literal

from curation.memory.changes import (
    RELATES_TO,
    SYNTHESIZES,
    TOPIC,
    Add,
    Change,
    Doubt,
    Gather,
    Link,
    MergeEntities,
    RenameTerm,
    Repoint,
    Retire,
    Rewrite,
)
from curation.memory.snapshot import Statement
from curation.stores.fields import fields_for, is_owner_key, owner_fields, time_of
from curation.stores.file.document import (
    Document,
    Observation,
    Place,
    Record,
    Row,
    observation_text,
    text_key,
)
from curation.stores.file.snapshot import id_prefix
from curation.stores.file.spans import dump, readable
from curation.stores.file.steps import NEIGHBOURS, Step, holder, relations_naming
from curation.stores.namesakes import Bearer, by_id, by_subject
from curation.stores.parsing import arrow
from curation.stores.store import Edit, Stale, check_sense
from protocols.errors import MeshError


def plan_edit(document: Document, change: Change) -> Edit:
    check_sense(change, FilePlanner)
    planner = FilePlanner(document)
    getattr(planner, change.op)(change)
    if all(step.action == "need" for step in planner.steps) and not isinstance(change, Doubt):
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

    def retire(self, change: Retire) -> None:
        retired = {self._locate(statement) for statement in change.retired}
        kept = self._needs(change.survivors)
        self.before += [step.about for step in kept]
        self.after += [step.about for step in kept]
        for place, index in sorted(retired, reverse=True):
            self._cut("observation", place, index)
        self.steps += kept  # Checked last, so that none can be one of the copies that were cut.

    def rewrite(self, change: Rewrite) -> None:
        """The new text takes the place of its last source, so that it looks no more recent."""
        going, coming, staying = change.net()
        cuts = sorted(map(self._locate, going))
        sources = sorted(map(self._locate, (*going, *staying)))
        values = [self._row("observation", place).items[index].value for place, index in sources]
        kept = self._needs((*staying, *change.by))
        new = change.written[0]
        bearer = self._home(new)
        if bearer is None:
            raise Stale(f"{self.document.origin} no longer holds the entity {new.subject!r}.")
        home = [(bearer.entity.name, nth) for nth in bearer.holders]
        place, last = max((s for s in sources if s[0] in home), default=(home[0], None))
        owners = self._owners_beside(bearer, new.tenant)
        for n, statement in enumerate(coming):
            value = _rewritten(statement.text, values, owners, self.document.text_keys, first=not n)
            at = None if last is None else last + 1 + n
            self._put("observation", place, Observation(dump(value), value), at)
        for place, index in reversed(cuts):
            self._cut("observation", place, index)
        self.steps += kept

    def doubt(self, change: Doubt) -> None:
        """A file has no room for a mark, which the ledger keeps. This only finds the statements."""
        self.steps += self._needs(change.effects.needed)

    def merge_entities(self, change: MergeEntities) -> None:
        new, old = self._bearer(change.survivor.id), self._bearer(change.retired.id)
        survivor, name = self._need_entity(new), old.entity.name
        for index, relation in self._indexed("relation"):
            if name in relation.ends and name != survivor.name:
                ends = zip(relation.end_fields, self._sure_ends(relation), strict=True)
                if fields := [field for field, end in ends if end == old.entity.id]:
                    self._swap("relation", index, dict.fromkeys(fields, survivor.spelling("name")))
        records = [(nth, self.document.named(name)[nth]) for nth in old.holders]
        home = (survivor.name, new.holders[0])
        for observation in [o for _, r in records if r.has_list for o in r.observations.items]:
            self._put("observation", home, Observation(observation.raw, observation.value))
        for nth, record in reversed(records):
            for index in reversed(range(len(record.observations.items) if record.has_list else 0)):
                self._cut("observation", (name, nth), index)
            self._cut("entity", None, self._row("entity").items.index(record))

    def rename_term(self, change: RenameTerm) -> None:
        kind = {"entity_type": "entity", "relation_type": "relation"}.get(change.category)
        if kind is None:
            raise MeshError(f"A memory file has no {change.category}s to rename.")
        for index, record in self._indexed(kind):
            if record.type == change.old:
                self._swap(kind, index, {record.type_field: dump(change.new)})

    def link(self, change: Link) -> None:
        self._relate(self._bearer(change.source.id), RELATES_TO, self._bearer(change.target.id))

    def gather(self, change: Gather) -> None:
        members = [self._bearer(member.id) for member in change.members]
        topic = self._ensure_entity(
            Statement("", change.topic, "", members[0].entity.tenant), TOPIC
        )
        for member in members:
            self._relate(member, RELATES_TO, topic)

    def repoint(self, change: Repoint) -> None:
        old, new = change.old, change.new
        spellings = {}
        for end, (was, now) in enumerate(((old.source, new.source), (old.target, new.target))):
            if now != was:
                if self.document.named(was):
                    raise Stale(f"{self.document.origin} now has an entity named {was!r}.")
                spellings[end] = self._need_entity(self._bearer(now)).spelling("name")
        for index, record in self._indexed("relation"):
            alike = record.type == old.type and record.owner in ("", old.tenant)
            if alike and self.document.ends_of(record) == (old.source, old.target):
                fields = {record.end_fields[end]: name for end, name in spellings.items()}
                retyped = {record.type_field: dump(new.type)} if new.type != old.type else {}
                self._swap("relation", index, fields | retyped)

    def add(self, change: Add) -> None:
        statement = change.statement
        self.steps += self._needs(change.sources)
        origins = [self._bearer_at(self._locate(source)[0]) for source in change.sources]
        as_object = self._observations_are_objects()
        bearer = self._ensure_entity(statement, change.type)
        owners = self._owners_beside(bearer, statement.tenant)
        value: object = statement.text
        if as_object or owners:
            time = {"timestamp": statement.time.isoformat()} if statement.time else {}
            value = {"text": statement.text} | time | owners
        place = (bearer.entity.name, bearer.holders[0])
        self._put("observation", place, Observation(dump(value), value))
        for origin in origins:
            self._relate(bearer, SYNTHESIZES, origin)

    def _observations_are_objects(self) -> bool:
        lists = [r.value["observations"] for r in self.document.records("entity") if r.has_list]
        return any(lists) and all(isinstance(value, dict) for values in lists for value in values)

    def _locate(self, statement: Statement) -> tuple[Place, int]:
        prefix, key, copy = [*statement.id.split("."), "", ""][:3]
        for bearer in by_subject(statement.subject, self.document.bearers):
            for nth in bearer.holders if bearer.subject == statement.subject else ():
                place = (bearer.entity.name, nth)
                record = holder(self.document, place, {})
                if record and id_prefix(place) == prefix:
                    row, index = record.observations, -1
                    for _ in range(int(copy) if row.counts[key] >= int(copy) else 0):
                        index = row.keys.index(key, index + 1)
                    if index >= 0 and record.tenant_of(row.items[index].value) == statement.tenant:
                        return place, index
        raise Stale(f"{self.document.origin} no longer holds {statement.subject}: {statement.text}")

    def _needs(self, statements: Iterable[Statement]) -> list[Step]:
        places = map(self._locate, statements)
        return [replace(self._step("need", "observation", *each), count=1) for each in places]

    def _bearer(self, entity_id: str) -> Bearer[int]:
        if (bearer := by_id(entity_id, self.document.bearers)) is None:
            raise Stale(f"{self.document.origin} no longer holds the entity {entity_id!r}.")
        return bearer

    def _bearer_at(self, place: Place) -> Bearer[int]:
        return next(each for each in self.document.bearers(place[0]) if place[1] in each.holders)

    def _sure_ends(self, relation: Record) -> Iterator[str | None]:
        """The ids of a relation's ends, but None for one that could be any of several namesakes."""
        for name in relation.ends:
            found = self.document.bearers(name)
            if len(found) > 1:
                found = [each for each in found if each.entity.tenant == relation.owner]
            yield found[0].entity.id if len(found) == 1 else None

    def _home(self, statement: Statement, entity_type: str = "") -> Bearer[int] | None:
        """Where a new statement belongs: with its tenant's entity, or else with nobody's."""
        found = by_subject(statement.subject, self.document.bearers)
        found = [each for each in found if each.entity.tenant in (statement.tenant, "")]
        found.sort(key=lambda each: each.entity.type.casefold() != entity_type.casefold())
        return min(found, key=lambda each: not each.entity.tenant, default=None)

    def _owners_beside(self, bearer: Bearer[int], tenant: str) -> dict[str, Any]:
        """The fields that an observation needs in order to be this tenant's."""
        return {} if bearer.entity.tenant == tenant else fields_for(tenant, self._objects())

    def _objects(self) -> Iterator[dict[str, Any]]:
        for record in self.document.records("entity"):
            yield record.value
            values = record.value["observations"] if record.has_list else ()
            yield from (value for value in values if isinstance(value, dict))

    def _need_entity(self, bearer: Bearer[int]) -> Record:
        record = self.document.named(bearer.entity.name)[bearer.holders[0]]
        self.steps.append(Step("need", "entity", record.key, 1, self._describe(record, None)))
        return record

    def _ensure_entity(self, statement: Statement, entity_type: str) -> Bearer[int]:
        name = statement.subject
        if home := self._home(statement, entity_type):
            return home
        owners = fields_for(statement.tenant, self._objects())
        self._create(
            "entity", {"name": name, "entityType": entity_type, "observations": []} | owners
        )
        return self._bearer_at((name, len(self.document.named(name)) - 1))

    def _relate(self, source: Bearer[int], relation_type: str, target: Bearer[int]) -> None:
        relations = list(self.document.records("relation"))
        names = source.entity.name, target.entity.name
        known = any(
            (r.type, r.ends) == (relation_type, names) and r.owner in ("", source.entity.tenant)
            for r in relations
        )
        if names[0] != names[1] and not known:
            ends = self._need_entity(source), self._need_entity(target)
            fields = relations[0].end_fields if relations else ("from", "to")
            type_field = relations[0].type_field if relations else "relationType"
            value = {field: end.value["name"] for field, end in zip(fields, ends, strict=True)}
            self._create(
                "relation", value | {type_field: relation_type} | owner_fields(ends[0].value)
            )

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
        record = holder(self.document, place, {}) if place else None
        row = record.observations if record else None if place else self.document.row(kind)
        if row is None:
            owner = f"the entity {place[0]!r}" if place else "it"
            raise MeshError(f"Cannot write to {self.document.origin}: {owner} has no {kind} list.")
        return row

    def _step(
        self, action: Literal["cut", "swap", "need"], kind: str, place: Place | None, index: int
    ) -> Step:
        row = self._row(kind, place)
        key, item = row.keys[index], row.items[index]
        record = self.document.named(place[0])[place[1]] if place else item
        bearers = self.document.bearers(record.name) if kind != "relation" else []
        bearer = {"owner": record.owner} if record.owner or len(bearers) > 1 else {}
        if place and sum(each.entity.tenant == record.owner for each in bearers) > 1:
            bearer["type"] = record.type
        about = self._describe(item, place)
        return Step(action, kind, key, row.counts[key], about, place, bearer=bearer)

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

    def _put(
        self, kind: str, place: Place | None, item: Record | Observation, at: int | None = None
    ) -> None:
        row = self._row(kind, place)
        index, gap = len(row.items) if at is None else at, row.gaps[-1] if row.gaps else None
        row.put(index, item, gap)
        if kind == "entity":
            self.document.entities_changed()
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
            self.steps.append(Step("need", kind, twin.key, 1, self._describe(twin, None)))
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
        self.after.append(self._describe(new, None))

    def _note(self, step: Step) -> None:
        self.steps.append(step)
        self.document.steps_taken += 1
        if step.kind == "entity":
            self.document.entities_changed()

    def _describe(self, item: Record | Observation, place: Place | None) -> str:
        if isinstance(item, Observation):
            text = observation_text(item.value, self.document.text_keys)
            return f"{place[0] if place else ''}: {readable(item.raw) if text is None else text}"
        if item.kind == "entity":
            return f"{item.name} ({item.type})"
        return arrow(item.ends[0], item.type, item.ends[1])


def _rewritten(
    text: str, sources: list[Any], owners: dict[str, Any], keys: tuple[str, ...], first: bool
) -> object:
    """A new observation with the other fields of its sources, of which the latest count most."""
    objects = [each for each in sources if isinstance(each, dict)]
    objects.sort(key=lambda each: (time := time_of(each)) is not None and time.timestamp())
    if not (objects or owners):
        return text
    fields: dict[str, Any] = {}
    for each in objects:
        own = {text_key(each, keys), "embedding", None if first else "id"}
        fields |= {k: v for k, v in each.items() if k not in own and not is_owner_key(k)}
    weights = [
        each["importance"] for each in objects if type(each.get("importance")) in (int, float)
    ]
    key = (objects and text_key(objects[-1], keys)) or "text"
    fields = {k: v for k, v in fields.items() if text_key({key: text, k: v}, keys) == key != k}
    return {key: text} | fields | ({"importance": max(weights)} if weights else {}) | owners
