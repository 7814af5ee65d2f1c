"""Statements as vectors, from a small ONNX model, cached on disk by content."""

import hashlib
import itertools
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from curation.inference.downloads import loading, model_files
from curation.inference.sessions import Session
from protocols.errors import Unavailable

Progress = Callable[[str, int, int], None]
"""Told the step, how much of it is done, and its total."""
Vectors = NDArray[np.float32]

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
_MAX_TOKENS = 256
_BATCH_TOKENS = 512
_CHUNK = 500
"""Texts embedded between two writes to the cache, so the most that an interruption loses."""


class Encoder:
    """The loaded model, with no cache."""

    def __init__(self) -> None:
        from tokenizers import Tokenizer

        tokenizer, network = model_files(MODEL, ("tokenizer.json", "onnx/model.onnx"))
        with loading(MODEL, tokenizer.parent):
            self._tokenizer = Tokenizer.from_file(str(tokenizer))
            self._session = Session(network)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)

    def encode(self, texts: Sequence[str]) -> Vectors:
        rows = [found.ids for found in self._tokenizer.encode_batch(list(map(well_formed, texts)))]
        vectors = np.empty((len(rows), DIMENSIONS), np.float32)
        # A batch holds rows of one length, so nothing is padded and no row depends on another.
        by_length = sorted(range(len(rows)), key=lambda at: len(rows[at]))
        for length, group in itertools.groupby(by_length, key=lambda at: len(rows[at])):
            while batch := list(itertools.islice(group, _BATCH_TOKENS // length)):
                ids = np.array([rows[at] for at in batch], np.int64)
                inputs = {
                    "input_ids": ids,
                    "attention_mask": np.ones_like(ids),
                    "token_type_ids": np.zeros_like(ids),
                }
                vectors[batch] = self._session.run(**inputs).mean(axis=1)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors


class Embedder:
    """Embeds each text once. Threads may share one, and processes may share a `cache_dir`."""

    def __init__(self, cache_dir: Path | None) -> None:
        self._path = cache_dir / "embeddings.sqlite" if cache_dir else None
        self._encoder: Encoder | None = None
        self._loading = threading.Lock()
        self._closed = False

    def close(self) -> None:
        """Stop any thread that is still embedding. The cache keeps what it has done."""
        self._closed = True

    def embed(self, texts: Sequence[str], progress: Progress | None = None) -> Vectors:
        """One unit row for each text. The model is loaded only if some text is new."""
        vectors = np.empty((len(texts), DIMENSIONS), np.float32)
        missing: dict[bytes, list[int]] = {}
        for at, text in enumerate(texts):
            missing.setdefault(content_hash(text), []).append(at)
        with self._cache() as cache:
            for key in list(missing):
                if row := cache.execute("SELECT vector FROM vectors WHERE key=?", [key]).fetchone():
                    vectors[missing.pop(key)] = np.frombuffer(row[0], "<f4")
            new = list(missing)
            for start in range(0, len(new), _CHUNK):
                if self._closed:
                    raise Unavailable("Embedding was stopped.")
                if progress:
                    progress("Embedding", start, len(new))
                keys = new[start : start + _CHUNK]
                encoded = self._encode([texts[missing[key][0]] for key in keys])
                with cache:
                    for key, vector in zip(keys, encoded.astype("<f4"), strict=True):
                        vectors[missing[key]] = vector
                        cache.execute(
                            "INSERT OR IGNORE INTO vectors VALUES (?, ?)", [key, vector.tobytes()]
                        )
        if progress and new:
            progress("Embedding", len(new), len(new))
        return vectors

    def _encode(self, texts: Sequence[str]) -> Vectors:
        with self._loading:
            self._encoder = self._encoder or Encoder()
        return self._encoder.encode(texts)

    @contextmanager
    def _cache(self) -> Iterator[sqlite3.Connection]:
        try:
            if self._path:
                self._path.parent.mkdir(parents=True, exist_ok=True)
            # An empty name is a private database that SQLite deletes on closing.
            with closing(sqlite3.connect(self._path or "", timeout=60)) as cache:
                cache.execute(
                    "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
                )
                yield cache
        except (sqlite3.Error, OSError) as error:
            raise Unavailable(
                f"The embedding cache {self._path} cannot be used: {error}. It is safe to delete."
            ) from error


def content_hash(text: str) -> bytes:
    """Sixteen bytes that name a text's vector under this model."""
    content = f"{MODEL}\0{text}".encode(errors="surrogatepass")
    return hashlib.blake2b(content, digest_size=16).digest()


def well_formed(text: str) -> str:
    """The text without lone surrogates, which JSON can carry and tokenisers refuse."""
    return text.encode(errors="replace").decode()
