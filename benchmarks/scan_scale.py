"""How a scan's time and memory grow with a memory file, and what a second scan costs.

    python benchmarks/scan_scale.py BACKGROUND.txt [--size 100000] [--cache DIR]

A scan reads the file and nominates. Each runs in a process of its own, from a cold start.
"""

import argparse
import json
import multiprocessing
import random
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

from curation.inference.embedding import Embedder, Encoder
from curation.nomination import nominate
from curation.stores import MemorySource, open_store


class TimedEmbedder(Embedder):
    """Clocks the bare tokeniser and model inside a scan: the same texts under the same load."""

    wall = cpu = 0.0

    def __init__(self, cache_dir):
        super().__init__(cache_dir)
        self.encoder = Encoder()

    def _encode(self, texts):
        wall, cpu = time.perf_counter(), time.process_time()
        vectors = self.encoder.encode(texts)
        self.wall += time.perf_counter() - wall
        self.cpu += time.process_time() - cpu
        return vectors


def scan(memory, cache):
    wall, cpu = time.perf_counter(), time.process_time()
    embedder = TimedEmbedder(cache)
    with closing(open_store(MemorySource(source=str(memory)))) as store:
        statements = store.read().statements
    found = nominate(statements, embedder, index_dir=cache / "index")
    return {
        "statements": len(statements),
        "pairs": len(found.pairs),
        "wall": time.perf_counter() - wall,
        "cpu": time.process_time() - cpu,
        "bare wall": embedder.wall,
        "bare cpu": embedder.cpu,
        "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


def measure(title, texts, memory, cache):
    entity = {"type": "entity", "name": "Notes", "entityType": "topic", "observations": texts}
    memory.write_text(json.dumps(entity) + "\n", encoding="utf-8")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        figures = pool.submit(scan, memory, cache).result()
    print(title, {name: round(value, 1) for name, value in figures.items()}, flush=True)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("background", type=Path, help="one statement a line")
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--cache", type=Path, help="a new folder that keeps the embeddings")
    arguments = parser.parse_args()
    size, changed = arguments.size, arguments.size // 100
    texts = arguments.background.read_text(encoding="utf-8").splitlines()
    random.Random(0).shuffle(texts)
    if len(texts) < size + changed:
        parser.error(f"{arguments.background} needs {size + changed} lines")
    if arguments.cache and arguments.cache.exists():
        parser.error(f"{arguments.cache} exists, and a first scan must start cold")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        memory, cache = folder / "memory.jsonl", arguments.cache or folder / "large"
        small = measure("First scan, a tenth:", texts[: size // 10], memory, folder / "small")
        first = measure("First scan:", texts[:size], memory, cache)
        again = measure("After 1% changed:", texts[changed : size + changed], memory, cache)
    for clock in ("wall", "cpu"):
        print(
            f"{clock}: {first[clock] / small[clock]:.1f} times the tenth (target 12), "
            f"{first[clock] / first[f'bare {clock}']:.2f} times bare embedding (target 1.3), "
            f"second scan {again[clock] / first[clock]:.1%} of the first (target 5%)"
        )


if __name__ == "__main__":
    main()
