"""The local panel's verdicts and speed, beside the same models under torch.

    uv pip install --group networks
    python benchmarks/local_panel.py PAIRS.jsonl... [--sample N] [--release CHECKOUT]

The baseline is `transformers` in float32. With --release it is the tuned torch code of that
checkout instead. Both sides go through today's verdict rules. Loading is not timed.
"""

import argparse
import json
import random
import runpy
import sys
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import torch
from transformers import AutoModelForSequenceClassification

from curation.inference import downloads, embedding
from curation.panel import PANEL, EntailmentJudge
from curation.panel.entailment import EntailmentModel


class Plain(EntailmentModel):
    def __init__(self, name):
        self.torch = AutoModelForSequenceClassification.from_pretrained(name).float().eval()
        super().__init__(name)

    def _logits(self, rows):
        rows = [torch.tensor(row) for row in rows]
        pad = torch.nn.utils.rnn.pad_sequence
        ids = pad(rows, True, self.torch.config.pad_token_id)
        with torch.inference_mode():
            return self.torch(ids, pad(list(map(torch.ones_like, rows)), True)).logits.numpy()


def released(checkout):
    """The model class of a checkout that ran on torch."""
    folder = checkout / "curation" / "panel"
    shortcuts = SimpleNamespace(**runpy.run_path(folder / "shortcuts.py"))
    sys.modules["curation.panel.shortcuts"] = shortcuts
    sys.modules |= {"curation.downloads": downloads, "curation.embedding": embedding}
    return runpy.run_path(folder / "entailment.py")["EntailmentModel"]


class Recording:
    """A model that keeps every score it gives."""

    def __init__(self, model):
        self.model, self.scores = model, {}

    def score(self, pairs):
        scores = self.model.score(pairs)
        self.scores |= {pair: found for pair, found in zip(pairs, scores, strict=True) if found}
        return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, nargs="+", help="JSON lines with a and b")
    parser.add_argument("--sample", type=int, help="use this many pairs, drawn with a fixed seed")
    parser.add_argument("--release", type=Path, help="a checkout whose panel runs on torch")
    arguments = parser.parse_args()
    lines = [line for path in arguments.pairs for line in path.read_text("utf-8").splitlines()]
    rows = random.Random(0).sample(list(map(json.loads, lines)), arguments.sample or len(lines))
    pairs = [(row["a"], row["b"]) for row in rows]
    sides = {"torch": released(arguments.release) if arguments.release else Plain}
    sides["onnxruntime"] = EntailmentModel

    wall, cpu = Counter(), Counter()
    for panellist in PANEL:
        verdicts, scores = [], []
        for side, load in sides.items():
            judge = EntailmentJudge(panellist)
            judge._model = model = Recording(load(panellist.model))
            began, spent = time.perf_counter(), time.process_time()
            verdicts.append([found.verdict for found in judge.judge(pairs)])
            wall[side] += time.perf_counter() - began
            cpu[side] += time.process_time() - spent
            scores.append(model.scores)
        same = sum(ours == theirs for ours, theirs in zip(*verdicts, strict=True))
        gap = max(
            abs(ours - theirs)
            for pair in scores[0].keys() & scores[1].keys()
            for ours, theirs in zip(scores[0][pair], scores[1][pair], strict=True)
        )
        print(f"{panellist.name}: {same} of {len(pairs)} verdicts agree; scores within {gap:.0e}")
    for side in sides:
        print(f"{side}: {wall[side]:.1f} s, and {cpu[side]:.1f} s of CPU")


if __name__ == "__main__":
    main()
