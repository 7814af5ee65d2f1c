"""Kill every part of a running mesh, again and again, and check that nothing is lost.

    python -m benchmarks.faults [--seed N] [--scale 0.1] [--only networked|embedded]

It needs Linux, and the Redis, Postgres and Neo4j that the tests use. It exits with 1 if a check
fails. Each process's log stays in the folder that it names.
"""

import argparse
import math
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.faults.checks import CHECKS, violations
from tests.faults.embedded import Embedded
from tests.faults.networked import Networked
from tests.services.neo4j import Neo4jServer

# Neo4j takes half a minute to start, so it is killed least.
NETWORKED = {
    "kill_server": 24,
    "kill_server_before_write": 15,
    "kill_server_after_write": 15,
    "kill_worker": 28,
    "kill_redis": 16,
    "kill_postgres": 16,
    "kill_postgres_at_write": 10,
    "kill_neo4j": 3,
    "kill_neo4j_at_write": 3,
}
EMBEDDED = {
    "kill_server": 10,
    "kill_server_at_write": 8,
    "kill_curate": 10,
    "kill_curate_at_write": 10,
    "fill_disk_of_server": 12,
    "fill_disk_of_curate": 12,
    "curate_twice_at_once": 8,
}


def tell(kind, done, seconds):
    print(f"{time.strftime('%X')} {kind}: {done}; serving after {seconds:.1f} s", file=sys.stderr)


def measure(harness, mix, options):
    """Returns whether every check held."""
    began = time.monotonic()
    scaled = {kind: math.ceil(count * options.scale) for kind, count in mix.items()}
    evidence = harness.run(scaled, tell, options.minutes * 60)
    print(f"\n{type(harness).__name__}, seed {harness.seed}: {len(harness.faults)} faults", end="")
    print(f" in {time.monotonic() - began:.0f} s. Logs: {harness.folder}\n")
    print("| Fault | Count | Median s to service | Longest |\n|---|---|---|---|")
    for kind in mix:
        if waits := [seconds for each, _, seconds in harness.faults if each == kind]:
            print(f"| {kind} | {len(waits)} | {statistics.median(waits):.1f} | {max(waits):.1f} |")
    memories = evidence.memories.values()
    events = Counter(e["type"] for record in evidence.records.values() for e in record["events"])
    for label, figure in {
        "Meetings": dict(Counter(row["outcome"] for row in evidence.meetings)),
        "Resumptions": events["meeting_resumed"],
        "Failed ballots": events["ballot_failed"],
        "Scheduled runs": len(evidence.runs),
        "Events in the ledger": events.total(),
        "Events shown to clients": len(evidence.seen),
        "Speeches acknowledged": len(evidence.speeches),
        "Messages acknowledged": len(evidence.messages_sent),
        "Calls retried": dict(harness.clients.retried),
        "Statements written from outside": sum(each.written.total() for each in memories),
        "Decisions": dict(Counter(d.status for each in memories for d in each.decisions)),
    }.items():
        print(f"{label}: {figure}")
    found = violations(evidence)
    for check in CHECKS:
        problems = found.get(check.__name__, [])
        print(f"{check.__name__}: {len(problems)} violations", *problems[:10], sep="\n    ")
    sys.stdout.flush()
    return not found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1, help="1 is 200 faults")
    parser.add_argument("--minutes", type=float, default=math.inf, help="a limit on each set-up")
    parser.add_argument("--only", choices=("networked", "embedded"))
    options = parser.parse_args()
    held = []
    if options.only != "embedded":
        with Neo4jServer() as neo4j, neo4j.connect() as graph:
            harness = Networked(
                Path(tempfile.mkdtemp(prefix="faults-")), options.seed, graph, neo4j
            )
            held.append(measure(harness, NETWORKED, options))
    if options.only != "networked":
        harness = Embedded(Path(tempfile.mkdtemp(prefix="faults-")), options.seed)
        held.append(measure(harness, EMBEDDED, options))
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
