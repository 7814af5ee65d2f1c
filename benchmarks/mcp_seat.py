"""What a seat costs on the core MCP profile, and how long its results get.

    python -m benchmarks.mcp_seat [MOTIONS_FOR_THE_LONGEST_RESULT]

The official client talks to the server in one process. Two scripted jurors sit beside the seat.
Tokens are counted with cl100k_base, which litellm ships.
"""

import asyncio
import json
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from agents.llm.hosted import load_litellm
from tests.core_seat import (
    READING_TOOLS,
    desk_at,
    hold,
    longer_covers,
    open_mesh,
    repeats,
    take_seat,
)
from tests.scripted_jurors import ScriptedJuror

MOTIONS = 30
CURATION = {"memory": "notes", "kinds": ["statements"]}


def tokens(text):
    return load_litellm().token_counter(model="gpt-4", text=text)


def by_length(motion):
    return longer_covers(motion["exhibit"]["shown"])


def fellows(splits):
    def agrees(scene, standing):
        return longer_covers(standing.motion.exhibit["shown"])

    def doubts(scene, standing):
        return "distinct" if int(standing.motion.id[1:]) <= splits else agrees(scene, standing)

    return [ScriptedJuror("Ben", agrees), ScriptedJuror("Cy", doubts)]


def find(reading):
    subjects = defaultdict(list)
    for each in reading["statements"]:
        subjects[each["subject"]].append(each["id"])
    return [
        {"action": "repeat", "statements": [short], "by": [long], "reason": "It is said again."}
        for short, long in subjects.values()
    ]


async def seat_cost(folder, label, splits, **manner):
    async with (
        open_mesh(folder, **repeats(MOTIONS)) as mesh,
        desk_at(mesh) as chair,
        desk_at(mesh) as pat,
    ):
        await pat("mesh_subscribe", participantName="Pat")
        seat = take_seat(pat, by_length, **manner)
        meeting = await hold(mesh, chair, fellows(splits), seat, **CURATION)
        assert (await chair("mesh_get_record", meetingId=meeting))["total"] == MOTIONS
    # A report's result is counted, since it can carry the motions. Its findings are not.
    calls = [call for call in pat.calls if call[0] not in READING_TOOLS]
    read = sum(tokens(result) for tool, _, result in pat.calls if tool != "mesh_get_reading")
    written = sum(tokens(arguments) for _, arguments, _ in calls)
    print(f"| {label} | {splits} | {len(calls)} | {read:,} | {written:,} |", flush=True)


async def longest_results(folder, motions):
    async with (
        open_mesh(folder, **repeats(motions)) as mesh,
        desk_at(mesh) as chair,
        desk_at(mesh) as pat,
    ):
        listed = (await chair.client.list_tools()).tools
        listing = [
            each.model_dump(mode="json", by_alias=True, exclude_none=True) for each in listed
        ]
        print(f"The listing: {len(listed)} tools, {tokens(json.dumps(listing)):,} tokens")
        await pat("mesh_subscribe", participantName="Pat")
        seat = take_seat(pat, by_length)
        meeting = await hold(mesh, chair, fellows(50), seat, **CURATION, maxMotions=motions)
        record = await chair("mesh_get_record", meetingId=meeting)
        for tool in ("mesh_apply", "mesh_undo"):
            await chair(tool, target=meeting)
        for tool in ("mesh_get_meeting", "mesh_verify_record"):
            await chair(tool, meetingId=meeting)
        await chair("semantic_search", query="the nightly export", limit=200)
    print(f"The longest result of each tool, at {record['total']:,} motions:")
    for tool in sorted({tool for tool, *_ in pat.calls + chair.calls}):
        longest = max(len(text) for name, _, text in pat.calls + chair.calls if name == tool)
        print(f"  {tool}: {longest:,} characters")


def run(measure, *arguments, **more):
    with TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder), *arguments, **more))


if __name__ == "__main__":
    print(
        "| The seat | Split motions | Calls | Tokens read | Tokens written |\n|---|---|---|---|---|"
    )
    for splits in (0, 6, MOTIONS):
        run(seat_cost, "Votes", splits)
    run(seat_cost, "Votes, and waits in calls of its own", 6, waits_in_acts=False)
    run(seat_cost, "Reads, finds all 30, and votes", 0, find=find)
    run(longest_results, int(sys.argv[1]) if sys.argv[1:] else 5_000)
