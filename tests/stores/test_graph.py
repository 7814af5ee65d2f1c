"""What is particular to Neo4j and to each of its layouts."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from curation.memory.changes import RenameTerm, Retire
from curation.stores import MemorySource, open_store
from curation.stores.graph import planner as sketch
from curation.stores.graph import store as graph_store
from curation.stores.store import Stale
from protocols.errors import BadInput, Unavailable
from tests.stores.memories import GraphMemory

KEPT, REPEAT = "Fires on Mondays", "Is fired every Monday"


def test_failures_to_connect_name_their_cause(graph, monkeypatch, caplog):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(Unavailable, match="Cannot reach Neo4j"):
            open_store(MemorySource(source=f"neo4j://127.0.0.1:{deaf.getsockname()[1]}"))
    with pytest.raises(BadInput, match="no database named 'absent'"):
        open_store(MemorySource(source=graph.uri, database="absent"))
    monkeypatch.setenv("OTHER", "hunter2")
    with pytest.raises(BadInput, match=r"refused the password.*OTHER"):
        open_store(MemorySource(source=graph.uri, password_env="OTHER"))
    assert not caplog.records


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("(:Entity {name: 'a'})-[:RELATED_TO]->(:Entity:Decision)", "unknown layout"),
        ("(:Insight), (:Memory {name: 'a', observations: []})", "mixes the layouts"),
    ],
)
def test_a_layout_is_never_guessed(graph, nodes, message):
    graph.driver.execute_query(f"CREATE {nodes}")
    with pytest.raises(BadInput, match=message):
        open_store(MemorySource(source=graph.uri))


def test_named_labels_and_properties_select_the_statements(graph):
    memory = GraphMemory(graph)
    memory.run("CREATE (:`My Note` {says: 'a', content: 'b'}), (:Insight {says: 'c'})")
    memory.source = MemorySource(source=graph.uri, labels=["My Note"], text_properties=["says"])
    assert list(memory.open().texts()) == ["a"]
    memory.store.close()


def test_a_commit_waits_for_a_writer_and_then_sees_its_change(memory_in):
    memory = memory_in("mcp-neo4j-memory")
    decision = memory.plan(Retire(retired=(memory.said(REPEAT),), survivor=memory.said(KEPT)))
    with ThreadPoolExecutor(1) as pool, memory.graph.driver.session() as session:
        with session.begin_transaction() as tx:
            tx.run("MATCH (n {name: 'Kiln'}) SET n.observations = [$t]", t=REPEAT).consume()
            commit = pool.submit(memory.store.commit, *decision)
            blocked = "SHOW TRANSACTIONS YIELD status WHERE status STARTS WITH 'Blocked'"
            while not (commit.done() or memory.run(blocked)):
                time.sleep(0.02)
        assert isinstance(commit.exception(), Stale)
    assert memory.texts()[REPEAT] == 1
    assert not memory.run("MATCH (d:CurationDecision) RETURN d")


def test_a_retired_node_hands_over_its_relationships_and_properties(memory_in):
    memory = memory_in("open")
    memory.run(
        "MATCH (old {content: $old}), (kept {content: $kept}), (glaze {name: 'Glaze'}) "
        "SET old.tags = ['heat'], old.mood = 'sure', kept.mood = 'unsure' "
        "CREATE (glaze)-[:NEEDS {since: 2020}]->(old)-[:EXTENDS]->(kept), "
        "(old)-[:HAS_CONCATENATED_TEXT]->(:KnowledgeText {text: $old})"
        "-[:HAS_EMBEDDING]->(:Embedding)",
        old=REPEAT,
        kept=KEPT,
    )
    original = memory.dump()
    decision = memory.apply(Retire(retired=(memory.said(REPEAT),), survivor=memory.said(KEPT)))
    ((kept, since),) = memory.run("MATCH ()-[r:NEEDS]->(n) RETURN n, r.since")
    assert (kept["content"], kept["tags"], kept["mood"], since) == (KEPT, ["heat"], "unsure", 2020)
    assert json.loads(kept["retired_properties"][0])["mood"] == "sure"
    assert REPEAT not in repr(memory.dump())
    assert len(memory.run("MATCH (n:Embedding) RETURN n")) == 4
    memory.store.revert(*decision)
    assert memory.dump() == original


def test_namesakes_and_things_described_alike_are_not_compared(memory_in):
    memory = memory_in("open")
    memory.run("UNWIND ['A', 'B'] AS name CREATE (:Service {name: name, description: 'Old'})")
    statements = memory.store.read().statements
    assert {s.subject for s in statements} == {"KnowledgeItem", "Service A", "Service B"}


def test_a_rename_resumes_after_a_crash_and_loses_no_value(memory_in, monkeypatch):
    memory = memory_in("open")
    memory.run("MATCH (n {content: $text}) SET n.created = 'another value'", text=KEPT)
    original = memory.dump()
    monkeypatch.setattr(sketch, "BATCH", 1)
    decision = memory.plan(RenameTerm(category="key", old="createdAt", new="created"))

    def uses():
        return {t.name: t.uses for t in memory.store.read().terms if t.name.startswith("created")}

    commit_batch = graph_store._commit_batch
    with monkeypatch.context() as crash:
        crash.setattr(graph_store, "_commit_batch", lambda *a: commit_batch(*a) and False)
        memory.store.commit(*decision)
    assert uses() == {"created": 2, "createdAt": 4}
    memory.reopen().commit(*decision)
    assert uses() == {"created": 5, "createdAt": 1}
    memory.store.revert(*decision)
    assert memory.dump() == original


def test_the_focus_is_read_from_the_landing_page(memory_in):
    memory = memory_in("open")
    assert memory.store.focus() is None
    memory.run("CREATE (:AIluminaLandingPage {current_focus: 'Glazes', focus_areas: ['a'], x: 1})")
    assert memory.store.focus() == {"current_focus": "Glazes", "focus_areas": ["a"]}


def test_graphiti_groups_and_links_are_kept_apart(memory_in):
    memory = memory_in("graphiti")
    for target in ("Glaze", "The Kiln"):
        memory.relate("Kiln", "NEAR", target, "Kiln is near the others")
    memory.group = "other"
    memory.create("Kiln", "Tool")
    memory.owner_adds("Kiln", KEPT)
    memory.apply(RenameTerm(category="relation_type", old="IS", new="HAS", tenant="other"))
    snapshot = memory.store.read()
    assert len({(s.tenant, s.subject, s.text) for s in snapshot.statements}) == 10
    renamed = {(r.tenant, r.type) for r in snapshot.relations if r.type in ("IS", "HAS")}
    assert renamed == {("studio", "IS"), ("other", "HAS")}


def test_any_name_is_only_ever_a_name(memory_in):
    memory = memory_in("open")
    for category, old in (("label", "material"), ("relation_type", "fires"), ("key", "createdAt")):
        for new in ("a`b", "\\u0060) DETACH DELETE n //", "x\\\\u0060 🔥\\"):
            memory.apply(RenameTerm(category=category, old=old, new=new))
            assert (category, new) in {(t.category, t.name) for t in memory.store.read().terms}
            old = new
