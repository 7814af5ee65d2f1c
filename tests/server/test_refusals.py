"""The rules of order and the roles hold alike on REST, WebSocket, and MCP over HTTP and stdio."""

import asyncio
import json

import pytest

from tests.server.callers import TRANSPORTS

SECRET_REASON = "a reason that nobody may read yet"


def phase(name, order, **more):
    return {"name": name, "description": "", "speakingOrder": order, **more}


def convene(server, invited=("Ada", "Ben"), **more):
    return server.post(
        "/meetings",
        title="Rules",
        purpose="To be refused.",
        agenda=[{"topic": "Ship it?", "options": ["yes", "no"]}],
        invitedParticipants=invited,
        **more,
    )["meetingId"]


def seat(server, meeting, *names):
    for name in names:
        server.post(f"/meetings/{meeting}/join", token=server.tokens[name])
        server.post(f"/meetings/{meeting}/ready", token=server.tokens[name])


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_each_rule_refuses_by_name(guarded, transport):
    phases = [phase("TALK", "round-robin"), phase("CONSENSUS", "round-robin")]
    meeting = convene(guarded, protocol={"phases": phases})
    hurried = convene(
        guarded,
        protocol={"phases": [phase("CONSENSUS", "round-robin", turnDuration=600)]},
        voting={"ballotSeconds": 0.05, "ballotSecondsPerMotion": 0},
    )
    seat(guarded, hurried, "Ada", "Ben")

    async with transport(guarded) as send:

        async def call(name, tool, meeting=meeting, **arguments):
            return await send(guarded.tokens[name], tool, meetingId=meeting, **arguments)

        uninvited = await call("Eve", "mesh_join_meeting")
        assert (uninvited["rule"], uninvited["mayAct"]) == ("invitation", ["Ada", "Ben"])
        assert (await call("Vi", "mesh_join_meeting"))["rule"] == "role"
        assert (await call("Eve", "mesh_cancel_meeting"))["rule"] == "role"
        for name in ("Ada", "Ben"):
            await call(name, "mesh_join_meeting")
            await call(name, "mesh_ready")

        early = await call("Ben", "mesh_speak", content="Me first.")
        assert (early["rule"], early["mayAct"]) == ("round-robin", ["Ada"])
        first = await call("Ada", "mesh_speak", content="I open.", topic="Ship it?")
        await call("Ben", "mesh_speak", content="I answer.", originalMessageId=first["messageId"])

        ballot = {"motionId": "m1", "verdict": "yes", "reason": SECRET_REASON}
        assert (await call("Ada", "mesh_vote", **ballot))["motionId"] == "m1"
        assert (await call("Ada", "mesh_vote", **ballot))["rule"] == "one-ballot"
        assert (await call("Ben", "mesh_get_ballots", motionId="m1"))["rule"] == "sealed"
        view = await call("Ben", "mesh_get_meeting", after=0)
        assert [b["status"] for b in view["motions"][0]["ballots"]] == ["sealed", "awaited"]
        assert view["next"][0]["motionIds"] == ["m1"]
        seen_by_admin = [
            guarded.http.get(
                f"/api/v1/meetings/{meeting}{route}",
                headers={"Authorization": f"Bearer {guarded.token}"},
            ).text
            for route in ("", "/events", "/record", "/export", "/decisions")
        ]
        assert SECRET_REASON not in json.dumps([view, seen_by_admin]) + guarded.log

        await call("Ben", "mesh_vote", **ballot)
        revealed = await call("Vi", "mesh_get_ballots", motionId="m1")
        assert [b["reason"] for b in revealed["ballots"]] == [SECRET_REASON] * 2

        await asyncio.sleep(0.05)
        assert (await call("Ada", "mesh_vote", hurried, **ballot))["rule"] == "ballot-window"


def test_two_of_three_end_without_quorum_and_write_nothing(guarded):
    memory = guarded.folder / "notes.jsonl"
    before = memory.read_bytes()
    protocol = {"phases": [phase("GATHERING", "open", phaseDuration=1), phase("CONSENSUS", "open")]}
    meeting = convene(guarded, ("Ada", "Ben", "Cy"), protocol=protocol, memory="notes", apply=True)
    seat(guarded, meeting, "Ada", "Ben")
    view = guarded.wait_until_closed(meeting)
    assert view["outcome"] == "no_quorum"
    assert "Cy" in view["reason"]
    assert any(motion["basis"] for motion in view["motions"]), "a change was waiting to be made"
    assert memory.read_bytes() == before
