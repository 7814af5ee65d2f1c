"""A schedule's meeting, called from the command line."""

import asyncio
from contextlib import AsyncExitStack, suppress

from agents.juror import Juror
from agents.llm.profile import JurorProfile
from curation.panel.juror import LocalJuror
from meetings.leases import Busy, lease
from meetings.schedules import Schedules
from mesh.cli.live import LiveMeeting
from mesh.cli.shell import err
from mesh.cli.watch import follow
from mesh.escaping import one_line
from mesh.jury.roster import roster
from mesh.runtime import Runtime
from mesh.service.hosting import host
from mesh.service.scheduler import run_now, scheduler_running
from mesh.service.seating import seat_lease
from mesh.service.webhook import announce
from protocols.state import MeetingState

_RETRY_SECONDS = 1.0


async def hold_extra_run(runtime: Runtime, name: str) -> str:
    """With no server, this also sees through a run that was interrupted."""
    schedules = Schedules(runtime.ledger)
    schedule = await schedules.named(name)
    served = await scheduler_running(runtime.ledger)
    interrupted = None if served else await schedules.under_way(schedule)
    meeting_id = interrupted or await run_now(runtime, schedule)
    state = await runtime.clerk.state(meeting_id)
    jury = ", ".join(state.spec.invited_participants)
    err.print(one_line(f"Jury: {jury}. Budget: {state.spec.budget.usd:g} USD."), soft_wrap=True)
    if served:
        await follow(runtime, meeting_id, err)
        return meeting_id
    async with AsyncExitStack() as seats:
        jurors = await _take_seats(runtime, meeting_id, state, seats)
        async with LiveMeeting(runtime.clerk, meeting_id, err) as live:
            while True:
                # Another meeting may have the memory, or a server may just have taken this one.
                with suppress(Busy):
                    resume = bool(interrupted)
                    await host(runtime, meeting_id, jurors, resume=resume, progress=live.progress)
                    break
                live.progress("Waiting for another process", 0, 0)
                await asyncio.sleep(_RETRY_SECONDS)
    await announce(runtime, meeting_id)
    return meeting_id


async def _take_seats(
    runtime: Runtime, meeting_id: str, state: MeetingState, seats: AsyncExitStack
) -> list[Juror]:
    """The invited jurors that can be run here, and that no worker has seated already."""
    guests = state.charter.plan.get("jurors", {})
    known = {name: JurorProfile.model_validate(profile) for name, profile in guests.items()}
    known |= await roster(runtime)
    jurors = []
    for name in filter(known.__contains__, state.spec.invited_participants):
        with suppress(Busy):
            await seats.enter_async_context(lease(runtime.ledger, seat_lease(meeting_id, name)))
            jurors.append(juror := runtime.juror(name, known[name]))
            if isinstance(juror, LocalJuror):
                await juror.load()
    return jurors
