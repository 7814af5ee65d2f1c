"""Verifies a whole record: its chain, the recount, its decisions and writes, and its summary."""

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

_RELEASED = {
    "": """meetingId title memory outcome reason createdAt endedAt seats families oneFamily
        modelCalls tokens costUsd backlog remembered health decisions agreements dissent unresolved
        spec convener motions speeches evidence notes vetoes rulings writes calls costs""",
    "seats": "name model family canArgue",
    "health": "before after",
    "decisions": """id meetingId motionId kind question options verdict status note statements
        entities terms ballots dissent change before after precedent ruledBy updatedAt""",
    "decisions.statements": "subject text time",
    "decisions.ballots": "juror round verdict reason failure",
    "agreements": "motionId topic question verdict counts",
    "dissent": "motionId topic question juror verdict reason",
    "unresolved": "motionId topic question cause counts",
    "motions": "motionId kind topic question options proposer exhibit settled ballots tallies",
    "motions.settled": "verdict removes basis precedent ruledBy",
    "motions.ballots": "juror round verdict reason failure",
    "speeches": "seq at juror content topic motionId replyTo",
    "evidence": "seq type actor data",
    "notes": "seq type actor data",
    "vetoes": "seq at actor decisionId reason",
    "rulings": "seq at actor decisionId verdict note",
    "writes": "seq at actor decisionId action before after result",
    "costs": "juror calls tokens costUsd",
}
"""The fields of the first release's summary, which every export has. A new field needs no entry.

Any other field of these objects is newer, so an export may lack it. What lies below a released
field and has no line here is copied from the events, so none of it may be missing.
"""

_CHAIN_FIELDS = ("format", "meetingId", "head", "events")
_UNKNOWN = "is not in the signed chain; if a newer Jury Mesh exported it, upgrade this one"
_DECISIONS = table(DecisionRow)


def check_export(export: Json, public_key: str) -> Finding:
    """Verify an exported record. It needs nothing but the document and the key."""
    finding = verify(export, public_key, DecisionChecker().examine)
    readable = {key: value for key, value in export.items() if key not in _CHAIN_FIELDS}
    if not (finding.valid and readable):
        return finding
    difference = next(_differences(readable, {"summary": summary_of(export)}, ""), None)
    return _faulted(finding, f"The events are intact, but {difference}.") if difference else finding


async def check_meeting(ledger: Ledger, meeting_id: str, public_key: Callable[[], str]) -> Finding:
    """Verify a record in the ledger, and that the list of decisions agrees with its chain.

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
    """Find what is stated but does not follow from the chain, and what is left out."""
    if isinstance(stated, dict) and isinstance(derived, dict):
        for key, value in stated.items():
            inner = f"{place}.{key}".lstrip(".")
            if key in derived:
                yield from _differences(value, derived[key], inner)
            else:
                yield f"{inner} {_UNKNOWN}"
        for key in sorted(derived.keys() - stated.keys()):
            if _is_required(re.sub(r"\[\d+]", "", f"{place}.{key}").split(".")[1:]):
                yield f"{place}.{key} is left out"
    elif isinstance(stated, list) and isinstance(derived, list | tuple):
        if len(stated) != len(derived):
            yield f"{place} has {len(stated)} entries where the chain gives {len(derived)}"
        for index, pair in enumerate(zip(stated, derived, strict=False)):
            yield from _differences(*pair, f"{place}[{index}]")
    elif not _same(stated, derived):
        yield f"{place} says {stated!r:.80} where the chain gives {derived!r:.80}"


def _is_required(path: list[str]) -> bool:
    listed = (_RELEASED.get(".".join(path[:depth])) for depth in range(len(path)))
    return all(
        names is None or key in names.split() for key, names in zip(path, listed, strict=True)
    )


def _same(stated: object, derived: object) -> bool:
    if isinstance(stated, float) and isinstance(derived, float):
        # Python's own sum of floats differs between its versions, and may round the other way.
        return math.isclose(stated, derived, rel_tol=0, abs_tol=1.5e-6)
    return by_value(stated) == by_value(derived)
