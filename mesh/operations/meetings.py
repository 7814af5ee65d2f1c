"""Calling a meeting, and calling it off."""

from dataclasses import replace

from pydantic import Field

from curation.decisions.plan import Plan, plan_of
from meetings.appending import Conflict
from mesh.access.allowance import charged
from mesh.jury.selection import is_local
from mesh.operations.following import InMeeting, look
from mesh.operations.registry import Request, operation
from mesh.service.convening import Draft, convene, draw_up, spec_for
from mesh.service.curated import located
from mesh.service.request import MeetingRequest, NewMeeting, given
from mesh.settings import Settings
from mesh.views.meeting import MeetingView
from protocols.errors import Refusal
from protocols.events import Adjourn
from protocols.limits import Text
from protocols.model import Model
from protocols.spec import MeetingSpec
from protocols.state import MeetingState


class Created(Model):
    meeting_id: str
    meeting: MeetingView
    note: str = Field(description="What the meeting can change.")
    memories: tuple[str, ...] = Field(description="The memories that a meeting could curate.")


class Cancellation(InMeeting):
    reason: Text = "No reason was given."


@operation(role="juror", tool="mesh_create_meeting", route="POST /meetings", keyed=True)
async def create_meeting(request: Request, arguments: NewMeeting) -> Created:
    """Call a meeting and invite its jurors. This does not seat you: to sit, invite yourself.

    With `memory` the jury curates that memory, and writes only with `apply`. Without it the
    meeting is a discussion: an agenda item with `options` is put to the vote, and on any other a
    juror drafts a resolution. Follow it with mesh_get_meeting, then read mesh_get_record.
    """
    runtime, settings = request.runtime, request.runtime.settings
    asked = await located(runtime, request.caller, MeetingRequest(**given(arguments)))
    _check_role(request, asked, spec_for(settings, asked))
    draft = await draw_up(runtime, asked)
    if draft.plan and not request.caller.has("admin") and _chose_the_jury(settings, draft):
        draft = replace(draft, plan=draft.plan.model_copy(update={"unofficial": True}))
    at_stake = 0 if all(map(is_local, draft.jury.values())) else draft.spec.budget.usd
    keyed_id = request.keyed_meeting_id
    try:
        cap = settings.file.limits.token_usd
        async with charged(runtime.clerk, request.caller, at_stake, cap) as charge:
            meeting_id = charge.meeting_id = await convene(
                runtime, draft, convener=request.caller.name, meeting_id=keyed_id
            )
    except Conflict:
        if not keyed_id or not _same_meeting(await runtime.clerk.state(keyed_id), draft):
            raise Refusal("idempotency", "That key was used for a different meeting") from None
        meeting_id = keyed_id
    return Created(
        meeting_id=meeting_id,
        meeting=await look(request, meeting_id, limit=0),
        note=" ".join((_note(settings, draft.spec, draft.plan), *draft.lowered)),
        memories=tuple(settings.file.memories),
    )


@operation(role="juror", tool="mesh_cancel_meeting", route="POST /meetings/{meetingId}/cancel")
async def cancel_meeting(request: Request, arguments: Cancellation) -> MeetingView:
    """End a meeting early, as its convener or an admin. A cancelled meeting writes nothing."""
    clerk, caller = request.runtime.clerk, request.caller
    state = await clerk.state(arguments.meeting_id)
    if caller.name is None or caller.name != state.charter.convener:
        caller.require("admin", "Cancelling another's meeting")
    reason = f"Cancelled by {caller.name or 'an admin'}. {arguments.reason}"
    await clerk.submit(arguments.meeting_id, None, Adjourn(outcome="cancelled", reason=reason))
    return await look(request, arguments.meeting_id, limit=0)


def _chose_the_jury(settings: Settings, draft: Draft) -> bool:
    """Whether the caller set who votes or how, rather than leave both to the settings."""
    usual = spec_for(
        settings, draft.request.but(invited_participants=None, protocol=None, voting=None)
    )
    spec = draft.spec
    same_jurors = {*spec.invited_participants} == {*usual.invited_participants}
    return not (same_jurors and (spec.protocol, spec.voting) == (usual.protocol, usual.voting))


def _same_meeting(earlier: MeetingState, draft: Draft) -> bool:
    def choices(plan: Plan | None) -> object:
        return plan and (plan.kinds, plan.max_motions, plan.max_changes)

    return earlier.spec == draft.spec and choices(plan_of(earlier)) == choices(draft.plan)


def _check_role(request: Request, asked: NewMeeting, spec: MeetingSpec) -> None:
    defaults, caller = request.runtime.settings.file.meetings, request.caller
    if spec.apply:
        caller.require("admin", "apply: Writing to a memory")
    # A dry run's verdicts are reused when the same jury next writes, so its bar matters as much.
    if spec.memory and {"families", "removal_votes", "other_votes"} & given(asked.voting).keys():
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
