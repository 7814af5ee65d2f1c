"""Verifying a whole record: the chain, the recount, each write's mandate, and the summary."""

import asyncio
import math
import re
from collections.abc import Callable, Iterator

from sqlalchemy import select

from curation.records.record import DECISION_EVENTS, summary_of
from curation.records.verify_decisions import DecisionChecker
from meetings.chain import by_value
from meetings.ledger import MEETINGS, Ledger
from meetings.record import signed_chain
from meetings.tables import DecisionRow, table
from meetings.verify import Finding, verify
from protocols.model import Json

ADDED_LATER: frozenset[str] = frozenset()
"""Fields that an older export may lack. Name each new one here, as in `summary.seats.newField`."""

_CHAIN_FIELDS = ("format", "meetingId", "head", "events")
_UNKNOWN = "is not in the signed chain; if a newer Jury Mesh exported it, upgrade this one"
_DECISIONS = table(DecisionRow)


def check_export(export: Json, public_key: str) -> Finding:
    """Needs nothing but the document and the key."""
    finding = verify(export, public_key, DecisionChecker().examine)
    readable = {key: value for key, value in export.items() if key not in _CHAIN_FIELDS}
    if not (finding.valid and readable):
        return finding
    difference = next(_differences(readable, {"summary": summary_of(export)}, ""), None)
    return _faulted(finding, f"The events are intact, but {difference}.") if difference else finding


async def check_meeting(ledger: Ledger, meeting_id: str, public_key: Callable[[], str]) -> Finding:
    """The record in the ledger, and that its list of decisions says the same as its chain.

    The key is asked for only if there is something signed, since until then there may be none.
    """
    while True:
        # In this order, a meeting that moves on meanwhile is seen to have done so.
        indexed = await _indexed(ledger, meeting_id)
        chain = await signed_chain(ledger, meeting_id)
        if indexed == await _indexed(ledger, meeting_id):
            break
    closed, statuses = indexed
    if chain["head"] is None and not closed:
        events = len(chain["events"])
        return Finding(meeting_id=meeting_id, valid=False, under_way=True, events=events)
    finding = await asyncio.to_thread(check_export, chain, public_key())
    if not finding.valid:
        return finding
    # Dropping the last seal with its events leaves a chain that was once whole.
    recorded = {
        f"{meeting_id}-{event['data']['motionId']}": event["data"]["status"]
        for event in chain["events"]
        if event["type"] in DECISION_EVENTS and "status" in event["data"]
    }
    for name in sorted(statuses.keys() | recorded.keys()):
        if statuses.get(name) != recorded.get(name):
            return _faulted(
                finding,
                f"The ledger lists {name} as {statuses.get(name, 'absent')}, but the chain has it "
                f"{recorded.get(name, 'absent')}: the list was edited, or the chain cut off after "
                f"event {finding.events}.",
            )
    return finding


async def check_ledger(ledger: Ledger, public_key: Callable[[], str]) -> list[Finding]:
    meetings = await ledger.rows(select(MEETINGS.c.id).order_by(MEETINGS.c.created_at))
    return [await check_meeting(ledger, meeting.id, public_key) for meeting in meetings]


async def _indexed(ledger: Ledger, meeting_id: str) -> tuple[bool, dict[str, str]]:
    row = _DECISIONS.c
    closed = await ledger.rows(select(MEETINGS.c.closed).where(MEETINGS.c.id == meeting_id))
    statuses = await ledger.rows(select(row.id, row.status).where(row.meeting_id == meeting_id))
    return closed[0].closed, {each.id: each.status for each in statuses}


def _faulted(finding: Finding, problem: str) -> Finding:
    return finding.model_copy(update={"valid": False, "problem": problem})


def _differences(stated: object, derived: object, place: str) -> Iterator[str]:
    """Everything stated must follow from the chain, and nothing may be left out."""
    if isinstance(stated, dict) and isinstance(derived, dict):
        for key, value in stated.items():
            inner = f"{place}.{key}".lstrip(".")
            if key in derived:
                yield from _differences(value, derived[key], inner)
            else:
                yield f"{inner} {_UNKNOWN}"
        for key in sorted(derived.keys() - stated.keys()):
            if re.sub(r"\[\d+]", "", f"{place}.{key}") not in ADDED_LATER:
                yield f"{place}.{key} is left out"
    elif isinstance(stated, list) and isinstance(derived, list | tuple):
        if len(stated) != len(derived):
            yield f"{place} has {len(stated)} entries where the chain gives {len(derived)}"
        for index, pair in enumerate(zip(stated, derived, strict=False)):
            yield from _differences(*pair, f"{place}[{index}]")
    elif not _same(stated, derived):
        yield f"{place} says {stated!r:.80} where the chain gives {derived!r:.80}"


def _same(stated: object, derived: object) -> bool:
    if isinstance(stated, float) and isinstance(derived, float):
        # Python's own sum of floats differs between its versions, and may round the other way.
        return math.isclose(stated, derived, rel_tol=0, abs_tol=1.5e-6)
    return by_value(stated) == by_value(derived)
