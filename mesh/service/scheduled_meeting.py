"""The meeting that a schedule calls each time: how it is stored, added and shown."""

from typing import Self

from pydantic import ValidationError, model_validator

from curation.decisions.open_memory import open_memory
from curation.stores import MemorySource
from meetings.cron import in_words
from meetings.schedules import ScheduleRow, Schedules, Timing
from mesh.runtime import Runtime
from mesh.service.convening import Draft, draw_up, spec_for
from mesh.service.request import MeetingRequest
from mesh.validation import describe
from mesh.views.schedules import Schedule, ScheduleRun
from protocols.errors import BadInput
from protocols.model import Json, Model


class ScheduledMeeting(Model):
    """It is kept in the ledger, so it holds no secret."""

    budget: float
    """USD for each run."""
    meeting: Json
    """A `MeetingRequest`, checked and completed from the settings anew for each run."""

    @classmethod
    def of(cls, schedule: ScheduleRow) -> Self:
        return cls.model_validate_json(schedule.terms)

    @model_validator(mode="before")
    @classmethod
    def _from_release_0_1(cls, stored: Json) -> Json:
        """Release 0.1 kept a schedule from the command line apart, under `curation`."""
        stored = dict(stored)
        if old := stored.pop("curation", None):
            jurors = old["jurors"] or {}
            stored["meeting"] = old["request"] | {
                "memory": old["memory"],
                "source": old["source"],
                "jurors": jurors,
                "invitedParticipants": list(jurors) or None,
            }
        return stored

    async def draw_up(self, runtime: Runtime) -> Draft:
        try:
            request = MeetingRequest.model_validate(self.meeting)
        except ValidationError as error:
            raise BadInput(describe(error)) from None
        if request.source:
            await _check_readable(runtime, request.source)
        # A server seats a name that it knows from its own settings.
        known = await runtime.roster()
        jurors = {name: known.get(name, profile) for name, profile in request.jurors.items()}
        return await draw_up(runtime, request.but(jurors=jurors))


async def add_schedule(
    runtime: Runtime, when: Timing, request: MeetingRequest, by: str | None
) -> ScheduleRow:
    """Store a schedule, having checked now what would otherwise fail on the night."""
    budget = spec_for(runtime.settings, request).budget
    if request.source:
        # The server that runs it may have other jurors and another key than this command.
        await _check_readable(runtime, request.source)
    else:
        await draw_up(runtime, request)
    meeting = request.model_dump(mode="json", exclude_unset=True) | {"budget": budget.to_json()}
    stored = ScheduledMeeting(budget=budget.usd, meeting=meeting).to_json()
    return await Schedules(runtime.ledger).add(when, stored, by, runtime.clerk.clock())


async def _check_readable(runtime: Runtime, source: MemorySource) -> None:
    async with open_memory(runtime.ledger, source) as memory:
        await memory.snapshot()


async def schedule_report(schedules: Schedules, row: ScheduleRow) -> Schedule:
    scheduled = ScheduledMeeting.of(row)
    return Schedule(
        name=row.name,
        cron=row.cron,
        timezone=row.timezone,
        explanation=in_words(row.cron),
        title=scheduled.meeting.get("title"),
        memory=scheduled.meeting.get("memory"),
        jurors=scheduled.meeting.get("invitedParticipants"),
        apply=scheduled.meeting.get("apply", False),
        budget=scheduled.budget,
        created_by=row.created_by,
        paused=row.paused,
        next_at=None if row.paused else row.next_at,
        last_run=next((ScheduleRun(**run) for run in await schedules.runs(row, 1)), None),
    )
