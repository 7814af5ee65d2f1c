"""Running one entailment model: how far a premise supports or contradicts a hypothesis.

The weights are downloaded. The networks that use them are in `networks/`, and are written by
scripts/panel_networks.py.
"""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from curation.inference.downloads import loading, model_files
from curation.inference.embedding import well_formed
from curation.inference.sessions import Session

FILES = ("tokenizer.json", "model.safetensors")
PROBE = ("The ferry leaves at nine on weekdays.", "A boat sails in the morning.")
"""A pair whose logits each network records, to tell the right weights from any others."""
MAX_TOKENS = 512
_BATCH_TOKENS = 768
_PROCESSOR = threading.Lock()
"""A batch uses every core, so models that run at once only slow each other down."""


class Scores(NamedTuple):
    entails: float
    contradicts: float


def network_file(model: str) -> Path:
    return Path(__file__).parent / "networks" / f"{model.rpartition('/')[2]}.onnx"


class EntailmentModel:
    """A loaded cross-encoder."""

    def __init__(self, name: str) -> None:
        from tokenizers import Tokenizer

        tokenizer, weights = model_files(name, FILES)
        with loading(name, weights.parent):
            self._tokenizer = Tokenizer.from_file(str(tokenizer))
            self._tokenizer.no_truncation()
            self._tokenizer.no_padding()
            self._network = Session(network_file(name), weights)
            answer = self._logits([self._tokenizer.encode(*PROBE).ids])
            if not np.allclose(answer, self._network.note("probe"), atol=0.01):
                raise ValueError("it does not give the answers that this release expects")
        self._columns = self._network.note("columns")

    def score(self, pairs: Sequence[tuple[str, str]]) -> list[Scores | None]:
        """Score each (premise, hypothesis). A pair too long to be read whole gets None."""
        texts = [(well_formed(premise), well_formed(claim)) for premise, claim in pairs]
        rows = [encoding.ids for encoding in self._tokenizer.encode_batch(texts)]
        scores: list[Scores | None] = [None] * len(rows)
        readable = {at: len(row) for at, row in enumerate(rows) if len(row) <= MAX_TOKENS}
        for batch in _batches(readable):
            for at, found in zip(batch, self._run([rows[at] for at in batch]), strict=True):
                scores[at] = found
        return scores

    def _run(self, rows: list[list[int]]) -> list[Scores]:
        odds = np.exp(self._logits(rows))
        chances = odds / odds.sum(axis=1, keepdims=True)
        return [Scores(*row) for row in chances[:, self._columns].tolist()]

    def _logits(self, rows: list[list[int]]) -> NDArray[np.float32]:
        lengths = np.array([len(row) for row in rows])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(rows)
        with _PROCESSOR:
            return np.asarray(self._network.run(ids=ids, mask=mask))


def _batches(lengths: dict[int, int]) -> list[list[int]]:
    """Batch rows of like length, so that little is padding and a batch stays in cache."""
    batches: list[list[int]] = []
    for at in sorted(lengths, key=lengths.__getitem__):
        if not batches or (len(batches[-1]) + 1) * lengths[at] > _BATCH_TOKENS:
            batches.append([])
        batches[-1].append(at)
    return batches
