"""The same small memory written in each layout, as its owner would write and change it."""

import json
from collections import Counter
from itertools import count

from curation.stores import MemorySource, open_store
from curation.stores.store import Edit, Stamp, backend_of

FACTS = {
    "Kiln": ["Fires on Mondays", "Is fired every Monday", "Reaches 1200 °C"],
    "The Kiln": ["Was relined in May"],
    "Glaze": ["Contains no lead"],
}
TYPES = {"Kiln": "tool", "The Kiln": "Tool", "Glaze": "material"}
RELATIONS = [("Glaze", "fired_in", "The Kiln"), ("Kiln", "fires", "Glaze")]

_decisions = count()


def new_stamp():
    number = next(_decisions)
    return Stamp(decision_id=f"d{number}", meeting_id="m", kind="statements", verdict="duplicate")


class Memory:
    """A store, with the steps that a meeting takes on it."""

    def open(self):
        self.store = open_store(self.source)
        return self

    def reopen(self):
        self.store.close()
        return self.open().store

    def plan(self, change):
        """As the ledger gives an edit back: through JSON. Every edit must pass its check."""
        edit = Edit.model_validate_json(self.store.plan(change).model_dump_json())
        backend_of(self.source).check_edit(self.source, change, edit)
        return new_stamp(), edit

    def apply(self, change):
        decision = self.plan(change)
        self.store.commit(*decision)
        return decision

    def texts(self):
        return Counter(statement.text for statement in self.store.read().statements)

    def said(self, text):
        return next(s for s in self.store.read().statements if s.text == text)

    def entity(self, name):
        return next(e for e in self.store.read().entities if e.name == name)

    def relations(self):
        snapshot = self.store.read()
        names = {entity.id: entity.name for entity in snapshot.entities}
        return {(names.get(r.source), r.type, names.get(r.target)) for r in snapshot.relations}


class FileMemory(Memory):
    def __init__(self, path):
        self.path = path
        self.source = MemorySource(source=str(path))

    def fill(self, facts=FACTS, types=TYPES, relations=RELATIONS):
        self.save(
            [
                {"type": "entity", "name": name, "entityType": types[name], "observations": texts}
                for name, texts in facts.items()
            ]
            + [{"type": "relation", "from": a, "to": b, "relationType": r} for a, r, b in relations]
        )
        return self

    def save(self, records):
        lines = (json.dumps(r, ensure_ascii=False, separators=(",", ":")) for r in records)
        self.path.write_bytes("\n".join(lines).encode())

    def _rewrite(self, name, change):
        records = [json.loads(line) for line in self.path.read_bytes().splitlines()]
        change(next(r for r in records if r.get("name") == name)["observations"])
        self.save(sorted(records, key=lambda record: record["type"]))

    def owner_adds(self, name, text):
        self._rewrite(name, lambda texts: texts.append(text))

    def owner_deletes(self, name, text):
        self._rewrite(name, lambda texts: texts.remove(text))

    def dump(self):
        return self.path.read_bytes()


class MarkdownMemory(Memory):
    def __init__(self, path):
        self.path = path
        self.source = MemorySource(source=str(path))

    def fill(self, facts=FACTS):
        lists = {name: "".join(f"- {text}\n" for text in texts) for name, texts in facts.items()}
        return self.save({f"{name}.md": f"# {name}\n\n{items}" for name, items in lists.items()})

    def save(self, files):
        for name, content in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(content.encode() if type(content) is str else content)
        return self

    def text(self, name):
        return (self.path / name).read_bytes().decode()

    def owner_adds(self, name, text):
        self.save({f"{name}.md": self.text(f"{name}.md") + f"- {text}\n"})

    def owner_deletes(self, name, text):
        self.save({f"{name}.md": self.text(f"{name}.md").replace(f"- {text}\n", "", 1)})

    def dump(self):
        files = sorted(each for each in self.path.rglob("*") if each.is_file())
        return {each.relative_to(self.path).as_posix(): each.read_bytes() for each in files}


class GraphMemory(Memory):
    def __init__(self, graph):
        self.graph = graph
        self.source = MemorySource(source=graph.uri)

    def run(self, query, **parameters):
        return self.graph.driver.execute_query(query, parameters).records

    def fill(self, facts=FACTS, types=TYPES, relations=RELATIONS):
        self.run("MATCH (n) DETACH DELETE n")
        for name, texts in facts.items():
            self.create(name, types[name])
            for text in texts:
                self.owner_adds(name, text)
        for relation in relations:
            self.relate(*relation)
        return self

    def relate(self, start, name, end):
        query = "MATCH (a {name: $a}), (b {name: $b}) CREATE (a)-[:$($name) {weight: 0.5}]->(b)"
        self.run(query, a=start, b=end, name=name)

    def dump(self):
        """Every node and relationship with the server's own name for each value's type."""
        rows = "[k IN keys({0}) | [k, valueType({0}[k]), toStringOrNull({0}[k]), {0}[k]]]".format
        nodes = {
            element: repr((sorted(labels), sorted(values)))
            for element, labels, values in self.run(
                f"MATCH (n:!CurationDecision) RETURN elementId(n), labels(n), {rows('n')}"
            )
        }
        edges = self.run(
            f"MATCH (a)-[r]->(b) RETURN elementId(a), type(r), elementId(b), {rows('r')}"
        )
        return sorted(nodes.values()), sorted(
            repr((nodes[a], name, nodes[b], sorted(values))) for a, name, b, values in edges
        )


class NamedMemory(GraphMemory):
    def create(self, name, entity_type):
        query = "CREATE (:Memory:$($type) {name: $name, type: $type, observations: []})"
        self.run(query, name=name, type=entity_type)

    def owner_adds(self, name, text):
        query = "MATCH (n:Memory {name: $name}) SET n.observations = n.observations + $text"
        self.run(query, name=name, text=text)

    def owner_deletes(self, name, text):
        self.run(
            "MATCH (n:Memory {name: $name}) "
            "SET n.observations = [o IN n.observations WHERE o <> $text]",
            name=name,
            text=text,
        )


class OpenMemory(GraphMemory):
    def create(self, name, entity_type):
        self.run("CREATE (:$($type) {name: $name})", name=name, type=entity_type)

    def owner_adds(self, name, text):
        self.run(
            "MATCH (n {name: $name}) CREATE (n)<-[:ABOUT]-(:KnowledgeItem {id: randomUUID(), "
            "content: $text, createdAt: datetime()})-[:HAS_EMBEDDING]->(:Embedding {v: [0.1]})",
            name=name,
            text=text,
        )

    def owner_deletes(self, name, text):
        self.run("MATCH (n {content: $text}) DETACH DELETE n", text=text)


class GraphitiMemory(GraphMemory):
    group = "studio"

    def create(self, name, entity_type):
        self.run(
            "CREATE (:Entity:$($type) {uuid: randomUUID(), name: $name, group_id: $group, "
            "summary: 'About ' + $name, labels: ['Entity', $type], created_at: datetime()})"
            "<-[:MENTIONS {uuid: randomUUID()}]-(:Episodic {uuid: randomUUID(), group_id: $group})",
            name=name,
            type=entity_type,
            group=self.group,
        )

    def relate(self, start, name, end, fact=None):
        self.run(
            "MATCH (a {name: $a, group_id: $group}), (b {name: $b, group_id: $group}) "
            "CREATE (a)-[:RELATES_TO {uuid: randomUUID(), name: $name, fact: $fact, episodes: [], "
            "group_id: $group, created_at: datetime(), source_node_uuid: a.uuid}]->(b)",
            a=start,
            b=end,
            name=name,
            fact=f"{start} {name} {end}" if fact is None else fact,
            group=self.group,
        )

    def owner_adds(self, name, text):
        self.relate(name, "IS", name, text)

    def owner_deletes(self, name, text):
        self.run("MATCH ()-[r {fact: $text}]->() DELETE r", text=text)


GRAPHS = {"mcp-neo4j-memory": NamedMemory, "open": OpenMemory, "graphiti": GraphitiMemory}
