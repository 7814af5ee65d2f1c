"""Taking a ledger as it stands: one from before the register, or one restored from a backup."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection, delete, func, select, update

from meetings.chain import GENESIS, event_of
from meetings.marks import MARKED_COLUMNS, OWN, SHARED, event_mark, mark
from meetings.notary import head_message, signed_by
from meetings.tables import DecisionRow, EventRow, MeetingRow, SealRow, table
from protocols.events import MeetingEnded

_EVENTS, _MEETINGS, _SEALS = table(EventRow), table(MeetingRow), table(SealRow)
_DECISIONS = table(DecisionRow)


class Head(NamedTuple):
    seq: int
    hash: str


@dataclass
class Stock:
    heads: dict[str, Head] = field(default_factory=dict)
    unsigned: dict[str, Head] = field(default_factory=dict)
    """The meetings that are under way, or were interrupted."""
    faulty: dict[str, str] = field(default_factory=dict)
    """Why each of the others cannot be trusted."""


def take_stock(
    connection: Connection, keys: Collection[str] | None, registered: Mapping[str, Head] = {}
) -> Stock:
    """Sort a ledger's meetings. With `keys`, a record must be whole, and registered or theirs.

    With None, a seal is taken under the key that it names, and its chain is checked when used.
    """
    stock = Stock()
    latest = {row.meeting_id: row for row in connection.execute(select(_SEALS).order_by("seq"))}
    for meeting_id in {*connection.scalars(select(_MEETINGS.c.id)), *latest, *registered}:
        if seal := latest.get(meeting_id):
            head = Head(seal.seq, seal.hash)
            known = keys is None or seal.public_key in keys or registered.get(meeting_id) == head
            message = head_message(meeting_id, *head)
            if not (known and signed_by(seal.public_key, seal.signature, message)):
                stock.faulty[meeting_id] = "it is not signed by a key of yours"
            elif keys is not None and _chain_head(connection, meeting_id) != head:
                stock.faulty[meeting_id] = "its events are not those that were signed"
            else:
                stock.heads[meeting_id] = head
        elif meeting_id in registered or _was_signed(connection, meeting_id):
            stock.faulty[meeting_id] = "its signatures are gone"
        elif found := _chain_head(connection, meeting_id):
            stock.unsigned[meeting_id] = found
        else:
            stock.faulty[meeting_id] = "its events are missing or edited"
    if keys is not None:
        # Only a key's mark tells such a meeting from one that was slipped in, and it may be lost.
        stock.faulty |= dict.fromkeys(stock.unsigned, "it had not closed")
        stock.unsigned = {}
    return stock


def mark_rows(
    connection: Connection, secret: bytes, stock: Stock, *, first: bool, rekeyed: bool
) -> None:
    """Mark what has no mark of this key's yet, and close the meetings that are written off."""
    for meeting_id, head in stock.unsigned.items():
        origin = connection.scalar(select(_MEETINGS.c.origin).where(_MEETINGS.c.id == meeting_id))
        kind = SHARED if shared_with_workers(connection.dialect.name, str(origin)) else OWN
        last = update(_EVENTS).where(_EVENTS.c.meeting_id == meeting_id, _EVENTS.c.seq == head.seq)
        connection.execute(last.values(mark=event_mark(kind, secret, head.hash)))
    for meeting_id in () if first else stock.faulty:
        connection.execute(
            update(_MEETINGS).where(_MEETINGS.c.id == meeting_id).values(closed=True)
        )
        connection.execute(delete(_DECISIONS).where(_DECISIONS.c.meeting_id == meeting_id))
    for name, columns in MARKED_COLUMNS.items() if first or rekeyed else ():
        rows = sa.table(name, *map(sa.column, (*columns, "mark")))
        for values in connection.execute(select(*(rows.c[each] for each in columns))).all():
            named = update(rows).where(rows.c[columns[0]] == values[0])
            connection.execute(named.values(mark=mark(secret, name, *values)))


def shared_with_workers(dialect: str, origin: str, secret: bytes = b"") -> bool:
    """Whether workers without the key may sit. A command seats its own jurors."""
    return origin != "cli" and (dialect != "sqlite" or bool(secret))


def _was_signed(connection: Connection, meeting_id: str) -> bool:
    """Whether anything follows the meeting's end, since that is only ever added under a seal."""
    ours = _EVENTS.c.meeting_id == meeting_id
    end = select(func.min(_EVENTS.c.seq)).where(ours, _EVENTS.c.type == MeetingEnded.type)
    later = select(_EVENTS.c.seq).where(ours, _EVENTS.c.seq > end.scalar_subquery())
    return connection.scalar(later.limit(1)) is not None


def _chain_head(connection: Connection, meeting_id: str) -> Head | None:
    head = Head(0, GENESIS)
    query = select(_EVENTS).where(_EVENTS.c.meeting_id == meeting_id).order_by(_EVENTS.c.seq)
    for event in map(event_of, connection.execute(query).all()):
        if event.prev != head.hash or not event.intact():
            return None
        head = Head(event.seq, event.hash)
    return head if head.seq else None
