"""A curated or copied memory, as the tool that owns its layout reads it."""

import pytest

from curation.memory.changes import Add, Gather, MergeEntities, Retire
from curation.memory.snapshot import Statement
from curation.stores import MemorySource
from curation.stores.copy import copy_memory
from protocols.errors import BadInput
from tests.stores.memories import FACTS, FileMemory

CURATED = {
    "Kiln": ["Fires on Mondays", "Reaches 1200 °C", "Was relined in May"],
    "Glaze": ["Contains no lead"],
    "Firing": [],
    "Plan": ["Buy clay"],
}


def curate(memory):
    kept = memory.said("Fires on Mondays")
    memory.apply(Retire(retired=(memory.said("Is fired every Monday"),), survivor=kept))
    memory.apply(MergeEntities(retired=memory.entity("The Kiln"), survivor=memory.entity("Kiln")))
    memory.apply(Gather(topic="Firing", members=(memory.entity("Glaze"),)))
    memory.apply(Add(statement=Statement("", "Plan", "Buy clay", kept.tenant), type="to do"))
    return memory


def observations(graph):
    return {entity["name"]: entity["observations"] for entity in graph["entities"]}


def test_the_memory_server_reads_a_curated_file(memory_in, read_with_memory_server):
    graph = read_with_memory_server(curate(memory_in("memory-file")).path)
    assert observations(graph) == CURATED
    assert len(graph["relations"]) == 3


def test_mcp_neo4j_memory_reads_a_copied_and_curated_graph(
    memory_in, tmp_path, read_with_neo4j_memory
):
    memory = memory_in("mcp-neo4j-memory")
    memory.run("MATCH (n) DETACH DELETE n")
    relations = [("Glaze", "fired in", "The Kiln"), ("Kiln", "owned by", "Nobody")]
    file = FileMemory(tmp_path / "memory.jsonl").fill(relations=relations)
    assert copy_memory(file.source, memory.source).notes == (
        "Not copied, as an end is missing: Kiln -[owned by]-> Nobody",
        "The type 'fired in' is now 'fired_in'.",
    )
    with pytest.raises(BadInput, match="never overwrites"):
        copy_memory(file.source, memory.source)

    graph = read_with_neo4j_memory(curate(memory).graph)
    assert observations(graph) == CURATED
    assert {"source": "Glaze", "target": "Kiln", "relationType": "fired_in"} in graph["relations"]
    decisions = memory.run("MATCH (d:CurationDecision) RETURN d.status, COUNT { (d)--() }")
    assert [tuple(row) for row in decisions] == [("applied", 0)] * 4


def test_graphiti_reads_a_curated_group(memory_in, read_with_graphiti):
    memory = curate(memory_in("graphiti"))
    graph = read_with_graphiti(memory.graph, memory.group)
    assert {node["name"] for node in graph["nodes"]} == CURATED.keys()
    # A repeat has expired, but it did not stop being true.
    retired = [(edge["fact"], edge["invalid_at"]) for edge in graph["edges"] if edge["expired_at"]]
    assert retired == [("Is fired every Monday", None)]
    assert {"Buy clay", "Was relined in May"} <= {edge["fact"] for edge in graph["edges"]}


def test_any_memory_is_copied_to_a_new_file(memory, tmp_path):
    target = MemorySource(source=str(tmp_path / "copy.jsonl"))
    report = copy_memory(memory.source, target)
    copied = FileMemory(tmp_path / "copy.jsonl").open()
    assert copied.texts() == memory.texts() and copied.relations() == memory.relations()
    assert report.statements >= sum(map(len, FACTS.values()))
    assert bool(report.notes) == (memory.store.layout != "memory-file")
    with pytest.raises(BadInput, match="never overwrites"):
        copy_memory(memory.source, target)
