"""How many planted variants of property keys are nominated, and whether merging loses a value.

    python -m benchmarks.vocabulary [--seed 0] [--merge N]

It starts a Neo4j of its own. The jury approves everything, so only nomination and the guards
protect the traps. With --merge, that many motions are applied and then undone.
"""

import argparse
import asyncio
import os
import random
import tempfile
import time
from collections import Counter
from itertools import product

from curation.kinds.vocabulary import VOCABULARY
from curation.stores import MemorySource
from mesh.runtime import open_runtime
from mesh.settings import load_settings
from tests.curation_kit import curate, jury
from tests.services.neo4j import Neo4jServer

THINGS = """invoice customer shipment ticket project meeting sensor vehicle contract payment
    warehouse supplier article campaign patient course recipe flight booking incident""".split()  # noqa: SIM905
ASPECTS = {
    # An aspect, with a short form and a synonym as a writer might choose them.
    "description": ("desc", "summary"),
    "quantity": ("qty", "amount"),
    "category": ("categ", "classification"),
    "priority": ("prio", "urgency"),
    "location": ("loc", "place"),
    "owner": ("ownr", "holder"),
    "status": ("stat", "state"),
    "comment": ("cmt", "remark"),
    "price": ("prc", "cost"),
    "identifier": ("id", "key"),
}
TRAPS = (
    ("min_{}", "max_{}"),
    ("{}_1", "{}_2"),
    ("old_{}", "new_{}"),
    ("{}_created", "{}_updated"),
    ("{}_verified", "{}_unverified"),
    ("{}_set_by", "{}_set_at"),
    ("{}_age_ms", "{}_age_days"),
)


def variants(thing, aspect, dice):
    short, synonym = ASPECTS[aspect]
    at = dice.randrange(1, len(aspect) - 1)
    return {
        "camel case": thing + aspect.title(),
        "upper case": f"{thing}_{aspect}".upper(),
        "run together": thing + aspect,
        "plural": f"{thing}s_{aspect}",
        "word order": f"{aspect}_of_{thing}",
        "short form": f"{thing}_{short}",
        "misspelt": f"{thing}_{aspect[:at]}{aspect[at + 1 :]}",
        "domain prefix": f"{dice.choice(('crm', 'erp', 'legacy'))}_{thing}_{aspect}",
        "synonym": f"{thing}_{synonym}",
    }


def plant(dice):
    """Nodes, each key's true meaning, and each variant's sort. No value occurs twice."""
    nodes, meanings, sorts = [], {}, {}
    for thing, aspect in product(THINGS, ASPECTS):
        key = f"{thing}_{aspect}"
        meanings[key] = key
        nodes += [[key]] * 3
        for sort, variant in dice.sample(sorted(variants(thing, aspect, dice).items()), 6):
            meanings[variant], sorts[variant] = key, sort
            nodes.append([variant, key] if dice.random() < 0.1 else [variant])
        if dice.random() < 0.5:
            for trap in dice.choice(TRAPS):
                meanings[trap.format(key)] = trap.format(key)
                nodes.append([trap.format(key)])
    rows = [
        {"id": str(at), "content": f"Note {at}"} | {key: f"{at}.{n}" for n, key in enumerate(keys)}
        for at, keys in enumerate(nodes)
    ]
    return rows, meanings, sorts


def read(graph):
    records = graph.driver.execute_query("MATCH (n:KnowledgeItem) RETURN properties(n)").records
    return {(row[0]["id"], value): key for row in records for key, value in row[0].items()}


async def measure(graph, meanings, sorts, merges):
    async with open_runtime(load_settings()) as runtime:
        started = time.process_time()
        survey, _ = await runtime.curator.survey(MemorySource(source=graph.uri))
        pairs = [each.case().terms[:2] for each in VOCABULARY.nominate(survey)]
        print(
            f"{len(meanings)} keys, {len(pairs)} motions, {time.process_time() - started:.1f} s CPU"
        )
        right = [(a.name, b.name) for a, b in pairs if meanings[a.name] == meanings[b.name]]
        found = Counter(sorts[name] for name in sorts.keys() & {n for pair in right for n in pair})
        for sort, planted in sorted(Counter(sorts.values()).items()):
            print(f"  {sort}: {found[sort]} of {planted}")
        print(f"Nominated with a true synonym: {found.total()} of {len(sorts)} (target 90%)")
        traps = meanings.keys() - sorts.keys() - {*map(meanings.get, sorts)}
        caught = [(a.name, b.name) for a, b in pairs if {a.name, b.name} & traps]
        print(f"Motions on the {len(traps)} trap keys: {len(caught)} {caught[:5]}")
        print(f"Motions on keys that differ in meaning: {len(pairs) - len(right)}", flush=True)
        if merges:
            await merge_and_undo(runtime, graph, meanings, merges)


async def merge_and_undo(runtime, graph, meanings, merges):
    before = read(graph)
    limits = {"max_motions": merges, "max_changes": merges}
    held = await curate(
        runtime, graph.uri, jury(None, names=["Ada"]), kinds=["vocabulary"], **limits
    )
    after = read(graph)
    strayed = sum(meanings.get(before[at]) != meanings.get(key) for at, key in after.items())
    print(f"{dict(Counter(held.statuses))}: {len({*before.values()})} keys became", end=" ")
    print(
        f"{len({*after.values()})}; {len(before.keys() - after.keys())} of {len(before)}", end=" "
    )
    print(f"values lost, {strayed} under a key of another meaning", flush=True)
    await runtime.curator.undo(held.id)
    print("Undo restored every key and value:", read(graph) == before)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--merge", type=int, default=0, help="motions to apply; 5000 for all")
    arguments = parser.parse_args()
    rows, meanings, sorts = plant(random.Random(arguments.seed))
    with Neo4jServer() as server, tempfile.TemporaryDirectory() as home:
        graph = server.connect()
        os.environ.update(graph.env, MESH_HOME=home)
        graph.driver.execute_query(
            "UNWIND $rows AS r CREATE (n:KnowledgeItem) SET n = r", rows=rows
        )
        asyncio.run(measure(graph, meanings, sorts, arguments.merge))


if __name__ == "__main__":
    main()
