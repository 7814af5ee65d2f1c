import pytest

from tests.curation_kit import curate
from tests.kinds_kit import agreeable_jury
from tests.stores.memories import GRAPHS

KINDS = ("entities", "vocabulary", "links")
BREADS = ("Sourdough Starter", "Sourdough Baking", "Sourdough Loaf")
FACTS = {
    "Harbour App": ["Sells ferry tickets", "Has a blue logo"],
    "harbour-app": [],
    "CR-114": [],
    "CR-115": [],
    **{name: [] for name in BREADS},
}
TYPES = dict.fromkeys(FACTS, "Thing") | {"CR-115": "things"}
RELATIONS = [
    ("Harbour App", "SYNCS_WITH", "CR-114"),
    ("Harbour App", "SYNCS_WITH", "CR-115"),
    ("harbour-app", "synchronizes_with", "CR-115"),
    ("CR-114", "BLOCKS", "harbour-app"),
    ("CR-115", "BLOCKED_BY", "CR-114"),
]


@pytest.fixture
def graph(neo4j, monkeypatch):
    for name, value in neo4j.env.items():
        monkeypatch.setenv(name, value)
    opened = []

    def fill(layout):
        opened.append(GRAPHS[layout](neo4j).fill(FACTS, TYPES, RELATIONS).open())
        return opened[-1]

    yield fill
    for memory in opened:
        memory.store.close()


@pytest.mark.parametrize("layout", GRAPHS)
async def test_a_meeting_mends_the_graph_once_and_undo_restores_it(runtime, neo4j, graph, layout):
    memory = graph(layout)
    before = memory.dump()
    held = await curate(runtime, neo4j.uri, agreeable_jury(), kinds=KINDS)
    assert sorted((each.change.op, each.status) for each in held.decisions) == [
        (op, "applied") for op in ("gather", "merge_entities", "rename_term", "rename_term")
    ]
    relations = memory.relations()
    assert relations >= {
        ("CR-114", "BLOCKS", "Harbour App"),
        ("CR-115", "BLOCKED_BY", "CR-114"),
        *((name, "RELATES_TO", "Sourdough") for name in BREADS),
    }
    assert not {"harbour-app", "synchronizes_with"} & {part for each in relations for part in each}
    again = await curate(runtime, neo4j.uri, agreeable_jury(), kinds=KINDS, apply=False)
    # In an open schema the new topic has a created_at, and this graph's own word is createdAt.
    raised = [{"created_at", "createdAt"}] if layout == "open" else []
    assert [each.case.names for each in again.decisions] == raised
    await runtime.curator.undo(held.id)
    assert memory.dump() == before
    assert (await curate(runtime, neo4j.uri, agreeable_jury(), kinds=KINDS)).decisions == []


async def test_a_node_with_two_values_keeps_both_and_is_then_left_alone(runtime, neo4j, graph):
    memory = graph("open")
    memory.run(
        "CREATE (:Insight {content: 'a', due_date: 1, dueDate: 2}), "
        "(:Insight {content: 'b', dueDate: 3}), (:Insight {content: 'c', due_date: 4}), "
        "(:Insight {content: 'd', due_date: 5})"
    )
    weeks = [
        await curate(runtime, neo4j.uri, agreeable_jury(), kinds=("vocabulary",)) for _ in range(3)
    ]
    rows = memory.run("MATCH (n:Insight) RETURN n.due_date, n.dueDate ORDER BY n.content")
    assert [tuple(row) for row in rows] == [(1, 2), (3, None), (4, None), (5, None)]
    assert [(week.calls, week.statuses) for week in weeks[1:]] == [(0, ["stale"]), (0, [])]
