"""How well a memory is kept: measured before and after each meeting's writes, and over time."""

import json
from collections.abc import Collection, Iterable
from typing import Literal

from sqlalchemy import Executable, insert
from sqlmodel import Field, SQLModel, col, select

from curation.decisions.decision import Decision, WriteEnded
from curation.decisions.history import History
from curation.kinds.kind import Nominee
from curation.lineage.absorbed import wording
from curation.memory.snapshot import Snapshot, Sparse
from meetings.ledger import EVENTS, Ledger
from meetings.tables import table
from protocols.events import Note
from protocols.model import Model

LIKELY_DUPLICATE = 0.9
"""The similarity from which a pair counts, until a jury finds otherwise."""

Moment = Literal["before", "after"]
Cause = Literal["meeting", "apply", "undo"]


class Health(Model):
    statements: int
    entities: int
    relations: int
    likely_duplicates: int | None
    """None after a meeting that did not look at statements."""
    open_contradictions: int
    orphans: int
    dangling_relations: int
    vocabulary_size: int
    used_once: float
    """The share of the vocabulary, from 0 to 1."""


class HealthMeasured(Note):
    type = "health_measured"
    moment: Moment
    health: Health
    before: Sparse[Health | None] = None
    """With a measurement after a change, the one that it is compared with."""


class TrendEntry(Model):
    meeting_id: str
    at: str
    before: Health
    after: Health
    cause: Cause = "meeting"
    """The meeting itself, or a later apply or undo of what it decided."""


class HealthRow(SQLModel, table=True):
    """An index of `health_measured` events by memory."""

    __tablename__ = "health"

    id: int | None = Field(default=None, primary_key=True)
    memory: str = Field(index=True)
    meeting_id: str
    at: str
    before: str
    after: str


def measure(snapshot: Snapshot, history: History, pairs: Iterable[Nominee] | None) -> Health:
    """Count a memory's contents and faults. `pairs` are the nominees of the kind `statements`."""
    known = {entity.id for entity in snapshot.entities}
    ends = [(each.source, each.target) for each in snapshot.relations]
    linked = {end for both in ends if both[0] != both[1] for end in both}
    terms = snapshot.terms
    return Health(
        statements=len(snapshot.statements),
        entities=len(snapshot.entities),
        relations=len(ends),
        likely_duplicates=None if pairs is None else _likely_duplicates(pairs, history),
        open_contradictions=_open_contradictions(snapshot, history),
        orphans=len(known - linked),
        dangling_relations=sum(not known.issuperset(both) for both in ends),
        vocabulary_size=len(terms),
        used_once=round(sum(term.uses == 1 for term in terms) / len(terms), 4) if terms else 0,
    )


def _likely_duplicates(pairs: Iterable[Nominee], history: History) -> int:
    latest = {each.case.fingerprint: each.status for each in history.decisions}
    return sum(
        len(each.case().statements) - 1 if each.value == 1 else 1
        for each in pairs
        if each.value >= LIKELY_DUPLICATE
        and latest.get(each.fingerprint) not in ("kept", "flagged", "undone")
    )


def _open_contradictions(snapshot: Snapshot, history: History) -> int:
    """The flagged pairs of which both sides stand, unless the last word is that they agree."""
    judged = [d for d in history.decisions if d.verdict and d.case.flags and not d.case.advisory]
    # The sort is stable, so a person's latest word comes last, or else a jury's.
    judged.sort(key=lambda each: each.bound_at or "")
    last = {_pair(each): each.verdict or "" for each in judged}
    flagged = {_pair(each) for each in judged if _was_flagged(each)}
    held = set(map(wording, snapshot.statements)) if flagged else set()
    return sum(
        pair <= held and (last[pair] == "contradiction" or "supersedes" in last[pair])
        for pair in flagged
    )


def _pair(decision: Decision) -> frozenset[object]:
    return frozenset(map(wording, decision.case.statements))


def _was_flagged(decision: Decision) -> bool:
    """A ruling takes the place of the jury's verdict, which the ballots then still tell of."""
    votes = [each.verdict for each in decision.ballots] if decision.ruled_by else []
    return "contradiction" in (decision.verdict, *votes)


def trend_entry(memory: str, meeting_id: str, at: str, before: Health, after: Health) -> Executable:
    measured = {"before": before.model_dump_json(), "after": after.model_dump_json()}
    return insert(table(HealthRow)).values(memory=memory, meeting_id=meeting_id, at=at, **measured)


async def trend(ledger: Ledger, memory: str, limit: int) -> list[TrendEntry]:
    """The latest entries, oldest first: one for each meeting, and each later apply or undo."""
    query = select(HealthRow).where(HealthRow.memory == memory)
    rows = await ledger.find(query.order_by(col(HealthRow.id).desc()).limit(limit))
    causes = await _causes(ledger, {row.meeting_id for row in rows})
    return [
        TrendEntry(
            meeting_id=row.meeting_id,
            at=row.at,
            before=Health.model_validate_json(row.before),
            after=Health.model_validate_json(row.after),
            cause=causes.get((row.meeting_id, row.at), "meeting"),
        )
        for row in reversed(rows)
    ]


async def _causes(ledger: Ledger, meetings: Collection[str]) -> dict[tuple[str, str], Cause]:
    """By meeting and time, the measurements that follow a later write, and which write it was."""
    event = EVENTS.c
    columns = (event.meeting_id, event.type, event.at, event.actor, event.data)
    query = (
        EVENTS.select()
        .with_only_columns(*columns)
        .where(
            event.meeting_id.in_(meetings), event.type.in_((WriteEnded.type, HealthMeasured.type))
        )
    )
    causes: dict[tuple[str, str], Cause] = {}
    latest: dict[str, Cause] = {}
    closed: set[str] = set()
    for meeting_id, type_, at, actor, data in await ledger.rows(query.order_by(event.seq)):
        note = json.loads(data)
        if actor:
            closed.add(meeting_id)
        if type_ == WriteEnded.type:
            latest[meeting_id] = "undo" if note["status"] == "undone" else "apply"
        elif note["moment"] == "after":
            if meeting_id in closed:
                causes[meeting_id, at] = latest.pop(meeting_id, "apply")
            closed.add(meeting_id)
    return causes
