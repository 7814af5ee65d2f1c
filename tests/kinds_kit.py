"""Memories and juries for the tests of the kinds of motion."""

import json

from curation.kinds import KINDS
from curation.kinds.kind import Survey
from curation.lineage.absorbed import Lineage
from tests.curation_kit import by_words, jury

ALL_KINDS = ("statements", "entities", "vocabulary", "links", "noise")


def write_graph(path, entities, relations=()):
    """Entities are (name, type, *observations), and relations (from, type, to)."""
    records = [
        {"type": "entity", "name": name, "entityType": type_, "observations": notes}
        for name, type_, *notes in entities
    ] + [{"type": "relation", "from": a, "to": b, "relationType": t} for a, t, b in relations]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def relations_in(path):
    records = map(json.loads, path.read_text().splitlines())
    return {(r["from"], r["relationType"], r["to"]) for r in records if r["type"] == "relation"}


def agreeable(scene, standing):
    """Votes for whatever would change the memory, so that only the guards protect it."""
    motion = standing.motion
    if motion.kind == "statements":
        return by_words(scene, standing)
    return "noise" if motion.kind == "noise" else motion.options[0]


def agreeable_jury():
    return jury(agreeable, names=("Ada", "Bo"))


def cases(kind, snapshot, embedder, applied=()):
    survey = Survey(snapshot, "memory-file", embedder, Lineage(applied), tuple(applied))
    return [nominee.case() for nominee in KINDS[kind].nominate(survey)]
