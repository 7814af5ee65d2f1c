"""Driving one meeting: keeping its deadlines, and seeing it through to a signed record."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime
from typing import Protocol

from sqlalchemy import update
from sqlmodel import col, select

from meetings.clerk import Clerk
from meetings.leases import lease
from meetings.ledger import MEETINGS, Ledger
from meetings.tables import MeetingRow
from protocols.errors import BadInput, Refusal
from protocols.events import Adjourn, LodgeReading, Note, OpenReadings, Resume, SettleAmendment
from protocols.motions import Motion
from protocols.readings import Reading
from protocols.state import MeetingState

log = logging.getLogger(__name__)

Action = Callable[[str], Awaitable[None]]
"""Work on the meeting with this id. It is called again after a crash, so it must be idempotent."""


class Examiner(Protocol):
    """What knows the memory, and so can supply all that a meeting which reads it waits for."""

    async def readings(self, meeting_id: str) -> list[Reading]:
        """The readings that are due."""

    async def move(self, meeting_id: str) -> None:
        """Lodge the motions made from the revealed findings, and close the docket."""

    async def amend(self, meeting_id: str, motion_id: str) -> Motion:
        """The motion as its finder has amended it. Raises BadInput if that is not allowed."""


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
    examiner: Examiner | None = None,
    close: Action | None = None,
    resume: bool = False,
) -> MeetingState:
    """Run a meeting to its end under its lease, or raise Busy.

    `begin` runs once deadlines are re-armed, `lodge` supplies the docket of a curation meeting,
    `examiner` serves jurors who read its memory, and `close` acts on the result.
    """
    async with lease(clerk.ledger, meeting_lease(meeting_id)):
        state = await clerk.state(meeting_id)
        closed = update(MEETINGS).where(MEETINGS.c.id == meeting_id).values(closed=True)
        if state.outcome and await _has_closed(clerk, meeting_id):
            if await clerk.ledger.execute(closed.where(~MEETINGS.c.closed)):
                log.warning(
                    "The list of meetings was edited to reopen %s, and is mended.", meeting_id
                )
            return state
        if resume and not state.outcome:
            with suppress(Refusal):  # It ended just now.
                await clerk.submit(meeting_id, None, Resume())
        if begin:
            await begin(meeting_id)
        await _keep_time(clerk, meeting_id, lodge, examiner)
        if await unclosed(clerk.ledger, meeting_id):
            if close:
                await close(meeting_id)
            await clerk.extend(meeting_id, None, RecordClosed(), writes=[closed])
        return await clerk.state(meeting_id, fresh=False)


async def _has_closed(clerk: Clerk, meeting_id: str) -> bool:
    """By the chain: closing writes and signs, so the list of meetings cannot call for it again."""
    _, events = await clerk.verified(meeting_id)
    return any(each.type == RecordClosed.type for each in events)


async def _keep_time(
    clerk: Clerk, meeting_id: str, lodge: Action | None, examiner: Examiner | None
) -> None:
    def next_due(state: MeetingState) -> datetime | None:
        if examiner and state.awaits_driver:
            return state.created_at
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
        elif examiner and state.awaits_driver:
            await _serve(clerk, meeting_id, state, examiner)
        await clerk.submit(meeting_id, None)
        state = await clerk.state(meeting_id, fresh=False)


async def _serve(clerk: Clerk, meeting_id: str, state: MeetingState, examiner: Examiner) -> None:
    """Supply the amendment, readings or motions for which the meeting waits."""
    try:
        if state.amending:
            await clerk.submit(meeting_id, None, await _settled(examiner, meeting_id, state))
        elif state.reading_stage == "called":
            lodged = [LodgeReading(reading=each) for each in await examiner.readings(meeting_id)]
            await clerk.submit(meeting_id, None, *lodged, OpenReadings())
        else:
            await examiner.move(meeting_id)
    except BadInput as error:
        ending = Adjourn(outcome="cancelled", reason=f"The memory could not be read. {error}")
        with suppress(Refusal):
            await clerk.submit(meeting_id, None, ending)
    except Refusal as refusal:
        if refusal.rule != "meeting-over":  # It may have been cancelled meanwhile.
            raise


async def _settled(examiner: Examiner, meeting_id: str, state: MeetingState) -> SettleAmendment:
    motion_id = state.amending[0]
    try:
        motion = await examiner.amend(meeting_id, motion_id)
    except BadInput as error:
        return SettleAmendment(motion_id=motion_id, cause=str(error))
    return SettleAmendment(motion_id=motion_id, motion=motion)


async def unclosed(ledger: Ledger, meeting_id: str | None = None) -> list[MeetingRow]:
    """The meetings that still need a driver, oldest first."""
    query = select(MeetingRow).where(col(MeetingRow.closed).is_(False))
    if meeting_id:
        query = query.where(MeetingRow.id == meeting_id)
    return await ledger.find(query.order_by(MeetingRow.created_at))
