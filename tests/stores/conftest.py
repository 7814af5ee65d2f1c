"""Lends a test a small memory, in every layout or in one."""

import pytest

from tests.services.neo4j import Graph
from tests.services.provisions import exclusive
from tests.stores.memories import GRAPHS, FileMemory, MarkdownMemory


@pytest.fixture
def graph(_neo4j_login, monkeypatch):
    """An empty graph that keeps the store's constraint: a new schema makes Neo4j plan afresh."""
    uri, password = _neo4j_login
    monkeypatch.setenv("NEO4J_PASSWORD", password)
    with exclusive(uri), Graph(uri, password) as graph:
        constraints = graph.driver.execute_query("SHOW CONSTRAINTS YIELD name").records
        if any(name != "curation_decision_id" for (name,) in constraints):
            graph.wipe()
        graph.driver.execute_query("MATCH (n) DETACH DELETE n")
        yield graph


@pytest.fixture
def memory_in(request, tmp_path):
    made = []

    def make(layout):
        if layout == "memory-file":
            memory = FileMemory(tmp_path / "memory.jsonl")
        elif layout == "markdown":
            memory = MarkdownMemory(tmp_path / "notes")
        else:
            memory = GRAPHS[layout](request.getfixturevalue("graph"))
        made.append(memory.fill().open())
        assert memory.store.layout == layout
        return memory

    yield make
    for memory in made:
        memory.store.close()


@pytest.fixture(params=["memory-file", *GRAPHS])
def memory(request, memory_in):
    return memory_in(request.param)
