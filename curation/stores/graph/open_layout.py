"""How each change is made in an open schema."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from uuid import uuid4

from neo4j import ManagedTransaction
from neo4j.graph import Node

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
from curation.memory.snapshot import Entity, Snapshot, Statement
from curation.stores.fields import is_owner_key, owner_fields, owner_of
from curation.stores.graph.absorbing import absorb, inherit, resting_on
from curation.stores.graph.layout import Layout, exists, gone, owners_to_write
from curation.stores.graph.marks import mark_key, marked_line, written
from curation.stores.graph.open_schema import LANDING_PAGE, MACHINERY, OpenSchema
from curation.stores.graph.patch import Key
from curation.stores.graph.planner import PatchPlanner
from curation.stores.graph.values import encode, encode_all, quoted
from curation.stores.parsing import arrow
from curation.stores.source import MemorySource
from protocols.errors import MeshError


class OpenLayout(Layout):
    name = "open"

    def __init__(self, source: MemorySource) -> None:
        super().__init__(source)
        self.schema = OpenSchema(source)

    def is_present(self, tx: ManagedTransaction) -> bool:
        # The other layouts use an entity's type as a label, and that may be "Decision".
        labels = "|".join(map(quoted, (*self.schema.labels, LANDING_PAGE)))
        others = "n:Entity OR n:__Node__ OR (n:Memory AND n.observations IS NOT NULL)"
        return exists(tx, f"MATCH (n:{labels}) WHERE NOT ({others})")

    def read(self, tx: ManagedTransaction) -> Snapshot:
        return self.schema.read(tx)

    def key_of(self, node: Node) -> Key:
        """Recognise a node by its id or text, since those properties are never renamed."""
        name = next((key for key in ("id", *self.schema.text_properties) if key in node), None)
        within = tuple(sorted(encode_all(owner_fields(node)).items()))
        return Key(property=name, value=encode(node.get(name)) if name else None, within=within)

    def retire(self, planner: PatchPlanner, change: Retire) -> None:
        """A repeat hands all that it has to its first survivor. A superseded one hands nothing."""
        retired = {s: self._statement(planner, s) for s in dict.fromkeys(change.retired)}
        survivors = [self._statement(planner, each) for each in change.survivors]
        heir = survivors[0] if survivors and not change.supersedes else None
        if change.supersedes:
            self._mark_dependants(planner, change, retired)
        merged = change.survivor.subject if heir is not None and change.survivor else None
        self._remove(planner, retired, heir, merged)
        planner.describe((*change.survivors, *change.retired), change.survivors)

    def rewrite(self, planner: PatchPlanner, change: Rewrite) -> None:
        """The latest source takes the new text, and keeps its id. It absorbs the other sources."""
        going, coming, staying = change.net()
        nodes = {each: self._statement(planner, each) for each in (*going, *staying, *change.by)}
        subject = change.written[0].subject

        def claim(source: Statement) -> tuple[bool, float, bool]:
            named = self._is_named_thing(nodes[source])
            return named, source.time.timestamp() if source.time else 0, source.subject == subject

        fit = [s for s in going if s.subject == subject or not self._is_named_thing(nodes[s])]
        first = max(fit, key=claim) if fit and coming else None
        heirs: list[Node | str] = [nodes[each] for each in staying]
        if first:
            refiled = self._refiled(first, nodes[first], subject, nodes.values())
            self._reword(planner, nodes[first], coming[0].text, *refiled)
            heirs.insert(0, nodes[first])
        for each in coming[1 if first else 0 :]:
            heirs.append(self._create_statement(planner, Add(statement=each, type="")))
        rest = {each: nodes[each] for each in going if each != first}
        self._remove(planner, rest, heirs[0], subject, [nodes[first]] if first else [])
        planner.describe(going, coming)

    def doubt(self, planner: PatchPlanner, change: Doubt) -> None:
        for statement in change.by:
            self._statement(planner, statement)
        for statement, mark in change.marks():
            node = self._statement(planner, statement)
            planner.add_mark(node, mark_key(node), written(mark))
            planner.after.append(marked_line(statement.text))

    def merge_entities(self, planner: PatchPlanner, change: MergeEntities) -> None:
        retired, survivor = (self._entity(planner, e) for e in (change.retired, change.survivor))
        said = [self.schema.statement(n.element_id, n.labels, n) for n in (retired, survivor)]
        if said[0] and said[0].text not in (change.retired.name, said[1] and said[1].text):
            raise MeshError(
                f"{change.retired.name!r} is a statement of its own, which a merge would lose."
            )
        absorb(planner, [retired], survivor, keep_between=True)
        inherit(planner, self.schema, [retired], survivor, unsaid=False)
        planner.before += [change.survivor.name, change.retired.name]
        planner.after.append(change.survivor.name)

    def rename_term(self, planner: PatchPlanner, change: RenameTerm) -> None:
        schema, old, new = self.schema, change.old, change.new
        keys = {*schema.own_keys, *filter(is_owner_key, (old, new))}
        self.check_rename(
            change, {"key": keys, "label": schema.own_labels, "relation_type": schema.own_types}
        )
        if change.category == "label" and old in schema.labels and new not in schema.labels:
            raise MeshError(f"The label {old!r} marks statements, and {new!r} would not.")
        if change.category == "relation_type":
            uses = len(planner.retype_edges(old, new))
        elif change.category == "label":
            nodes = _memories(planner, f"n:{quoted(old)}")
            for node in nodes:
                planner.alter(node, {}, (old, new))
            uses = len(nodes)
        else:
            nodes = _memories(planner, f"n.{quoted(old)} IS NOT NULL")
            agreed = [n for n in nodes if new not in n or encode(n[new]) == encode(n[old])]
            for node in agreed:
                planner.alter(node, {old: None, new: node[old]})
            if (uses := len(agreed)) < len(nodes):
                planner.after.append(f"{len(nodes) - uses} nodes with two values keep both keys")
        self.describe_rename(planner, change, uses)

    def link(self, planner: PatchPlanner, change: Link) -> None:
        source, target = (self._entity(planner, e) for e in (change.source, change.target))
        if planner.connect_once(source, RELATES_TO, target):
            planner.after.append(arrow(change.source.name, RELATES_TO, change.target.name))

    def gather(self, planner: PatchPlanner, change: Gather) -> None:
        tenant = change.members[0].tenant
        found = planner.find(f"MATCH (n:{TOPIC} {{name: $name}}) RETURN n", name=change.topic)
        topic = next((node for node in found if owner_of(node) == tenant), None)
        if topic is None:
            owners = owners_to_write(planner.tx, tenant)
            topic = _create(planner, [TOPIC], {"name": change.topic} | owners)
        planner.names.append(change.topic)
        for member in dict.fromkeys(change.members):
            if planner.connect_once(self._entity(planner, member), RELATES_TO, topic):
                planner.after.append(arrow(member.name, RELATES_TO, change.topic))

    def add(self, planner: PatchPlanner, change: Add) -> None:
        sources = [self._statement(planner, source) for source in dict.fromkeys(change.sources)]
        node = self._create_statement(planner, change)
        for source in sources:
            planner.connect(node, SYNTHESIZES, source, {})
        for entity in change.about:
            planner.connect(
                node, dict(change.ratified).get(ABOUT, ABOUT), self._entity(planner, entity), {}
            )
        planner.describe((), [change.statement])

    def _statement(self, planner: PatchPlanner, statement: Statement) -> Node:
        for node in _at(planner, statement.id):
            now = self.schema.statement(node.element_id, node.labels, node)
            # Neo4j reuses element ids, so the id alone says nothing.
            if now and _identity(now) == _identity(statement):
                planner.need(node, *self.schema.text_properties, *owner_fields(node))
                planner.names.append(str(node.get("id", statement.subject)))
                return node
        raise gone(f"{statement.subject}: {statement.text}")

    def _is_named_thing(self, node: Node) -> bool:
        return self.schema.is_named_thing(node.labels, node)

    def _remove(
        self,
        planner: PatchPlanner,
        retired: dict[Statement, Node],
        heir: Node | str | None,
        subject: str | None,
        reworded: Sequence[Node] = (),
    ) -> None:
        """Delete statements' nodes. A named thing other than `subject` only loses its text."""
        things = [n for s, n in retired.items() if self._is_named_thing(n) and s.subject != subject]
        nodes = [node for node in retired.values() if node not in things]
        for node in things:
            self._reword(planner, node, None, {})
        absorb(planner, nodes, heir, reworded=(*reworded, *things))
        if isinstance(heir, Node):
            inherit(planner, self.schema, nodes, heir, unsaid=True)

    def _entity(self, planner: PatchPlanner, entity: Entity) -> Node:
        for node in _at(planner, entity.id):
            now = self.schema.entity(node.element_id, node.labels, node)
            if (now.name, now.tenant) == (entity.name, entity.tenant):
                planner.need(node, "name")
                planner.names.append(str(node.get("id", entity.name)))
                return node
        raise gone(f"the node {entity.name!r}.")

    def _mark_dependants(
        self, planner: PatchPlanner, change: Retire, retired: dict[Statement, Node]
    ) -> None:
        spared = {each.id for each in change.effects.needed}
        for statement, node in retired.items():
            for upper, edge in resting_on(planner, node, spared):
                planner.alter_edge(edge, ())
                said = self.schema.statement(upper.element_id, upper.labels, upper)
                if said and said.tenant == statement.tenant:
                    spared.add(said.id)
                    planner.need(upper, *self.schema.text_properties)
                    planner.add_mark(upper, mark_key(upper), written(outdated(change, statement)))
                    planner.after.append(marked_line(said.text))

    def _reword(
        self,
        planner: PatchPlanner,
        node: Node,
        text: str | None,
        others: dict[str, object],
        relabel: tuple[str, str] | None = None,
    ) -> None:
        """Change a node's text, or with None take the text off a named thing that stays."""
        key = self.schema.text_property(node) or ""
        if self.key_of(node).property == key:
            if text is None:
                planner.refine_key(node, property="name", value=encode(node["name"]))
            else:
                planner.refine_key(node, altered=encode(text))
        stale = {"embedding": None} if "embedding" in node else {}
        planner.alter(node, {key: text} | stale | others, relabel)

    def _refiled(
        self, heir: Statement, node: Node, subject: str, sources: Iterable[Node]
    ) -> tuple[dict[str, object], tuple[str, str] | None]:
        """The property or the change of label that puts a node under another subject."""
        if heir.subject == subject:
            return {}, None
        is_label = subject in self.schema.labels or any(subject in n.labels for n in sources)
        if is_label and {heir.subject} == node.labels and not {"subject", "name"} & {*node}:
            return {}, (heir.subject, subject)
        return {"subject": subject}, None

    def _create_statement(self, planner: PatchPlanner, change: Add) -> str:
        label, properties = self.schema.new_node(change)
        owners = owners_to_write(planner.tx, change.statement.tenant)
        return _create(planner, [label], properties | owners, dated=bool(change.statement.time))


def _identity(statement: Statement) -> tuple[str, str, str]:
    return statement.tenant, statement.subject, statement.text


def _at(planner: PatchPlanner, element: str) -> list[Node]:
    return planner.find("MATCH (n) WHERE elementId(n) = $id RETURN n", id=element)


def _memories(planner: PatchPlanner, condition: str) -> list[Node]:
    return planner.find(
        f"MATCH (n) WHERE {condition} AND none(l IN labels(n) WHERE l IN $machinery) RETURN n",
        machinery=sorted(MACHINERY),
    )


def _create(
    planner: PatchPlanner, labels: list[str], properties: dict[str, object], dated: bool = False
) -> str:
    node_id = str(uuid4())
    key = Key(property="id", value=encode(node_id), label=labels[0], unique=True)
    stamped = {"created_at": None if dated else datetime.now(UTC)} | properties | {"id": node_id}
    return planner.create(labels, stamped, key)
