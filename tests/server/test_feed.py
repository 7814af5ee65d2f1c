"""The WebSocket feed and the long poll."""

import asyncio
import json

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from tests.curation_kit import write_memory
from tests.server.callers import rest


@pytest.fixture
def meeting(guarded):
    """Ada has joined, and may speak freely while the gathering waits for Ben."""
    invited = ["Ada", "Ben"]
    made = guarded.post("/meetings", title="T", purpose="P", agenda=[], invitedParticipants=invited)
    guarded.post(f"/meetings/{made['meetingId']}/join", token=guarded.tokens["Ada"])
    return made["meetingId"]


def watch(server, meeting, after=0, secret=None):
    offered = ["mesh", f"bearer.{secret or server.tokens['Vi']}"]
    return connect(server.feed_url(meeting, after), subprotocols=offered, proxy=None)


def say(server, meeting, content):
    path = f"/meetings/{meeting}/speeches"
    return server.post(path, token=server.tokens["Ada"], content=content)["seq"]


async def closing_code(socket):
    with pytest.raises(ConnectionClosed) as closed:
        async with asyncio.timeout(30):
            while True:
                await socket.recv()
    return closed.value.rcvd.code


async def test_a_viewer_that_resumes_sees_every_event_once_in_order(guarded, meeting):
    talk = asyncio.create_task(
        asyncio.to_thread(lambda: [say(guarded, meeting, f"n{n}") for n in range(40)])
    )
    seen = []
    while not seen or seen[-1]["data"].get("content") != "n39":
        async with watch(guarded, meeting, len(seen)) as socket:
            assert socket.subprotocol == "mesh"
            for _ in range(7):
                seen.append(json.loads(await socket.recv()))
                if seen[-1]["data"].get("content") == "n39":
                    break
    await talk
    paged, page = [], {"more": True, "cursor": 0}
    while page["more"]:
        page = guarded.get(f"/meetings/{meeting}/events", after=page["cursor"], limit=15)
        paged += page["events"]
    assert seen == paged[: len(seen)]
    assert [event["seq"] for event in seen] == list(range(1, len(seen) + 1))


async def test_a_malformed_frame_affects_only_its_sender(guarded, meeting):
    head = guarded.get(f"/meetings/{meeting}")["seq"]
    async with watch(guarded, meeting, head) as good, watch(guarded, meeting, head) as bad:
        for frame in ("{", b"\xff\x00", "[]", '{"tool": "remember"}', "[" * 5000):
            await bad.send(frame)
            assert json.loads(await bad.recv())["rule"] == "input"
        await bad.send("x" * 100_001)
        assert await closing_code(bad) == 1009
        say(guarded, meeting, "Still here.")
        assert json.loads(await good.recv())["data"]["content"] == "Still here."


async def test_a_stalled_viewer_holds_up_nobody_and_misses_nothing(guarded, meeting):
    async with watch(guarded, meeting) as stalled, watch(guarded, meeting) as keen:
        stalled.transport.pause_reading()
        # More than the sockets' buffers can hold, as JSON spells each of these in six bytes.
        text = "é" * 20_000
        last = max([await asyncio.to_thread(say, guarded, meeting, text) for _ in range(100)])
        for socket in (keen, stalled):
            socket.transport.resume_reading()
            seqs = [json.loads(await socket.recv())["seq"] for _ in range(last)]
            assert seqs == list(range(1, last + 1))


async def test_a_feed_that_cannot_be_served_says_why(guarded, meeting):
    for arguments, code in (
        ((meeting, 0, "mesh_wrong"), 4401),
        (("nothing", 0), 4404),
        ((meeting, "soon"), 4400),
        ((meeting, 10_000), 4400),
    ):
        async with watch(guarded, *arguments) as socket:
            assert await closing_code(socket) == code


async def test_revoking_a_token_ends_its_feed_and_its_session(guarded, meeting):
    token = guarded.create_token("Brief", "viewer")
    session = guarded.post("/subscriptions", token=token, participantName="Brief")["session"]
    assert guarded.get("/me", token=session) == {
        "name": "Brief",
        "role": "viewer",
        "signedIn": True,
    }
    async with watch(guarded, meeting, 0, token) as socket:
        await socket.recv()
        assert guarded.cli("token", "revoke", "Brief").returncode == 0
        async with rest(guarded) as call:
            for secret in (token, session):
                assert (await call(secret, "mesh_get_choices"))["status"] == 401
        assert await closing_code(socket) == 4401
    assert token not in guarded.log
    assert session not in guarded.log


async def test_a_long_poll_returns_when_the_caller_can_act(guarded, meeting):
    ada, ben = guarded.tokens["Ada"], guarded.tokens["Ben"]
    async with rest(guarded) as call:
        await call(ada, "mesh_ready", meetingId=meeting)
        waiting = asyncio.create_task(
            call(ada, "mesh_get_meeting", meetingId=meeting, waitSeconds=50)
        )
        await call(ben, "mesh_join_meeting", meetingId=meeting)
        assert not (await asyncio.wait([waiting], timeout=0.3))[0], "nothing is due from Ada yet"
        await call(ben, "mesh_ready", meetingId=meeting)
        view = await asyncio.wait_for(waiting, 30)
    assert (view["phase"], view["speaker"]) == ("INTRODUCTION", "Ada")
    assert (view["next"][0]["tool"], view["next"][0]["due"]) == ("mesh_speak", True)


async def test_a_meeting_of_the_command_line_can_be_followed(guarded, tmp_path):
    memory = write_memory(tmp_path / "beside.jsonl", Pier=["It is long.", "It is long."])
    command = guarded.spawn("curate", str(memory), "--kinds", "statements", "--apply")
    while not (found := guarded.get("/meetings", search="beside")["meetings"]):
        assert command.poll() in (None, 0)
        await asyncio.sleep(0.05)
    events = []
    async with watch(guarded, found[0]["meetingId"]) as socket:
        while not events or events[-1]["type"] != "record_closed":
            events.append(json.loads(await socket.recv()))
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert "motion_decided" in {event["type"] for event in events}
    assert command.wait() == 0
