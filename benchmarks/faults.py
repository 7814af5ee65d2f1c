"""Kill, pause and tamper with every part of a running mesh, and check that nothing is lost.

    python -m benchmarks.faults [--seed N] [--faults N] [--minutes M] [--only SET_UP]

It needs Linux, and the Redis, Postgres and Neo4j that the tests use. The set-ups run side by side,
and share the number of faults. It exits with 1 if a check fails. The logs and the evidence stay in
the folders that it names.
"""

import argparse
import math
import multiprocessing
import os
import pickle
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from tests.faults.checks import CHECKS, recorded_readings, violations
from tests.faults.embedded import Embedded
from tests.faults.memories import FileWriter, MarkdownWriter
from tests.faults.networked import Networked
from tests.services.neo4j import Neo4jServer

# Weights. What costs least processor time is commonest; Neo4j takes half a minute to start.
NETWORKED = {
    "kill_server": 3,
    "kill_server_before_write": 2,
    "kill_server_after_write": 2,
    "kill_worker": 15,
    "kill_redis": 4,
    "kill_postgres": 3,
    "kill_postgres_at_write": 2,
    "kill_neo4j": 0.1,
    "kill_neo4j_at_write": 0.1,
    "pause_server": 6,
    "pause_worker": 14,
    "pause_redis": 14,
    "pause_postgres": 12,
    "pause_neo4j": 8,
    "sleep_service": 2,
    "edit_ledger": 24,
}
EMBEDDED = {
    "kill_server": 5,
    "kill_server_at_write": 5,
    "kill_curate": 1,
    "kill_curate_at_write": 1,
    "fill_disk_of_server": 5,
    "fill_disk_of_curate": 0.5,
    "curate_twice_at_once": 0.5,
    "pause_server": 24,
    "sleep_service": 1.5,
    "sleep_curate": 1,
    "edit_ledger": 55,
}
SET_UPS = {
    "networked": None,
    "reading": {"shared": MarkdownWriter, "own": FileWriter, "reading": True},
    "pairs": {"shared": FileWriter, "own": MarkdownWriter, "reading": False},
}


def drawn(mix, seed, tickets, last_start):
    """One fault of each kind and then more by weight, while there are tickets and time."""
    chance = random.Random(seed)
    kinds = chance.sample([*mix], len(mix))
    while time.monotonic() < last_start and tickets.acquire(block=False):
        yield kinds.pop() if kinds else chance.choices([*mix], [*mix.values()])[0]


def measure(name, options, tickets):
    """Run one set-up and print its report. Exits with 1 unless every check held."""
    folder, began, loads = Path(tempfile.mkdtemp(prefix=f"faults-{name}-")), time.monotonic(), []
    seed = options.seed + [*SET_UPS].index(name)

    def tell(kind, done, seconds):
        loads.append(os.getloadavg()[0])
        trouble = len(harness.complaints + harness.forgeries + harness.clients.errors)
        progress = f"{time.strftime('%X')} {name} {len(loads)} ({trouble} complaints)"
        print(f"{progress} {kind}: {done}; serving after {seconds:.1f} s", file=sys.stderr)

    with ExitStack() as stack:
        if terms := SET_UPS[name]:
            harness, mix = Embedded(folder, seed, **terms), EMBEDDED
        else:
            neo4j = stack.enter_context(Neo4jServer())
            graph = stack.enter_context(neo4j.connect())
            harness, mix = Networked(folder, seed, graph, neo4j, reading=True), NETWORKED
        evidence = harness.run(drawn(mix, seed, tickets, began + options.minutes * 60), tell)
    (folder / "evidence.pickle").write_bytes(pickle.dumps(evidence))
    found = violations(evidence)
    lines = [
        f"\n{name}, seed {seed}: {len(harness.faults)} faults in {time.monotonic() - began:.0f} s, "
        f"at a median load of {statistics.median(loads or [0]):.1f}. Logs: {folder}\n",
        "| Fault | Count | Median s to service | Longest |\n|---|---|---|---|",
    ]
    for kind in mix:
        if waits := [seconds for each, _, seconds in harness.faults if each == kind]:
            median = statistics.median(waits)
            lines.append(f"| {kind} | {len(waits)} | {median:.1f} | {max(waits):.1f} |")
    lines += [f"{label}: {figure}" for label, figure in workload(harness, evidence).items()]
    for check in CHECKS:
        problems = found.get(check.__name__, [])
        lines.append(
            "\n    ".join((f"{check.__name__}: {len(problems)} violations", *problems[:10]))
        )
    print("\n".join(lines), flush=True)
    sys.exit(bool(found))


def workload(harness, evidence):
    memories = evidence.memories.values()
    events = Counter(e["type"] for record in evidence.records.values() for e in record["events"])
    return {
        "Meetings": dict(Counter(row["outcome"] for row in evidence.meetings)),
        "Resumptions": events["meeting_resumed"],
        "Ballots": events["ballot_cast"],
        "Motions that split": events["motion_split"],
        "Readings recorded": len([*recorded_readings(evidence)]),
        "Readings asked for": len(evidence.readings),
        "Scheduled runs": len(evidence.runs),
        "Events in the ledger": events.total(),
        "Events shown to clients": len(evidence.seen),
        "Speeches acknowledged": len(evidence.speeches),
        "Messages acknowledged": len(evidence.messages_sent),
        "Calls retried": dict(harness.clients.retried),
        "Statements written from outside": sum(each.written.total() for each in memories),
        "Decisions": dict(Counter(d.status for each in memories for d in each.decisions)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=1_000)
    parser.add_argument("--minutes", type=float, default=math.inf, help="no fault starts later")
    parser.add_argument("--only", choices=SET_UPS, action="append")
    options = parser.parse_args()
    spawn = multiprocessing.get_context("spawn")
    tickets, names = spawn.Semaphore(options.faults), options.only or SET_UPS
    runs = [spawn.Process(target=measure, args=(name, options, tickets)) for name in names]
    for run in runs:
        run.start()
    for run in runs:
        run.join()
    return int(any(run.exitcode for run in runs))


if __name__ == "__main__":
    sys.exit(main())
