"""A person's rulings: what waits for one, and putting one on the record."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from pydantic import ConfigDict
from sqlalchemy import and_, or_, select, tuple_

from curation.decisions.decision import WAITING, Decision, Ruled, Status, amend
from curation.decisions.digests import digests
from curation.decisions.elsewhere import written_elsewhere
from curation.decisions.history import History
from curation.decisions.protections import Protections
from curation.kinds import KINDS
from curation.kinds.case import Case
from curation.lineage.absorbed import lost
from curation.memory.changes import Add, Change
from meetings.catalogue import about_memory
from meetings.chain import stamp, utcnow
from meetings.clerk import Clerk
from meetings.ledger import MEETINGS, AnyRow, Ledger
from meetings.tables import DecisionRow, table
from protocols.errors import BadInput, Refusal
from protocols.limits import Name, OptionalText
from protocols.model import Model

_DECISIONS = table(DecisionRow)
_STALE_LISTED = timedelta(days=7)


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
    # The index only finds them. What a person is shown comes from the signed records.
    meetings_of = await digests(ledger, meetings={each.meeting_id for each in waiting})
    signed = {decision.id: decision for each in meetings_of for decision in each.decisions}
    waiting = [
        # The first release listed a decision at the time of its row, a moment before its event's.
        found.model_copy(update={"updated_at": each.updated_at}) if found.rules == 1 else found
        for each in waiting
        if (found := signed.get(each.id))
    ]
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


async def unwritten_rulings(ledger: Ledger) -> list[Decision]:
    """The rulings whose change has yet to be written, and then those that lately went stale.

    A queued one goes stale with nobody watching, so it must not just leave the list.
    """
    row, lately = _DECISIONS.c, stamp(utcnow() - _STALE_LISTED)
    owed = or_(row.status == "carried", and_(row.status == "stale", row.updated_at > lately))
    ruled = select(row.memory).where(owed, row.document.contains('"ruledBy":"'))
    unwritten: list[Decision] = []
    for (memory,) in await ledger.rows(ruled.distinct()):
        history = await History.load(ledger, memory)
        unwritten += [
            each
            for each in history.decisions
            if each.ruled_by
            and (each.status == "carried" or (each.status == "stale" and each.updated_at > lately))
            and not history.overruled(each)
            and not written_elsewhere([each], history, datetime.fromisoformat(each.bound_at or ""))
        ]
    return sorted(unwritten, key=lambda each: (each.status == "stale", each.updated_at))


def change_for(case: Case, verdict: str) -> Change | None:
    """The change that a verdict makes. Of several that it allows, one that no guard vetoes."""
    if side := case.sides.get(verdict):
        return side
    changes = [case.changes[key] for key in case.choices(verdict)]
    kind = KINDS.get(case.kind)
    if kind and len(changes) > 1:
        changes.sort(key=lambda change: kind.veto(change, {verdict}) is not None)
    return changes[0] if changes else None


def open_to_ruling(decision: Decision) -> bool:
    written = decision.status == "applied" and not decision.marks_a_doubt
    return not (written or decision.pending or decision.case.advisory)


async def check_ruling(clerk: Clerk, decision: Decision, verdict: str, seen: str | None) -> None:
    """Refuse a ruling made from an old view, or against a change that is already written."""
    history, case = await History.load(clerk.ledger, decision.memory), decision.case
    last = history.last_word(case)
    if seen and last and datetime.fromisoformat(last.bound_at or "") > _time(seen):
        who = f"{last.ruled_by} has since ruled {last.verdict}"
        deed = "A person has since undone it" if last.status == "undone" else who
        message = f"{deed} in {last.id}. `mesh review {last.id}` shows it as it now stands"
        raise Refusal("ruled-since", message)
    if verdict not in case.rulings or decision.status == "applied":
        return
    change = change_for(case, verdict)
    ruling = decision.model_copy(update={"status": "kept", "change": change, "bound_at": "now"})
    refused = Protections([ruling])
    asked_at = stamp((await clerk.state(decision.meeting_id)).starts_at)
    for written in history.applied():
        # What was retired before this question was put has been written again since.
        later = (written.applied_at or "") > asked_at
        if later and written.change and refused.against(written.change):
            raise Refusal(
                "undo-first",
                f"{written.id} has already written a change that this would overrule: it "
                f"{written.change.effects.sentence}. `mesh undo {written.id}` takes it back, and "
                "no jury will then make it again",
            )


def _time(seen: str) -> datetime:
    try:
        return datetime.fromisoformat(seen).astimezone(UTC)
    except (ValueError, OverflowError):
        raise BadInput(f"seen: {seen[:40]!r} is not a decision's `updatedAt`.") from None


async def record_ruling(
    clerk: Clerk, decision: Decision, verdict: str, judge: Judge, *, queued: bool = False
) -> Decision:
    """Put a ruling on the record. The caller holds the decision's lease."""
    case = decision.case
    if verdict not in case.rulings:
        raise BadInput(f"verdict: {verdict!r} is not one of {', '.join(case.rulings)}.")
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
        motion_id=decision.motion_id,
        status=status,
        verdict=verdict,
        note=judge.note,
        change=change,
        queued=queued and status == "carried",
    )
    return await amend(clerk, decision, ruled, judge.name)
