"""A person's ruling holds through merges, rewordings, stale views and a memory's move."""

import json

import pytest

from curation.decisions.history import History
from curation.decisions.moves import former_address
from curation.decisions.open_memory import open_memory
from curation.decisions.rulings import Judge, review_queue
from curation.memory.changes import Retire, Rewrite
from curation.memory.snapshot import Statement
from curation.records.verify_record import check_ledger
from curation.stores import MemorySource
from protocols.errors import BadInput, Refusal
from tests.audit_kit import LONG, SHORT, ask, mesh_json
from tests.curation_kit import by_words, curate, jury, notes_in, write_memory

NOOR, OMAR = Judge(name="Noor"), Judge(name="Omar")
OTHERS = ("Di", "Ed", "Flo")
BOTH = ("statements", "entities")


@pytest.fixture
async def memory(runtime, tmp_path):
    """`kiln` is merged into `Kiln`, which holds more. Every record must verify afterwards."""
    others = ["It stands by the wall.", "Its bricks came from Leeds.", "Rosa holds its manual."]
    yield write_memory(tmp_path / "memory.jsonl", Kiln=others, kiln=[SHORT, LONG])
    findings = await check_ledger(runtime.ledger, lambda: runtime.clerk.notary.public_key)
    assert [each.problem for each in findings if not each.valid] == []


def merging(on_the_pair=None):
    def verdict(scene, standing):
        if standing.motion.kind == "entities":
            return "same"
        ours = SHORT in json.dumps(standing.motion.exhibit["shown"])
        return (ours and on_the_pair) or by_words(scene, standing)

    return verdict


def divided():
    return jury(merging(), merging(), merging("distinct"))


def on_the_pair(held):
    (found,) = [d for d in held.decisions if {s.text for s in d.case.statements} == {SHORT, LONG}]
    return found


async def test_distinct_follows_the_statements_into_a_merged_entity(runtime, memory):
    await runtime.curator.rule(
        on_the_pair(await curate(runtime, memory, divided())).id, "distinct", NOOR
    )
    for _ in range(2):
        await curate(runtime, memory, jury(merging(), names=OTHERS), kinds=BOTH)
    (notes,) = notes_in(memory).values()
    assert {SHORT, LONG} <= {*notes}
    assert await review_queue(runtime.ledger) == []


async def test_a_ruling_on_an_entity_that_its_meeting_merged_is_written(runtime, memory):
    hung = on_the_pair(await curate(runtime, memory, divided(), kinds=BOTH))
    merged = memory.read_bytes()
    ruled = await runtime.curator.rule(hung.id, "duplicate", NOOR, apply=True)
    (notes,) = notes_in(memory).values()
    assert (ruled.status, SHORT in notes, LONG in notes) == ("applied", False, True)
    await runtime.curator.undo(hung.id)
    assert memory.read_bytes() == merged


async def test_an_undo_binds_however_the_removal_is_worded(runtime, memory):
    undone = on_the_pair(await curate(runtime, memory))
    await runtime.curator.undo(undone.id)
    history = await History.load(runtime.ledger, str(memory))
    short, long, third = (Statement(t, "Elsewhere", t) for t in (SHORT, LONG, "It is gas-fired."))
    for change in (
        Retire.of([short], [third, long], supersedes=True),
        Retire.of([long], [short]),
        Rewrite.of([short, long], ["The kiln is fired in the yard each week."]),
    ):
        assert history.forbids(change).id == undone.id
    assert history.forbids(Retire.of([short], [third])) is None

    reworded = Rewrite.of([long], ["Each week the kiln is fired in the yard."])
    written = {"motion_id": "m99", "status": "applied", "change": reworded, "bound_at": None}
    history = history.but({"rewrite": undone.model_copy(update=written)})
    assert history.forbids(Retire.of([short], reworded.written)).id == undone.id


async def test_a_ruling_from_an_old_view_is_refused_naming_who_ruled(runtime, memory):
    hung = on_the_pair(await curate(runtime, memory, divided()))
    ruled = await runtime.curator.rule(hung.id, "distinct", NOOR, seen=hung.updated_at)
    with pytest.raises(Refusal, match="Noor has since ruled distinct"):
        await ask(
            runtime, "mesh_rule", decisionId=hung.id, verdict="duplicate", seen=hung.updated_at
        )
    with pytest.raises(BadInput, match="seen"):
        await runtime.curator.rule(hung.id, "duplicate", OMAR, seen="yesterday")
    again = await runtime.curator.rule(hung.id, "duplicate", OMAR, seen=ruled.updated_at)
    assert again.ruled_by == "Omar"


async def test_overruling_what_another_meeting_wrote_offers_the_undo(runtime, memory):
    dry = on_the_pair(await curate(runtime, memory, apply=False))
    written = on_the_pair(await curate(runtime, memory))
    with pytest.raises(Refusal, match=f"mesh undo {written.id}"):
        await runtime.curator.rule(dry.id, "distinct", NOOR)
    await runtime.curator.undo(written.id)
    assert (await runtime.curator.rule(dry.id, "distinct", NOOR)).status == "kept"


async def test_a_moved_memory_keeps_its_undo_and_its_rulings(runtime, memory, tmp_path):
    original = memory.read_bytes()
    held = await curate(runtime, memory)
    new = memory.rename(tmp_path / "moved.jsonl")
    with pytest.raises(BadInput, match="mesh memory moved"):
        await runtime.curator.undo(held.id)
    async with open_memory(runtime.ledger, MemorySource(source=str(new))) as opened:
        assert await former_address(opened) == str(memory)
    assert (await mesh_json("memory", "moved", memory, new))["meetings"] == 1
    await runtime.curator.undo(held.id)
    await mesh_json("memory", "moved", new, memory := new.rename(tmp_path / "again.jsonl"))
    await curate(runtime, memory, jury(names=OTHERS))
    assert memory.read_bytes() == original
    await mesh_json("memory", "moved", new, memory, status=2)
