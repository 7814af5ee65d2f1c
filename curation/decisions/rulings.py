"""A person's rulings: what waits for one, and putting one on the record."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pydantic import ConfigDict
from sqlalchemy import and_, or_, select, tuple_

from curation.decisions.decision import WAITING, Decision, Ruled, Status, amend
from curation.decisions.history import History
from curation.kinds import KINDS
from curation.kinds.case import Case
from curation.lineage.absorbed import lost
from curation.memory.changes import Add, Change
from meetings.catalogue import about_memory
from meetings.clerk import Clerk
from meetings.ledger import MEETINGS, AnyRow, Ledger
from meetings.tables import DecisionRow, table
from protocols.errors import BadInput, Refusal
from protocols.limits import Name, OptionalText
from protocols.model import Model

_DECISIONS = table(DecisionRow)


class Judge(Model):
    """The person who rules, and what they want the record to say."""

    name: Name
    note: OptionalText = ""


class _Written(Model):
    """The little that is needed of a written decision, of which there may be very many."""

    model_config = ConfigDict(extra="ignore")

    memory: str
    applied_at: str
    change: Change


async def review_queue(ledger: Ledger, memory: str | None = None) -> list[Decision]:
    """What waits for a person in every memory, or in one, the most valuable first."""
    row = _DECISIONS.c
    doubted = and_(row.status == "applied", row.document.contains('"op":"doubt"'))
    asked = select(row.memory, row.fingerprint).where(or_(row.status.in_(WAITING), doubted))
    query = select(row.document).where(tuple_(row.memory, row.fingerprint).in_(asked))
    if memory:
        meetings = select(MEETINGS.c.id).where(about_memory(memory))
        query = query.where(row.memory.in_(select(row.memory).where(row.meeting_id.in_(meetings))))
    waiting = await asyncio.to_thread(_waiting, await ledger.rows(query))
    if not waiting:
        return []
    written_since = select(row.document).where(
        row.status == "applied",
        row.memory.in_({each.memory for each in waiting}),
        row.updated_at >= min(each.updated_at for each in waiting),
    )
    waiting = await asyncio.to_thread(_still_asked, waiting, await ledger.rows(written_since))
    # What only lacked ballots goes before the next jury anyway.
    return sorted(waiting, key=lambda each: (each.retry, -each.case.value, each.id))


def _waiting(rows: Sequence[AnyRow]) -> list[Decision]:
    by_memory: dict[str, list[Decision]] = defaultdict(list)
    for row in rows:
        decision = Decision.model_validate_json(row.document)
        by_memory[decision.memory].append(decision)
    return [each for known in by_memory.values() for each in History(known).waiting()]


def _still_asked(waiting: list[Decision], rows: Sequence[AnyRow]) -> list[Decision]:
    """Leave out the questions about a statement that has since been retired."""
    retired_at: dict[tuple[str, str, str, str], str] = {}
    for row in rows:
        written = _Written.model_validate_json(row.document)
        for gone in lost(written.change):
            key = (written.memory, gone.tenant, gone.subject, gone.text)
            retired_at[key] = max(written.applied_at, retired_at.get(key, ""))
    return [
        decision
        for decision in waiting
        if all(
            retired_at.get((decision.memory, s.tenant, s.subject, s.text), "") < decision.updated_at
            for s in decision.case.statements
        )
    ]


def change_for(case: Case, verdict: str) -> Change | None:
    """The change that a verdict makes. Of several that it allows, one that no guard vetoes."""
    changes = [case.changes[key] for key in case.choices(verdict)]
    kind = KINDS.get(case.kind)
    if kind and len(changes) > 1:
        changes.sort(key=lambda change: kind.veto(change, {verdict}) is not None)
    return changes[0] if changes else None


def open_to_ruling(decision: Decision) -> bool:
    written = decision.status == "applied" and not decision.marks_a_doubt
    return not (written or decision.pending or decision.case.advisory)


async def record_ruling(clerk: Clerk, decision: Decision, verdict: str, judge: Judge) -> Decision:
    """Put a ruling on the record. The caller holds the decision's lease."""
    case = decision.case
    if verdict not in case.options:
        raise BadInput(f"verdict: {verdict!r} is not one of {', '.join(case.options)}.")
    if case.advisory:
        raise Refusal("advisory", f"{decision.id} only informed another decision; rule on that one")
    if decision.pending:
        message = f"A write of {decision.id} was cut short; `mesh apply {decision.id}` finishes it"
        raise Refusal("write-pending", message)
    upheld = decision.marks_a_doubt and verdict == decision.verdict
    if decision.status == "applied" and not upheld:
        raise Refusal("undo-first", f"{decision.id} is written to the memory; undo it first")
    change = change_for(case, verdict)
    if isinstance(change, Add) and change.statement.time is None:
        dated = replace(change.statement, time=clerk.clock())
        change = change.model_copy(update={"statement": dated})
    status: Status = "carried" if change else "flagged" if verdict in case.flags else "kept"
    if upheld:
        status, change = "applied", decision.change
    ruled = Ruled(
        motion_id=decision.motion_id, status=status, verdict=verdict, note=judge.note, change=change
    )
    return await amend(clerk, decision, ruled, judge.name)
