"""How much of a memory's labelled rot gets past the readings and the guards.

    python -m benchmarks.reach MEMORIES LABELS [--one-family] [--misses]

LABELS is a folder of NAME.jsonl, and MEMORIES a folder with each NAME's file or Markdown notes.
Three outside jurors present the sure labels as findings and vote for every motion, so this
measures no model. Each memory is copied, curated, curated again, and restored.
"""

import argparse
import asyncio
import shutil
import tempfile
from pathlib import Path

from curation.decisions.decision import decisions_of
from curation.decisions.open_memory import open_memory
from curation.evaluation.chart import in_words
from curation.evaluation.labels import read_labels
from curation.evaluation.memory_scores import Curation, score_curations
from curation.evaluation.outcomes import jury_outcome
from mesh.access.callers import Caller
from mesh.operations.performing import perform
from mesh.operations.registry import Request
from mesh.operations.tools import tools
from mesh.service.convening import convene, draw_up
from mesh.service.evaluating import scratch_runtime
from mesh.service.hosting import host
from mesh.service.request import curation_request
from mesh.settings import Environment, Settings, SettingsFile

JURORS = ("Ada", "Bo", "Cy")


def findings_in(reading, labels):
    """The sure labels whose statements this reading shows."""
    ids = {}
    for shown in reading["statements"]:
        ids.setdefault((shown["text"], shown.get("location") or shown["subject"]), shown["id"])
    for label in labels:
        if label.sure and label.removable and label.by:
            at, *by = (ids.get((s.text, s.location or s.subject)) for s in (label.at, *label.by))
            if at and all(by):
                yield {"action": label.class_, "statements": [at], "by": by, "reason": "Labelled."}


async def sit(runtime, meeting_id, name, family, labels):
    """Do whatever `next` says is due, through the tools that MCP and REST serve."""

    async def call(tool, **arguments):
        request = Request(runtime, Caller("juror", name))
        return await perform(tools()[tool], request, {"meetingId": meeting_id, **arguments})

    await call("mesh_join_meeting", family=family, reads=True)
    readings = 0
    while (view := await call("mesh_get_meeting", waitSeconds=5))["status"] != "ended":
        move = view["next"][0]
        if not move["due"]:
            continue
        if move["tool"] == "mesh_get_reading":
            reading = await call("mesh_get_reading")
            found = list(findings_in(reading, labels))
            await call("mesh_submit_findings", readingId=reading["readingId"], findings=found)
            readings += 1
        elif move["motionIds"] and "vote" in move["tool"]:
            first = {motion["id"]: motion["options"][0] for motion in view["motions"]}
            ballots = [
                {"motionId": each, "verdict": first[each], "reason": "Labelled."}
                for each in move["motionIds"]
            ]
            await call("mesh_vote_many", ballots=ballots)
        else:
            await call("mesh_ready")
    return readings


async def meet(runtime, request, labels, one_family):
    meeting_id = await convene(runtime, await draw_up(runtime, request, JURORS))
    seats = [sit(runtime, meeting_id, n, "one" if one_family else n, labels) for n in JURORS]
    state, readings, *_ = await asyncio.gather(host(runtime, meeting_id), *seats)
    return meeting_id, state, readings


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


async def measure(runtime, folder, label_file, options):
    source = next(folder.glob("memory.json*"), folder)
    request = await curation_request(
        runtime, source, kinds="statements", apply=True, invited_participants=JURORS
    )
    async with open_memory(runtime.ledger, request.source) as memory:
        statements = (await memory.snapshot()).statements
    labels, before = read_labels(label_file, statements), contents(folder)

    meeting_id, state, readings = await meet(runtime, request, labels, options.one_family)
    decisions = await decisions_of(runtime.clerk, meeting_id)
    curation = Curation(folder.name, statements, labels, jury_outcome(decisions), {}, state.spend)
    _, again, read_again = await meet(runtime, request, labels, options.one_family)
    await runtime.curator.undo(meeting_id, "benchmark")

    scores = score_curations([curation])
    print(
        f"| {folder.name} | {len(statements)} | {readings} | {rates(scores)} "
        f"| {read_again} readings, {len(again.motions)} motions "
        f"| {'exact' if contents(folder) == before else 'DIFFERS'} |"
    )
    if options.misses:
        for missed in scores["memories"][0]["missed"]:
            print(f"    missed {missed}")
        for event in await runtime.clerk.events(meeting_id, limit=state.seq):
            if event.type == "finding_dropped" and event.data["juror"] == JURORS[0]:
                print(f"    dropped {event.data['finding']}: {event.data['cause']}")
        for decision in (each for each in decisions if each.status != "applied"):
            texts = [statement.text[:80] for statement in decision.case.statements]
            print(f"    {decision.status} {texts}: {decision.note}")
    return curation


def rates(scores):
    return " | ".join(
        in_words(scores["jury"][name]) for name in ("repeatsAndStaleRemoved", "wrongRemovals")
    )


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memories", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--one-family", action="store_true", help="So that objections bind.")
    parser.add_argument("--misses", action="store_true", help="Say why each was left.")
    options = parser.parse_args()

    print("| Memory | Statements | Readings | Removed | Wrong | Second meeting | Undo |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(Environment(), SettingsFile(), Path(scratch))
        async with scratch_runtime(settings) as runtime:
            curations = []
            for labels in sorted(options.labels.glob("*.jsonl")):
                copy = shutil.copytree(options.memories / labels.stem, Path(scratch, labels.stem))
                for path in (copy, *copy.rglob("*")):
                    path.chmod(0o700)
                curations.append(await measure(runtime, copy, labels, options))
    total = score_curations(curations)
    print(f"| All | {total['statements']} | | {rates(total)} | | |")


if __name__ == "__main__":
    asyncio.run(main())
