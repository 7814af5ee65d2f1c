"""The operations with brief results, as the core MCP profile and `brief: true` give them."""

import asyncio
import time
from functools import partial

from pydantic import ConfigDict, Field, ValidationError

from curation.decisions.decision import Status
from curation.records.report import meeting_report
from mesh.network.invitations import invitees, inviting
from mesh.operations.following import LONGEST_WAIT, Look, guidance_on, is_closed, wait_for_news
from mesh.operations.paging import Cursor, Paged
from mesh.operations.performing import perform
from mesh.operations.records import OfMeeting
from mesh.operations.registry import Operation, Request
from mesh.validation import describe
from mesh.views.brief_meeting import brief_view, heading
from mesh.views.brief_record import brief_changes, brief_motion, brief_record
from mesh.views.fitting import MOST_CHARACTERS, fitted, without_blanks
from mesh.views.next_moves import has_seat
from protocols.errors import BadInput
from protocols.limits import Name
from protocols.model import Json, Model

ACTS = (
    "mesh_join_meeting",
    "mesh_ready",
    "mesh_submit_findings",
    "mesh_vote",
    "mesh_vote_many",
    "mesh_speak",
    "mesh_propose",
)
"""A seat's acts. In brief each can also wait for the next move, which saves a call."""

_RECEIPT = ("messageId", "motionId", "cast", "rejected")
_INVITATION_POLL_SECONDS = 0.25


class Brief(Model):
    model_config = ConfigDict(extra="allow")


class Waiting(Model):
    wait_seconds: float = Field(
        default=0, ge=0, description="Then wait as mesh_get_meeting does, and return its result."
    )


class BriefLook(Look):
    meeting_id: Name = Field(default="", description="Default: the one that you are invited to.")


class RecordPage(OfMeeting):
    cursor: Cursor = None
    status: Status | None = Field(default=None, description="Only decisions in this status.")
    motion_id: Name | None = Field(default=None, description="One motion, with every ballot.")


async def get_meeting(request: Request, arguments: BriefLook) -> Brief:
    """See how a meeting stands, and what `next` marks `due` from you, with the motions for it.

    With `waitSeconds` it returns when something is due, or when the record is `closed`.
    """
    clerk, started = request.runtime.clerk, time.monotonic()
    meeting_id = arguments.meeting_id or await _invitation(request, arguments.wait_seconds)
    if not meeting_id:
        again = {"tool": "mesh_get_meeting", "due": False, "why": "No meeting awaits you yet."}
        return Brief.model_validate({"meetingId": None, "outcome": None, "next": [again]})
    left = min(arguments.wait_seconds, LONGEST_WAIT) - (time.monotonic() - started)
    asked = arguments.model_copy(update={"meeting_id": meeting_id, "wait_seconds": left})
    await wait_for_news(request, asked)
    closed = await is_closed(request, meeting_id, await clerk.state(meeting_id))
    view = await brief_view(
        clerk,
        meeting_id,
        await clerk.state(meeting_id),
        request.caller.name,
        closed=closed,
        after=arguments.after,
        guidance=partial(guidance_on, request),
    )
    return Brief.model_validate(view)


async def get_record(request: Request, arguments: RecordPage) -> Brief:
    """Read what a meeting decided, a page at a time, or one motion with its ballots."""
    clerk = request.runtime.clerk
    meeting_id = await clerk.ledger.resolve(arguments.meeting_id)
    report, state = await meeting_report(clerk, meeting_id), await clerk.state(meeting_id)
    if arguments.motion_id:
        return Brief.model_validate(brief_motion(report, state, arguments.motion_id))
    offset = int(arguments.cursor or 0)
    return Brief.model_validate(brief_record(report, state, offset, arguments.status))


REPLACED = {
    tool: Operation(handler, arguments, Brief, "viewer", tool, route="GET /")
    for tool, handler, arguments in (
        ("mesh_get_meeting", get_meeting, BriefLook),
        ("mesh_get_record", get_record, RecordPage),
    )
}
"""The tools whose full result would be too costly to make and then cut down."""


async def perform_briefly(operation: Operation, request: Request, given: Json) -> Json:
    """Perform any operation, and return at most 20,000 characters of it. A reading stays whole."""
    tool = operation.name
    if tool in ACTS:
        return fitted(await _act(operation, request, given))
    result = await perform(REPLACED.get(tool, operation), request, given)
    if tool == "mesh_get_reading":
        return result
    if tool == "mesh_subscribe":
        advice = "Call mesh_get_meeting with waitSeconds for your invitation, or create a meeting."
        result = {"session": result["session"], "role": result["role"], "next": advice}
    elif tool == "mesh_create_meeting":
        result["meeting"] = await _heading(request, result["meetingId"])
    elif tool == "mesh_cancel_meeting":
        result = await _heading(request, result["meetingId"])
    elif tool in ("mesh_apply", "mesh_undo"):
        result = brief_changes(result["decisions"])
    return _repaged(operation, given, result)


async def _act(operation: Operation, request: Request, given: Json) -> Json:
    waits = {key: given.pop(key) for key in ("waitSeconds", "wait_seconds") if key in given}
    try:
        Waiting.model_validate(waits)  # Before the act, so that an error means nothing was done.
    except ValidationError as error:
        raise BadInput(describe(error)) from None
    if operation.name == "mesh_join_meeting" and not {"takesTurns", "takes_turns"} & given.keys():
        given["takesTurns"] = False
    result = await perform(operation, request, given)
    meeting = {"meetingId": result["meetingId"]}
    receipt = without_blanks({key: result.get(key) for key in _RECEIPT})
    if "rejected" in result:
        receipt = fitted(receipt | {"rejected": result["rejected"]}, MOST_CHARACTERS // 15)
    if not any(waits.values()):
        return receipt | await _heading(request, result["meetingId"])
    return receipt | await perform(REPLACED["mesh_get_meeting"], request, meeting | waits)


async def _heading(request: Request, meeting_id: str) -> Json:
    clerk = request.runtime.clerk
    state = await clerk.state(meeting_id)
    closed = await is_closed(request, meeting_id, state)
    return heading(meeting_id, state, request.caller.name) | {"closed": closed}


async def _invitation(request: Request, seconds: float) -> str | None:
    """The oldest meeting that has a seat for the caller, waiting this long for one."""
    runtime, name = request.runtime, request.caller.named()
    give_up = time.monotonic() + min(seconds, LONGEST_WAIT)
    while True:
        for row in sorted(await inviting(runtime.ledger), key=lambda row: row.starts_at):
            if name in invitees(row) and has_seat(await runtime.clerk.state(row.id), name):
                return row.id
        if time.monotonic() >= give_up or runtime.stopping.is_set():
            return None
        await asyncio.sleep(_INVITATION_POLL_SECONDS)


def _repaged(operation: Operation, given: Json, result: Json) -> Json:
    """Fit a result. If that shortens a page, the next one starts where this one now ends."""
    brief = fitted(result, MOST_CHARACTERS - 20)
    lists = [key for key in brief.get("cutShort", ()) if isinstance(brief.get(key), list)]
    shortened = [key for key in lists if len(brief[key]) < len(result[key])]
    if not (shortened and "nextCursor" in brief):
        return brief
    if issubclass(operation.arguments, Paged):
        return brief | {"nextCursor": str(int(given.get("cursor") or 0) + len(brief[shortened[0]]))}
    del brief["nextCursor"]  # It would skip what was cut. A lower `limit` pages through it all.
    return brief
