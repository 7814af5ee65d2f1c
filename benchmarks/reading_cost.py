"""What a meeting of three reading jurors sends, as a multiple of the memory itself.

    python -m benchmarks.reading_cost MEMORIES LABELS

The folders are those of `benchmarks.reach`. The real prompts go to loopback providers, which report
the sure labels as findings; one of them votes against every seventh motion. A token is four bytes.
"""

import argparse
import asyncio
import json
import re
from contextlib import ExitStack
from pathlib import Path

from curation.decisions.open_memory import open_memory
from curation.evaluation.labels import read_labels
from mesh.service.evaluating import scratch_runtime
from mesh.service.evaluating_memories import evaluate_memories
from mesh.service.foreground import Observer, hold
from mesh.service.request import curation_request
from mesh.settings import Environment, Settings, SettingsFile
from tests.provider_kit import FORMATS, Provider, reader


def following(labels, *, sceptic):
    def find(request):
        lines = re.findall(r'^ *(s\d+) (".*)$', request.prompt, re.MULTILINE)
        ids = {json.JSONDecoder().raw_decode(rest)[0]: name for name, rest in lines}
        return [
            {"action": label.class_, "statements": [at], "by": by, "reason": "It is labelled so."}
            for label in labels
            if label.sure and label.removable and label.by
            if (at := ids.get(label.at.text)) and all(by := [ids.get(s.text) for s in label.by])
        ]

    agreeing = reader(find)

    def answer(request):
        reply = agreeing(request)
        if not (sceptic and request.asks_for == "ballots"):
            return reply
        cast = json.loads(reply)["ballots"]
        for ballot in cast:
            if ballot["verdict"] == "yes" and int(ballot["motion"][1:]) % 7 == 0:
                ballot.update(verdict="no", reason="A detail would be lost.")
        return json.dumps({"ballots": cast})

    return answer


async def measure(runtime, folder, label_file):
    request = await curation_request(runtime, next(folder.glob("memory.json*"), folder))
    async with open_memory(runtime.ledger, request.source) as memory:
        labels = read_labels(label_file, (await memory.snapshot()).statements)
    with ExitStack() as stack:
        providers = {
            name: stack.enter_context(Provider(name, following(labels, sceptic=name == FORMATS[0])))
            for name in FORMATS
        }
        jurors = {name: provider.profile() for name, provider in providers.items()}
        request = request.but(jurors=jurors, invited_participants=tuple(jurors))
        cost = (await evaluate_memories(runtime, [(request, label_file)], Observer()))["cost"]
        prompts = [each.prompt for provider in providers.values() for each in provider.requests]
        again = await runtime.clerk.state(await hold(runtime, request, Observer()))
    sent = sum(len(prompt.encode()) for prompt in prompts) // 4
    row = (cost["memoryTokens"], sent, len(prompts), cost["rightChanges"], again.spend.calls)
    print_row(folder.name, *row)
    return row


def print_row(name, own, sent, calls, right, again):
    print(f"| {name} | {own:,} | {sent / own:.1f} | {calls} | {right} | {again} |")


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memories", type=Path)
    parser.add_argument("labels", type=Path)
    options = parser.parse_args()
    print("| Memory | Its tokens | Times that sent | Calls | Right changes | Calls a second time |")
    print("|---|---|---|---|---|---|")
    async with scratch_runtime(Settings(Environment(), SettingsFile(), Path.cwd())) as runtime:
        rows = [
            await measure(runtime, options.memories / labels.stem, labels)
            for labels in sorted(options.labels.glob("*.jsonl"))
        ]
    print_row("All", *map(sum, zip(*rows, strict=True)))


if __name__ == "__main__":
    asyncio.run(main())
