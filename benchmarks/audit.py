"""Times juror statistics, the review queue, `why` and the list on a ledger of many meetings.

    python -m benchmarks.audit [MEETINGS] [MOTIONS]

One meeting is held by scripted jurors, and its rows are copied under other ids, each with a
memory of its own. The copies would not verify, so `verify` is timed on the original.
"""

import asyncio
import json
import sys
import tempfile
import time
from pathlib import Path

from sqlalchemy import insert, select

from curation.decisions.decision import Decision
from curation.decisions.digests import digests
from meetings.chain import GENESIS, _digest, event_of
from meetings.ledger import EVENTS, MEETINGS
from meetings.tables import DecisionRow, SealRow, table
from mesh.runtime import open_runtime
from mesh.settings import Environment, Settings, SettingsFile
from tests.audit_kit import ask
from tests.curation_kit import by_words, curate, jury, write_memory


def doubts_a_tenth(scene, standing):
    return "distinct" if standing.motion.id.endswith("0") else by_words(scene, standing)


def copy_meeting(connection, notary, meeting_id, copies):
    for rows in (MEETINGS, EVENTS, table(DecisionRow)):
        original = connection.execute(select(rows)).mappings().all()
        for number in range(copies):

            def renamed(value, number=number):
                if not isinstance(value, str):
                    return value
                return value.replace(meeting_id, f"{number:012x}").replace(".jsonl", f"{number}")

            copied = [{key: renamed(value) for key, value in row.items()} for row in original]
            if rows is EVENTS:
                seal = notary.seal([chained(copied)])
                connection.execute(insert(table(SealRow)).values(seal.model_dump()))
            connection.execute(insert(rows), copied)


def chained(rows):
    """Give renamed events their hashes, and return the last."""
    prev = GENESIS
    for row in rows:
        fields = [row[key] for key in ("meeting_id", "seq", "type", "at", "actor")]
        row["prev"], row["hash"] = prev, _digest(*fields, json.loads(row["data"]), prev)
        prev = row["hash"]
    return event_of(rows[-1].values())


async def from_the_index(ledger):
    """The baseline: every decision, unverified."""
    rows = await ledger.rows(select(table(DecisionRow).c.document))
    return [Decision.model_validate_json(row.document) for row in rows]


async def timed(label, work):
    wall, cpu = time.perf_counter(), time.process_time()
    await work
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{label:<30}{wall:7.3f} s, {cpu:7.3f} s of CPU")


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
            ledger, notary = runtime.ledger, runtime.clerk.notary
            await ledger.transact(lambda c: copy_meeting(c, notary, held.id, meetings - 1))
            await ledger.register.accept("the benchmark", ())
            print(f"{meetings} meetings of {len(held.decisions)} motions, {held.state.seq} events")
            await timed("History of all, first call", digests(ledger))
            await timed("History of all, again", digests(ledger))
            await timed("The same from the index", from_the_index(ledger))
            for label, tool, arguments in (
                ("Juror statistics, first call", "mesh_juror_statistics", {}),
                ("Juror statistics, again", "mesh_juror_statistics", {}),
                ("List of meetings", "mesh_list_meetings", {}),
                ("Review queue", "mesh_review_queue", {}),
                ("Why, with no match", "mesh_why", {"text": "The glaze is mixed by hand."}),
                ("Verify one meeting", "mesh_verify_record", {"meetingId": held.id}),
            ):
                await timed(label, ask(runtime, tool, **arguments))


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
