"""Running one entailment model: how far a premise supports or contradicts a hypothesis."""

import os
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from curation.inference.downloads import loading, model_files
from curation.inference.embedding import well_formed
from curation.panel.shortcuts import take_shortcuts
from protocols.errors import Unavailable

FILES = ("tokenizer.json", "config.json", "model.safetensors")
MAX_TOKENS = 512
_BATCH_TOKENS = 768
_PROCESSOR = threading.Lock()
"""A batch uses every core, so models that run at once only slow each other down."""


class Scores(NamedTuple):
    entails: float
    contradicts: float


class EntailmentModel:
    """A loaded cross-encoder."""

    def __init__(self, name: str) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        try:
            import torch
            from transformers import AutoModelForSequenceClassification
            from transformers.utils import logging
        except ImportError as error:
            raise Unavailable(
                f"The local panel needs {error.name}. In the Jury Mesh checkout, run: "
                "pip install '.[local]'"
            ) from error
        from tokenizers import Tokenizer

        tokenizer, _, weights = model_files(name, FILES)
        logging.disable_progress_bar()
        logging.set_verbosity_error()
        with loading(name, weights.parent):
            self._tokenizer = Tokenizer.from_file(str(tokenizer))
            network = AutoModelForSequenceClassification.from_pretrained(weights.parent)
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        take_shortcuts(network.float().eval())
        self._network = network.to(torch.bfloat16) if _has_bfloat16() else network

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
        import torch

        config: Any = self._network.config
        width = max(map(len, rows))
        ids = torch.tensor([row + [config.pad_token_id] * (width - len(row)) for row in rows])
        mask = torch.tensor([[1] * len(row) + [0] * (width - len(row)) for row in rows])
        with _PROCESSOR, torch.inference_mode():
            chances = self._network(input_ids=ids, attention_mask=mask).logits.float().softmax(-1)
        columns = [config.label2id["entailment"], config.label2id["contradiction"]]
        return [Scores(*row) for row in chances[:, columns].tolist()]


def _batches(lengths: dict[int, int]) -> list[list[int]]:
    """Batch rows of like length, so that little is padding and a batch stays in cache."""
    batches: list[list[int]] = []
    for at in sorted(lengths, key=lengths.__getitem__):
        if not batches or (len(batches[-1]) + 1) * lengths[at] > _BATCH_TOKENS:
            batches.append([])
        batches[-1].append(at)
    return batches


def _has_bfloat16() -> bool:
    """Whether the processor has bfloat16 instructions. Emulating them is slower than float32."""
    import torch

    probe = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return bool(probe and probe())
