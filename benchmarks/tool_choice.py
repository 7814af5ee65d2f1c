"""Choosing among 200 tools by meaning, and linking tool results to a large memory.

    python benchmarks/tool_choice.py STATEMENTS.txt [--cache FOLDER]

STATEMENTS.txt holds one statement a line. Embedding 27,000 takes minutes, which --cache keeps.
"""

import argparse
import random
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from rapidfuzz import fuzz, process, utils

from agents.tools import TOOLS_SHOWN, Tool, Toolbox, takes
from curation.decisions.history import History
from curation.inference.embedding import Embedder
from curation.memory.snapshot import Snapshot, Statement
from curation.recall.evidence import MemoryEvidence

STATEMENTS = 27_000
RESULTS = 100


def timed(work, *arguments):
    started = time.perf_counter()
    return work(*arguments), (time.perf_counter() - started) * 1000


def choose_tools():
    lines = Path(__file__).with_name("tool_catalogue.txt").read_text().splitlines()
    rows = [line.split(" | ") for line in lines if not line.startswith("#")]
    tools = [Tool(name, description, takes(), None) for name, description, _ in rows]
    toolbox = Toolbox(tools, Embedder(None).embed)
    _, first = timed(toolbox.nearest, "Loads the model and embeds the tools.")
    meanings = [tool.meaning for tool in tools]

    def by_wording(question):
        found = process.extract(
            question,
            meanings,
            scorer=fuzz.token_set_ratio,
            processor=utils.default_process,
            limit=TOOLS_SHOWN,
        )
        return [tools[index] for *_, index in found]

    print(f"{len(tools)} tools; the first choice, with the model's loading, took {first:.0f} ms")
    for label, choose in (("by meaning", toolbox.nearest), ("by wording", by_wording)):
        runs = [(name, *timed(choose, question)) for name, _, question in rows]
        right = sum(name in [tool.name for tool in chosen] for name, chosen, _ in runs)
        times = [milliseconds for *_, milliseconds in runs]
        print(
            f"{label}: right tool in the top five for {right} of {len(rows)}; "
            f"median {median(times):.1f} ms, slowest {max(times):.1f} ms"
        )


def link_results(path, cache):
    texts = path.read_text(encoding="utf-8").splitlines()
    random.Random(0).shuffle(texts)
    texts = texts[:STATEMENTS]
    statements = [Statement(str(number), "Memory", text) for number, text in enumerate(texts)]
    evidence = MemoryEvidence(Snapshot(statements), History(), Embedder(cache))
    sampled = texts[:: len(texts) // RESULTS][:RESULTS]
    results = [f"The search returned: {text}" for text in sampled]
    evidence.search("", results, 2)  # Embeds the memory and the results.

    def singly():
        return [evidence.search("", [result], 2)[0] for result in results]

    for label, link in (("together", lambda: evidence.search("", results, 2)), ("singly", singly)):
        runs = [timed(link) for _ in range(5)]
        right = sum(f"Memory: {t}" in links for t, links in zip(sampled, runs[0][0], strict=True))
        print(
            f"{RESULTS} results linked {label} to {len(texts)} statements: "
            f"median {median(ms for _, ms in runs):.0f} ms; {right} linked to their origin"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("statements", type=Path)
    parser.add_argument("--cache", type=Path)
    arguments = parser.parse_args()
    choose_tools()
    with TemporaryDirectory() as scratch:
        link_results(arguments.statements, arguments.cache or Path(scratch))
