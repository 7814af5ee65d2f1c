import asyncio
from datetime import timedelta

import pytest
from sqlalchemy import event

from meetings.chain import utcnow
from mesh.network.presence import Presence
from mesh.service.hosting import cancel
from protocols.errors import BadInput, NotFound, Refusal
from tests.meeting_kit import spec
from tests.network.mesh_kit import node
from tests.network.message_kit import Member, fill


@pytest.fixture(params=["sqlite", "postgres"])
def services(request):
    if request.param == "sqlite":
        return {}
    return {"database_url": request.getfixturevalue("postgres_url")}


@pytest.fixture
async def trio(mesh_home, services):
    """Ben is on a server of his own."""
    async with node(mesh_home, **services) as one, node(mesh_home, **services) as two:
        seats = ((one, "Ada"), (two, "Ben"), (one, "Cy"))
        yield [await Member(*each).subscribe() for each in seats]


async def test_a_broadcast_is_unread_until_each_reader_marks_it(trio):
    ada, ben, cy = trio
    first, second, _ = [await ada.send(text) for text in ("one", " two\n", "três ✓")]
    assert await ada.inbox() == []
    assert (await ben.call("mark_read", messageIds=[second, second, "x"]))["markedCount"] == 1
    assert await ben.inbox() == ["one", "três ✓"]
    assert (await ben.call("mark_read", messageIds=[first, second]))["markedCount"] == 1
    everything = await ben.call("get_messages", include_read_messages=True)
    assert [each["read"] for each in everything["messages"]] == [True, True, False]
    assert everything["unreadCount"] == 1
    assert (await ben.call("mark_read", markAll=True))["markedCount"] == 1
    assert await ben.inbox() == []
    assert await cy.inbox() == ["one", " two\n", "três ✓"]
    late = await Member(ada.runtime, "Dee").subscribe()
    assert await late.inbox(include_read_messages=True) == []


async def test_nobody_reads_or_deletes_the_direct_messages_of_others(trio):
    ada, ben, cy = trio
    root = await ada.send("public")
    secret = await ben.send("private", to_session_id=ada.address, originalMessageId=root)
    await ada.send("still private", originalMessageId=secret)
    await ada.send("public again", to_session_id="ALL", originalMessageId=secret)
    assert await ben.thread(root) == ["public", "private", "still private", "public again"]
    assert await cy.thread(root) == await cy.inbox() == ["public", "public again"]
    for tool, given in (
        ("get_thread", {"rootMessageId": secret}),
        ("delete_message", {"messageId": secret}),
        ("broadcast", {"content": "Let me in", "originalMessageId": secret}),
    ):
        with pytest.raises(NotFound):
            await cy.call(tool, **given)
    with pytest.raises(Refusal, match="cannot write as Ada"):
        await cy.send("Trust me", participantName="Ada")
    with pytest.raises(Refusal, match="Only its sender"):
        await ada.call("delete_message", messageId=secret)
    await ben.call("delete_message", messageId=secret)
    assert await ada.thread(root) == ["public", None, "still private", "public again"]
    assert await ada.inbox() == []


async def test_direct_messages_wait_for_their_reader_but_not_for_a_namesake(trio):
    ada, ben, _ = trio
    await ben.runtime.presence.leave("Ben")
    root = await ada.send("private", to_session_id="Ben")
    await ben.subscribe(proven=True)
    assert await ben.inbox() == ["private"]
    await ben.subscribe(proven=False)
    assert await ben.inbox(include_read_messages=True) == []
    with pytest.raises(NotFound):
        await ben.thread(root)
    with pytest.raises(NotFound, match="to_session_id"):
        await ada.send("Hello?", to_session_id="Nobody")


async def test_a_subscription_filters_only_broadcasts(trio):
    ada, ben, _ = trio
    await ben.subscribe(proven=True, message_types=["query"], priorities=["high"])
    await ada.send("wrong type", priority="high")
    await ada.send("wrong priority", messageType="query")
    await ada.send("wanted", messageType="query", priority="high")
    await ada.send("direct", to_session_id=ben.address)
    assert await ben.inbox() == ["wanted", "direct"]


async def test_none_is_lost_or_doubled_when_many_send_at_once(trio):
    ada, ben, cy = trio
    sending = asyncio.gather(
        *(who.send(f"{who.name} {n}", key=str(n)) for n in [*range(15)] * 2 for who in (ada, ben))
    )
    seen = []
    while True:
        done = sending.done()
        page = (await cy.call("get_messages"))["messages"]
        await cy.call("mark_read", messageIds=[each["id"] for each in page])
        seen += [each["content"] for each in page]
        if done:
            break
    assert len(set(await sending)) == 30
    assert sorted(seen) == sorted(f"{name} {n}" for name in ("Ada", "Ben") for n in range(15))


async def test_invitations_wait_and_are_paged_with_the_messages(trio):
    ada, ben, _ = trio
    clerk, called = ada.runtime.clerk, spec(invitedParticipants=["Ben", "Dee"])
    ids = [await clerk.convene(called) for _ in range(3)]
    await clerk.convene(called, origin="cli")
    sent = [await ada.send(str(n)) for n in range(2)]
    seen, cursor = [], None
    while not seen or cursor:
        page = await ben.call("get_messages", limit=2, cursor=cursor)
        seen, cursor = seen + page["messages"], page["nextCursor"]
        assert page["unreadCount"] == 5
    assert [each.get("meetingId", each["id"]) for each in seen] == ids + sent
    assert seen[0]["meeting"] == called.to_json()
    assert (await ben.call("mark_read", messageIds=[seen[0]["id"]]))["markedCount"] == 1
    await cancel(ada.runtime, ids[1], "Called off.")
    assert (await ben.call("get_messages"))["unreadCount"] == 3
    assert len(await (await Member(ben.runtime, "Dee").subscribe()).inbox()) == 2
    assert await ada.inbox() == []
    with pytest.raises(BadInput, match="cursor"):
        await ben.inbox(cursor="nonsense")


async def test_presence_is_filtered_and_expires(trio):
    ada, ben, _ = trio
    await ben.subscribe(capabilities=["review"], status="busy")

    async def names(**given):
        found = await ada.call("who_is_online", **given)
        return [each["participantName"] for each in found["participants"]]

    assert await names() == ["Ada", "Ben", "Cy"]
    assert await names(filterByCapability="review") == await names(filterByStatus="busy") == ["Ben"]
    later = Presence(ada.runtime.ledger, lambda: utcnow() + timedelta(minutes=6))
    await later.touch("Ben")
    assert [(each.name, each.status) for each in await later.online()] == [("Ben", "busy")]
    assert await later.is_known("Ada")
    assert not await later.is_online("Ada")


async def test_a_thread_has_any_depth(mesh_home):
    async with node(mesh_home) as runtime:
        await fill(runtime, 1, 2_100)
        ben = Member(runtime, "Ben")
        first = await ben.call("get_thread", rootMessageId="700")
        rest = await ben.call("get_thread", rootMessageId="1", cursor=first["nextCursor"])
    found = first["thread"]["messages"] + rest["thread"]["messages"]
    assert [each["depth"] for each in found] == list(range(2_100))
    assert rest["nextCursor"] is None


async def test_an_empty_poll_takes_as_many_steps_after_10000_messages_as_after_100(mesh_home):
    """Counts the instructions that SQLite runs, which a busy machine does not change."""
    steps = []

    def count(connection, *_):
        connection.set_progress_handler(lambda: steps.append(None), 1)

    async with node(mesh_home) as runtime:
        ben = await Member(runtime, "Ben").subscribe()
        costs = []
        for first, last in ((1, 100), (101, 10_000)):
            await fill(runtime, first, last)
            await ben.call("mark_read", markAll=True)
            event.listen(runtime.ledger.engine, "checkout", count)
            steps.clear()
            assert await ben.inbox() == []
            costs.append(len(steps))
    assert 0 < costs[1] <= costs[0] * 1.2
