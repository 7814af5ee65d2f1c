import asyncio
import time
from collections import Counter
from contextlib import AsyncExitStack
from datetime import timedelta

import pytest
from sqlalchemy import insert
from sqlmodel import select

from meetings.chain import stamp, utcnow
from meetings.leases import Busy, lease
from meetings.tables import LeaseRow, table
from mesh.network.offers import GROUP, stream_of
from mesh.service.background import running
from mesh.service.seating import SeatFiller, seat_lease, worker_jury
from mesh.tasks import alongside
from protocols.errors import BadInput, Unavailable
from tests.meeting_kit import JURORS, spec
from tests.network.mesh_kit import JURY, closed, event_types, eventually, node
from tests.services.server import free_port


@pytest.fixture
async def start(mesh_home, postgres_url, redis_url):
    """Starts a server or a worker on the one Postgres and Redis. `runtime.stop()` ends it."""
    async with AsyncExitStack() as everything:

        async def started(role, **options):
            stack = await everything.enter_async_context(AsyncExitStack())
            options = {"database_url": postgres_url, "redis_url": redis_url} | options
            runtime = await stack.enter_async_context(node(mesh_home, **options))
            await stack.enter_async_context(
                alongside(SeatFiller(runtime, JURY).run())
                if role == "worker"
                else running(runtime, jury=role == "server with jury")
            )
            runtime.stop = stack.aclose
            return runtime

        yield started


def ballots(*runtimes):
    """How many each juror was asked for."""
    return Counter(
        name
        for runtime in runtimes
        for name, juror in runtime.scripted.items()
        for question, _ in juror.asked
        if question == "ballot"
    )


async def hold(runtime, count):
    ids = [await runtime.clerk.convene(spec()) for _ in range(count)]
    assert {(await closed(runtime, each)).outcome for each in ids} == {"completed"}
    return ids


async def test_two_servers_act_as_one(start):
    one, two = await start("server with jury"), await start("server with jury")
    for ids in await asyncio.gather(hold(one, 2), hold(two, 2)):
        for meeting_id in ids:
            assert (await event_types(one, meeting_id)).count("record_closed") == 1
    assert ballots(one, two) == dict.fromkeys(JURORS, 4)


async def test_replicas_share_the_seats_and_a_server_leaves_them_be(start):
    workers = [await start("worker"), await start("worker")]
    await eventually(workers[0].presence.with_workers)
    server = await start("server with jury")
    await hold(server, 4)
    assert ballots(*workers) == dict.fromkeys(JURORS, 4)
    assert all(map(ballots, workers))
    assert not ballots(server)
    (group,) = await server.redis.client.xinfo_groups(stream_of("Ada"))
    assert (group["name"], group["consumers"]) == (GROUP.encode(), 2)
    assert group["entries-read"] >= 4


async def test_a_seat_is_taken_over_even_if_redis_has_lost_its_data(start):
    server, first = await start("server"), await start("worker", delay=600)
    meeting_id = await server.clerk.convene(spec())
    await eventually(lambda: len(ballots(first)) == 3)
    second = await start("worker")
    await server.redis.client.flushdb()
    await asyncio.sleep(1)
    assert not ballots(second)
    await first.stop()
    assert (await closed(server, meeting_id)).outcome == "completed"
    assert ballots(second) == dict.fromkeys(JURORS, 1)


async def test_the_seat_of_a_worker_on_another_machine_is_taken_once_its_lease_expires(start):
    server, _ = await start("server"), await start("worker")
    theirs = LeaseRow(
        name=seat_lease("abc", "Ada"),
        holder="theirs",
        machine="elsewhere",
        pid=1,
        started=0,
        expires_at=stamp(utcnow() + timedelta(seconds=1.5)),
    )
    taken = insert(table(LeaseRow)).values(theirs.model_dump())
    await server.clerk.convene(spec(), meeting_id="abc", writes=[taken])
    assert (await closed(server, "abc")).outcome == "completed"
    events = await server.ledger.events("abc")
    assert min(each.at for each in events if each.actor == "Ada") > theirs.expires_at


async def cut_off(statement):
    raise Unavailable("The ledger is out of reach.")


async def test_a_holder_that_cannot_renew_stops_before_another_may_start(start, monkeypatch):
    ledger = (await start("server")).ledger
    with pytest.raises(Busy, match="ran out"):
        async with lease(ledger, "seat", seconds=0.5):
            monkeypatch.setattr(ledger, "execute", cut_off)
            await asyncio.sleep(20)


async def test_a_holder_that_was_only_stalled_keeps_its_lease(mesh_home, postgres_url):
    async with (
        node(mesh_home, database_url=postgres_url) as runtime,
        lease(runtime.ledger, "seat", seconds=2),
    ):
        (before,) = await runtime.ledger.find(select(LeaseRow))
        time.sleep(2.1)

        async def renewed():
            return (await runtime.ledger.find(select(LeaseRow)))[0].expires_at > before.expires_at

        await eventually(renewed)


async def test_a_lease_that_could_not_be_released_is_released_later(mesh_home, monkeypatch):
    async with node(mesh_home) as runtime:
        async with lease(runtime.ledger, "memory"):
            monkeypatch.setattr(runtime.ledger, "execute", cut_off)
        monkeypatch.undo()
        assert await runtime.ledger.find(select(LeaseRow))

        async def released():
            return not await runtime.ledger.find(select(LeaseRow))

        await eventually(released)


@pytest.mark.parametrize("redis", [None, f"redis://127.0.0.1:{free_port()}"], ids=["none", "down"])
async def test_workers_need_no_redis(start, redis):
    server = await start("server", redis_url=redis)
    workers = [await start("worker", redis_url=redis) for _ in range(2)]
    await hold(server, 2)
    assert ballots(*workers) == dict.fromkeys(JURORS, 2)


async def test_a_worker_names_an_unknown_juror(mesh_home):
    async with node(mesh_home) as runtime:
        assert await worker_jury(runtime, ["Ben"]) == {"Ben": JURY["Ben"]}
        with pytest.raises(BadInput, match=r"'Bob' is not a juror.*Ada, Ben, Cy"):
            await worker_jury(runtime, ["Ada", "Bob"])
