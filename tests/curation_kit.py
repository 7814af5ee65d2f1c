"""Curation meetings for tests: the real pipeline, with scripted jurors."""

import json
from dataclasses import dataclass
from pathlib import Path

from curation.decisions.decision import decisions_of
from mesh import curate_async
from mesh.service import convening
from mesh.service.request import curation_request
from tests.meeting_kit import JURORS
from tests.scripted_jurors import ScriptedJuror


def write_memory(path: Path, **entities):
    lines = [
        json.dumps({"type": "entity", "name": name, "entityType": "thing", "observations": notes})
        for name, notes in entities.items()
    ]
    path.write_text("\n".join(lines) + "\n")
    return path


def notes_in(path: Path):
    records = map(json.loads, path.read_text().splitlines())
    return {each["name"]: each["observations"] for each in records if each["type"] == "entity"}


def by_words(scene, standing):
    """A statement covers another if it has all of its words."""
    shown = standing.motion.exhibit["shown"]
    a, b = ({*shown[key]["text"].lower().rstrip(".").split()} for key in "ab")
    return (
        "duplicate" if a == b else "a_covers_b" if a > b else "b_covers_a" if b > a else "distinct"
    )


def jury(*verdicts, names=JURORS):
    """One verdict for all, or one each."""
    verdicts = verdicts or (by_words,)
    return [ScriptedJuror(name, verdicts[i % len(verdicts)]) for i, name in enumerate(names)]


@dataclass
class Held:
    id: str
    state: object
    decisions: list

    @property
    def statuses(self):
        return sorted(decision.status for decision in self.decisions)

    @property
    def calls(self):
        return self.state.spend.calls


async def draft(runtime, source, names=JURORS, **choices):
    request = await curation_request(runtime, source, invited_participants=names, **choices)
    return await convening.draw_up(runtime, request, present=names)


async def convene(runtime, source, jurors, apply=True, kinds=("statements",), **choices):
    """Call a meeting and leave it for the test to host."""
    names = tuple(juror.name for juror in jurors)
    drawn = await draft(runtime, source, names, apply=apply, kinds=kinds, **choices)
    return await convening.convene(runtime, drawn)


async def curate(runtime, source, jurors=None, apply=True, kinds=("statements",), **choices):
    report = await curate_async(
        source, jury=jurors or jury(), apply=apply, kinds=kinds, runtime=runtime, **choices
    )
    state = await runtime.clerk.state(report.meeting_id)
    return Held(report.meeting_id, state, await decisions_of(runtime.clerk, report.meeting_id))
