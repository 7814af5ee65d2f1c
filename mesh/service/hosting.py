"""Hosting a meeting in this process: its driver, its memory's lease, and any jurors seated here."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext, suppress

from agents.juror import Juror
from agents.scoring import score_speeches
from curation.decisions.plan import plan_of
from curation.kinds.kind import Progress
from meetings.driver import drive
from meetings.leases import Busy
from mesh.runtime import Runtime
from mesh.service.seating import take_seat
from protocols.errors import BadInput, Refusal
from protocols.events import Adjourn
from protocols.state import MeetingState

log = logging.getLogger(__name__)

_LAST_SCORES_SECONDS = 10
_SEAT_RETRY_SECONDS = 1.0


async def host(
    runtime: Runtime,
    meeting_id: str,
    jurors: Sequence[Juror] = (),
    *,
    resume: bool = False,
    withhold: bool = False,
    progress: Progress | None = None,
    memory_held: bool = False,
) -> MeetingState:
    """See a meeting through to its signed record.

    It writes to the memory only if its signed spec says so, and with `withhold` not even then.
    A curation meeting holds its memory from this call on, so call it once the meeting is due.
    Raises Busy if another process has the meeting or its memory, and Unavailable if a service is
    down. Either way nothing is lost, and calling again carries on.
    """
    clerk, curator = runtime.clerk, runtime.curator
    state = await clerk.state(meeting_id)
    plan = plan_of(state)
    curating = state.spec.memory is not None
    writes = (state.spec.apply or not curating) and not withhold
    # One that ended before it had a docket has nothing to write, so it need not queue.
    never_sat = bool(state.outcome) and not state.docket_closed
    seats: list[asyncio.Task[None]] = []
    scoring: list[asyncio.Task[None]] = []

    def memory(needed: bool) -> AbstractAsyncContextManager[object]:
        if plan and needed and not memory_held:
            return curator.hold(plan, writes=writes)
        return nullcontext()

    async def take_seats(meeting_id: str) -> None:
        scoring.append(
            asyncio.create_task(score_speeches(clerk, meeting_id, curator.embedder.embed))
        )
        for juror in jurors:
            seats.append(seat := asyncio.create_task(_stay_seated(runtime, meeting_id, juror)))
            seat.add_done_callback(_report)

    async def lodge(meeting_id: str) -> None:
        try:
            joined = (await clerk.state(meeting_id)).joined.values()
            readers = any(seat.reads for seat in (*joined, *(juror.seat for juror in jurors)))
            await curator.lodge(meeting_id, progress, readers=readers)
        except BadInput as error:
            await cancel(runtime, meeting_id, f"The memory could not be read. {error}")
        except Refusal as refusal:
            # It may have been cancelled, or run out of time, while the memory was being read.
            if refusal.rule != "meeting-over":
                raise

    async def close(meeting_id: str) -> None:
        if plan:
            async with memory(not curating):
                await curator.close(meeting_id, apply=writes)
        await asyncio.wait(scoring, timeout=_LAST_SCORES_SECONDS)

    try:
        async with memory(curating and not never_sat):
            return await drive(
                clerk,
                meeting_id,
                begin=take_seats,
                lodge=lodge,
                examiner=curator,
                close=close,
                resume=resume,
            )
    finally:
        for task in (*seats, *scoring):
            task.cancel()
        await asyncio.gather(*seats, *scoring, return_exceptions=True)


async def cancel(runtime: Runtime, meeting_id: str, reason: str) -> None:
    """End a meeting early, if it has not ended. Ballots already cast are revealed and counted."""
    with suppress(Refusal):
        await runtime.clerk.submit(meeting_id, None, Adjourn(outcome="cancelled", reason=reason))


async def _stay_seated(runtime: Runtime, meeting_id: str, juror: Juror) -> None:
    """Sit, or while another process has this seat, wait to take it over."""
    while True:
        with suppress(Busy):
            return await take_seat(runtime, meeting_id, juror)
        await asyncio.sleep(_SEAT_RETRY_SECONDS)


def _report(seat: asyncio.Task[None]) -> None:
    if not seat.cancelled() and (error := seat.exception()):
        log.error("a juror stopped", exc_info=error)
