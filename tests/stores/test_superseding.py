"""A statement that supersedes another inherits nothing from it, and a repeat's survivor does."""

import pytest

from curation.memory.changes import Doubt, Retire
from curation.stores.store import Stale
from tests.stores.memories import GraphMemory

GUESS, TEST = "The cracks come from the clay", "Other clay cracked too: it is the cooling"
INSIGHT, PLAN = "Our clay is poor", "Change the supplier"


@pytest.fixture
def chain(graph):
    memory = GraphMemory(graph)
    memory.run(
        "CREATE (g:Observation {statement: $guess, confidence: 0.4}), "
        "(t:KnowledgeItem {id: 't', content: $test})-[:BUILDS_ON]->(g), "
        "(:Decision {decision: $plan})-[:BASED_ON]->(:Insight {insight: $insight, disputed: false})"
        "-[:DERIVED_FROM]->(g)-[:ABOUT]->(:Service {name: 'Kiln', description: 'Cracks pots'})",
        guess=GUESS,
        test=TEST,
        insight=INSIGHT,
        plan=PLAN,
    )
    yield memory.open()
    memory.store.close()


def marks(memory):
    return {s.text: s.disputed for s in memory.store.read().statements if s.disputed}


def test_the_successor_stays_as_it_is_and_what_rested_on_the_old_is_marked(chain):
    original = chain.dump()
    decision = chain.apply(Retire.of([chain.said(GUESS)], [chain.said(TEST)], supersedes=True))
    ((test, links),) = chain.run("MATCH (t {id: 't'}) RETURN t, count { (t)--() }")
    assert (dict(test), links) == ({"id": "t", "content": TEST}, 0)
    assert marks(chain).keys() == {INSIGHT, PLAN}
    assert not marks(chain)[PLAN].awaits_a_person
    assert (marks(chain)[PLAN].rests_on, marks(chain)[PLAN].evidence) == ((GUESS,), (TEST,))
    chain.store.revert(*decision)
    assert chain.dump() == original


def test_two_doubts_on_one_node_are_lifted_in_any_order(chain):
    original, guess = chain.dump(), chain.said(GUESS)
    first = chain.apply(Doubt(claims=(guess,), dependants=(chain.said(PLAN),), reason="Untested"))
    second = chain.apply(Doubt(claims=(guess,), by=(chain.said(TEST),), reason="Refuted"))
    chain.store.revert(*first)
    assert {text: mark.reason for text, mark in marks(chain).items()} == {GUESS: "Refuted"}
    chain.store.revert(*second)
    assert chain.dump() == original


def test_a_label_is_no_subject_but_a_named_thing_is(chain):
    assert [chain.said(text).under_label for text in (GUESS, "Cracks pots")] == [True, False]


def test_a_named_thing_outlives_its_description(chain):
    original = chain.dump()
    decision = chain.apply(Retire.of([chain.said("Cracks pots")], [chain.said(TEST)]))
    assert "Cracks pots" not in chain.texts()
    assert (GUESS, "ABOUT", "Kiln") in chain.relations()
    chain.store.revert(*decision)
    assert chain.dump() == original


def test_a_node_that_took_over_an_element_id_is_not_the_old_one(chain):
    old = chain.said(PLAN)
    chain.run("MATCH (n {decision: $plan}) SET n.user_id = 'bo'", plan=PLAN)
    with pytest.raises(Stale):
        chain.store.plan(Retire(retired=(old,)))


@pytest.mark.parametrize("supersedes", [False, True])
def test_graphiti_is_told_that_a_fact_ended_only_if_it_did(memory_in, supersedes):
    memory, old, new = memory_in("graphiti"), "Is fired every Monday", "Fires on Mondays"
    for fact, year in ((old, 2020), (new, 2024)):
        query = "MATCH ()-[r {fact: $fact}]->() SET r.episodes = [$e], r.valid_at = datetime($at)"
        memory.run(query, fact=fact, e=f"e{year}", at=f"{year}-01-01T00:00Z")
    original = memory.dump()
    decision = memory.apply(
        Retire.of([memory.said(old)], [memory.said(new)], supersedes=supersedes)
    )
    facts = {r["fact"]: r for (r,) in memory.run("MATCH ()-[r:RELATES_TO]->() RETURN r")}
    assert "expired_at" in facts[old]
    assert facts[old].get("invalid_at") == (facts[new]["valid_at"] if supersedes else None)
    assert facts[new]["episodes"] == (["e2024"] if supersedes else ["e2024", "e2020"])
    memory.store.revert(*decision)
    assert memory.dump() == original
