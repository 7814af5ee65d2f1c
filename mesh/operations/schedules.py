"""Meetings that recur."""

from typing import Annotated

from pydantic import Field, field_validator

from meetings.cron import Cron, Zone
from meetings.schedules import Schedules, Timing
from mesh.operations.registry import Nothing, Request, operation
from mesh.service.curated import located
from mesh.service.request import MeetingRequest, NewMeeting, given
from mesh.service.scheduled_meeting import add_schedule, schedule_report
from mesh.service.scheduler import overview, run_now, status
from mesh.views.schedules import (
    Schedule,
    ScheduleHistory,
    ScheduleList,
    ScheduleRemoved,
    ScheduleRun,
    ScheduleStarted,
    ScheduleStatus,
)
from protocols.errors import BadInput, NotFound
from protocols.limits import MAX_AGENDA, MAX_NAME, Name, Text, Title
from protocols.model import Model
from protocols.spec import AgendaItem

_RUNS_SHOWN = 50


class NewSchedule(NewMeeting):
    cron: Cron = Field(description='Five fields, such as "0 3 * * MON", or @daily, @weekly.')
    timezone: Zone = Field(default="UTC", description="An IANA name, such as Europe/Lisbon.")
    name: Name | None = Field(default=None, description="Default: the title.")
    title: Title = "Scheduled jury"
    purpose: Text = "Keep the memory in order, and lose no true fact."
    agenda: Annotated[tuple[AgendaItem, ...], Field(max_length=MAX_AGENDA)] = ()

    @field_validator("starts_at")
    @classmethod
    def _no_start(cls, value: object) -> None:
        if value is not None:
            raise ValueError("a schedule's meetings start when its cron line says")


class OfSchedule(Model):
    name: Name


@operation(role="admin", tool="mesh_schedule_meeting", route="POST /schedules")
async def schedule_meeting(request: Request, arguments: NewSchedule) -> ScheduleStatus:
    """Call a meeting again and again, at the times of a cron line. `budget` is for each run.

    The other arguments are those of mesh_create_meeting. With no `agenda`, the jury curates
    `memory`, or the default memory. For one meeting at a later time, use that tool's `startsAt`.
    """
    runtime = request.runtime
    name = arguments.name or arguments.title[:MAX_NAME].replace("/", " ")
    when = Timing(name=name, cron=arguments.cron, timezone=arguments.timezone)
    meeting = {"title": name, "purpose": arguments.purpose} | {
        field: value
        for field, value in given(arguments).items()
        if field in NewMeeting.model_fields
    }
    asked = await located(runtime, request.caller, MeetingRequest(**meeting))
    if not (arguments.agenda or asked.source):
        try:
            asked = asked.but(memory=runtime.settings.memory(arguments.memory)[0])
        except NotFound as error:
            raise BadInput(str(error)) from None
    row = await add_schedule(runtime, when, asked, request.caller.name)
    return await status(runtime, row)


@operation(role="viewer", tool="mesh_list_schedules", route="GET /schedules")
async def list_schedules(request: Request, arguments: Nothing) -> ScheduleList:
    """List the schedules, each with its next due time and how its last run went."""
    return await overview(request.runtime)


@operation(role="viewer", route="GET /schedules/{name}")
async def get_schedule(request: Request, arguments: OfSchedule) -> ScheduleHistory:
    """Read a schedule with its latest runs."""
    schedules = Schedules(request.runtime.ledger)
    row = await schedules.named(arguments.name)
    runs = [ScheduleRun(**run) for run in await schedules.runs(row, _RUNS_SHOWN)]
    return ScheduleHistory(**dict(await schedule_report(schedules, row)), runs=runs)


@operation(role="admin", tool="mesh_pause_schedule", route="POST /schedules/{name}/pause")
async def pause_schedule(request: Request, arguments: OfSchedule) -> Schedule:
    """Stop a schedule from calling meetings until it is resumed."""
    schedules = Schedules(request.runtime.ledger)
    return await schedule_report(schedules, await schedules.pause(arguments.name))


@operation(role="admin", tool="mesh_resume_schedule", route="POST /schedules/{name}/resume")
async def resume_schedule(request: Request, arguments: OfSchedule) -> Schedule:
    """Start a paused schedule again, from its next due time."""
    schedules = Schedules(request.runtime.ledger)
    row = await schedules.resume(arguments.name, request.runtime.clerk.clock())
    return await schedule_report(schedules, row)


@operation(role="admin", tool="mesh_run_schedule", route="POST /schedules/{name}/run", keyed=True)
async def run_schedule(request: Request, arguments: OfSchedule) -> ScheduleStarted:
    """Call a schedule's meeting now, as an extra run. Follow it with mesh_get_meeting."""
    row = await Schedules(request.runtime.ledger).named(arguments.name)
    meeting_id = await run_now(request.runtime, row, request.keyed_meeting_id)
    return ScheduleStarted(name=row.name, meeting_id=meeting_id)


@operation(role="admin", tool="mesh_remove_schedule", route="DELETE /schedules/{name}")
async def remove_schedule(request: Request, arguments: OfSchedule) -> ScheduleRemoved:
    """Delete a schedule. The records of its meetings stay."""
    row = await Schedules(request.runtime.ledger).remove(arguments.name)
    return ScheduleRemoved(name=row.name, removed=True)
