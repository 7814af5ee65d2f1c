"""Calling the meetings that schedules ask for. Any number of schedulers may share a ledger."""

import asyncio
import logging
from contextlib import suppress
from functools import partial
from typing import NoReturn

from meetings.appending import Conflict
from meetings.clerk import new_meeting_id
from meetings.leases import Busy, held, lease
from meetings.ledger import Ledger
from meetings.schedules import RunRow, ScheduleRow, Schedules, claim, next_run
from mesh.runtime import Runtime
from mesh.service.convening import convene
from mesh.service.scheduled_meeting import next_meeting, schedule_report
from mesh.service.webhook import failed_run
from mesh.tasks import KeyedTasks, alongside, repeat
from mesh.views.schedules import ScheduleList, ScheduleStatus
from protocols.errors import MeshError, NotFound, Refusal

log = logging.getLogger(__name__)

ORIGIN = "schedule"
POLL_SECONDS = 1.0

_BEACON = "scheduler"


async def keep_schedules(runtime: Runtime) -> NoReturn:
    schedules, tasks = Schedules(runtime.ledger), KeyedTasks()

    async def sweep() -> None:
        # Each in a task of its own, so that one slow memory makes no other schedule late.
        for row in await schedules.due(runtime.clerk.clock()):
            tasks.start(row.id, f"Schedule {row.name}", partial(run_if_due, runtime, row))

    beacon = repeat("Announcing the scheduler", partial(_show_alive, runtime.ledger), POLL_SECONDS)
    try:
        async with alongside(beacon):
            await repeat("Looking for due schedules", sweep, POLL_SECONDS)
    finally:
        await tasks.stop()


async def _show_alive(ledger: Ledger) -> None:
    """Hold a lease that tells commands that a scheduler is running. It grants nothing."""
    with suppress(Busy):
        async with lease(ledger, _BEACON):
            await asyncio.Event().wait()


async def scheduler_running(ledger: Ledger) -> bool:
    return _BEACON in await held(ledger)


async def overview(runtime: Runtime) -> ScheduleList:
    schedules = Schedules(runtime.ledger)
    return ScheduleList(
        schedules=[await schedule_report(schedules, row) for row in await schedules.all()],
        scheduler_running=await scheduler_running(runtime.ledger),
    )


async def status(runtime: Runtime, row: ScheduleRow) -> ScheduleStatus:
    """A schedule, and whether anything is there to run it."""
    report = await schedule_report(Schedules(runtime.ledger), row)
    return ScheduleStatus(**dict(report), scheduler_running=await scheduler_running(runtime.ledger))


async def run_if_due(runtime: Runtime, schedule: ScheduleRow) -> None:
    """Start a due run, unless the last is under way: then it stays due until that closes."""
    if not await Schedules(runtime.ledger).under_way(schedule):
        with suppress(Conflict):
            await _start(runtime, schedule, by_hand=False)


async def run_now(runtime: Runtime, schedule: ScheduleRow, keyed_id: str | None = None) -> str:
    """An extra run, paused or not, which leaves the next due time alone. Returns its meeting.

    With `keyed_id` the meeting takes that id, and a retry finds it.
    """
    if keyed_id:
        with suppress(NotFound):
            if (await runtime.clerk.state(keyed_id)).charter.plan.get("schedule") != schedule.name:
                raise Refusal("idempotency", "That key was used for a different meeting")
            return keyed_id
    if meeting_id := await Schedules(runtime.ledger).under_way(schedule):
        raise Refusal("overlap", f"{schedule.name} is still running, as meeting {meeting_id}")
    try:
        run = await _start(runtime, schedule, by_hand=True, meeting_id=keyed_id)
    except Conflict:
        raise Refusal("overlap", f"{schedule.name} has just been started elsewhere") from None
    if run.meeting_id is None:
        raise MeshError(f"{schedule.name} could not run. {run.error}")
    return run.meeting_id


async def _start(
    runtime: Runtime, schedule: ScheduleRow, *, by_hand: bool, meeting_id: str | None = None
) -> RunRow:
    schedules = Schedules(runtime.ledger)
    try:
        draft = await next_meeting(runtime, schedule, by_hand=by_hand)
    except Exception as error:
        run = next_run(schedule, runtime.clerk.clock(), by_hand=by_hand)
        expected = isinstance(error, MeshError)
        run.error = str(error) if expected else "The scheduler's log has the error."
        notice = failed_run(runtime.settings, schedule, run)
        await schedules.commit([*claim(schedule, run), *notice])
        cause = None if expected else error
        log.error("Schedule %s could not run. %s", schedule.name, run.error, exc_info=cause)
        return run
    # Opening the memory took time, in which the schedule may have been paused or removed.
    now = runtime.clerk.clock()
    if not by_hand and all(row.id != schedule.id for row in await schedules.due(now)):
        raise Conflict
    run = next_run(schedule, now, by_hand=by_hand)
    run.meeting_id = meeting_id or new_meeting_id()
    await convene(
        runtime,
        draft,
        convener=schedule.created_by,
        schedule=schedule.name,
        origin=ORIGIN,
        meeting_id=run.meeting_id,
        writes=claim(schedule, run),
    )
    log.info("Schedule %s called meeting %s", schedule.name, run.meeting_id)
    return run
