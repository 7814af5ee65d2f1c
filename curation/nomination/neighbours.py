"""Nearest neighbours: exact for a small subject, from a saved index for a large one."""

import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from curation.inference.embedding import DIMENSIONS, Progress, Vectors, content_hash
from protocols.errors import Unavailable

EXACT_UP_TO = 4000
_NEIGHBOURS = 12
"""More than a statement has places, since a neighbour's own places may be taken."""
_STEP = 2000
_NOBODY = -1

Rows = NDArray[np.int64]


def close_pairs(
    texts: Sequence[str],
    vectors: Vectors,
    least: float,
    path: Path | None,
    progress: Progress | None,
) -> set[tuple[int, int]]:
    """Positions (lower first) of neighbours whose cosine is at least `least`."""
    if len(texts) <= EXACT_UP_TO:
        nearest = _exact(vectors)
    else:
        nearest = _indexed(texts, vectors, path, progress)
    pairs: set[tuple[int, int]] = set()
    for start in range(0, len(texts), _STEP):
        theirs = nearest[start : start + _STEP]
        cosines = np.einsum("nd,nkd->nk", vectors[start : start + _STEP], vectors[theirs])
        close = (cosines >= least) & (theirs != _NOBODY)
        found = zip((close.nonzero()[0] + start).tolist(), theirs[close].tolist(), strict=True)
        pairs.update((min(a, b), max(a, b)) for a, b in found if a != b)
    return pairs


def _exact(vectors: Vectors) -> Rows:
    count = min(_NEIGHBOURS, len(vectors))
    return np.argpartition(vectors @ vectors.T, -count, axis=1)[:, -count:]


def _indexed(
    texts: Sequence[str], vectors: Vectors, path: Path | None, progress: Progress | None
) -> Rows:
    keys = [int.from_bytes(content_hash(text)[:8], signed=True) for text in texts]
    index = _Index.load(path)
    # Texts that have left the memory stay in the graph until they are a quarter of it.
    if len(index.rows.keys() - keys) * 4 > len(index.rows):
        index = _Index()
    new = sorted((at for at, key in enumerate(keys) if key not in index.rows), key=keys.__getitem__)
    if new:
        index.extend([keys[at] for at in new], vectors, new, progress)
        if path:
            index.save(path)
    rows = [index.rows[key] for key in keys]
    position = np.full(len(index.rows) + 1, _NOBODY)  # The spare last slot maps nobody to nobody.
    position[rows] = np.arange(len(rows))
    return position[index.nearest[rows]]


class _Index:
    """A saved index of vectors, with the neighbours that each had when it was added.

    Closeness is mutual, so searching for the new vectors alone finds every new pair.
    """

    def __init__(self) -> None:
        from usearch.index import Index

        self.graph = Index(ndim=DIMENSIONS, metric="cos", dtype="i8", expansion_add=96)
        self.rows: dict[int, int] = {}
        self.nearest: Rows = np.empty((0, _NEIGHBOURS), np.int64)

    @classmethod
    def load(cls, path: Path | None) -> "_Index":
        """The saved index, or an empty one if it is missing or damaged: it is only a cache."""
        index = cls()
        if path is None:
            return index
        try:
            with path.open("rb") as file, np.load(file) as saved:
                index.graph.load(saved["graph"].tobytes())
                index.rows = {key: row for row, key in enumerate(saved["keys"].tolist())}
                index.nearest = saved["nearest"]
        except (OSError, EOFError, ValueError, KeyError, RuntimeError, zipfile.BadZipFile):
            return cls()
        return index

    def extend(
        self, keys: list[int], vectors: Vectors, positions: list[int], progress: Progress | None
    ) -> None:
        first = len(self.rows)
        self.rows.update((key, first + offset) for offset, key in enumerate(keys))
        for start in range(0, len(keys), _STEP):
            batch = vectors[positions[start : start + _STEP]]
            # One thread, because the graph depends on the order of insertion.
            self.graph.add(np.arange(len(batch)) + first + start, batch, threads=1)
            if progress:
                progress("Indexing", start + len(batch), len(keys))
        nearest = [self.nearest]
        for start in range(0, len(keys), _STEP):
            batch = vectors[positions[start : start + _STEP]]
            nearest.append(self._search(batch))
            if progress:
                progress("Finding neighbours", start + len(batch), len(keys))
        self.nearest = np.concatenate(nearest)

    def _search(self, batch: Vectors) -> Rows:
        matches = self.graph.search(batch, _NEIGHBOURS)
        # For a single query the library returns a flat list with no count.
        counts = matches.counts if len(batch) > 1 else [len(matches)]
        nearest = np.full((len(batch), _NEIGHBOURS), _NOBODY)
        for row, found, count in zip(nearest, np.atleast_2d(matches.keys), counts, strict=True):
            row[:count] = found[:count]
        return nearest

    def save(self, path: Path) -> None:
        """Replace the file in one step, so that another process never reads half of it."""
        graph = np.frombuffer(self.graph.save(), np.uint8)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                draft = Path(folder, path.name)
                np.savez(draft, graph=graph, keys=list(self.rows), nearest=self.nearest)
                draft.replace(path)
        except OSError as error:
            raise Unavailable(f"The index {path} cannot be written: {error}") from error
