"""Any run of changes, taken back in reverse, leaves a memory exactly as it was."""

import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from curation.memory.changes import Add, Gather, Link, MergeEntities, RenameTerm, Repoint, Retire
from curation.memory.snapshot import Relation, Statement
from curation.stores.store import Stale
from tests.stores.memories import GRAPHS, FileMemory

OPS = ["retire", "merge", "rename", "link", "gather", "add"]
AWKWARD = ["a`b", "\\u0060) DETACH DELETE n //", "naïve 🔥", "x y", "$p", "back\\slash\\"]
VALUES = [
    "datetime('2024-10-27T02:30:00.123456789+01:00[Europe/Paris]')",
    "datetime('2024-03-01T00:00:00Z')",
    "[datetime('2024-03-01T10:00:00-03:30')]",
    "localdatetime('2024-03-01T10:00:00.000000001')",
    "date('1999-12-31')",
    "time('10:00:00Z')",
    "time('10:00:00.5+05:45')",
    "localtime('23:59:59')",
    "duration({months: 14, days: -3, seconds: -5, nanoseconds: 7})",
    "point({x: 1, y: 2})",
    "[point({latitude: 1, longitude: 2, height: 3})]",
    "[1.0, 2.0]",
    "[]",
    "9007199254740993",
    "0.0 / 0.0",
    "true",
]
EVERY_TYPE = "{" + ", ".join(f"k{i}: {value}" for i, value in enumerate(VALUES)) + "}"


def draw_change(data, op, memory):
    snapshot = memory.store.read()

    def some(items, least, most):
        indexes = st.lists(
            st.integers(0, len(items) - 1), min_size=least, max_size=most, unique=True
        )
        return tuple(items[i] for i in data.draw(indexes))

    statements = sorted(snapshot.statements, key=lambda s: s.text)
    notes = {s.id for s in statements}
    entities = sorted((e for e in snapshot.entities if e.id not in notes), key=lambda e: e.name)
    words = ["tool", "fires", "k1"] + (
        AWKWARD if memory.store.layout in ("open", "memory-file") else []
    )
    word = data.draw(st.sampled_from(words))
    if op == "add":
        note = Statement("", data.draw(st.sampled_from(["Kiln", word])), word, entities[0].tenant)
        return Add(statement=note, sources=some(statements, 0, 2) if statements else ())
    if op == "retire" and len(statements) > 1:
        first, *rest = some(statements, 2, 3)
        return Retire(retired=tuple(rest), survivor=data.draw(st.sampled_from([first, None])))
    if op == "rename":
        (term,) = some([t for t in snapshot.terms if t.name not in (word, "KnowledgeItem")], 1, 1)
        return RenameTerm(category=term.category, old=term.name, new=word, tenant=term.tenant)
    if op == "repoint" and (loose := [r for r in snapshot.relations if r.target == "Nobody"]):
        return Repoint(old=loose[0], new=Relation(loose[0].source, entities[0].id, loose[0].type))
    if op in ("merge", "link") and len(entities) > 1:
        a, b = some(entities, 2, 2)
        return MergeEntities(retired=a, survivor=b) if op == "merge" else Link(source=a, target=b)
    return Gather(topic=word, members=some(entities, 1, 3))


def check_undo(data, memory, ops):
    history = []
    for op in ops:
        with suppress(Stale):  # Raised by a plan that has nothing to change.
            decision = None
            decision = memory.plan(draw_change(data, op, memory))
        if decision:
            before = memory.dump()
            memory.store.commit(*decision)
            assert memory.dump() != before
            history.append((decision, before))
    for decision, before in reversed(history):
        memory.store.revert(*decision)
        assert memory.dump() == before


@pytest.mark.parametrize("layout", GRAPHS)
def test_undo_restores_a_graph(memory_in, layout):
    memory = memory_in(layout)

    @settings(max_examples=3, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(st.data(), st.permutations(OPS))
    def check(data, ops):
        memory.fill()
        memory.run(f"MATCH (n) SET n += {EVERY_TYPE}, n.raw = $raw", raw=b"\x00\xff")
        memory.run(f"MATCH ()-[r]->() SET r += {EVERY_TYPE}")
        memory.run("MATCH (n {name: 'The Kiln'}) SET n.k1 = 1, n.own = date(), n:Extra")
        check_undo(data, memory, ops)

    check()


texts = st.sampled_from(["a", "b", 'q"\\', "é\u2028"]) | st.text(max_size=4)
observations = st.lists(texts | st.builds(dict, text=texts) | st.integers(), max_size=4)


@st.composite
def files(draw):
    names = draw(st.lists(st.sampled_from(["Kiln", "Glaze", "Wheel"]), min_size=1, max_size=4))
    kinds = st.sampled_from(["tool", "Tool"])
    entities = [
        {
            "type": "entity",
            "name": name,
            "entityType": draw(kinds),
            "observations": draw(observations),
        }
        for name in names
    ]
    ends = st.sampled_from([*names, "Nobody"])
    relations = [
        {"type": "relation", "from": draw(ends), "to": draw(ends), "relationType": draw(kinds)}
        for _ in range(draw(st.integers(0, 4)))
    ]
    entities.append({"type": "entity", "name": "Z", "entityType": "z", "observations": []})
    relations += [{"type": "relation", "from": "Z", "to": "Z", "relationType": "self"}]
    style = {"ensure_ascii": draw(st.booleans())}
    if draw(st.booleans()):
        lines = [
            json.dumps(record, **style) for record in draw(st.permutations(entities + relations))
        ]
        text = "".join(line + draw(st.sampled_from(["\n", "\r\n", " \n\n"])) for line in lines)
    else:
        indent = draw(st.sampled_from([None, 2]))
        text = json.dumps({"relations": relations, "entities": entities}, indent=indent, **style)
    text = text.rstrip() if draw(st.booleans()) else text
    return text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])))


def test_undo_restores_a_file_byte_for_byte(tmp_path):
    memory = FileMemory(tmp_path / "memory.json").fill().open()

    @settings(max_examples=40)
    @given(st.data(), files(), st.permutations([*OPS, "repoint"]))
    def check(data, content, ops):
        memory.path.write_bytes(content)
        check_undo(data, memory, ops)

    check()
