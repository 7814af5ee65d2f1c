"""Curation meetings for tests: the real pipeline, with scripted jurors."""

import json
from dataclasses import dataclass
from pathlib import Path

from curation.decisions.decision import decisions_of
from mesh.service.convening import CurationRequest, curation_spec, make_plan
from mesh.service.hosting import host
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


async def convene(runtime, source, jurors, apply=True, kinds=("statements",), **choices):
    request = CurationRequest(apply=apply, kinds=kinds, **choices)
    names = tuple(juror.name for juror in jurors)
    name, source = runtime.settings.source(str(source))
    plan = await make_plan(runtime.settings, source, names, {}, request)
    spec = curation_spec(runtime.settings, name, names, request)
    return await runtime.clerk.convene(spec, plan={"curation": plan.to_json()})


async def curate(runtime, source, jurors=None, **choices):
    jurors = jurors or jury()
    meeting_id = await convene(runtime, source, jurors, **choices)
    state = await host(runtime, meeting_id, jurors)
    return Held(meeting_id, state, await decisions_of(runtime.clerk, meeting_id))
