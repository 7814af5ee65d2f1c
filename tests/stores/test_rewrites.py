"""Rewrites, doubts and retirements across subjects, in every layout."""

from collections import Counter

import pytest

from curation.memory.changes import Doubt, Retire, Rewrite
from curation.stores.store import Stale

KEPT, REPEAT, HOT = "Fires on Mondays", "Is fired every Monday", "Reaches 1200 °C"
RELINED, LEAD = "Was relined in May", "Contains no lead"
BOTH = "Fires on Mondays, to 1200 °C"


def changes(memory):
    kept, repeat, hot, relined, lead = map(memory.said, (KEPT, REPEAT, HOT, RELINED, LEAD))
    return [
        (Rewrite.of([kept, hot], [BOTH]), [KEPT, HOT], [BOTH]),
        (Rewrite.of([kept, repeat, hot], [BOTH, "Is hot"]), [KEPT, REPEAT, HOT], [BOTH, "Is hot"]),
        (Rewrite.of([kept, repeat, hot], [KEPT, "Is hot"]), [REPEAT, HOT], ["Is hot"]),
        (Rewrite.of([relined], ["Was relined"], hot.subject, [lead]), [RELINED], ["Was relined"]),
        (Retire.of([relined], [kept, lead]), [RELINED], []),
        (Retire.of([relined, hot], [lead], supersedes=True), [RELINED, HOT], []),
        (Doubt(claims=(hot,), by=(relined,), dependants=(lead,), reason="A guess"), [], []),
    ]


def test_each_is_written_once_and_undone_exactly(memory):
    original, texts = memory.dump(), memory.texts()
    for n in range(len(changes(memory))):
        change, going, coming = changes(memory)[n]  # An undo gives nodes new element ids.
        decision = memory.apply(change)
        memory.reopen().commit(*decision)
        assert memory.texts() == texts - Counter(going) + Counter(coming)
        for text in coming:
            assert memory.said(text).subject == change.written[0].subject
        memory.store.revert(*decision)
        memory.reopen().revert(*decision)
        assert memory.dump() == original


@pytest.mark.parametrize("changed", [HOT, LEAD])
def test_a_rewrite_is_all_or_nothing(memory, changed):
    rewrite = Rewrite.of([memory.said(KEPT), memory.said(HOT)], [BOTH], by=[memory.said(LEAD)])
    decision = memory.plan(rewrite)
    memory.owner_deletes("Kiln" if changed == HOT else "Glaze", changed)
    as_the_owner_left_it = memory.dump()
    with pytest.raises(Stale):
        memory.store.commit(*decision)
    assert memory.dump() == as_the_owner_left_it


@pytest.mark.parametrize("layout", ["memory-file", "mcp-neo4j-memory"])
def test_a_rewrite_takes_the_place_of_its_last_source(memory_in, layout):
    memory = memory_in(layout)
    memory.apply(Rewrite.of([memory.said(KEPT), memory.said(REPEAT)], ["Is fired on Mondays"]))
    assert [memory.said(text).position for text in ("Is fired on Mondays", HOT)] == [0, 1]


def test_a_rewritten_observation_keeps_the_fields_of_its_sources(memory_in):
    memory = memory_in("memory-file")
    notes = [
        {"content": KEPT, "recordedOn": "2026-03-01", "importance": 0.2, "user_id": "ana"},
        {"content": HOT, "recordedOn": "2025-01-01", "importance": 0.9, "user_id": "ana"},
    ]
    memory.fill({"Kiln": notes}, relations=[])
    memory.apply(Rewrite.of([memory.said(KEPT), memory.said(HOT)], [BOTH]))
    new = memory.said(BOTH)
    assert (new.time.year, new.importance, new.tenant) == (2026, 0.9, "ana")


def test_a_rewritten_node_keeps_its_links_and_loses_its_embedding(memory_in):
    memory = memory_in("open")
    memory.run("MATCH (n:KnowledgeItem) REMOVE n.id SET n.embedding = [0.5]")
    memory.run("MATCH (n {content: $t}) REMOVE n:KnowledgeItem SET n:Observation", t=RELINED)
    original = memory.dump()
    sources = [memory.said(HOT), memory.said(RELINED)]
    decision = memory.apply(Rewrite.of(sources, [BOTH]))
    ((node, about),) = memory.run(
        "MATCH (n {content: $t})-->(m) RETURN n, collect(coalesce(m.name, 'other'))", t=BOTH
    )
    assert sorted(about) == ["Kiln", "The Kiln"]
    assert node.labels == {"KnowledgeItem"} and "embedding" not in node
    memory.store.revert(*decision)
    assert memory.dump() == original
