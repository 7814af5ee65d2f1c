import asyncio

import pytest

from curation.decisions.decision import decisions_of
from curation.stores.file.store import FileStore
from meetings.leases import Busy
from meetings.record import signed_chain
from meetings.verify import verify
from mesh.service.hosting import host
from protocols.errors import Refusal, Unavailable
from protocols.events import FailBallot
from tests.curation_kit import by_words, convene, curate, jury, notes_in, write_memory

SHORT = "The kiln is fired weekly."
LONG = "The kiln is fired weekly in the yard."
LONGEST = "The kiln is fired weekly in the yard behind the studio."
GLAZE, GLAZE_LONG = "The glaze is mixed by hand.", "The glaze is mixed by hand in small batches."


@pytest.fixture
def memory(tmp_path):
    return write_memory(tmp_path / "memory.jsonl", Studio=[SHORT, LONG])


async def test_a_cover_is_applied_once_verified_and_undone_for_good(runtime, memory):
    original = memory.read_bytes()
    first = await curate(runtime, memory)
    assert (first.statuses, first.calls, notes_in(memory)) == (["applied"], 3, {"Studio": [LONG]})
    second = await curate(runtime, memory)
    assert (second.decisions, second.calls) == ([], 0)

    await runtime.curator.undo(first.id)
    assert memory.read_bytes() == original
    record = await signed_chain(runtime.ledger, first.id)
    assert verify(record, runtime.clerk.notary.public_key).valid
    another = await curate(runtime, memory, jury(names=("Di", "Ed", "Flo")))
    assert (another.decisions, memory.read_bytes()) == ([], original)


async def test_a_dry_run_writes_nothing_and_its_verdicts_are_reused(runtime, memory):
    dry = await curate(runtime, memory, apply=False)
    assert (dry.statuses, notes_in(memory)) == (["carried"], {"Studio": [SHORT, LONG]})
    wet = await curate(runtime, memory)
    assert (wet.statuses, wet.calls, notes_in(memory)) == (["applied"], 0, {"Studio": [LONG]})
    assert wet.decisions[0].case.settled.precedent == dry.decisions[0].id


async def test_an_old_dry_run_cannot_redo_what_a_person_undid(runtime, memory):
    dry = await curate(runtime, memory, apply=False)
    await runtime.curator.undo((await curate(runtime, memory)).id)
    (decision,) = await runtime.curator.apply(dry.id)
    assert (decision.status, notes_in(memory)) == ("stale", {"Studio": [SHORT, LONG]})


async def test_two_hundred_copies_cost_no_call(runtime, tmp_path):
    memory = write_memory(tmp_path / "m.jsonl", Studio=[SHORT] * 200, Shed=[SHORT])
    held = await curate(runtime, memory)
    assert (held.calls, notes_in(memory)) == (0, {"Studio": [SHORT], "Shed": [SHORT]})


async def test_copies_about_today_merge_only_within_a_day(runtime, tmp_path):
    def on(day):
        return {"text": "The kiln was cleaned today.", "timestamp": f"2030-01-0{day}T10:00:00Z"}

    memory = write_memory(tmp_path / "m.jsonl", Studio=[on(1), on(2), on(1), on(2)])
    held = await curate(runtime, memory)
    assert held.statuses == ["applied", "applied"]
    assert notes_in(memory) == {"Studio": [on(1), on(2)]}
    assert (await curate(runtime, memory)).decisions == []


@pytest.mark.parametrize(
    "pair",
    [
        ("The kiln reaches 1200 degrees.", "The kiln reaches 1300 degrees."),
        ("The kiln is booked on 4 May.", "The kiln is booked on 4 June."),
        ("Order PO-881 has shipped.", "Order PO-882 has shipped."),
        ("The kiln is insured.", "The kiln is not insured."),
        ("Mara trained Ivo on the wheel.", "Ivo trained Mara on the wheel."),
    ],
)
@pytest.mark.parametrize("verdict", ["duplicate", "a_supersedes_b"])
async def test_a_unanimous_wrong_jury_loses_no_fact(runtime, tmp_path, pair, verdict):
    memory = write_memory(tmp_path / "m.jsonl", Studio=list(pair))
    held = await curate(runtime, memory, jury(verdict))
    assert (held.statuses, notes_in(memory)) == (["vetoed"], {"Studio": list(pair)})


async def test_a_later_statement_supersedes_and_an_earlier_one_cannot(runtime, tmp_path):
    old = {"text": "The kiln is fired on Mondays.", "timestamp": "2030-01-01T00:00:00Z"}
    new = {"text": "The kiln is now fired on Fridays.", "timestamp": "2030-06-01T00:00:00Z"}

    def keeps(text):
        def verdict(scene, standing):
            is_a = standing.motion.exhibit["shown"]["a"]["text"] == text
            return "a_supersedes_b" if is_a else "b_supersedes_a"

        return verdict

    memory = write_memory(tmp_path / "m.jsonl", Studio=[new, old])
    assert (await curate(runtime, memory, jury(keeps(old["text"])))).statuses == ["vetoed"]
    await curate(runtime, memory, jury(keeps(new["text"]), names=("Di", "Ed", "Flo")))
    assert notes_in(memory) == {"Studio": [new]}


async def test_a_superseded_statement_that_is_written_again_stays(runtime, tmp_path):
    old, new = "The studio uses a gas kiln.", "The studio no longer uses a gas kiln."

    def newer_wins(scene, standing):
        is_a = standing.motion.exhibit["shown"]["a"]["text"] == new
        return "a_supersedes_b" if is_a else "b_supersedes_a"

    memory = write_memory(tmp_path / "m.jsonl", Studio=[old, new])
    assert (await curate(runtime, memory, jury(newer_wins))).statuses == ["applied"]
    write_memory(memory, Studio=[new, old])
    assert (await curate(runtime, memory, jury(newer_wins))).statuses == ["vetoed"]
    assert notes_in(memory) == {"Studio": [new, old]}


@pytest.mark.parametrize(
    ("verdicts", "status"),
    [
        ((by_words, by_words, "distinct"), "hung"),
        (("distinct", "distinct", "contradiction"), "kept"),
        (("distinct", "contradiction", "contradiction"), "flagged"),
    ],
)
async def test_a_split_changes_nothing_and_is_not_tried_again(runtime, memory, verdicts, status):
    held = await curate(runtime, memory, jury(*verdicts))
    (decision,) = held.decisions
    assert (decision.status, len(decision.ballots), len(decision.dissent)) == (status, 6, 1)
    assert notes_in(memory) == {"Studio": [SHORT, LONG]}
    assert (await curate(runtime, memory)).calls == 0


async def test_a_motion_short_of_valid_ballots_is_tried_again(runtime, memory):
    def down(scene, standing):
        return FailBallot(motion_id=standing.motion.id, failure="error")

    failed = await curate(runtime, memory, jury(by_words, by_words, down))
    assert (failed.state.outcome, notes_in(memory)) == ("no_quorum", {"Studio": [SHORT, LONG]})
    assert (await curate(runtime, memory)).statuses == ["applied"]


def only(*pairs):
    """Sees a cover in these pairs and no others."""

    def verdict(scene, standing):
        texts = {standing.motion.exhibit["shown"][key]["text"] for key in "ab"}
        return by_words(scene, standing) if texts in map(set, pairs) else "distinct"

    return verdict


async def test_no_chain_within_a_meeting(runtime, tmp_path):
    memory = write_memory(tmp_path / "m.jsonl", Studio=[SHORT, LONG, LONGEST])
    await curate(runtime, memory, jury(only((SHORT, LONG), (LONG, LONGEST))))
    assert notes_in(memory) == {"Studio": [SHORT, LONGEST]}
    assert (await curate(runtime, memory)).decisions == []


@pytest.mark.parametrize(
    ("verdict", "left"), [(only((LONG, LONGEST)), [LONG, LONGEST]), (by_words, [LONGEST])]
)
async def test_a_survivor_goes_only_with_what_it_absorbed(runtime, memory, verdict, left):
    await curate(runtime, memory)
    write_memory(memory, Studio=[LONG, LONGEST])
    later = await curate(runtime, memory, jury(verdict))
    assert (len(later.decisions), notes_in(memory)) == (2, {"Studio": left})
    assert (await curate(runtime, memory)).calls == 0


async def test_a_decision_that_a_later_one_builds_on_is_not_undone(runtime, memory):
    first = await curate(runtime, memory)
    write_memory(memory, Studio=[LONG, LONGEST])
    second = await curate(runtime, memory)
    with pytest.raises(Refusal, match=f"undo {second.decisions[0].id} first"):
        await runtime.curator.undo(first.id)
    await runtime.curator.undo(second.id)
    await runtime.curator.undo(first.decisions[0].id)
    assert sorted(notes_in(memory)["Studio"]) == sorted([SHORT, LONG, LONGEST])


async def test_what_is_past_a_cap_waits_for_the_next_meeting(runtime, tmp_path):
    memory = write_memory(tmp_path / "m.jsonl", Kiln=[SHORT, LONG], Glaze=[GLAZE, GLAZE_LONG])
    assert (await curate(runtime, memory, apply=False, max_motions=1)).statuses == ["carried"]
    capped = await curate(runtime, memory, max_changes=1)
    assert (capped.statuses, capped.calls) == (["applied", "carried"], 3)
    await runtime.curator.apply(capped.id)
    assert sum(map(len, notes_in(memory).values())) == 3
    rest = await curate(runtime, memory)
    assert (rest.calls, notes_in(memory)) == (0, {"Kiln": [LONG], "Glaze": [GLAZE_LONG]})


async def test_writes_made_while_the_jury_is_out_survive(runtime, tmp_path):
    memory = write_memory(tmp_path / "m.jsonl", Kiln=[SHORT, LONG], Glaze=[GLAZE, GLAZE_LONG])

    def meddling(scene, standing):
        write_memory(memory, Kiln=[SHORT, LONG, "A new shelf came."], Glaze=[GLAZE])
        return by_words(scene, standing)

    held = await curate(runtime, memory, jury(meddling))
    assert held.statuses == ["applied", "stale"]
    assert notes_in(memory) == {"Kiln": [LONG, "A new shelf came."], "Glaze": [GLAZE]}


async def test_an_interrupted_meeting_pays_for_no_ballot_twice(runtime, memory):
    async def never(scene, standing):
        await asyncio.Event().wait()

    first = jury(by_words, by_words, never)
    meeting_id = await convene(runtime, memory, first)
    hosting = asyncio.create_task(host(runtime, meeting_id, first))
    state = await runtime.clerk.state(meeting_id)
    while state.spend.calls < 2:
        state = await runtime.clerk.wait(meeting_id, state.seq)
    with pytest.raises(Busy, match="in use"):
        await runtime.curator.apply((await curate(runtime, memory)).id)
    hosting.cancel()
    await asyncio.wait([hosting])

    second = jury()
    await host(runtime, meeting_id, second, resume=True)
    assert [len(juror.asked) for juror in second] == [0, 0, 1]
    assert notes_in(memory) == {"Studio": [LONG]}


@pytest.mark.parametrize("written", [False, True])
async def test_a_write_cut_short_is_finished_once(runtime, tmp_path, monkeypatch, written):
    memory = write_memory(tmp_path / "m.jsonl", Studio=[SHORT, SHORT])
    dry = await curate(runtime, memory, apply=False)
    commit = FileStore.commit_all

    def crash(store, edits):
        if written:
            commit(store, edits)
        raise Unavailable("power cut")

    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(FileStore, "commit_all", crash)
        await runtime.curator.apply(dry.id)
    assert (await decisions_of(runtime.clerk, dry.id))[0].pending == "apply"
    (decision,) = await runtime.curator.apply(dry.id)
    assert (decision.status, notes_in(memory)) == ("applied", {"Studio": [SHORT]})


async def test_neo4j_is_curated_and_restored_as_its_owner_reads_it(
    runtime, neo4j, monkeypatch, read_with_neo4j_memory
):
    for name, value in neo4j.env.items():
        monkeypatch.setenv(name, value)
    create = "CREATE (:Memory:place {name: 'Studio', type: 'place', observations: $notes})"
    neo4j.driver.execute_query(create, notes=[SHORT, LONG, GLAZE])
    held = await curate(runtime, neo4j.uri)
    assert [each["observations"] for each in read_with_neo4j_memory(neo4j)["entities"]] == [
        [LONG, GLAZE]
    ]
    assert len(neo4j.driver.execute_query("MATCH (d:CurationDecision) RETURN d").records) == 1
    await runtime.curator.undo(held.id)
    (row,) = neo4j.driver.execute_query("MATCH (m:Memory) RETURN m.observations").records
    assert row[0] == [SHORT, LONG, GLAZE]
