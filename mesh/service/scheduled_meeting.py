"""The terms of a schedule: the meeting that it calls each time. They hold no secret."""

import asyncio
from typing import Self

from pydantic import ValidationError

from curation.panel import missing_extra
from curation.stores import MemorySource
from meetings.cron import in_words
from meetings.schedules import ScheduleRow, Schedules
from mesh.jury.selection import INSTALL_LOCAL, Jury, choose_jury, is_local, standing_jury
from mesh.operations.meetings import NewMeeting, draw_up
from mesh.runtime import Runtime
from mesh.service.convening import CurationRequest, curation_spec, make_plan
from mesh.service.memories import opened
from mesh.settings import Settings
from mesh.validation import describe
from protocols.errors import BadInput
from protocols.model import Json, Model
from protocols.spec import MeetingSpec

Call = tuple[MeetingSpec, Json]
"""A meeting's spec and plan."""


class Curation(Model):
    """From the command line. The scheduler may have other settings, so nothing rests on a name."""

    memory: str
    source: MemorySource
    jurors: Jury | None
    """None for whichever jury stands when the time comes."""
    request: CurationRequest

    async def draw_up(self, runtime: Runtime) -> Call:
        settings = runtime.settings
        standing = standing_jury(settings)
        # A server seats a name that it knows from its own settings.
        jury = {name: standing.get(name, each) for name, each in (self.jurors or standing).items()}
        if any(map(is_local, jury.values())) and missing_extra():
            raise BadInput(f"The local panel is not installed. Run {INSTALL_LOCAL}.")
        await self.check_memory()
        plan = await make_plan(settings, self.source, tuple(jury), jury, self.request)
        guests = {name: profile.to_json() for name, profile in (self.jurors or {}).items()}
        spec = curation_spec(settings, self.memory, tuple(jury), self.request)
        return spec, {"curation": plan.to_json(), "jurors": guests}

    async def check_memory(self) -> None:
        async with opened(self.source) as store:
            await asyncio.to_thread(store.read)


class Terms(Model):
    budget: float
    """USD for each run."""
    curation: Curation | None = None
    meeting: Json = {}
    """From the network: the arguments of `mesh_create_meeting`, resolved anew for each run."""

    @classmethod
    def of(cls, schedule: ScheduleRow) -> Self:
        return cls.model_validate_json(schedule.terms)

    async def draw_up(self, runtime: Runtime) -> Call:
        if self.curation:
            return await self.curation.draw_up(runtime)
        try:
            spec, plan = await draw_up(runtime, NewMeeting.model_validate(self.meeting))
        except ValidationError as error:  # The settings may have changed since it was added.
            raise BadInput(describe(error)) from None
        return spec, {"curation": plan.to_json()} if plan else {}


async def curation_terms(
    settings: Settings, source_text: str, choice: str | None, request: CurationRequest
) -> Terms:
    """From the flags of `mesh schedule add`, checked now rather than on the night."""
    memory, source = settings.source(source_text)
    jurors = None if choice is None else choose_jury(settings, choice)
    spec = curation_spec(settings, memory, tuple(jurors or standing_jury(settings)), request)
    request = request.model_copy(update={"budget": spec.budget.usd})
    curation = Curation(memory=memory, source=source, jurors=jurors, request=request)
    await curation.check_memory()
    return Terms(budget=spec.budget.usd, curation=curation)


async def schedule_report(schedules: Schedules, row: ScheduleRow) -> Json:
    """A schedule as the command line and the service show it."""
    terms = Terms.of(row)
    curation, meeting = terms.curation, terms.meeting
    jurors = list(curation.jurors or ()) if curation else meeting.get("invitedParticipants")
    return {
        "name": row.name,
        "cron": row.cron,
        "timezone": row.timezone,
        "explanation": in_words(row.cron),
        "title": meeting.get("title"),
        "memory": curation.memory if curation else meeting.get("memory"),
        "jurors": jurors or None,
        "apply": curation.request.apply if curation else meeting.get("apply", False),
        "budget": terms.budget,
        "createdBy": row.created_by,
        "paused": row.paused,
        "nextAt": None if row.paused else row.next_at,
        "lastRun": next(iter(await schedules.runs(row, 1)), None),
    }
