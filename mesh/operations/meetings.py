"""Calling a meeting, and calling it off."""

import json
from typing import Annotated

from pydantic import AwareDatetime, Field, field_validator

from curation.decisions.plan import Plan
from curation.panel import missing_extra
from meetings.appending import Conflict
from mesh.access.callers import digest
from mesh.access.sessions import known_names
from mesh.jury.roster import roster
from mesh.jury.selection import INSTALL_LOCAL, Jury, is_local, standing_jury
from mesh.operations.following import InMeeting, look
from mesh.operations.registry import Request, operation
from mesh.runtime import Runtime
from mesh.service.convening import CurationRequest, make_plan
from mesh.settings import Settings
from mesh.views.meeting import MeetingView
from protocols.errors import BadInput, NotFound, Refusal
from protocols.events import Adjourn
from protocols.limits import MAX_AGENDA, Name, Text, Title
from protocols.model import Json, Model
from protocols.phases import Protocol, shipped
from protocols.spec import AgendaItem, Budget, Invitees, MeetingSpec, Voting

_NAMES_SHOWN = 30


class NewMeeting(Model):
    title: Title
    purpose: Text
    agenda: Annotated[tuple[AgendaItem, ...], Field(max_length=MAX_AGENDA)]
    protocol: Protocol | None = Field(
        default=None, description='A shipped protocol\'s name ("default", "short"), or your own.'
    )
    invited_participants: Invitees | None = Field(
        default=None, description="Known participants' names. Default: the standing jury."
    )
    required_for_quorum: int | None = Field(
        default=None, ge=1, description="Default: everyone invited."
    )
    starts_at: AwareDatetime | None = Field(default=None, description="With a UTC offset.")
    estimated_duration_minutes: float | None = Field(default=None, ge=0)
    memory: Name | None = Field(default=None, description="A configured memory to curate.")
    apply: bool = Field(default=False, description="Write what carries. For admins.")
    kinds: tuple[Name, ...] | None = Field(default=None, description="Motion kinds to curate.")
    max_motions: int | None = Field(default=None, ge=0, le=5_000)
    max_changes: int | None = Field(default=None, ge=0, le=1_000_000)
    budget: Budget | None = Field(default=None, description="Or a number, in USD.")
    voting: Voting | None = None

    @field_validator("protocol", mode="before", json_schema_input_type=str | Protocol | None)
    @classmethod
    def _named_protocol(cls, value: object) -> object:
        return shipped(value) if isinstance(value, str) else value

    @field_validator("budget", mode="before", json_schema_input_type=float | Budget | None)
    @classmethod
    def _dollars(cls, value: object) -> object:
        return {"usd": value} if isinstance(value, int | float) else value


class Created(Model):
    meeting_id: str
    meeting: MeetingView
    note: str = Field(description="What the meeting can change.")
    memories: tuple[str, ...] = Field(description="The memories that a meeting could curate.")


class Cancellation(InMeeting):
    reason: Text = "No reason was given."


@operation(
    role="juror", tool="mesh_create_meeting", route="POST /meetings", result=Created, keyed=True
)
async def create_meeting(request: Request, arguments: NewMeeting) -> Json:
    """Call a meeting and invite its jurors. This does not seat you: to sit, invite yourself.

    With `memory` the jury curates that memory, and writes only with `apply`. Without it the
    meeting is a discussion: an agenda item with `options` is put to the vote, and on any other a
    juror drafts a resolution. Follow it with mesh_get_meeting, then read mesh_get_record.
    """
    runtime, settings = request.runtime, request.runtime.settings
    _check_role(request, arguments, _spec(settings, arguments))
    spec, plan = await draw_up(runtime, arguments)
    # The key names the meeting, so that a retry on any replica finds the first attempt's.
    keyed_id = request.key and digest(json.dumps([request.caller.name, request.key]))[:12]
    try:
        meeting_id = await runtime.clerk.convene(
            spec,
            convener=request.caller.name,
            plan={"curation": plan.to_json()} if plan else None,
            meeting_id=keyed_id,
        )
    except Conflict:
        if not keyed_id or (await runtime.clerk.state(keyed_id)).spec != spec:
            raise Refusal("idempotency", "That key was used for a different meeting") from None
        meeting_id = keyed_id
    return Created(
        meeting_id=meeting_id,
        meeting=await look(request, meeting_id, limit=0),
        note=_note(settings, spec, plan),
        memories=tuple(settings.file.memories),
    ).to_json()


@operation(
    role="juror",
    tool="mesh_cancel_meeting",
    route="POST /meetings/{meetingId}/cancel",
    result=MeetingView,
)
async def cancel_meeting(request: Request, arguments: Cancellation) -> Json:
    """End a meeting early, as its convener or an admin. A cancelled meeting writes nothing."""
    clerk, caller = request.runtime.clerk, request.caller
    state = await clerk.state(arguments.meeting_id)
    if caller.name is None or caller.name != state.charter.convener:
        caller.require("admin", "Cancelling another's meeting")
    reason = f"Cancelled by {caller.name or 'an admin'}. {arguments.reason}"
    await clerk.submit(arguments.meeting_id, None, Adjourn(outcome="cancelled", reason=reason))
    return (await look(request, arguments.meeting_id, limit=0)).to_json()


async def draw_up(runtime: Runtime, asked: NewMeeting) -> tuple[MeetingSpec, Plan | None]:
    """The meeting that was asked for, now or by a schedule, once its names have been checked."""
    spec, jurors = _spec(runtime.settings, asked), await roster(runtime)
    await _check_invitees(runtime, spec, jurors)
    return spec, await _plan(runtime.settings, asked, spec, jurors)


def _spec(settings: Settings, asked: NewMeeting) -> MeetingSpec:
    defaults = settings.file.meetings
    # The settings' quorum and votes were chosen for the standing jury, so they shrink to fit.
    invited = asked.invited_participants or tuple(standing_jury(settings))
    voting = {
        field: min(votes, len(invited))
        for field in ("families", "removal_votes", "other_votes")
        if (votes := getattr(defaults.voting, field))
    }
    return MeetingSpec(
        title=asked.title,
        purpose=asked.purpose,
        agenda=asked.agenda,
        protocol=asked.protocol or defaults.protocol(),
        invited_participants=invited,
        required_for_quorum=asked.required_for_quorum
        or (defaults.quorum and min(defaults.quorum, len(invited))),
        starts_at=asked.starts_at,
        estimated_duration_minutes=asked.estimated_duration_minutes,
        memory=asked.memory,
        apply=asked.apply,
        voting=defaults.voting.model_copy(update=voting | _given(asked.voting)),
        budget=defaults.budget.model_copy(update=_given(asked.budget)),
    )


def _given(part: Model | None) -> Json:
    return {field: getattr(part, field) for field in part.model_fields_set} if part else {}


def _check_role(request: Request, asked: NewMeeting, spec: MeetingSpec) -> None:
    defaults, caller = request.runtime.settings.file.meetings, request.caller
    if spec.apply:
        caller.require("admin", "apply: Writing to a memory")
    # A dry run's verdicts are reused when the same jury next writes, so its bar matters as much.
    if spec.memory and {"families", "removal_votes", "other_votes"} & _given(asked.voting).keys():
        caller.require("admin", "voting: Changing the votes that curate a memory")
    invited = len(spec.invited_participants)
    if spec.memory and spec.quorum < min(defaults.quorum or invited, invited):
        caller.require("admin", "requiredForQuorum: Lowering the quorum that curates a memory")
    for field, wanted, most in (
        ("budget.usd", spec.budget.usd, defaults.budget.usd),
        ("budget.tokens", spec.budget.tokens, defaults.budget.tokens),
        ("budget.minutes", spec.budget.minutes, defaults.budget.minutes),
        ("maxMotions", asked.max_motions or 0, defaults.max_motions),
        ("maxChanges", asked.max_changes or 0, defaults.max_changes),
    ):
        if wanted > most:
            caller.require("admin", f"{field}: Going above {most}")


async def _check_invitees(runtime: Runtime, spec: MeetingSpec, jurors: Jury) -> None:
    outsiders = [name for name in spec.invited_participants if name not in jurors]
    known = [*jurors, *sorted(await known_names(runtime.ledger) if outsiders else ())]
    if unknown := [name for name in outsiders if name not in known]:
        raise BadInput(
            f"invitedParticipants: {unknown[0]!r} is not configured, holds no token and has never "
            f"subscribed. Known: {', '.join(known[:_NAMES_SHOWN])}."
        )
    local = [n for n in spec.invited_participants if n in jurors and is_local(jurors[n])]
    if local and spec.memory is None:
        raise BadInput(
            f"invitedParticipants: the local panel ({', '.join(local)}) judges statements and "
            "cannot discuss. Give a `memory` to curate, or invite jurors that can."
        )
    if local and missing_extra():
        raise BadInput(
            f"invitedParticipants: the local panel is not installed. Run {INSTALL_LOCAL}."
        )


async def _plan(
    settings: Settings, asked: NewMeeting, spec: MeetingSpec, jurors: Jury
) -> Plan | None:
    choices = CurationRequest(
        kinds=asked.kinds, max_motions=asked.max_motions, max_changes=asked.max_changes
    )
    if spec.memory is None and choices != CurationRequest():
        raise BadInput("kinds, maxMotions and maxChanges need a memory to curate.")
    if spec.memory is None and not spec.protocol.record_decisions:
        return None
    try:
        _, source = settings.memory(spec.memory)
    except NotFound as error:
        if spec.memory is None:
            return None
        raise BadInput(str(error)) from None
    return await make_plan(settings, source, spec.invited_participants, jurors, choices)


def _note(settings: Settings, spec: MeetingSpec, plan: Plan | None) -> str:
    if spec.memory and spec.apply:
        return f"This meeting curates {spec.memory}, and writes the changes that carry."
    if spec.memory:
        return f"This meeting curates {spec.memory} as a dry run. Nothing is written until applied."
    if plan:
        return f"This is a discussion. What it decides is added to {settings.memory(None)[0]}."
    note = "This is a discussion, and changes nothing. "
    if spec.protocol.record_decisions:
        note += "recordDecisions needs a default memory, and there is none. "
    if memories := ", ".join(settings.file.memories):
        return note + f"To curate a memory, pass `memory` as one of: {memories}."
    return note + "No memory is configured to curate."
