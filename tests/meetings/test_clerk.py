import asyncio
import json
import subprocess
import sys
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text, update
from sqlmodel import SQLModel

from meetings.chain import utcnow
from meetings.driver import drive, unclosed
from meetings.leases import Busy, lease
from meetings.ledger import EVENTS
from meetings.record import signed_chain
from meetings.tables import LeaseRow, table
from meetings.verify import verify
from protocols.errors import BadInput, MeshError, NotFound, Refusal, Unavailable
from protocols.events import Speak, Spent
from protocols.minutes import Vote
from tests.meeting_kit import JURORS, open_clerk, play, seat, spec

OPEN = {"phases": [{"name": "TALK", "description": "", "speakingOrder": "open"}]}


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return f"sqlite:///{tmp_path}/ledger.db"


@pytest.fixture
async def clerk(tmp_path, url):
    async with open_clerk(tmp_path, url) as clerk:
        yield clerk


@pytest.fixture
async def other(tmp_path, url, clerk):
    async with open_clerk(tmp_path, url) as other:
        yield other


async def at_the_ballot(clerk):
    meeting = await clerk.convene(spec())
    await seat(clerk, meeting)
    await play(clerk, meeting, until=lambda state: state.balloting)
    return meeting


async def test_a_driven_meeting_ends_with_a_record_that_verifies(clerk, other):
    meeting = await clerk.convene(spec())
    driver = asyncio.create_task(drive(clerk, meeting))
    await seat(other, meeting)
    await play(other, meeting)
    state = await driver
    assert (state.outcome, state.motions["m1"].tally.verdict) == ("completed", "graph")
    assert verify(await signed_chain(clerk.ledger, meeting), clerk.notary.public_key).valid
    assert await unclosed(clerk.ledger) == []


async def test_the_driver_keeps_deadlines(clerk):
    gathering = {"name": "GATHERING", "description": "", "speakingOrder": "open"}
    meeting = await clerk.convene(spec(protocol={"phases": [gathering | {"phaseDuration": 0.2}]}))
    state = await drive(clerk, meeting)
    assert state.outcome == "no_quorum"


async def test_a_sealed_ballot_is_in_no_event_until_its_round_closes(clerk, other):
    meeting = await at_the_ballot(clerk)
    await clerk.submit(meeting, "Ada", Vote(motion_id="m1", verdict="files", reason="SECRET"))
    assert "SECRET" not in json.dumps(await signed_chain(clerk.ledger, meeting))
    assert "SECRET" not in repr(await clerk.state(meeting))
    await play(other, meeting, until=lambda state: not state.balloting)
    assert "SECRET" in json.dumps(await signed_chain(clerk.ledger, meeting))


async def test_racing_clerks_lose_nothing_and_followers_see_each_event_once(clerk, other):
    meeting = await clerk.convene(spec(protocol=OPEN))
    await seat(clerk, meeting)

    async def follow():
        seen = []
        async for event in other.follow(meeting):
            seen.append(event)
            if sum(each.type == "spoke" for each in seen) == 150:
                break
        return seen

    speeches = [
        (clerk, other)[n % 2].submit(meeting, JURORS[n % 3], Speak(content=f"point {n}"))
        for n in range(150)
    ]
    seen, *_ = await asyncio.gather(follow(), *speeches)
    assert [event.seq for event in seen] == list(range(1, len(seen) + 1))
    assert len({event.data["content"] for event in seen if event.type == "spoke"}) == 150


async def test_a_retry_with_its_key_does_not_speak_twice(clerk, other):
    meeting = await clerk.convene(spec(protocol=OPEN))
    await seat(clerk, meeting)
    tries = [each.submit(meeting, "Ada", Speak(content="once"), key="k") for each in (clerk, other)]
    first, second = await asyncio.gather(*tries)
    assert first == second
    theirs = await clerk.submit(meeting, "Ben", Speak(content="mine"), key="k")
    assert theirs.seq == first.seq + 1


async def test_a_late_vote_is_refused_unless_the_meeting_was_resumed(tmp_path, url, clerk):
    late, resumed = await at_the_ballot(clerk), await at_the_ballot(clerk)
    vote = Vote(motion_id="m1", verdict="files", reason="late")
    async with open_clerk(tmp_path, url, clock=lambda: utcnow() + timedelta(hours=1)) as later:
        with pytest.raises(Refusal, match="ballot-window"):
            await later.submit(late, "Ada", vote)
        driver = asyncio.create_task(drive(later, resumed, resume=True))
        await later.wait(resumed, (await clerk.state(resumed)).seq)
        await play(later, resumed)
        assert (await driver).motions["m1"].tally.result == "carried"
        assert verify(await signed_chain(later.ledger, resumed), later.notary.public_key).valid


async def test_any_text_survives_the_ledger(clerk, other):
    meeting = await clerk.convene(spec(protocol=OPEN, title="nul \0 and '; --"))
    await seat(clerk, meeting)
    said = "nul \0, 🦉, '); DROP TABLE events; --"
    event = await clerk.submit(meeting, "Ada", Speak(content=said))
    assert (await other.events(meeting, event.seq - 1))[0].data["content"] == said


async def test_an_edited_record_is_not_extended(clerk, tmp_path, url):
    meeting = await at_the_ballot(clerk)
    await play(clerk, meeting)
    await drive(clerk, meeting)
    await clerk.ledger.execute(update(EVENTS).where(EVENTS.c.seq == 4).values(actor="Eve"))
    async with open_clerk(tmp_path, url) as fresh:
        with pytest.raises(MeshError, match="damaged at event 4"):
            await fresh.extend(meeting, None, Spent())


async def test_meetings_are_found_by_the_start_of_their_id(clerk):
    await clerk.convene(spec(), meeting_id="abc1")
    await clerk.convene(spec(), meeting_id="abd2")
    assert await clerk.ledger.resolve("abc") == "abc1"
    assert await clerk.ledger.resolve("latest") == "abd2"
    with pytest.raises(BadInput, match="Several"):
        await clerk.ledger.resolve("ab")
    with pytest.raises(NotFound):
        await clerk.ledger.resolve("%")


async def test_a_lease_has_one_holder_and_is_lost_to_a_successor(clerk, other):
    async with lease(clerk.ledger, "memory m"):
        with pytest.raises(Busy, match="in use by process"):
            async with lease(other.ledger, "memory m"):
                pass
    with pytest.raises(Busy, match="taken over"):
        async with lease(other.ledger, "memory m", seconds=0.1):
            await clerk.ledger.execute(update(table(LeaseRow)).values(holder="successor"))
            await asyncio.sleep(30)


async def test_a_dead_local_process_loses_its_lease_at_once(clerk, url):
    script = (
        "import asyncio, os, sys\n"
        "from meetings.leases import lease\n"
        "from meetings.ledger import Ledger\n"
        "async def hold():\n"
        "    async with lease(Ledger(sys.argv[1]), 'memory m', 3600): os._exit(0)\n"
        "asyncio.run(hold())"
    )
    subprocess.run([sys.executable, "-c", script, url], check=True)
    assert len(await clerk.ledger.rows(table(LeaseRow).select())) == 1
    async with lease(clerk.ledger, "memory m"):
        pass
    assert await clerk.ledger.rows(table(LeaseRow).select()) == []


async def test_migrations_build_the_tables_that_the_models_describe(clerk):
    def differences(connection):
        return compare_metadata(MigrationContext.configure(connection), SQLModel.metadata)

    # Tables of higher packages are described only once those are imported.
    found = await clerk.ledger.transact(differences)
    assert [each for each in found if each[0] not in ("remove_table", "remove_index")] == []


async def test_a_newer_ledger_is_left_alone(clerk, tmp_path, url):
    await clerk.ledger.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(BadInput, match="newer Jury Mesh"):
        async with open_clerk(tmp_path, url):
            pass


async def test_a_damaged_database_is_named(tmp_path):
    (tmp_path / "ledger.db").write_text("not a database, but long enough to have a header" * 9)
    with pytest.raises(Unavailable, match=r"ledger\.db cannot be used"):
        async with open_clerk(tmp_path):
            pass
