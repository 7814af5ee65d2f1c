"""One participant's inbox: its invitations, then its messages, and which of them it has read."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from sqlalchemy import ColumnElement, Connection, and_, delete, exc, func, insert, or_, update
from sqlmodel import col, select

from meetings.clerk import Clerk
from meetings.tables import MeetingRow, table
from mesh.network.invitations import invitation, invitation_id, invitees, inviting
from mesh.network.messages import MESSAGES, shown
from mesh.network.presence import LAST_MESSAGE, PARTICIPANTS, Subscription
from mesh.network.tables import MessageRow, ParticipantRow, ReadMarkRow
from protocols.errors import BadInput
from protocols.model import Json
from protocols.spec import EVERYONE

_MARKS = table(ReadMarkRow)
_CURSOR = re.compile(r"(?P<seq>[0-9]{1,15})|after-(?P<meeting>[0-9][\w:.-]+)", re.ASCII)


@dataclass(frozen=True)
class Page:
    messages: list[Json]
    unread: int
    next_cursor: str | None


class Inbox:
    """The messages and invitations of one participant, and which of them it has read.

    Everything up to the reader's `read_through` counts as read, and that mark moves up behind
    the first unread message. So an empty poll looks at nothing, however long the history."""

    def __init__(self, clerk: Clerk, reader: ParticipantRow) -> None:
        self._clerk = clerk
        self._ledger = clerk.ledger
        self._reader = reader
        self._own_row = PARTICIPANTS.c.session_id == reader.session_id
        self._own_marks = _MARKS.c.session_id == reader.session_id
        marked = select(_MARKS.c.message_id).where(
            self._own_marks, _MARKS.c.message_id == MESSAGES.c.id
        )
        self._delivered = _delivered_to(reader)
        # Read in the same statement as the marks, which are dropped as it passes them.
        through = select(PARTICIPANTS.c.read_through).where(self._own_row).scalar_subquery()
        self._unread = and_(MESSAGES.c.seq > through, ~marked.exists())

    async def page(self, *, include_read: bool, limit: int, cursor: str | None) -> Page:
        """List messages, oldest first. None is marked as read, so a lost reply loses none."""
        after_meeting, after_seq = _parse(cursor)
        invitations = await self._invitations()
        unread = await self._ledger.transact(self._level)
        entries = [
            (f"after-{_place(row)}", await invitation(self._clerk, row) | {"read": read})
            for row, read in invitations
            if after_meeting is not None
            and _place(row) > after_meeting
            and (include_read or not read)
        ]
        if unread or include_read:
            entries += await self._messages(include_read, after_seq, limit + 1)
        return Page(
            messages=[message for _, message in entries[:limit]],
            unread=unread + sum(not read for _, read in invitations),
            next_cursor=entries[limit - 1][0] if len(entries) > limit else None,
        )

    async def mark(self, message_ids: Collection[str] | None) -> int:
        """Mark these as read, or all. Returns how many of them were unread."""
        while True:
            invitations = [
                invitation_id(row) for row, read in await self._invitations() if not read
            ]
            with suppress(exc.IntegrityError):  # Another call marked one of them just now.
                return await self._ledger.transact(partial(self._mark, invitations, message_ids))

    def _mark(
        self, invitations: list[str], asked: Collection[str] | None, connection: Connection
    ) -> int:
        if asked is None:
            last = connection.scalar(LAST_MESSAGE) or 0
            passed, _ = self._count_unread(connection, last)
            self._advance(connection, last)
            marks = invitations
        else:
            query = select(MESSAGES.c.id).where(MESSAGES.c.id.in_(asked))
            found = connection.scalars(query.where(self._delivered, self._unread))
            passed, marks = 0, [*found, *(each for each in invitations if each in asked)]
        if marks:
            session_id = self._reader.session_id
            rows = [{"session_id": session_id, "message_id": each} for each in sorted(marks)]
            connection.execute(insert(_MARKS), rows)
        return passed + len(marks)

    def _level(self, connection: Connection) -> int:
        """Move `read_through` as far as it can go, and return the number of unread messages."""
        last = connection.scalar(LAST_MESSAGE) or 0
        if last <= self._reader.read_through:
            return 0
        unread, first = self._count_unread(connection, last)
        self._advance(connection, last if first is None else first - 1)
        return unread

    def _count_unread(self, connection: Connection, last: int) -> tuple[int, int | None]:
        query = select(func.count(), func.min(MESSAGES.c.seq))
        wanted = query.where(self._delivered, self._unread, MESSAGES.c.seq <= last)
        count, first = connection.execute(wanted).one()
        return count, first

    def _advance(self, connection: Connection, through: int) -> None:
        was = self._reader.read_through
        if through <= was:
            return
        behind = update(PARTICIPANTS).where(self._own_row, PARTICIPANTS.c.read_through < through)
        connection.execute(behind.values(read_through=through))
        passed = select(MESSAGES.c.id).where(MESSAGES.c.seq > was, MESSAGES.c.seq <= through)
        connection.execute(delete(_MARKS).where(self._own_marks, _MARKS.c.message_id.in_(passed)))

    async def _messages(self, include_read: bool, after: int, limit: int) -> list[tuple[str, Json]]:
        query = select(MessageRow).where(self._delivered, MessageRow.seq > after)
        query = query.order_by(col(MessageRow.seq)).limit(limit)
        unread = await self._ledger.find(query.where(self._unread))
        rows = await self._ledger.find(query) if include_read else unread
        unread_ids = {row.id for row in unread}
        return [(str(row.seq), shown(row) | {"read": row.id not in unread_ids}) for row in rows]

    async def _invitations(self) -> list[tuple[MeetingRow, bool]]:
        """The open invitations, each with whether it has been read."""
        rows = [row for row in await inviting(self._ledger) if self._reader.name in invitees(row)]
        if not rows:
            return []
        marks = select(_MARKS.c.message_id).where(
            self._own_marks, _MARKS.c.message_id.in_(map(invitation_id, rows))
        )
        read = set(await self._ledger.find(marks))
        return [(row, invitation_id(row) in read) for row in sorted(rows, key=_place)]


def _delivered_to(reader: ParticipantRow) -> ColumnElement[bool]:
    wants, message = Subscription.model_validate_json(reader.subscription), MESSAGES.c
    broadcast = [message.from_session != reader.session_id]
    if wants.priorities:
        broadcast.append(message.priority.in_(wants.priorities))
    if wants.message_types and EVERYONE not in wants.message_types:
        broadcast.append(message.type.in_(wants.message_types))
    return and_(
        message.to_session.in_((EVERYONE, reader.session_id)),
        message.seq > reader.since,
        message.content.is_not(None),
        or_(message.to_session != EVERYONE, and_(*broadcast)),
    )


def _place(row: MeetingRow) -> str:
    return f"{row.created_at}-{row.id}"


def _parse(cursor: str | None) -> tuple[str | None, int]:
    """Where a page starts among the invitations, unless it is past them, and among the messages."""
    if cursor is None:
        return "", 0
    if not (found := _CURSOR.fullmatch(cursor)):
        raise BadInput("cursor: give the nextCursor of an earlier page, or none.")
    return found["meeting"], int(found["seq"] or 0)
