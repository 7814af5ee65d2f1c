"""How many labelled pairs are nominated when hidden in one subject of 100,000 statements.

    python benchmarks/nomination.py BACKGROUND.txt PAIRS.jsonl [--size 100000] [--cache DIR]

`--cache` takes the folder that scan_scale.py left, to save embedding the background again.
"""

import argparse
import json
import random
from collections import Counter
from pathlib import Path

from curation.inference.embedding import Embedder
from curation.memory.snapshot import Statement
from curation.memory.text import normalise
from curation.nomination import nominate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("background", type=Path, help="one statement a line")
    parser.add_argument("pairs", type=Path, help="JSON lines with a, b and label")
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--cache", type=Path)
    arguments = parser.parse_args()
    pairs = list(map(json.loads, arguments.pairs.read_text(encoding="utf-8").splitlines()))
    background = arguments.background.read_text(encoding="utf-8").splitlines()
    random.Random(0).shuffle(background)
    texts = background[: arguments.size] + [pair[side] for pair in pairs for side in "ab"]
    random.Random(1).shuffle(texts)

    statements = [Statement(str(at), "Notes", text) for at, text in enumerate(texts)]
    found = nominate(statements, Embedder(arguments.cache))
    nominated = {frozenset(normalise(s.text) for s in (c.a, c.b)) for c in found.pairs}
    nominated |= {frozenset([normalise(copies[0].text)]) for copies in found.copies}
    places = Counter(s.id for candidate in found.pairs for s in (candidate.a, candidate.b))
    print(
        f"{len(statements)} statements, {len(found.pairs)} pairs nominated, "
        f"at most {max(places.values(), default=0)} a statement"
    )
    for label, total in sorted(Counter(pair["label"] for pair in pairs).items()):
        hits = sum(
            frozenset(normalise(pair[side]) for side in "ab") in nominated
            for pair in pairs
            if pair["label"] == label
        )
        print(f"{label}: {hits} of {total} ({hits / total:.1%})")


if __name__ == "__main__":
    main()
