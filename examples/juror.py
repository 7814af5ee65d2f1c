"""An outside juror that sits one meeting over MCP. Put your own agent in `decide` and `remark`.

python examples/juror.py NAME [URL]        # with MESH_TOKEN set, once the server has tokens
"""

import asyncio
import os
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


def decide(motion):
    """Cautious: it picks the option that changes nothing, where there is one."""
    safe = [option for option in motion["options"] if option in ("distinct", "keep", "no")]
    return {"verdict": (safe or motion["options"])[0], "reason": "When in doubt, change nothing."}


def remark(meeting):
    return {"content": f"In {meeting['phase']}, I urge caution."}


async def sit(name, url="http://127.0.0.1:8000/mcp"):
    headers = {"Authorization": f"Bearer {t}"} if (t := os.environ.get("MESH_TOKEN")) else {}
    http = httpx2.AsyncClient(headers=headers, timeout=70)
    async with http, Client(streamable_http_client(url, http_client=http)) as mesh:
        own = {}

        async def call(tool, **arguments):
            result = await mesh.call_tool(tool, own | arguments)
            if result.is_error:
                sys.exit(result.structured_content["error"])
            return result.structured_content

        own["session"] = (await call("mesh_subscribe", participantName=name))["session"]
        while "meetingId" not in own:
            await asyncio.sleep(0.5)
            for message in (await call("mesh_get_messages"))["messages"]:
                if message["messageType"] == "meeting_invitation":
                    own["meetingId"] = message["meetingId"]
        while not (meeting := await call("mesh_get_meeting", waitSeconds=50))["outcome"]:
            move, motions = meeting["next"][0], {each["id"]: each for each in meeting["motions"]}
            for motion_id in move["motionIds"]:
                await call("mesh_vote", motionId=motion_id, **decide(motions[motion_id]))
            for topic in move["topics"]:
                await call("mesh_propose", topic=topic, question=f"Take no action on {topic}.")
            if move["tool"] == "mesh_speak":
                await call("mesh_speak", **remark(meeting))
            elif move["tool"] in ("mesh_join_meeting", "mesh_ready"):
                await call(move["tool"])
        print(meeting["outcome"])


asyncio.run(sit(*sys.argv[1:]))
