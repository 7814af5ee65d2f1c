"""Driving one meeting: keeping its deadlines, and seeing it through to a signed record."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime

from sqlalchemy import update
from sqlmodel import col, select

from meetings.clerk import Clerk
from meetings.leases import lease
from meetings.ledger import MEETINGS, Ledger
from meetings.tables import MeetingRow
from protocols.errors import Refusal
from protocols.events import Note, Resume
from protocols.state import MeetingState

Action = Callable[[str], Awaitable[None]]
"""Work on the meeting with this id. It is called again after a crash, so it must be idempotent."""


class RecordClosed(Note):
    type = "record_closed"


def meeting_lease(meeting_id: str) -> str:
    return f"meeting {meeting_id}"


async def drive(
    clerk: Clerk,
    meeting_id: str,
    *,
    begin: Action | None = None,
    lodge: Action | None = None,
    close: Action | None = None,
    resume: bool = False,
) -> MeetingState:
    """Run a meeting to its end under its lease, or raise Busy.

    `begin` runs once deadlines are re-armed, `lodge` supplies the docket of a curation meeting,
    and `close` acts on the result.
    """
    async with lease(clerk.ledger, meeting_lease(meeting_id)):
        state = await clerk.state(meeting_id)
        if resume and not state.outcome:
            with suppress(Refusal):  # It ended just now.
                await clerk.submit(meeting_id, None, Resume())
        if begin:
            await begin(meeting_id)
        await _keep_time(clerk, meeting_id, lodge)
        if await unclosed(clerk.ledger, meeting_id):
            if close:
                await close(meeting_id)
            closed = update(MEETINGS).where(MEETINGS.c.id == meeting_id).values(closed=True)
            await clerk.extend(meeting_id, None, RecordClosed(), writes=[closed])
        return await clerk.state(meeting_id, fresh=False)


async def _keep_time(clerk: Clerk, meeting_id: str, lodge: Action | None) -> None:
    def next_due(state: MeetingState) -> datetime | None:
        if lodge and not (state.docket_closed or state.outcome):
            return state.starts_at
        return state.deadline()

    def sooner(state: MeetingState) -> bool:
        moved = next_due(state)
        return moved is None or due is None or moved < due

    state = await clerk.state(meeting_id, fresh=False)
    while due := next_due(state):
        if (seconds := (due - clerk.clock()).total_seconds()) > 0:
            state = await clerk.until(meeting_id, sooner, seconds)
            continue
        if lodge and not state.docket_closed:
            await lodge(meeting_id)
        await clerk.submit(meeting_id, None)
        state = await clerk.state(meeting_id, fresh=False)


async def unclosed(ledger: Ledger, meeting_id: str | None = None) -> list[MeetingRow]:
    """The meetings that still need a driver, oldest first."""
    query = select(MeetingRow).where(col(MeetingRow.closed).is_(False))
    if meeting_id:
        query = query.where(MeetingRow.id == meeting_id)
    return await ledger.find(query.order_by(MeetingRow.created_at))
