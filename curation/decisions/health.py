"""How well a memory is kept: measured before and after each meeting's writes, and over time."""

from collections.abc import Iterable
from typing import Literal

from sqlalchemy import Executable, insert
from sqlmodel import Field, SQLModel, col, select

from curation.decisions.history import History
from curation.kinds.kind import Nominee
from curation.memory.snapshot import Snapshot, Sparse
from meetings.ledger import Ledger
from meetings.tables import table
from protocols.events import Note
from protocols.model import Model

LIKELY_DUPLICATE = 0.9
"""The similarity from which a pair counts, until a jury finds otherwise."""

Moment = Literal["before", "after"]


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
    flagged = [each.case for each in history.waiting() if each.verdict == "contradiction"]
    held = {(s.tenant, s.subject, s.text) for s in snapshot.statements} if flagged else set()
    return sum(
        all((s.tenant, s.subject, s.text) in held for s in case.statements) for case in flagged
    )


def trend_entry(memory: str, meeting_id: str, at: str, before: Health, after: Health) -> Executable:
    measured = {"before": before.model_dump_json(), "after": after.model_dump_json()}
    return insert(table(HealthRow)).values(memory=memory, meeting_id=meeting_id, at=at, **measured)


async def trend(ledger: Ledger, memory: str, limit: int) -> list[TrendEntry]:
    """The latest entries, oldest first: one for each meeting, and each later apply or undo."""
    query = select(HealthRow).where(HealthRow.memory == memory)
    rows = await ledger.find(query.order_by(col(HealthRow.id).desc()).limit(limit))
    return [
        TrendEntry(
            meeting_id=row.meeting_id,
            at=row.at,
            before=Health.model_validate_json(row.before),
            after=Health.model_validate_json(row.after),
        )
        for row in reversed(rows)
    ]
