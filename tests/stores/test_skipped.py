"""Whatever a read leaves out is counted, and the setting that it names brings it in."""

import re
import tomllib

from curation.memory.changes import MergeEntities, Retire
from curation.stores import MemorySource
from tests.stores.memories import GraphMemory


def follow_advice(memory):
    advice = (re.search(r"\w+ = \[.*\]", each.remedy) for each in memory.store.read().skipped)
    settings = tomllib.loads("\n".join(found[0] for found in advice if found))
    memory.source = MemorySource(source=memory.source.source, **settings)
    memory.reopen()


def test_lines_and_observations_that_are_not_read(memory_in):
    memory = memory_in("memory-file")
    memory.save(
        [
            {"type": "_aim", "source": "mcp-knowledge-graph"},
            {"name": "Kiln", "observations": [{"lesson": "Cool slowly"}, {"memo": "Is hot"}, 7]},
            {"type": "entty", "name": "Oven", "entityType": "tool", "observations": ["Is new"]},
            {"type": "comment", "says": "hello"},
            {"type": "relation", "source": "Oven", "target": "Kiln", "relationType": "is"},
        ]
    )
    assert [(each.count, each.what, each.where) for each in memory.store.read().skipped] == [
        (1, 'observation(s) with text under "memo"', ("line 2",)),
        (1, "observation(s) with no text", ("line 2",)),
        (1, 'line(s) of the type "entty"', ("line 3",)),
        (1, 'line(s) of the type "comment"', ("line 4",)),
    ]
    follow_advice(memory)
    assert list(memory.texts()) == ["Cool slowly", "Is hot", "Is new"]
    original = memory.dump()
    merge = MergeEntities(retired=memory.entity("Oven"), survivor=memory.entity("Kiln"))
    decisions = [memory.apply(Retire(retired=(memory.said("Is hot"),))), memory.apply(merge)]
    assert memory.relations() == {("Kiln", "is", "Kiln")}
    for decision in reversed(decisions):
        memory.store.revert(*decision)
    assert memory.dump() == original


def test_nodes_whose_text_is_not_read(graph):
    memory = GraphMemory(graph)
    memory.run(
        "CREATE (:Insight {takeaway: 'Cool slowly'}), (:Person {name: 'Ana', city: 'Porto'}), "
        "(:Decision {title: 'Use the new kiln', decision: 'approved', date: date('2026-02-03')}), "
        "(:Pattern {name: 'Cracks', lesson: 'Thick pots crack'})"
    )
    assert memory.open().texts().keys() == {"Use the new kiln", "Thick pots crack"}
    assert memory.said("Use the new kiln").time.day == 3
    (skipped,) = memory.store.read().skipped
    assert (skipped.count, skipped.what) == (1, 'node(s) with text under "takeaway"')
    follow_advice(memory)
    assert memory.texts().keys() == {"Cool slowly", "Use the new kiln", "Thick pots crack"}
    memory.store.close()
