import asyncio
import json

import pytest

from curation.decisions.plan import memory_lease
from curation.decisions.rulings import Judge, review_queue, unwritten_rulings
from curation.records import rules_2
from curation.records.verify_record import check_ledger
from meetings.leases import Busy, lease
from mesh.access.callers import Caller
from protocols.errors import BadInput, MeshError, Refusal
from tests.audit_kit import (
    CLAY,
    LONG,
    OTHER_PORT,
    PORT,
    SHORT,
    WET_CLAY,
    ask,
    divided_jury,
    divided_meeting,
    mesh,
    mesh_json,
    studio,
)
from tests.curation_kit import by_words, curate, jury, notes_in, write_memory
from tests.readings_kit import moves, readers

NOOR = Judge(name="Noor", note="I checked.")
OTHERS = ("Di", "Ed", "Flo")


@pytest.fixture
async def memory(runtime, tmp_path):
    """Whatever a test does with it, every record must verify afterwards."""
    yield studio(tmp_path)
    findings = await check_ledger(runtime.ledger, lambda: runtime.clerk.notary.public_key)
    assert [each.problem for each in findings if not each.valid] == []


async def waiting(runtime):
    return [each.case.statements[0].subject for each in await review_queue(runtime.ledger)]


async def test_a_ruling_overrides_a_guard_under_the_persons_name(runtime, memory):
    _, decided = await divided_meeting(runtime, memory)
    assert sorted(await waiting(runtime)) == ["Clay", "Till"]
    ruled = await runtime.curator.rule(decided["Till"].id, "duplicate", NOOR, apply=True)
    assert (ruled.status, ruled.ruled_by, len(notes_in(memory)["Till"])) == ("applied", "Noor", 1)
    assert await waiting(runtime) == ["Clay"]
    (entry,) = (await ask(runtime, "mesh_get_record", meetingId="latest"))["rulings"]
    assert (entry["actor"], entry["verdict"], entry["note"]) == ("Noor", "duplicate", "I checked.")


async def test_an_unwritten_ruling_over_a_veto_is_written_by_any_later_jury(runtime, memory):
    _, decided = await divided_meeting(runtime, memory)
    await runtime.curator.rule(decided["Till"].id, "duplicate", NOOR)
    assert notes_in(memory)["Till"] == [PORT, OTHER_PORT]
    later = jury("distinct", names=OTHERS)
    held = await curate(runtime, memory, later)
    (till,) = [each for each in held.decisions if each.case.statements[0].subject == "Till"]
    assert (till.status, till.ballots, len(notes_in(memory)["Till"])) == ("applied", (), 1)


async def test_a_ruling_to_keep_binds_a_jury_that_would_merge(runtime, memory):
    _, decided = await divided_meeting(runtime, memory, apply=False)
    for subject in ("Kiln", "Clay"):
        await runtime.curator.rule(decided[subject].id, "distinct", NOOR)
    await curate(runtime, memory, jury(by_words, names=OTHERS))
    await runtime.curator.apply(decided["Kiln"].meeting_id)
    assert (notes_in(memory)["Kiln"], notes_in(memory)["Clay"]) == ([SHORT, LONG], [CLAY, WET_CLAY])


async def test_a_change_of_mind_stops_a_dry_run_that_followed_the_first_ruling(runtime, memory):
    _, decided = await divided_meeting(runtime, memory)
    await runtime.curator.rule(decided["Till"].id, "duplicate", NOOR)
    dry, _ = await divided_meeting(runtime, memory, apply=False)
    await runtime.curator.rule(decided["Till"].id, "distinct", NOOR)
    assert [each.status for each in await runtime.curator.apply(dry.id)] == ["stale"]
    assert notes_in(memory)["Till"] == [PORT, OTHER_PORT]


async def test_touching_an_older_ruling_does_not_bring_it_back_over_an_undo(runtime, memory):
    _, decided = await divided_meeting(runtime, memory)
    await runtime.curator.rule(decided["Till"].id, "duplicate", NOOR)
    second, _ = await divided_meeting(runtime, memory)
    await runtime.curator.undo(second.id, "Noor")
    assert (await runtime.curator.apply(decided["Till"].id))[0].status == "stale"
    third, _ = await divided_meeting(runtime, memory)
    assert (third.decisions, notes_in(memory)["Till"]) == ([], [PORT, OTHER_PORT])


async def test_a_ruling_does_not_carry_a_guard_past_statements_the_person_never_saw(
    runtime, memory
):
    def visits(*days):
        told = zip(("The roof leaked today.", "Today the roof leaked."), days, strict=True)
        notes = [{"content": text, "timestamp": f"2025-03-{day}"} for text, day in told]
        write_memory(memory, Roof=notes)

    visits("01", "02")
    (vetoed,) = (await curate(runtime, memory)).decisions
    await runtime.curator.rule(vetoed.id, "duplicate", NOOR, apply=True)
    visits("01", "20")
    assert (await curate(runtime, memory)).statuses == ["vetoed"]
    assert (len(notes_in(memory)["Roof"]), await waiting(runtime)) == (2, ["Roof"])


async def test_what_was_undone_can_be_ruled_back(runtime, memory):
    _, decided = await divided_meeting(runtime, memory)
    kiln = decided["Kiln"]
    with pytest.raises(Refusal, match="undo it first"):
        await runtime.curator.rule(kiln.id, "distinct", NOOR)
    await runtime.curator.undo(kiln.id)
    # Of two duplicates, the one goes whose loss the guards allow.
    await runtime.curator.rule(kiln.id, "duplicate", NOOR, apply=True)
    assert notes_in(memory)["Kiln"] == [LONG]


async def test_what_was_undone_in_neo4j_can_be_ruled_back(runtime, memory, neo4j, monkeypatch):
    for name, value in neo4j.env.items():
        monkeypatch.setenv(name, value)
    run = neo4j.driver.execute_query
    run("CREATE (:Memory {name: 'Kiln', type: 'thing', observations: $o})", o=[SHORT, LONG])
    (kiln,) = (await curate(runtime, neo4j.uri)).decisions
    await runtime.curator.undo(kiln.id)
    await runtime.curator.rule(kiln.id, kiln.verdict, NOOR, apply=True)
    assert run("MATCH (m:Memory) RETURN m.observations").records[0][0] == [LONG]
    await runtime.curator.undo(kiln.id)
    assert run("MATCH (m:Memory) RETURN m.observations").records[0][0] == [SHORT, LONG]


async def test_a_ruling_is_kept_when_its_memory_cannot_be_written(runtime, memory):
    _, decided = await divided_meeting(runtime, memory)
    async with lease(runtime.ledger, memory_lease(decided["Till"].memory)):
        with pytest.raises(Busy, match="The ruling is recorded"):
            await runtime.curator.rule(decided["Till"].id, "duplicate", NOOR, apply=True)
    memory.unlink()
    await runtime.curator.rule(decided["Clay"].id, "contradiction", NOOR)
    assert await waiting(runtime) == []


async def test_a_queued_ruling_is_written_only_if_it_is_still_wanted(runtime, memory):
    held, decided = await divided_meeting(runtime, memory)
    till, clay = decided["Till"].id, decided["Clay"].id
    async with lease(runtime.ledger, memory_lease(decided["Till"].memory)):
        for each in (till, clay):
            assert (
                await runtime.curator.rule(each, "duplicate", NOOR, apply=True, queue=True)
            ).queued
        await runtime.curator.rule(clay, "duplicate", NOOR, queue=True)
    await runtime.curator.catch_up(held.id)
    assert [len(notes_in(memory)[each]) for each in ("Till", "Clay")] == [1, 2]
    assert [each.id for each in await unwritten_rulings(runtime.ledger)] == [clay]
    await curate(runtime, memory, jury("distinct", names=OTHERS))
    assert await unwritten_rulings(runtime.ledger) == []


async def test_a_person_can_take_a_side_in_a_conflict_that_jurors_found(runtime, memory):
    jurors = readers(moves("conflict", PORT, OTHER_PORT))
    (flagged,) = (await curate(runtime, memory, jurors)).decisions
    await runtime.curator.rule(flagged.id, "b_supersedes_a", NOOR, apply=True)
    assert notes_in(memory)["Till"] == [OTHER_PORT]

    state, events = await runtime.clerk.verified(flagged.meeting_id)
    (ruled,) = [each for each in events if each.type == "ruled"]
    for forged in ({"verdict": "a_supersedes_b"}, {"status": "kept"}, {"change": None}):
        note = ruled.body.model_copy(update=forged)
        assert "is not what" in rules_2.check(
            state, state.motions[note.motion_id], note, ruled.time
        )
    await runtime.curator.undo(flagged.id)
    assert (await curate(runtime, memory, jurors)).decisions == []
    assert notes_in(memory)["Till"] == [PORT, OTHER_PORT]


async def test_of_two_rulings_at_once_the_record_and_the_memory_agree(runtime, memory):
    _, decided = await divided_meeting(runtime, memory)
    till = decided["Till"].id
    rulings = [runtime.curator.rule(till, v, NOOR, apply=True) for v in ("duplicate", "distinct")]
    for result in await asyncio.gather(*rulings, return_exceptions=True):
        assert not isinstance(result, Exception) or isinstance(result, MeshError)
    status = (await runtime.curator.decision(till)).status
    assert (status, len(notes_in(memory)["Till"])) in {("applied", 1), ("kept", 2)}


async def test_the_queue_is_ranked_over_memories_and_asks_each_question_once(
    either_ledger, runtime, memory
):
    other = memory.with_name("other.jsonl")
    write_memory(
        other, Shed=["Heavy rain fell on the shed today.", "Today heavy rain fell on the shed."]
    )
    await divided_meeting(runtime, memory)
    await curate(runtime, memory, divided_jury(names=OTHERS))
    await curate(runtime, other)
    queue = await waiting(runtime)
    assert sorted(queue) == ["Clay", "Shed", "Till"]
    values = [each.case.value for each in await review_queue(runtime.ledger)]
    assert values == sorted(set(values), reverse=True)
    assert (await ask(runtime, "mesh_review_queue", memory="other.jsonl"))["total"] == 1


async def test_a_question_on_a_retired_statement_leaves_the_queue(runtime, memory):
    write_memory(memory, Clay=[CLAY, WET_CLAY, "The clay is kept in bins by the door."])
    await divided_meeting(runtime, memory)
    about_clay = [
        each
        for each in await review_queue(runtime.ledger)
        if CLAY in (statement.text for statement in each.case.statements)
    ]
    assert len(about_clay) == 2
    await runtime.curator.rule(about_clay[0].id, "duplicate", NOOR, apply=True)
    assert about_clay[1].id not in [each.id for each in await review_queue(runtime.ledger)]


async def test_over_the_network_only_an_admin_rules_and_only_as_themselves(runtime, memory):
    _, decided = await divided_meeting(runtime, memory)
    ruling = {"decisionId": decided["Clay"].id, "verdict": "distinct"}
    for tool, arguments in (
        ("mesh_rule", ruling),
        ("mesh_apply", {"target": "latest"}),
        ("mesh_undo", {"target": "latest"}),
    ):
        with pytest.raises(Refusal, match="admin role"):
            await ask(runtime, tool, Caller("juror", "Ada"), **arguments)
    with pytest.raises(Refusal, match="another's name"):
        await ask(runtime, "mesh_rule", Caller("admin", "Ivo"), **ruling, name="Noor")
    with pytest.raises(BadInput, match="verdict: 'maybe' is not one of"):
        await ask(runtime, "mesh_rule", **ruling | {"verdict": "maybe"})
    assert (await ask(runtime, "mesh_rule", Caller("admin", "Ivo"), **ruling))["ruledBy"] == "Ivo"


async def test_review_from_a_script(runtime, memory):
    _, decided = await divided_meeting(runtime, memory)
    assert decided["Clay"].id in (await mesh("review")).stdout
    queue = await mesh_json("review")
    assert sorted(each["status"] for each in queue["decisions"]) == ["hung", "vetoed"]
    flags = ("--verdict", "duplicate", "--apply", "--name", "Noor")
    ruled = await mesh_json("review", decided["Clay"].id, *flags)
    assert (ruled["ruledBy"], notes_in(memory)["Clay"]) == ("Noor", [WET_CLAY])
    assert "DECISION" in (await mesh_json("review", "--verdict", "distinct", status=2))["error"]


async def test_review_by_single_keys(runtime, memory, monkeypatch):
    await divided_meeting(runtime, memory)
    first, second = await review_queue(runtime.ledger)
    # Rule `distinct`, go back and think better of it, press a key that means nothing, skip, write.
    keys = iter("7p1?sy")
    monkeypatch.setattr("typer.getchar", lambda: next(keys))
    monkeypatch.setattr("mesh.cli.review._at_keyboard", lambda: True)
    assert "1 ruled on, 1 left" in (await mesh("review")).stdout
    statuses = [(await runtime.curator.decision(each.id)).status for each in (first, second)]
    assert statuses == ["applied", second.status]
    record = json.loads((await mesh("audit", "export", "latest")).stdout)["summary"]
    assert [each["verdict"] for each in record["rulings"]] == ["distinct", "duplicate"]
