"""The local panel's speed and merges, beside the same models run in the plain way.

    python benchmarks/local_panel.py PAIRS.jsonl... [--sample N]

The baseline is float32, in batches of 32 sorted by length, with every pair put to every model in
both directions. Both sides go through the same verdict rules and guards. Loading is not timed.
"""

import argparse
import json
import random
import time
from collections import Counter
from pathlib import Path

import torch
from tokenizers import Tokenizer
from transformers import AutoModelForSequenceClassification

from curation.guards.merge import lost_in_merge
from curation.inference.downloads import model_files
from curation.panel import PANEL, EntailmentJudge
from curation.panel.entailment import Scores
from curation.panel.judge import opinion
from curation.panel.wording import compare


class Baseline:
    def __init__(self, panellist):
        [tokenizer] = model_files(panellist.model, ["tokenizer.json"])
        self.network = AutoModelForSequenceClassification.from_pretrained(tokenizer.parent)
        self.network.float().eval()
        self.tokenizer = Tokenizer.from_file(str(tokenizer))
        self.tokenizer.enable_padding(pad_id=self.network.config.pad_token_id)

    def judge(self, pairs):
        readings = [reading for a, b in pairs for reading in ((a, b), (b, a))]
        readings.sort(key=lambda reading: len(self.tokenizer.encode(*reading)))
        columns = [self.network.config.label2id[name] for name in ("entailment", "contradiction")]
        scores = {}
        for start in range(0, len(readings), 32):
            batch = readings[start : start + 32]
            rows = self.tokenizer.encode_batch(batch)
            with torch.inference_mode():
                logits = self.network(
                    input_ids=torch.tensor([row.ids for row in rows]),
                    attention_mask=torch.tensor([row.attention_mask for row in rows]),
                ).logits
            for reading, row in zip(batch, logits.softmax(-1)[:, columns].tolist(), strict=True):
                scores[reading] = Scores(*row)
        opinions = []
        for a, b in pairs:
            wording = compare(a, b)
            fuller, other = (b, a) if wording.fuller == "b" else (a, b)
            opinions.append(opinion(wording, scores[fuller, other], scores[other, fuller]))
        return opinions


def is_merged(a, b, verdicts):
    return any(
        set(verdicts) <= {"duplicate", cover} and not lost_in_merge(retired, survivor)
        for cover, retired, survivor in (("a_covers_b", b, a), ("b_covers_a", a, b))
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, nargs="+", help="JSON lines with a, b and label")
    parser.add_argument("--sample", type=int, help="use this many pairs, drawn with a fixed seed")
    arguments = parser.parse_args()
    lines = [line for path in arguments.pairs for line in path.read_text("utf-8").splitlines()]
    rows = random.Random(0).sample(list(map(json.loads, lines)), arguments.sample or len(lines))
    pairs = [(row["a"], row["b"]) for row in rows]

    wall, cpu, votes = Counter(), Counter(), {"baseline": [], "panel": []}
    for panellist in PANEL:
        judge = EntailmentJudge(panellist)
        judge.load()
        for side, runner in (("baseline", Baseline(panellist)), ("panel", judge)):
            runner.judge(pairs[:1])
            began, spent = time.perf_counter(), time.process_time()
            votes[side].append([found.verdict for found in runner.judge(pairs)])
            wall[side] += time.perf_counter() - began
            cpu[side] += time.process_time() - spent

    duplicates = sum(row["label"] == "duplicate" for row in rows)
    for side, ballots in votes.items():
        merged = Counter(
            row["label"] == "duplicate"
            for row, *verdicts in zip(rows, *ballots, strict=True)
            if is_merged(row["a"], row["b"], verdicts)
        )
        print(
            f"{side}: {len(pairs)} pairs in {wall[side]:.1f} s ({cpu[side]:.1f} s of CPU); "
            f"{merged[True]} of {duplicates} duplicates merged, {merged[False]} wrong merges"
        )
    print(
        f"{wall['baseline'] / wall['panel']:.1f} times faster (target 2), "
        f"{cpu['baseline'] / cpu['panel']:.1f} times by CPU, on {torch.get_num_threads()} threads"
    )


if __name__ == "__main__":
    main()
