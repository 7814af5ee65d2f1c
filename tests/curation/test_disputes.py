"""A doubt's marks: how the memory tools show and rank them, and how a person settles them."""

import pytest

from curation.decisions.open_memory import open_memory
from curation.decisions.rulings import Judge, review_queue
from curation.memory.snapshot import Statement
from curation.recall import focus, notes, search
from curation.stores import MemorySource
from mesh.views.results import memory as replies
from tests.curation_kit import curate, notes_in, write_memory
from tests.readings_kit import moves, readers, verifies

GUESS, PLAN = "The cracks come from the clay", "We buy other clay to stop the cracks"
TEST = "Slow cooling stopped it, whichever body we used"
OLD, NEW = "The kiln is in the shed", "The kiln is now in the yard"
DOUBT = moves("doubt", GUESS, by=TEST, dependants=[PLAN], reason="A test refutes it.")
ANA = Judge(name="Ana")


@pytest.fixture
def path(tmp_path):
    return write_memory(tmp_path / "m.jsonl", Pots=[GUESS, PLAN], Trials=[TEST], Kiln=[OLD, NEW])


async def entries(runtime, path):
    async with open_memory(runtime.ledger, MemorySource(source=str(path))) as memory:
        return search.entries(await memory.snapshot())


async def marks(runtime, path):
    return {e["text"]: e["disputed"] for e in await entries(runtime, path) if "disputed" in e}


async def test_a_refutation_outranks_the_guess_and_what_rests_on_it(runtime, path):
    original = path.read_bytes()
    (decision,) = (await curate(runtime, path, readers(DOUBT), kinds=("claims",))).decisions
    assert (decision.status, path.read_bytes()) == ("applied", original)
    found, embedder = await entries(runtime, path), runtime.curator.embedder
    for results in (
        search.by_meaning(found, "what causes the cracks?", embedder, 3, 0.25),
        search.by_words(found, "cracks", (), False, 3),
    ):
        first, *rest = replies.SearchResults(results=results, searched=3).results
        assert (first.text, first.disputed) == (TEST, None)
        assert {each.text: each.disputed.rests_on for each in rest} == {GUESS: [], PLAN: [GUESS]}
        assert {(*e.disputed.evidence, e.disputed.decision_id) for e in rest} == {
            (TEST, decision.id)
        }
    for profile in focus.profiles(found, embedder, 9).values():
        marked = ["disputed" in each for each in profile]
        assert marked == sorted(marked)


@pytest.mark.parametrize("upheld", [True, False])
async def test_a_person_settles_a_doubt(runtime, path, upheld):
    held = await curate(runtime, path, readers(DOUBT), kinds=("claims",))
    (waiting,) = await review_queue(runtime.ledger)
    await runtime.curator.rule(waiting.id, waiting.case.options[0 if upheld else 1], ANA)
    assert await review_queue(runtime.ledger) == []
    upholders = [mark["upheldBy"] for mark in (await marks(runtime, path)).values()]
    assert upholders == (["Ana", "Ana"] if upheld else [])
    await runtime.curator.undo(held.id)
    assert await marks(runtime, path) == {}
    await verifies(held)


async def test_a_mark_follows_its_evidence_and_its_subject(runtime, tmp_path):
    fuller = f"{TEST} in the trial"
    path = write_memory(
        tmp_path / "m.jsonl", **{"the pots": [GUESS, PLAN], "The Pots": [TEST, fuller, OLD]}
    )
    await curate(runtime, path, readers(DOUBT), kinds=("claims",))
    jurors = readers(
        moves("repeat", TEST, by=fuller), verdict=lambda _, standing: standing.motion.options[0]
    )
    await curate(runtime, path, jurors, kinds=("statements", "entities"))
    assert list(notes_in(path)) == ["The Pots"]
    found = await marks(runtime, path)
    assert {text: mark["evidence"] for text, mark in found.items()} == {
        GUESS: [fuller],
        PLAN: [fuller],
    }
    async with open_memory(runtime.ledger, MemorySource(source=str(path))) as memory:
        positions = [each.position for each in (await memory.snapshot()).statements]
    assert positions == [0, 1, None, None], "what was moved to the end is not the newest"


async def remember(runtime, source, subject, text):
    note = Statement("", subject, text, time=runtime.clerk.clock(), source="ana")
    async with open_memory(runtime.ledger, MemorySource(source=str(source))) as memory:
        result = await notes.remember(memory, runtime.curator.embedder, note, "Note")
    return replies.Remembered(**result)


async def test_remember_notices_what_a_jury_retired(runtime, tmp_path):
    long = "The kiln is electric and large"
    path = write_memory(tmp_path / "m.jsonl", Kiln=[OLD, NEW, "The kiln is electric"], Shed=[long])
    findings = moves("stale", OLD, by=NEW), moves("repeat", "The kiln is electric", by=long)
    await curate(runtime, path, readers(*findings))
    known = await remember(runtime, path, "Kiln", "The kiln is electric")
    assert (known.stored, known.statement.text) == (False, long)
    back = await remember(runtime, path, "Kiln", OLD)
    assert (back.stored, back.retired.replaced_by) == (True, [NEW])
    assert notes_in(path)["Kiln"] == [NEW, OLD]


async def test_a_note_in_an_open_schema_joins_its_entity_under_the_ratified_keys(
    runtime, neo4j, monkeypatch
):
    monkeypatch.setenv("NEO4J_PASSWORD", neo4j.password)
    neo4j.driver.execute_query(
        "UNWIND range(1, 3) AS n CREATE (:Insight {content: 'Note ' + n, createdAt: datetime()}) "
        "WITH count(*) AS made CREATE (:Insight {content: 'Odd one', created_at: datetime()}) "
        "CREATE (:Insight {content: $old})-[:ABOUT]->(:Tool {name: 'Kiln'})",
        old=OLD,
    )
    jurors = readers(verdict=lambda scene, standing: standing.motion.options[0])
    await curate(runtime, neo4j.uri, jurors, kinds=("vocabulary",))
    assert (await remember(runtime, neo4j.uri, "Kiln", OLD)).known
    await remember(runtime, neo4j.uri, "Kiln", NEW)
    query = "MATCH (n {content: $new})-[:ABOUT]->(:Tool) RETURN keys(n)"
    ((keys,),) = neo4j.driver.execute_query(query, new=NEW).records
    assert "createdAt" in keys and "created_at" not in keys
