"""An outside juror on the core MCP profile, through the official client, with what it costs."""

import asyncio
import json
from contextlib import asynccontextmanager

from mcp import Client

from agents.juror_loop import sit
from mesh.access.identity import Authenticator, Credentials
from mesh.runtime import open_runtime
from mesh.server.mcp import build_server
from mesh.service.background import running
from mesh.settings import Environment, Settings, SettingsFile
from tests.curation_kit import write_memory

READING_TOOLS = ("mesh_get_reading", "mesh_submit_findings")


class Desk:
    """A client's calls, as (tool, arguments, result), each as the text that its model handles."""

    def __init__(self, client):
        self.client, self.calls, self._session = client, [], {}

    async def __call__(self, tool, **arguments):
        result = await self.client.call_tool(tool, self._session | arguments)
        self.calls.append((tool, json.dumps(self._session | arguments), result.content[0].text))
        assert not result.is_error, result.content[0].text
        if tool == "mesh_subscribe":
            self._session = {"session": result.structured_content["session"]}
        return result.structured_content


@asynccontextmanager
async def open_mesh(folder, jurors=None, **notes):
    """A running mesh, whose memory holds these notes by subject."""
    write_memory(folder / "notes.jsonl", **notes)
    memories = {"notes": {"source": "notes.jsonl"}}
    file = SettingsFile.model_validate({"memories": memories, "jurors": jurors or {}})
    env = Environment(home=folder / "home", database_url=None, redis_url=None)
    async with open_runtime(Settings(env, file, folder)) as runtime, running(runtime, jury=True):
        yield runtime


@asynccontextmanager
async def desk_at(runtime, profile="core"):
    door, owner = Authenticator(runtime.ledger), Credentials(owns_ledger=True)
    async with Client(build_server(runtime, door, lambda _: owner, profile)) as client:
        yield Desk(client)


async def hold(runtime, chair, fellows, seat, **request):
    """Hold a meeting of `fellows` and Pat, whose sitting is `seat`. Returns the meeting's id."""
    for juror in fellows:
        async with desk_at(runtime) as desk:
            await desk("mesh_subscribe", participantName=juror.name)
    invited = ["Pat", *(juror.name for juror in fellows)]
    request = {
        "title": "Tidy",
        "purpose": "Tidy",
        "agenda": [],
        "invitedParticipants": invited,
    } | request
    meeting = (await chair("mesh_create_meeting", **request))["meetingId"]
    await asyncio.gather(seat, *(sit(runtime.clerk, meeting, juror) for juror in fellows))
    return meeting


async def take_seat(desk, verdict, *, find=None, waits_in_acts=True):
    """Do what `next` marks as due, until the record closes. With `find`, it reads the memory."""
    wait = {"waitSeconds": 55}
    view = await desk("mesh_get_meeting", **wait)
    meeting = {"meetingId": view["meetingId"]}
    while not view["closed"]:
        move = next((each for each in view["next"] if each["due"]), {"tool": None})
        tool, arguments = move["tool"], {}
        if tool is None or (tool == "mesh_vote_many" and "motions" not in view):
            view = await desk("mesh_get_meeting", **meeting, **wait)
            continue
        if tool == "mesh_join_meeting":
            arguments = {"reads": bool(find)}
        elif tool == "mesh_get_reading":
            reading = await desk(tool, **meeting)
            tool = "mesh_submit_findings"
            arguments = {"readingId": reading["readingId"], "findings": find(reading)}
        elif tool == "mesh_vote_many":
            reason = "The longer statement holds every detail of the shorter one."
            cast = [{"motionId": each["id"], "verdict": verdict(each)} for each in view["motions"]]
            arguments = {"ballots": [each | {"reason": reason} for each in cast]}
        elif tool == "mesh_speak":
            arguments = {"content": "I have read the others, and hold to my view."}
        elif tool == "mesh_propose":
            arguments = {"topic": move["topics"][0], "question": "Leave it as it is."}
        view = await desk(tool, **meeting, **arguments, **(wait if waits_in_acts else {}))
    return view


def repeats(count):
    """Notes that make this many motions, each on a statement that a longer one covers."""
    short = (
        "The nightly export of ledger {} runs on the reporting replica and is kept for ninety days"
    )
    more = ", after which it moves to cold storage in the second region."
    return {f"Ledger {n}": [f"{short.format(n)}.", short.format(n) + more] for n in range(count)}


def longer_covers(shown):
    return "a_covers_b" if len(shown["a"]["text"]) > len(shown["b"]["text"]) else "b_covers_a"
