"""Holding a meeting while its caller waits, as commands and the Python API do."""

import asyncio
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext, suppress

from agents.juror import Juror
from curation.decisions.moves import former_address
from curation.decisions.plan import Plan, plan_of
from curation.kinds.kind import Progress
from curation.panel.juror import download_models
from meetings.clerk import Clerk
from meetings.driver import meeting_lease, unclosed
from meetings.leases import Busy, held
from mesh.access.callers import person
from mesh.network.invitations import CLI_ORIGIN
from mesh.runtime import Runtime
from mesh.service.convening import Draft, convene, draw_up
from mesh.service.hosting import cancel, host
from mesh.service.request import MeetingRequest
from mesh.service.seating import invited_jurors
from protocols.spec import MeetingSpec

_RETRY_SECONDS = 1.0


class Observer:
    """Is told how the work goes. This one shows nothing; the command line's draws it."""

    def drawn_up(self, draft: Draft) -> None:
        """The request has passed its checks."""

    def may_have_moved(self, old: str, new: str) -> None:
        """The memory has no history, and looks like one that is no longer at its address."""

    def resuming(self, meeting_id: str) -> None:
        """An interrupted meeting carries on, in place of a new one."""

    def watch(self, clerk: Clerk, meeting_id: str) -> AbstractAsyncContextManager[Progress]:
        """Show the meeting for as long as the block runs."""
        return nullcontext(lambda step, done, total: None)


async def hold(
    runtime: Runtime, request: MeetingRequest, observer: Observer, own: Sequence[Juror] = ()
) -> str:
    """Hold a curation meeting, or resume the same one if it was interrupted. Returns its id.

    `own` are invited jurors that the caller has built itself.
    """
    draft = await draw_up(runtime, request, [juror.name for juror in own])
    if draft.plan is None:
        raise ValueError("Only a curation is held in the foreground.")
    async with runtime.curator.hold(draft.plan, writes=request.apply) as memory:
        await memory.snapshot()  # A broken memory is reported before there is a meeting.
        observer.drawn_up(draft)
        if former := await former_address(memory):
            observer.may_have_moved(former, memory.address)
        jurors = [*own, *(runtime.juror(*seat) for seat in draft.jury.items())]
        await download_models(jurors)
        if interrupted := await _interrupted(runtime, draft.plan, draft.spec):
            observer.resuming(interrupted)
        meeting_id = interrupted or await convene(runtime, draft, origin=CLI_ORIGIN)
        async with observer.watch(runtime.clerk, meeting_id) as progress:
            state = await host(
                runtime,
                meeting_id,
                jurors,
                resume=bool(interrupted),
                withhold=not request.apply,
                progress=progress,
                memory_held=True,
            )
    if request.apply and not state.spec.apply and state.outcome in ("completed", "budget"):
        # It was signed as a dry run, so the record must show who asked for the writes.
        await runtime.curator.apply(meeting_id, person())
    await _announce(runtime, meeting_id)
    return meeting_id


async def stand_in(runtime: Runtime, meeting_id: str, observer: Observer, *, resume: bool) -> None:
    """Host and seat a meeting that was called for a server, when none is running."""
    jury = await invited_jurors(runtime, meeting_id, await runtime.roster())
    jurors = [runtime.juror(*seat) for seat in jury.items()]
    await download_models(jurors)
    async with observer.watch(runtime.clerk, meeting_id) as progress:
        while True:
            # Another meeting may have the memory, or a server may just have taken this one.
            with suppress(Busy):
                await host(runtime, meeting_id, jurors, resume=resume, progress=progress)
                break
            progress("Waiting for another process", 0, 0)
            await asyncio.sleep(_RETRY_SECONDS)
    await _announce(runtime, meeting_id)


async def _interrupted(runtime: Runtime, plan: Plan, spec: MeetingSpec) -> str | None:
    """Find the meeting to resume. One with other choices is closed, and keeps its verdicts."""
    found, sitting = None, await held(runtime.ledger)
    for row in await unclosed(runtime.ledger):
        if row.origin != CLI_ORIGIN or meeting_lease(row.id) in sitting:
            continue
        state = await runtime.clerk.state(row.id)
        earlier = plan_of(state)
        if earlier is None or earlier.address != plan.address:
            continue
        # A price is nobody's choice, and release 0.1 kept none.
        alike = earlier.model_copy(update={"source": plan.source, "reading_usd": plan.reading_usd})
        same = alike == plan and all(
            getattr(state.spec, field) == getattr(spec, field)
            for field in ("invited_participants", "required_for_quorum", "voting", "budget")
        )
        if same and state.outcome in (None, "completed") and not found:
            found = row.id
        else:
            await cancel(runtime, row.id, "It was interrupted, and run again with other choices.")
            await host(runtime, row.id, withhold=True, memory_held=True)
    return found


async def _announce(runtime: Runtime, meeting_id: str) -> None:
    if runtime.settings.file.webhook:
        from mesh.service.webhook import announce  # Only then is an HTTP client loaded.

        await announce(runtime, meeting_id)
