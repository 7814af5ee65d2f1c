"""Nothing is compared, merged or copied across owners, or between things that share a name."""

import pytest

from curation.inference.embedding import Embedder
from curation.memory.changes import Add, Gather, MergeEntities, Retire
from curation.memory.snapshot import Entity, Snapshot, Statement
from curation.memory.subjects import belongs_to, namesakes
from curation.stores.copy import copy_memory
from curation.stores.fields import owner_of
from curation.stores.store import Stale
from tests.kinds_kit import cases
from tests.stores.memories import FileMemory, GraphMemory

TEA, OAK = "Drinks green tea", "Planted an oak"


@pytest.fixture(params=["memory-file", "mcp-neo4j-memory"])
def entities(request, tmp_path):
    """Writes entities, each given as its name, type, observations and further fields."""
    in_file = request.param == "memory-file"
    memory = (
        FileMemory(tmp_path / "memory.jsonl")
        if in_file
        else GraphMemory(request.getfixturevalue("graph"))
    )

    def write(*rows):
        key = "entityType" if in_file else "type"
        records = [{"name": n, key: t, "observations": o, **more} for n, t, o, more in rows]
        if in_file:
            memory.save([{"type": "entity"} | each for each in records])
        else:
            memory.run("MATCH (n:Memory) DETACH DELETE n")
            memory.run("UNWIND $rows AS row CREATE (n:Memory) SET n = row", rows=records)
        return memory if hasattr(memory, "store") else memory.open()

    yield write
    memory.store.close()


def held(memory):
    return sorted((s.tenant, s.subject, s.text) for s in memory.store.read().statements)


def of(memory, tenant):
    return [s for s in memory.store.read().statements if s.tenant == tenant]


def test_owners_are_told_apart_by_key_and_value():
    owners = [
        {"user_id": 7},
        {"agentId": 7},
        {"user_id": 7, "agent_id": 7},
        {"USER-ID": "7,agent_id=7"},
    ]
    assert len({owner_of(each) for each in owners}) == 4
    assert owner_of({"userId": "7", "name": "x"}) == owner_of(owners[0]) == "7"
    assert [belongs_to(owner_of(each), "7") for each in owners] == [True, True, True, False]


def test_an_undo_never_gives_a_fact_to_another_owner(entities):
    bo = ("me", "person", [TEA], {"userId": "bo"})
    memory = entities(("me", "person", [TEA, OAK], {"userId": "ana"}), bo)
    assert held(memory) == [("ana", "me", TEA), ("ana", "me", OAK), ("bo", "me", TEA)]
    first = of(memory, "ana")[0]
    decision = memory.apply(Retire(retired=(memory.said(OAK),)))
    entities(bo)
    with pytest.raises(Stale):
        memory.store.revert(*decision)
    with pytest.raises(Stale):
        memory.store.plan(Retire(retired=(first,)))
    assert held(memory) == [("bo", "me", TEA)]


def test_a_merge_a_note_and_a_topic_stay_with_their_owner(entities):
    memory = entities(
        ("me", "person", [], {"userId": "bo"}),
        ("me", "person", [TEA], {"userId": "ana"}),
        ("myself", "person", [OAK], {"userId": "ana"}),
    )
    original = memory.dump()
    named = {(e.tenant, e.name): e for e in memory.store.read().entities}
    changes = [
        MergeEntities(retired=named["ana", "me"], survivor=named["ana", "myself"]),
        Add(statement=Statement("", "me", "Keeps bees", "cy")),
        Gather(topic="People", members=(named["ana", "myself"],)),
    ]
    decisions = [memory.apply(each) for each in changes]
    assert held(memory) == [
        ("ana", "myself", TEA),
        ("ana", "myself", OAK),
        ("cy", "me", "Keeps bees"),
    ]
    assert memory.entity("People").tenant == "ana"
    for decision in reversed(decisions):
        memory.store.revert(*decision)
    assert memory.dump() == original


def test_two_types_of_one_name_are_two_subjects_until_they_are_merged(entities):
    memory = entities(
        ("Mercury", "planet", [TEA], {}),
        ("Mercury", "band", [TEA], {}),
        ("Mercury", "Band", [OAK], {}),
    )
    original, (planet, band) = memory.dump(), memory.store.read().entities
    one, other, third = sorted(memory.store.read().statements, key=lambda s: s.subject)[::-1]
    assert namesakes(one, other) and not namesakes(other, third)
    assert (one.position, other.position) == (0, None)
    decision = memory.apply(MergeEntities(retired=planet, survivor=band))
    assert [subject for _, subject, _ in held(memory)] == ["Mercury"] * 3
    memory.store.revert(*decision)
    assert memory.dump() == original


def test_an_observation_can_have_its_own_owner(memory_in, tmp_path):
    notes = [{"text": TEA, "tenant": "north"}, {"text": TEA, "tenant": "south"}]
    memory = memory_in("memory-file").fill({"Kiln": notes}, relations=[])
    memory.apply(Add(statement=Statement("", "Kiln", OAK, "tenant=south")))
    assert [s.text for s in of(memory, "tenant=south")] == [TEA, OAK]
    copy = FileMemory(tmp_path / "copy.jsonl")
    copy_memory(memory.source, copy.source)
    assert [(subject, text) for _, subject, text in held(copy.open())] == [
        ("tenant=north/Kiln", TEA),
        ("tenant=south/Kiln", TEA),
        ("tenant=south/Kiln", OAK),
    ]


def test_open_nodes_have_owners(memory_in):
    memory = memory_in("open")
    memory.run("UNWIND [1, 2] AS id CREATE (:Insight {content: $text, agentId: id})", text=TEA)
    memory.apply(Add(statement=Statement("", "Insight", OAK, "agent_id=2"), type="Insight"))
    assert {s.text for s in of(memory, "agent_id=2")} == {TEA, OAK}
    assert memory.run("MATCH (n {content: $text}) RETURN n.agentId", text=OAK)[0][0] == 2
    assert "agentId" not in {term.name for term in memory.store.read().terms}


def test_graphiti_namesakes_are_two_subjects(memory_in):
    memory = memory_in("graphiti")
    memory.create("Kiln", "tool")
    memory.relate("Kiln", "NEEDS", "Glaze", TEA)
    assert namesakes(*(s for s in memory.store.read().statements if s.text == TEA))


def test_a_new_note_is_not_taken_for_the_retired_one_whose_element_id_it_has():
    def note(element, text):
        return Statement(element, "Insight", text, entities=(element,))

    notes = [note("4:x:1", "The kiln needs a new shelf"), note("4:x:2", "Ana plays the oboe")]
    snapshot = Snapshot(notes, [Entity(each.id, each.text, "Insight") for each in notes])
    retired = Retire(retired=(note("4:x:2", "The kiln has three shelves"),))
    assert cases("links", snapshot, Embedder(None), [retired]) == []
