"""Times juror statistics, the review queue, `why` and the list on a ledger of many meetings.

    python -m benchmarks.audit [MEETINGS] [MOTIONS]

One meeting is held by scripted jurors, and its rows are copied under other ids, each with a
memory of its own. The copies would not verify, so `verify` is timed on the original.
"""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

from sqlalchemy import insert, select

from meetings.ledger import EVENTS, MEETINGS
from meetings.tables import DecisionRow, table
from mesh.runtime import open_runtime
from mesh.settings import Environment, Settings, SettingsFile
from tests.audit_kit import ask
from tests.curation_kit import by_words, curate, jury, write_memory


def doubts_a_tenth(scene, standing):
    return "distinct" if standing.motion.id.endswith("0") else by_words(scene, standing)


def copy_meeting(connection, meeting_id, copies):
    for rows in (MEETINGS, EVENTS, table(DecisionRow)):
        original = connection.execute(select(rows)).mappings().all()
        for number in range(copies):

            def renamed(value, number=number):
                if not isinstance(value, str):
                    return value
                return value.replace(meeting_id, f"{number:012x}").replace(".jsonl", f"{number}")

            copied = [{key: renamed(value) for key, value in row.items()} for row in original]
            connection.execute(insert(rows), copied)


async def main(meetings=300, motions=50):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        kilns = {
            f"Kiln {n}": [f"Kiln {n} is fired weekly.", f"Kiln {n} is fired weekly in the yard."]
            for n in range(motions)
        }
        async with open_runtime(Settings(Environment(home=home), SettingsFile(), home)) as runtime:
            memory = write_memory(home / "memory.jsonl", **kilns)
            jurors = jury(by_words, by_words, doubts_a_tenth)
            held = await curate(runtime, memory, jurors, max_motions=motions)
            await runtime.ledger.transact(lambda c: copy_meeting(c, held.id, meetings - 1))
            print(f"{meetings} meetings of {len(held.decisions)} motions, {held.state.seq} events")
            for label, tool, arguments in (
                ("Juror statistics, first call", "mesh_juror_statistics", {}),
                ("Juror statistics, again", "mesh_juror_statistics", {}),
                ("List of meetings", "mesh_list_meetings", {}),
                ("Review queue", "mesh_review_queue", {}),
                ("Why, with no match", "mesh_why", {"text": "The glaze is mixed by hand."}),
                ("Verify one meeting", "mesh_verify_record", {"meetingId": held.id}),
            ):
                wall, cpu = time.perf_counter(), time.process_time()
                await ask(runtime, tool, **arguments)
                wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
                print(f"{label:<30}{wall:7.3f} s, {cpu:7.3f} s of CPU")


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
