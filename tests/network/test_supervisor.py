import asyncio
import logging
from dataclasses import replace
from datetime import timedelta

import pytest

from curation.decisions.decision import decisions_of
from curation.stores.file.store import FileStore
from meetings.chain import utcnow
from meetings.driver import unclosed
from mesh.service import convening, supervisor
from mesh.service.background import running
from mesh.tasks import alongside, repeat
from protocols.errors import MeshError, Unavailable
from protocols.spec import Budget
from tests.curation_kit import by_words, curate, draft, notes_in, write_memory
from tests.meeting_kit import play, seat, spec
from tests.network.mesh_kit import closed, event_types, eventually, node

TWICE = ["Keeps bees.", "Keeps bees."]


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(supervisor, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(supervisor, "FAULT_PATIENCE_SECONDS", 0.2)


@pytest.fixture
def memory(tmp_path):
    return write_memory(tmp_path / "memory.jsonl", Ada=TWICE)


async def convene(runtime, memory, origin="service", **changes):
    drawn = await draft(runtime, memory, apply=True, kinds=("statements",))
    drawn = replace(drawn, spec=drawn.spec.model_copy(update=changes))
    return await convening.convene(runtime, drawn, origin=origin)


def failing(error, times=None):
    """Wraps a method so that it raises, for ever or only so often."""

    def wrap(method):
        left = [times]

        def wrapped(*arguments):
            if left[0] == 0:
                return method(*arguments)
            left[0] = left[0] and left[0] - 1
            raise error

        return wrapped

    return wrap


async def test_a_meeting_made_elsewhere_is_hosted_at_its_start(mesh_home):
    async with node(mesh_home) as server, node(mesh_home) as other, running(server, jury=True):
        start = utcnow() + timedelta(seconds=0.5)
        meeting_id = await other.clerk.convene(spec(startsAt=start))
        assert (await closed(other, meeting_id)).outcome == "completed"
        events = await other.ledger.events(meeting_id)
        assert events[1].time >= start
        assert "meeting_resumed" not in [event.type for event in events]


async def test_downtime_counts_against_no_juror(mesh_home):
    async with node(mesh_home) as dead:
        dead.clerk.clock = lambda: utcnow() - timedelta(hours=1)
        meeting_id = await dead.clerk.convene(spec())
        await seat(dead.clerk, meeting_id)
        await play(dead.clerk, meeting_id, until=lambda state: state.balloting)
    async with node(mesh_home) as server, running(server, jury=True):
        state = await closed(server, meeting_id)
        assert state.motions["m1"].tally.result == "carried"
        assert "turn_missed" not in await event_types(server, meeting_id)


async def test_meetings_on_one_memory_take_turns(mesh_home, memory):
    async with node(mesh_home, verdict=by_words) as server:
        ids = [await convene(server, memory) for _ in range(2)]
        async with running(server, jury=True):
            assert [(await closed(server, each)).outcome for each in ids] == ["completed"] * 2
        statuses = [d.status for each in ids for d in await decisions_of(server.clerk, each)]
    assert statuses == ["applied"]
    assert notes_in(memory) == {"Ada": TWICE[:1]}


async def test_a_cli_meeting_waits_for_its_command_until_its_time_limit(mesh_home, memory):
    async with node(mesh_home) as server, running(server, jury=True):
        patient = await convene(server, memory, "cli")
        brief = await convene(server, memory, "cli", budget=Budget(minutes=0.01))
        assert (await closed(server, brief)).outcome == "timeout"
        assert await event_types(server, patient) == ["meeting_created"]
    assert notes_in(memory) == {"Ada": TWICE}


async def test_a_memory_that_comes_back_is_curated(mesh_home, memory, monkeypatch):
    for method in ("read", "commit_all"):
        outage = failing(Unavailable("It is down."), times=1)
        monkeypatch.setattr(FileStore, method, outage(getattr(FileStore, method)))
    async with node(mesh_home) as server, running(server, jury=True):
        assert (await closed(server, await convene(server, memory))).outcome == "completed"
    assert notes_in(memory) == {"Ada": TWICE[:1]}


@pytest.mark.parametrize(
    ("error", "told"),
    [(Unavailable("It is down."), "It is down."), (KeyError("private"), "log has the error")],
)
async def test_a_meeting_that_cannot_proceed_ends_with_a_reason(
    mesh_home, memory, monkeypatch, error, told
):
    monkeypatch.setattr(supervisor, "OUTAGE_PATIENCE_SECONDS", 0.2)
    monkeypatch.setattr(FileStore, "read", failing(error)(FileStore.read))
    async with node(mesh_home) as server, running(server, jury=True):
        state = await closed(server, await convene(server, memory))
    assert state.outcome == "cancelled"
    assert told in state.reason


async def test_a_memory_that_cannot_be_written_leaves_the_decision_carried(
    mesh_home, memory, monkeypatch
):
    monkeypatch.setattr(FileStore, "rehearse", failing(MeshError("No room."))(FileStore.rehearse))
    async with node(mesh_home) as server, running(server, jury=True):
        meeting_id = await convene(server, memory)
        await closed(server, meeting_id)
        assert [each.status for each in await decisions_of(server.clerk, meeting_id)] == ["carried"]
        events = await server.ledger.events(meeting_id)
    assert [e.data for e in events if e.type == "apply_abandoned"] == [{"reason": "No room."}]


async def test_a_write_that_was_cut_short_is_finished(mesh_home, memory, monkeypatch):
    async with node(mesh_home) as server:
        held = await curate(server, memory, apply=False)
        monkeypatch.setattr(
            FileStore, "commit_all", failing(SystemError(), 1)(FileStore.commit_all)
        )
        with pytest.raises(SystemError):
            await server.curator.apply(held.id)
        assert not await unclosed(server.ledger)

        async def applied():
            return (await decisions_of(server.clerk, held.id))[0].status == "applied"

        async with running(server, jury=False):
            await eventually(applied)
    assert notes_in(memory) == {"Ada": TWICE[:1]}


async def test_a_loop_outlives_its_failures_and_logs_them_once(caplog):
    calls = []

    async def step():
        calls.append(None)
        await asyncio.sleep(0)
        raise KeyError

    with caplog.at_level(logging.ERROR):
        async with alongside(repeat("Stepping", step, 0.001)):
            await eventually(lambda: len(calls) > 5)
    assert len(caplog.records) == 1
