"""The CPU that applying and undoing a meeting costs, by its changes and the file's size.

    python -m benchmarks.apply

Each figure is one run in a warm process: all that `mesh apply` or `mesh undo` does, and then the
writing alone, without measuring the memory's health before and after. Random vectors stand in for
the embedding model, whose results the meeting would have cached by then.
"""

import asyncio
import os
import random
import string
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from curation.decisions.decision import decisions_of
from curation.decisions.writer import MemoryWriter
from curation.inference.embedding import DIMENSIONS, Embedder
from mesh.runtime import open_runtime
from mesh.settings import load_settings
from tests.curation_kit import curate, write_memory

SETTINGS = ((1, 20), (1, 200), (10, 200))
"""Megabytes and changes."""


class RandomEmbedder(Embedder):
    draw = np.random.default_rng(0)

    def _encode(self, texts):
        vectors = self.draw.standard_normal((len(texts), DIMENSIONS), dtype=np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def make_memory(path, megabytes, changes):
    """Entities of 50 unrelated statements of 200 characters. Some hold one plain copy."""
    draw = random.Random(0)
    words = ["".join(draw.choices(string.ascii_lowercase, k=7)) for _ in range(5000)]
    count = round(megabytes * 100)
    notes = [[" ".join(draw.choices(words, k=25)) for _ in range(49)] for _ in range(count)]
    for n in range(changes):
        notes[n % count] += [f"The {words[n]} is made of steel"] * 2
    return write_memory(path, **{f"Thing {n}": texts for n, texts in enumerate(notes)})


def clocked(work, spent):
    async def timed(*arguments):
        start = time.process_time()
        await work(*arguments)
        spent.append(time.process_time() - start)

    return timed


async def measure(runtime, folder, megabytes, changes):
    path = make_memory(folder / f"{megabytes}-{changes}.jsonl", megabytes, changes)
    original, whole, writing = path.read_bytes(), [], []
    held = await curate(runtime, path, apply=False, max_motions=changes, max_changes=changes)
    for action, status in (("apply", "applied"), ("undo", "undone")):
        with patch.object(MemoryWriter, action, clocked(getattr(MemoryWriter, action), writing)):
            await clocked(getattr(runtime.curator, action), whole)(held.id)
        ended = await decisions_of(runtime.clerk, held.id)
        assert [each.status for each in ended] == [status] * changes
    assert path.read_bytes() == original
    return whole + writing


async def main(folder):
    os.environ["MESH_HOME"] = str(folder / "home")
    print("                      apply     undo   writing alone: apply, undo")
    rows = []
    async with open_runtime(load_settings()) as runtime:
        runtime.curator.embedder = RandomEmbedder(folder / "embeddings")
        await measure(runtime, folder, 0.01, 1)
        for megabytes, changes in SETTINGS:
            rows.append(row := await measure(runtime, folder, megabytes, changes))
            print(
                f"{megabytes:3} MB, {changes:3} changes",
                *(f"{each:6.2f} s" for each in row),
                flush=True,
            )
    for title, low, high, target in (("200 / 20 changes", 0, 1, 3), ("10 MB / 1 MB", 1, 2, 12)):
        ratios = (f"{b / a:6.1f}x" for a, b in zip(rows[low], rows[high], strict=True))
        print(f"{title:<19}", *ratios, f"  target: at most {target}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
