"""Checks a patch for the layout of `mcp-neo4j-memory`."""

from collections import Counter
from collections.abc import Iterable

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
    Retire,
    Rewrite,
)
from curation.memory.snapshot import Statement
from curation.memory.subjects import possible_names
from curation.stores.checking import require
from curation.stores.fields import owner_of
from curation.stores.graph.checks.patch_check import PatchCheck, holds, line
from curation.stores.graph.layout import identifier
from curation.stores.graph.named_entities import MEMORY, OBSERVATIONS, NamedEntities
from curation.stores.graph.patch import Alter, Exist, Key, Splice
from curation.stores.graph.values import decode, decode_all, encode_all
from curation.stores.parsing import arrow


class NamedEntitiesCheck(PatchCheck):
    name = NamedEntities.name

    def run(self, change: Change) -> None:
        tenants = change.effects.tenants
        written = {step.node for step in self.patch.steps if isinstance(step, Splice)}
        for handle in written:
            owner = owner_of(decode_all(dict(self.patch.keys[handle].within)))
            require(owner in ("", *tenants), "it touches another owner's observations")
        super().run(change)

    def id_of(self, handle: str, key: Key) -> str:
        named = (key.property, key.label, key.unique) == ("name", MEMORY, True)
        return str(decode(key.value)) if named else f"\0{handle}"

    def retire(self, change: Retire) -> None:
        self._exactly("cut", dict.fromkeys(change.retired))
        self._exactly("need", change.survivors)
        self.describe((*change.survivors, *change.retired), change.survivors)

    def rewrite(self, change: Rewrite) -> None:
        going, coming, staying = change.net()
        self._exactly("put", coming)
        self._exactly("cut", going)
        self._exactly("need", (*staying, *change.by))
        self.describe(going, coming)

    def doubt(self, change: Doubt) -> None:
        self._exactly("need", change.effects.needed)

    def merge_entities(self, change: MergeEntities) -> None:
        old, new = change.retired.name, change.survivor.name
        self.steps.must(self.alter(new, {}, {}))
        for shape in self.delete([old])[old]:
            held = decode(shape.properties.get(OBSERVATIONS))
            bare = not (isinstance(held, list) and any(isinstance(each, str) for each in held))
            require(holds(shape, name=old) and bare, f"it deletes more than the name {old!r}")
        cut = self._spliced("cut")
        require(all(name == old for name, _ in cut), "it cuts from another entity")
        texts = [text for _, text in cut.elements()]
        self._exactly("put", (Statement("", new, text) for text in texts))
        count = self.move_edges([old], new)
        self.before += [f"{old}, with {count} relations", *(f"{old}: {text}" for text in texts)]
        self.after += [f"{new}, with those relations", *(f"{new}: {text}" for text in texts)]

    def rename_term(self, change: RenameTerm) -> None:
        if change.category == "relation_type":
            self.retype_edges(change)
        elif change.category == "entity_type":
            old, new = (encode_all({"type": term}) for term in (change.old, change.new))
            for step in self.left(Alter):
                self.relabel(step, change, old, new)
        self.describe_rename(change)

    def link(self, change: Link) -> None:
        self._relate(change.source.name, RELATES_TO, change.target.name)

    def gather(self, change: Gather) -> None:
        self._ensure(change.topic, TOPIC, change.members[0].tenant)
        for member in [member.name for member in {*change.members}]:
            self._relate(member, RELATES_TO, change.topic)

    def add(self, change: Add) -> None:
        self._exactly("need", change.sources)
        self._ensure(change.statement.subject, identifier(change.type), change.statement.tenant)
        self._exactly("put", [change.statement])
        self.after.append(line(change.statement))
        for source in change.sources:  # Two nodes of one name may each be linked.
            self._relate(change.statement.subject, SYNTHESIZES, self._name(source.subject))

    def _spliced(self, action: str) -> Counter[tuple[str, str]]:
        """Tick off every such step on observations, and count their subjects and texts."""
        steps = [s for s in self.left(Splice) if (s.action, s.property) == (action, OBSERVATIONS)]
        return Counter((s.node, text) for s in filter(self.steps.may, steps) for _, text in s.items)

    def _exactly(self, action: str, statements: Iterable[Statement]) -> None:
        wanted = Counter((self._name(each.subject), each.text) for each in statements)
        require(self._spliced(action) == wanted, f"it does not {action} the right observations")

    def _name(self, subject: str) -> str:
        """The name on the node of a subject, which may be qualified as a namesake."""
        return next(
            (each for each in possible_names(subject) if each in self.ids.values()), subject
        )

    def _ensure(self, name: str, type_: str, tenant: str) -> None:
        for step in self.left(Exist)[:1]:
            properties = encode_all({"name": name, "type": type_, OBSERVATIONS: []})
            if self.create(name, (MEMORY, type_), properties | self.owners_in(step.shape, tenant)):
                self.after.append(f"{name} ({type_})")

    def _relate(self, source: str, type_: str, target: str) -> None:
        if self.connect(self._name(source), type_, target):
            self.after.append(arrow(source, type_, target))
