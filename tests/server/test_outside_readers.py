"""Outside jurors that read the memory, over each transport, beside one written before reading."""

import asyncio
import json

import pytest

from tests.curation_kit import notes_in, write_memory
from tests.server.callers import mcp_http, rest, websocket
from tests.server_kit import MeshServer

pytestmark = pytest.mark.timeout(120)

OLD, NEW = "The move to the new quay is still to do.", "The move to the new quay is done."
SECRET = "Only Ada has seen this."


@pytest.fixture(scope="module")
def server():
    with MeshServer('[memories.notes]\nsource = "notes.jsonl"', flags=["--no-jury"]) as server:
        yield server


async def until_due(call, secret, meeting):
    while True:
        view = await call(secret, "mesh_get_meeting", **meeting, waitSeconds=20, limit=0)
        if due := [move for move in view["next"] if move["due"]] or view["outcome"]:
            return view, None if view["outcome"] else due[0]


async def sit_as_released(call, secret, meeting):
    """Knows no tool of reading. Returns the phases in which it spoke."""
    spoke_in = []
    while (turn := await until_due(call, secret, meeting))[1]:
        view, move = turn
        for key in move["motionIds"]:
            verdict = next(each["options"][0] for each in view["motions"] if each["id"] == key)
            await call(secret, "mesh_vote", **meeting, motionId=key, verdict=verdict, reason="So.")
        if move["tool"] == "mesh_speak":
            spoke_in.append(view["phase"])
            await call(secret, "mesh_speak", **meeting, content="I am here.")
        elif move["tool"] != "mesh_vote":
            await call(secret, move["tool"], **meeting)
    return spoke_in


@pytest.mark.parametrize("transport", [rest, websocket, mcp_http])
async def test_readers_find_a_stale_note_and_owe_no_turn(server, transport):
    memory = write_memory(server.folder / "notes.jsonl", **{transport.__name__: [OLD, NEW]})
    ada, ben, cy = secrets = [server.subscribe(f"{n} {transport.__name__}") for n in "ABC"]
    created = server.post(
        "/meetings",
        title="Tidy",
        purpose="Tidy the notes",
        agenda=[],
        memory="notes",
        apply=True,
        invitedParticipants=[f"{name} {transport.__name__}" for name in "ABC"],
    )
    meeting = {"meetingId": created["meetingId"]}
    async with transport(server) as call, rest(server) as by_rest:
        released = asyncio.create_task(sit_as_released(by_rest, cy, meeting))
        for secret in (ada, ben):
            await call(secret, "mesh_join_meeting", **meeting, reads=True)
            await call(secret, "mesh_ready", **meeting, phase="GATHERING")
        assert (await until_due(call, ada, meeting))[1]["tool"] == "mesh_get_reading"

        reading = await call(ada, "mesh_get_reading", **meeting)
        assert "stale" in reading["guidance"]
        ids = {each["text"]: each["id"] for each in reading["statements"]}
        stale = {"action": "stale", "statements": [ids[OLD]], "by": [ids[NEW]], "reason": SECRET}
        report = {**meeting, "readingId": reading["readingId"]}
        findings = [stale | {"by": ["s999"]}, stale, "nonsense"]
        receipt = await call(ada, "mesh_submit_findings", **report, findings=findings)
        assert [each["index"] for each in receipt["rejected"]] == [0, 2]
        assert "s999" in receipt["rejected"][0]["cause"]
        assert (await call(ada, "mesh_get_reading", **meeting))["readingId"] is None
        again = await call(ada, "mesh_submit_findings", **report, findings=[])
        assert again["rule"] == "one-reading"
        seen = [await by_rest(secret, "mesh_get_meeting", **meeting) for secret in secrets]
        seen.append(server.get(f"/meetings/{created['meetingId']}/events"))
        assert SECRET not in json.dumps(seen) + server.log

        await call(ben, "mesh_submit_findings", **report, findings=[])
        for secret in (ada, ben):
            view, move = await until_due(call, secret, meeting)
            assert "stale" in view["guidance"]
            cast = [
                {"motionId": key, "verdict": "b_supersedes_a", "reason": "It is done."}
                for key in (*move["motionIds"], "m999")
            ]
            receipt = await call(secret, "mesh_vote_many", **meeting, ballots=cast)
            assert (receipt["cast"], receipt["rejected"][0]["rule"]) == (1, "motion")
        assert await released == ["INTRODUCTION", "PRESENTATION", "DELIBERATION", "CONSENSUS"]

    events = server.wait_until_closed(created["meetingId"])["events"]
    assert notes_in(memory) == {transport.__name__: [NEW]}
    assert sum(event["type"] == "finding_dropped" for event in events) == 2
    assert not any(event["type"] == "turn_missed" for event in events)
    async with rest(server) as call:
        verified = await call(ada, "mesh_verify_record", **meeting)
    assert verified["valid"], verified
