"""The kind `insights`: reflections that a juror drafts from recent notes on one entity."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from curation.kinds.case import Case, fingerprint, recorded
from curation.kinds.entity_graph import EntityGraph
from curation.kinds.kind import Kind, Nominee, Survey
from curation.memory.changes import Add, Change, Retire
from curation.memory.names import words
from curation.memory.snapshot import Entity, Statement
from curation.memory.text import normalise
from protocols.model import Json
from protocols.motions import YES_NO, Motion

TONES = ("curious", "excited", "concerned", "neutral", "reflective")
LOW_VALUE, IMPORTANT = 0.3, 0.7
RECENT = timedelta(days=7)
"""Counted back from the newest note, so that an unchanged memory gives the same notes."""

_UNRATED = 0.5
_REPEAT = 0.9
_LIKE_A_STORED_ONE = 0.85
_NOTES_READ, _NOTES_SHOWN, _REFLECTIONS = 500, 8, 5
_LONGEST = 1_000
_NAME_WORDS = 5
_TONE = re.compile(
    rf"""\W*(?:tone\W+)?({"|".join(TONES)})[*_"]*(?:[\])][:\s]|\s*[:\n–—]|\.\s|\s-)[\s*_]*""",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_BRIEF = (
    "Write one reflection that connects the notes in the exhibit, and says something that none of "
    "them says alone. Use no fact or number that is not in them. Open with its tone and a colon, "
    f"where the tone is one of: {', '.join(TONES)}."
)


def _nominate(survey: Survey) -> list[Nominee]:
    graph = EntityGraph(survey.snapshot, survey.applied)
    # Retired notes keep their places, so that a merge does not call for the same reflection again.
    retired = [s for each in survey.applied if isinstance(each, Retire) for s in each.retired]
    live = {*filter(graph.is_native, survey.snapshot.statements)}
    tenants: dict[str, list[Statement]] = defaultdict(list)
    for note in (*live, *retired):
        tenants[note.tenant].append(note)
    cases = []
    for notes in tenants.values():
        recent = _without_repeats(survey, _recent(notes))
        for entity, shared in _by_shared_entity(graph, recent):
            if len(sources := [note for note in shared if note in live]) > 1:
                cases.append(_case(entity, shared, sources[:_NOTES_SHOWN]))
    return [*map(Nominee.of, cases)]


def _weight(note: Statement) -> float:
    return _UNRATED if note.importance is None else note.importance


def _recent(notes: list[Statement]) -> list[Statement]:
    """The recent notes worth reading, most important first. If none has a time, all count."""
    newest = max((note.time for note in notes if note.time), default=None)
    recent = [n for n in notes if not newest or (n.time and newest - n.time <= RECENT)]
    worthy = [note for note in recent if _weight(note) >= LOW_VALUE and note.text.strip()]
    worthy.sort(key=lambda note: (-_weight(note), -len(note.text), note.text, note.id))
    return worthy[:_NOTES_READ]


def _without_repeats(survey: Survey, notes: list[Statement]) -> list[Statement]:
    vectors = survey.embedder.embed([normalise(note.text) for note in notes], survey.progress)
    likeness = vectors @ vectors.T
    kept: list[int] = []
    for at in range(len(notes)):
        if not (likeness[at, kept] >= _REPEAT).any():
            kept.append(at)
    return [notes[at] for at in kept]


def _by_shared_entity(
    graph: EntityGraph, notes: list[Statement]
) -> Iterator[tuple[Entity, list[Statement]]]:
    """Group notes by the entities that hold them, that they are linked to, or that they name."""
    tenant = notes[0].tenant if notes else ""
    entities = {e.id: e for e in graph.native if e.tenant == tenant and not graph.is_statement(e)}
    named = {words(entity.name): entity.id for entity in entities.values()}
    shared: dict[str, list[Statement]] = defaultdict(list)
    for note in notes:
        told = words(note.text)
        runs = {told[at : at + n + 1] for at in range(len(told)) for n in range(_NAME_WORDS)}
        linked = {end for r in graph.relations.get(note.id, ()) for end in (r.source, r.target)}
        about = {*note.entities, *linked, *(named[run] for run in runs & named.keys())}
        for entity_id in about & entities.keys():
            shared[entity_id].append(note)

    def reach(entity_id: str) -> tuple[int, float, str]:
        group = shared[entity_id]
        holders = len({note.entities for note in group})
        return -holders, -sum(map(_weight, group)), entities[entity_id].name

    distinct: dict[tuple[Statement, ...], str] = {}
    for entity_id in sorted((key for key in shared if len(shared[key]) > 1), key=reach):
        distinct.setdefault(tuple(shared[entity_id]), entity_id)
    for entity_id in list(distinct.values())[:_REFLECTIONS]:
        yield entities[entity_id], shared[entity_id]


def _case(entity: Entity, shared: list[Statement], sources: list[Statement]) -> Case:
    texts = sorted(normalise(note.text) for note in shared)
    return Case(
        kind=INSIGHTS.name,
        fingerprint=fingerprint("insight", entity.tenant, texts),
        question=_BRIEF,
        options=YES_NO,
        shown={"about": entity.name, "notes": [_shown(note) for note in sources]},
        value=round(sum(map(_weight, sources)) / len(sources) / 2, 4),
        statements=tuple(sources),
        entities=(entity,),
        drafted=True,
    )


def _shown(note: Statement) -> Json:
    return {"subject": note.subject, "text": note.text[:_LONGEST], **recorded(note)}


def _complete(case: Case, motion: Motion) -> Case:
    toned = _TONE.match(motion.question)
    text = motion.question[toned.end() if toned else 0 :].strip()
    entity = case.entities[0]
    insight = Add(
        statement=Statement(
            "", f"Insights on {entity.name}", text, entity.tenant, None, "Jury Mesh"
        ),
        type="Insight",
        sources=case.statements,
        properties={"tone": toned[1].lower() if toned else "neutral"},
    )
    return case.model_copy(update={"question": motion.question, "changes": {"yes": insight}})


def _finish(change: Change, survey: Survey) -> Change:
    """Date the insight, and highlight it if it is both weighty and new."""
    assert isinstance(change, Add)
    insight = change.statement
    highlighted = sum(_weight(note) > IMPORTANT for note in change.sources) > 1
    if highlighted:
        stored = [s.text for s in survey.snapshot.statements if s.tenant == insight.tenant]
        vectors = survey.embedder.embed([*map(normalise, (insight.text, *stored))])
        highlighted = not (vectors[1:] @ vectors[0] >= _LIKE_A_STORED_ONE).any()
    return change.model_copy(
        update={
            "statement": replace(insight, time=datetime.now(UTC)),
            "properties": change.properties | {"highlighted": highlighted},
        }
    )


def _veto(change: Change, verdicts: Collection[str]) -> str | None:
    assert isinstance(change, Add)
    text = change.statement.text
    if not 0 < len(text) <= _LONGEST:
        return f"A reflection must have from 1 to {_LONGEST} characters."
    if normalise(text) in (normalise(note.text) for note in change.sources):
        return "The reflection only repeats one of its notes."
    given = " ".join(f"{s.subject} {s.text} {s.time or ''}" for s in change.sources)
    known = {*_NUMBER.findall(f"{given} {change.statement.subject}")}
    if invented := [number for number in _NUMBER.findall(text) if number not in known]:
        return f"The reflection has the number {invented[0]}, which none of its notes has."
    return None


INSIGHTS = Kind("insights", _nominate, _veto, by_default=False, complete=_complete, finish=_finish)
