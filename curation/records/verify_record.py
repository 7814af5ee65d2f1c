"""Verifies a whole record: its chain, the recount, its decisions and writes, and its summary."""

import asyncio
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Select, select

from curation.decisions.health import HealthRow
from curation.records.record import summary_of
from curation.records.verify_copies import Copies, faults, read_copies
from curation.records.verify_decisions import DecisionChecker
from meetings.chain import Event, by_value
from meetings.ledger import MEETINGS, Ledger
from meetings.marks import MARKED_COLUMNS
from meetings.mirror import Mirror
from meetings.record import signed_chain
from meetings.register import Listing, Tampered
from meetings.tables import DecisionRow, EventRow, SealRow, table
from meetings.verify import Finding, verify
from protocols.errors import MeshError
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


def check_export(export: Json, public_key: str) -> Finding:
    """Verify an exported record. It needs nothing but the document and the key."""
    finding = verify(export, public_key, DecisionChecker().examine)
    readable = {key: value for key, value in export.items() if key not in _CHAIN_FIELDS}
    if not (finding.valid and readable):
        return finding
    difference = next(_differences(readable, {"summary": summary_of(export)}, ""), None)
    return _faulted(finding, f"The events are intact, but {difference}.") if difference else finding


async def check_meeting(ledger: Ledger, meeting_id: str, public_key: Callable[[], str]) -> Finding:
    """Verify a record in the ledger, with its head in the register and every copy of its contents.

    The key is asked for only if there is something signed, since until then there may be none.
    """
    read, register = partial(read_copies, meeting_id=meeting_id), ledger.register

    async def beside() -> tuple[Copies, Listing]:
        with suppress(Tampered):  # `check_ledger` reports a damaged register, once.
            return await ledger.transact(read), await register.read()
        return await ledger.transact(read), Listing()

    while True:
        # In this order, a meeting that moves on meanwhile is seen to have done so.
        copies, listing = await beside()
        chain, head = await signed_chain(ledger, meeting_id), listing.heads.get(meeting_id)
        again, later = await beside()
        if (copies, head) == (again, later.heads.get(meeting_id)):
            break
    finding = Finding(meeting_id=meeting_id, valid=False, events=len(chain["events"]))
    if meeting_id in listing.written_off:
        problem = "It was written off by `mesh audit accept`, and nothing is built on it."
        return finding.model_copy(update={"written_off": True, "problem": problem})
    if head and not chain["events"]:
        return _faulted(finding, f"It was deleted, having been signed up to event {head.seq}.")
    if not (chain["head"] or head or copies.meeting is None or copies.meeting["closed"]):
        return await _check_unsigned(ledger, finding, listing)
    finding = await asyncio.to_thread(check_export, chain, public_key())
    if not finding.valid:
        return finding
    events = [Event.from_json(each) for each in chain["events"]]
    if fault := await asyncio.to_thread(lambda: next(faults(copies, events), None)):
        return _faulted(finding, fault)
    # Dropping the last seal with its events leaves a chain that was once whole.
    if listing.last and head != (len(events), events[-1].hash):
        listed = f"has it signed up to event {head.seq}" if head else "does not list it"
        return _faulted(finding, f"It ends at event {len(events)}, but the register {listed}.")
    if register.holds_key and not all(await register.vouches("meetings", [copies.meeting or {}])):
        return _faulted(finding, "The ledger's list of meetings was edited: its origin or mark.")
    return finding


async def _check_unsigned(ledger: Ledger, finding: Finding, listing: Listing) -> Finding:
    mirror = Mirror(finding.meeting_id)
    try:
        mirror.absorb(await ledger.events(finding.meeting_id), ledger.register)
    except (MeshError, ValueError, LookupError):
        return _faulted(finding, "It has not closed, and its events were edited.")
    if listing.last and ledger.register.holds_key and not mirror.provenance.ours:
        return _faulted(finding, "It has not closed, and holds events that no key holder wrote.")
    return finding.model_copy(update={"under_way": True})


async def check_ledger(ledger: Ledger, public_key: Callable[[], str]) -> list[Finding]:
    """Verify every meeting that any table names. A fault of the ledger itself comes last."""
    listing, problems = Listing(), []
    try:
        listing = await ledger.register.read(whole=True)
        if listing.last and listing.public_key != public_key():
            problems.append(f"The register is signed by another key, {listing.public_key}.")
        for name in MARKED_COLUMNS.keys() - {"meetings"} if ledger.register.holds_key else ():
            rows = [each._asdict() for each in await ledger.rows(_marked(name))]
            if forged := (await ledger.register.vouches(name, rows)).count(False):
                problems.append(f"{forged} row(s) of `{name}` were edited, and are ignored.")
    except Tampered as error:
        problems.append(error.fault)
    named = await ledger.rows(select(MEETINGS.c.id).order_by(MEETINGS.c.created_at))
    for rows_of in (EventRow, SealRow, DecisionRow, HealthRow):
        named = [*named, *await ledger.rows(select(table(rows_of).c.meeting_id).distinct())]
    meetings = dict.fromkeys((*(str(each[0]) for each in named), *listing.heads))
    findings = [await check_meeting(ledger, each, public_key) for each in meetings]
    return findings + [Finding(meeting_id="", valid=False, events=0, problem=p) for p in problems]


def _marked(name: str) -> Select[*tuple[Any, ...]]:
    return select(sa.table(name, *map(sa.column, (*MARKED_COLUMNS[name], "mark"))))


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
