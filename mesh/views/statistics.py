"""Jurors' conduct over many meetings. Each meeting's counts are cached until it gains events."""

import asyncio
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NoReturn

from sqlalchemy import Connection, delete, exc, func, insert, select
from sqlmodel import Field, SQLModel

from meetings.catalogue import Period
from meetings.ledger import EVENTS, MEETINGS, Ledger
from meetings.tables import table
from mesh.tasks import repeat
from mesh.views.juror_counts import VERSION, JurorCounts
from mesh.views.results.records import JurorConduct, JurorPair, JurorStatistics
from protocols.errors import MeshError
from protocols.model import Json

_REST_SECONDS = 60.0
_PLAIN_COUNTS = (
    *("meetings", "ballots", "decided", "dissented", "deliberated", "yielded"),
    *("reviewed", "overruled", "calls", "tokens", "findings", "others_would_remove"),
)


class CountsRow(SQLModel, table=True):
    """A cache: any row may be deleted."""

    __tablename__ = "juror_counts"

    meeting_id: str = Field(primary_key=True)
    seq: int
    """The last event counted."""
    document: str


_COUNTS = table(CountsRow)


async def juror_statistics(ledger: Ledger, period: Period) -> JurorStatistics:
    return await asyncio.to_thread(_added_up, await _counted(ledger, period))


async def keep_counting(ledger: Ledger) -> NoReturn:
    """Count meetings soon after they end, so that nobody waits while hundreds are."""
    await repeat("Counting jurors' ballots", partial(_counted, ledger, Period()), _REST_SECONDS)


async def _counted(ledger: Ledger, period: Period) -> list[str]:
    head = select(func.max(EVENTS.c.seq)).where(EVENTS.c.meeting_id == MEETINGS.c.id)
    query = (
        select(MEETINGS.c.id, head.scalar_subquery(), _COUNTS.c.seq, _COUNTS.c.document)
        .outerjoin(_COUNTS, _COUNTS.c.meeting_id == MEETINGS.c.id)
        .where(MEETINGS.c.outcome.is_not(None), *period.conditions())
        .order_by(MEETINGS.c.starts_at)
    )
    return [
        document
        if counted == last and document.startswith(f'{{"version": {VERSION},')
        else await _count(ledger, meeting_id, last)
        for meeting_id, last, counted, document in await ledger.rows(query)
    ]


async def _count(ledger: Ledger, meeting_id: str, last: int) -> str:
    def read(connection: Connection) -> str:
        event = EVENTS.c
        query = select(event.type, event.actor, event.data).order_by(event.seq)
        rows = connection.execute(query.where(event.meeting_id == meeting_id, event.seq <= last))
        conduct = JurorCounts((type_, actor, json.loads(data)) for type_, actor, data in rows)
        return json.dumps(conduct.to_json())

    def keep(connection: Connection) -> None:
        connection.execute(delete(_COUNTS).where(_COUNTS.c.meeting_id == meeting_id))
        connection.execute(insert(_COUNTS).values(meeting_id=meeting_id, seq=last, document=counts))

    try:
        counts = await ledger.transact(read)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise MeshError(
            f"The record of meeting {meeting_id} is damaged. `mesh audit verify {meeting_id}` "
            "says how."
        ) from None
    with suppress(exc.IntegrityError):  # Another caller has just kept the same.
        await ledger.transact(keep)
    return counts


def _added_up(documents: Sequence[str]) -> JurorStatistics:
    seats: dict[str, list[Json]] = defaultdict(list)
    pairs: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for meeting in map(json.loads, documents):
        for name, seat in meeting["jurors"].items():
            seats[name].append(seat)
        for one, other, counts in meeting["pairs"]:
            pairs[one, other].update(counts)
    return JurorStatistics(
        meetings=len(documents),
        jurors=[_juror(name, seats[name]) for name in sorted(seats)],
        pairs=[
            JurorPair(
                jurors=names, **counts, agreement=round(counts["agreed"] / counts["shared"], 4)
            )
            for names, counts in sorted(pairs.items())
        ],
    )


def _juror(name: str, seats: Sequence[Json]) -> JurorConduct:
    counts = Counter(meetings=len(seats))
    for seat in seats:
        counts.update(seat["counts"])

    def named(prefix: str) -> dict[str, int]:
        return {key.removeprefix(prefix): n for key, n in counts.items() if key.startswith(prefix)}

    failures = named("failure ")
    abstained = failures.pop("abstained", 0)
    return JurorConduct(
        name=name,
        models=list(dict.fromkeys(each["model"] for each in seats if each["model"])),
        family=seats[-1]["family"],
        **{key: counts[key] for key in _PLAIN_COUNTS},
        verdicts=named("verdict "),
        found_alone=named("found_alone "),
        blocked_alone=named("blocked_alone "),
        failed=sum(failures.values()),
        failures=failures,
        abstained=abstained,
        cost_usd=round(counts["usd"], 6),
        mean_seconds=round(counts["seconds"] / counts["calls"], 3) if counts["calls"] else None,
        slowest_seconds=max(each["slowest"] for each in seats) if counts["calls"] else None,
    )
