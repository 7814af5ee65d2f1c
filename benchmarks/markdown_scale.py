"""How a scan's time and memory grow with a Markdown folder, beside a tenth of that folder.

    python benchmarks/markdown_scale.py BACKGROUND.txt [--files 2000] [--embed]

Each scan runs in a process of its own, from a cold start, and calls no jury. Unless --embed is
given, vectors are made from words' hashes in place of the model, whose cost is per statement and
is measured by scan_scale.py. Similar sentences still get similar vectors.
"""

import argparse
import asyncio
import multiprocessing
import os
import random
import resource
import tempfile
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from curation.inference.embedding import DIMENSIONS, Embedder
from curation.stores import MemorySource, open_store
from mesh import scan_async

FILE_BYTES = 10_000


def hashed_words(self, texts):
    vectors = np.full((len(texts), DIMENSIONS), 1e-6, np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        for word in text.split():
            code = zlib.crc32(word.encode())
            vector[code % DIMENSIONS] += len(word) * (1 if code >> 31 else -1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def write_folder(folder, files, sentences):
    chance = random.Random(0)
    folder.mkdir()
    for number in range(files):
        text = f"---\ntype: project\n---\n\n# Notes {number}\n"
        while len(text) < FILE_BYTES:
            items = [" ".join(chance.sample(sentences, 3)) for _ in range(5)]
            text += f"\n## Topic {chance.randrange(500)}\n\n"
            text += "- {}\n- {}\n  - {}\n- {}\n\n{}\n".format(*items)
        (folder / f"notes-{number}.md").write_text(text, encoding="utf-8")
    listed = "".join(f"- [Notes {number}](notes-{number}.md)\n" for number in range(files))
    (folder / "MEMORY.md").write_text(listed)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def read(folder, embed):
    return len(open_store(MemorySource(source=str(folder))).read().statements)


def scan(folder, embed):
    os.environ["MESH_HOME"] = f"{folder}-home"
    if not embed:
        Embedder._encode = hashed_words
    return asyncio.run(scan_async(folder, jury="local")).health.statements


def clocked(work, folder, embed):
    wall, cpu = time.perf_counter(), time.process_time()
    return {
        "statements": work(folder, embed),
        "wall": time.perf_counter() - wall,
        "cpu": time.process_time() - cpu,
        "peak MB": peak_megabytes(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("background", type=Path, help="one sentence a line")
    parser.add_argument("--files", type=int, default=2000)
    parser.add_argument("--embed", action="store_true", help="use the real embedding model")
    arguments = parser.parse_args()
    sentences = arguments.background.read_text(encoding="utf-8").splitlines()
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(name, "tenth"), Path(name, "whole")]
        for folder, files in zip(folders, (arguments.files // 10, arguments.files), strict=True):
            write_folder(folder, files, sentences)
            print(f"{folder.name}: {sum(f.stat().st_size for f in folder.iterdir()) / 1e6:.1f} MB")
        for work in (read, scan):
            runs = []
            for folder in folders:
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                    runs.append(pool.submit(clocked, work, folder, arguments.embed).result())
                shown = {key: round(value, 1) for key, value in runs[-1].items()}
                print(f"{work.__name__}, {folder.name}:", shown, flush=True)
            ratios = (f"{key} {runs[1][key] / runs[0][key]:.1f}" for key in ("cpu", "peak MB"))
            print(f"{work.__name__}, times the tenth:", ", ".join(ratios), flush=True)


if __name__ == "__main__":
    main()
