"""The meeting that a schedule calls each time: how it is stored, added and shown."""

from typing import Self

from pydantic import ValidationError, model_validator

from curation.decisions.open_memory import open_memory
from curation.decisions.plan import plan_of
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

_REMEDY = "Run the server with the settings that it was made with, or add the schedule again."


class ScheduledMeeting(Model):
    """It is kept in the ledger, so it holds no secret."""

    budget: float
    """USD for each run."""
    meeting: Json
    """A `MeetingRequest`, checked and completed from the settings anew for each run."""
    jury: dict[str, str | None] | None = None
    """Each juror's model, or None for an outside juror. Release 0.1 did not keep it."""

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
        """The meeting, with the jury that it was scheduled with, or an error that says why not."""
        try:
            request = MeetingRequest.model_validate(self.meeting)
        except ValidationError as error:
            raise BadInput(describe(error)) from None
        if request.source:
            await _check_readable(runtime, request.source)
        # A server seats a name that it knows from its own settings.
        known = await runtime.roster()
        jurors = {name: known.get(name, profile) for name, profile in request.jurors.items()}
        meant = self.jury or {name: profile.model for name, profile in request.jurors.items()}
        for name, model in meant.items():
            here = known.get(name) or jurors.get(name)
            if model != (here and here.model):
                raise BadInput(
                    f"Its juror {name} was {model or 'an outside agent'} when it was added, and "
                    f"here {f'is {here.model}' if here else 'is not in the settings'}. {_REMEDY}"
                )
        return await draw_up(runtime, request.but(jurors=jurors))


async def next_meeting(runtime: Runtime, schedule: ScheduleRow, *, by_hand: bool) -> Draft:
    """Draw up a schedule's next run, unless its row was edited or its jury would be another."""
    if not all(await runtime.ledger.register.vouches("schedules", [schedule.model_dump()])):
        raise BadInput("Its row in the ledger was edited. Remove it, and add it again.")
    scheduled = ScheduledMeeting.of(schedule)
    draft = await scheduled.draw_up(runtime)
    if (
        scheduled.jury
        or draft.request.invited_participants
        or not (draft.plan and draft.spec.apply)
    ):
        return draft
    # Release 0.1 left the jury to whichever server ran it, so its last meeting has to say.
    runs = await Schedules(runtime.ledger).runs(schedule, schedule.runs)
    last = next((run["meetingId"] for run in runs if run["meetingId"]), None)
    earlier = plan_of(await runtime.clerk.state(last)) if last else None
    if not (
        (earlier and earlier.jury == draft.plan.jury) or (by_hand and runtime.settings.file.jurors)
    ):
        raise BadInput(
            f"It names no jury, and would write under {', '.join(draft.spec.invited_participants)},"
            f" who did not hold its last meeting. {_REMEDY}"
        )
    return draft


async def add_schedule(
    runtime: Runtime, when: Timing, request: MeetingRequest, by: str | None
) -> ScheduleRow:
    """Store a schedule, having checked now what would otherwise fail on the night."""
    spec, known = spec_for(runtime.settings, request), await runtime.roster() | request.jurors
    budget, invited = spec.budget, spec.invited_participants
    jury = {name: known[name].model if name in known else None for name in invited}
    # A command, or parameters that may hold a secret, come only from a server's own settings.
    portable = {
        name: profile
        for name, profile in known.items()
        if request.source and name in invited and not (profile.command or profile.params)
    }
    if request.source:
        # The server that runs it may have other jurors and another key than this command.
        await _check_readable(runtime, request.source)
    else:
        await draw_up(runtime, request)
    request = request.but(invited_participants=invited, jurors=portable)
    meeting = request.model_dump(mode="json", exclude_unset=True) | {"budget": budget.to_json()}
    stored = ScheduledMeeting(budget=budget.usd, meeting=meeting, jury=jury).to_json()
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
