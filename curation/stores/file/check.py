"""Checks that the steps of a recorded file edit make its change, and nothing else."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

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
from curation.memory.subjects import possible_names
from curation.stores.checking import Checklist, Mismatch, check_lines, require
from curation.stores.fields import is_owner_key, owner_of
from curation.stores.file.document import Record, observation_key, observation_text
from curation.stores.file.snapshot import id_prefix
from curation.stores.file.spans import readable, value_at
from curation.stores.file.steps import Step
from curation.stores.parsing import arrow, digest
from curation.stores.source import MemorySource
from curation.stores.store import Edit

_GAP = re.compile(r"[ \t\r\n\ufeff]*,?[ \t\r\n\ufeff]*")
_ABOUT = {"entity": (" (", ")"), "relation": (" -[", "]-> ")}


class Item(NamedTuple):
    """An entity (name, type), a relation (from, type, to) or an observation (subject, text)."""

    kind: str
    words: tuple[str, ...]
    nth: int = 0
    """Of an observation: which of the records with its subject's name holds it."""
    key: str = ""
    """Of an observation: the digest of its whole value."""

    def line(self) -> str:
        if self.kind == "relation":
            return arrow(*self.words)
        return ("{} ({})" if self.kind == "entity" else "{}: {}").format(*self.words)


class Effect(NamedTuple):
    """What a step does. With `was` equal to `now`, it only needs the item to be there."""

    was: Item | None
    now: Item | None


def check_edit(source: MemorySource, change: Change, edit: Edit) -> None:
    require(edit.image.keys() == {"steps"}, "it is no edit of a memory file")
    steps = [Step.unpack(packed) for packed in edit.image["steps"]]
    effects = list(_effects(steps, source))
    changed = [each for each in effects if each.was != each.now]
    require(changed or isinstance(change, Doubt), "it changes nothing")
    check = _Check(steps, effects)
    check.keep_to(change.effects.tenants - {""})
    getattr(check, change.op)(change)
    check.effects.close()
    before = [*check.kept, *(each.was for each in changed)]
    after = [*check.kept, *(each.now for each in changed)]
    check_lines(edit, *([item.line() for item in side if item] for side in (before, after)))


class _Check:
    """Has one public method for each `op` of a change, as the planner has."""

    def __init__(self, steps: list[Step], effects: list[Effect]) -> None:
        self.effects = Checklist(effects)
        self.kept: list[Item] = []
        self._steps = steps
        items = (item for effect in effects for item in effect if item)
        self._observations = {f"{id_prefix((i.words[0], i.nth))}.{i.key}": i for i in items}
        whole = (step for step in steps if step.place and step.raw)
        self._values = {step.key: _json(step.raw) for step in whole}

    def keep_to(self, tenants: set[str]) -> None:
        """Require that whatever is put into the file is for the change's owner or for nobody."""
        for step in self._steps:
            owners = {step.bearer.get("owner", "")} if step.action == "put" else set()
            if owners and step.kind != "observation":
                owners.add(readable(owner_of(_json(step.raw))))
            require(owners - {""} <= tenants, f"it gives {step.about!r} to another owner")

    def retire(self, change: Retire) -> None:
        self._cut(dict.fromkeys(change.retired))
        self.kept = self._need_last(change.survivors)

    def rewrite(self, change: Rewrite) -> None:
        going, coming, staying = change.net()
        self._cut(going)
        self._need_last((*staying, *change.by))
        # The fields of a source that stays are in no record, so they are taken as given.
        sources = [self._values[self._observation(each).key] for each in going]
        for statement in coming:
            value = self._put(statement)
            for name, held in _other_fields(value, statement).items():
                known = any(type(each) is dict and each.get(name) == held for each in sources)
                require(known or staying, f"it invents the field {name!r}")

    def doubt(self, change: Doubt) -> None:
        self._need_last(change.effects.needed)

    def merge_entities(self, change: MergeEntities) -> None:
        old, new = change.retired.name, change.survivor.name
        self._need_entity(new)
        puts = [now for was, now in self.effects.left() if now and not was]
        nth = puts[0].nth if puts and change.survivor.id != new else 0
        dropped = False
        for effect in self.effects.left():
            item = effect.was
            if item and not effect.now and item.kind != "relation" and item.words[0] == old:
                self.effects.must(effect)
                dropped |= item.kind == "entity"
                if item.kind == "observation":
                    moved = item._replace(words=(new, item.words[1]), nth=nth)
                    self.effects.must(Effect(None, moved))
        require(dropped, f"it does not drop the entity {old!r}")
        self._reword(
            "relation", lambda a, t, b: (new if a == old else a, t, new if b == old else b)
        )

    def rename_term(self, change: RenameTerm) -> None:
        def renamed(first: str, type_: str, *rest: str) -> tuple[str, ...]:
            return first, change.new if type_ == change.old else type_, *rest

        self._reword(change.category.removesuffix("_type"), renamed)

    def link(self, change: Link) -> None:
        self._relate(change.source.name, RELATES_TO, change.target.name)

    def gather(self, change: Gather) -> None:
        self.effects.may(Effect(None, Item("entity", (change.topic, TOPIC))))
        for member in change.members:
            self._relate(member.name, RELATES_TO, change.topic)

    def repoint(self, change: Repoint) -> None:
        old, new = (
            (self._name(each.source), each.type, self._name(each.target))
            for each in (change.old, change.new)
        )
        for end in (0, 2):
            if new[end] != old[end]:
                self._need_entity(new[end])
        self._reword("relation", lambda *words: new if words == old else words)

    def add(self, change: Add) -> None:
        statement = change.statement
        sources = [self._observation(each) for each in change.sources]
        for source in sources:
            self.effects.must(Effect(source, source))
        self.effects.may(Effect(None, Item("entity", (statement.subject, change.type))))
        value = self._put(statement)
        time = {"timestamp": statement.time.isoformat()} if statement.time else {}
        fitting = isinstance(value, str) or _other_fields(value, statement) == time
        require(fitting, f"it does not add {statement.text!r}")
        for name in {source.words[0] for source in sources}:
            self._relate(self._name(statement.subject), SYNTHESIZES, name)

    def _name(self, subject: str) -> str:
        """The name in the file of a subject or entity id, which may be qualified as a namesake."""
        used = {word for each in self._observations.values() for word in each.words}
        return next((name for name in possible_names(subject) if name in used), subject)

    def _observation(self, statement: Statement) -> Item:
        item = self._observations.get(statement.id.rpartition(".")[0])
        if item is None or not _says(item, statement):
            raise Mismatch(f"none of its steps is about {statement.text!r}")
        return item

    def _cut(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            self.effects.must(Effect(self._observation(statement), None))

    def _put(self, statement: Statement) -> Any:
        """Require a new observation that says this. Returns its whole value."""
        for was, now in self.effects.left():
            if now and not was and _says(now, statement):
                self.effects.must(Effect(None, now))
                return self._values[now.key]
        raise Mismatch(f"it does not add {statement.text!r}")

    def _need_last(self, statements: Sequence[Statement]) -> list[Item]:
        items = [self._observation(each) for each in statements]
        for item in items:
            self.effects.must(Effect(item, item))
        last = self._steps[len(self._steps) - len(items) :]
        require(all(step.action == "need" for step in last), "it does not check its survivor last")
        return items

    def _need_entity(self, name: str) -> None:
        items = (was for was, _ in self.effects.left() if was and was.kind == "entity")
        found = any(self.effects.may(Effect(i, i)) for i in items if i.words[0] == name)
        require(found, f"it does not check that {name!r} is there")

    def _relate(self, source: str, type_: str, target: str) -> None:
        if self.effects.may(Effect(None, Item("relation", (source, type_, target)))):
            self._need_entity(source)
            self._need_entity(target)

    def _reword(self, kind: str, reworded: Callable[..., tuple[str, ...]]) -> None:
        """Allow any record of this kind to change as `reworded` changes its words."""
        for was, now in self.effects.left():
            if was and was != now and was.kind == kind:
                self.effects.may(Effect(was, Item(kind, reworded(*was.words))))


def _says(item: Item, statement: Statement) -> bool:
    named = item.kind == "observation" and item.words[0] in possible_names(statement.subject)
    return named and item.words[1] == statement.text


def _other_fields(value: Any, statement: Statement) -> dict[str, Any]:
    """What a new observation holds beside its text and its owner, who must be the statement's."""
    fields = value if isinstance(value, dict) else {}
    require(readable(owner_of(fields)) in ("", statement.tenant), "it names another owner")
    return {k: v for k, v in fields.items() if v != statement.text and not is_owner_key(k)}


def _effects(steps: list[Step], source: MemorySource) -> Iterator[Effect]:
    """A relation that is cut because the next step finds its twin counts as changed into it."""
    rest = steps[::-1]
    while rest:
        step = rest.pop()
        item = _item(step, source)
        require(_GAP.fullmatch(step.gap or ""), f"it puts text beside {step.about!r}")
        least = {"put": 0, "cut": 1, "swap": 1, "need": 1}[step.action]
        lax = step.count < least or (step.dangling and step.action != "put")
        require(not lax, f"it skips the check for {step.about!r}")
        if step.action == "swap":
            yield Effect(item, _swapped(item, step))
        elif step.action == "cut":
            twin = item.kind == "relation" and rest and rest[-1].action == "need"
            yield Effect(item, _item(rest.pop(), source) if twin else None)
        else:
            yield Effect(item if step.action == "need" else None, item)


def _item(step: Step, source: MemorySource) -> Item:
    """The item that a step is about. Its key, its text and its description must all agree."""
    whole = step.action in ("cut", "put")
    value = _json(step.raw) if whole else None
    if step.place:
        name, nth = step.place
        text = step.about.removeprefix(f"{name}: ")
        item = Item("observation", (name, text), nth, step.key)
        # An object whose text was under a key that a release did not read is shown as JSON.
        shown = observation_text(value, source.text_properties), observation_text(value)
        as_json = not isinstance(value, str) and text == readable(step.raw)
        agrees = not whole or (observation_key(value) == step.key and (text in shown or as_json))
    else:
        readings = (Item(step.kind, words) for words in _readings(step))
        item = next((each for each in readings if _key(each) == step.key), Item("", ("", "")))
        agrees = not whole or _is_record(value, step)
    described = (item.kind, item.line()) == (step.kind, step.about)
    require(agrees and described, f"its step on {step.about!r} is about something else")
    return item


def _readings(step: Step) -> Iterator[tuple[str, ...]]:
    """Every way to split a description into words, since a name may hold the marks between them."""
    opening, closing = _ABOUT[step.kind]
    for first, rest in _splits(step.about, opening):
        for type_, last in _splits(rest, closing):
            yield (first, type_, last) if step.kind == "relation" else (first, type_)


def _splits(text: str, mark: str) -> Iterator[tuple[str, str]]:
    for found in re.finditer(re.escape(mark), text):
        yield text[: found.start()], text[found.end() :]


def _key(item: Item) -> str:
    first, type_, *rest = item.words
    return digest("\0".join((item.kind, type_, first, *rest)))


def _is_record(value: Any, step: Step) -> bool:
    """An entity comes and goes without observations, and a new record has only its own fields."""
    record = Record(step.raw, value, step.kind)
    own = {"name", "observations"} if step.kind == "entity" else {*record.end_fields}
    own |= {record.type_field, *filter(is_owner_key, value)}
    others = {name: value[name] for name in value.keys() - own}
    bare = all(name in ("type", "_type") and mark == step.kind for name, mark in others.items())
    filled = step.kind == "entity" and value.get("observations")
    return record.key == step.key and not filled and (bare or step.action == "cut")


def _swapped(item: Item, step: Step) -> Item:
    fields = {"from": 0, "entityType": 1, "relationType": 1, "relation": 1, "to": 2}
    fields |= {"source": 0, "target": 2}
    words = list(item.words)
    restores = step.old.keys() == step.new.keys()
    for field, spelling in step.new.items():
        restores &= readable(_json(step.old[field])) == words[fields[field]]
        words[fields[field]] = readable(_json(spelling))
    now = item._replace(words=tuple(words))
    require(restores and _key(now) == step.new_key, f"its undo would not restore {step.about!r}")
    return now


def _json(raw: str) -> Any:
    """A step's text goes into the file as it is, so it must be one JSON value and no more."""
    span = value_at(raw, 0)
    require(span.end == len(raw), f"it puts text beside {raw[: span.end]!r:.200}")
    return span.value
