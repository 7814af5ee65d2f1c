"""Reading a meeting: how it stands, its events, and its revealed ballots."""

import time
from typing import Annotated

from pydantic import Field

from agents.prompting import Prompts
from meetings.driver import unclosed
from mesh.jury.selection import prompt_folders
from mesh.operations.registry import Request, operation
from mesh.views.meeting import EventView, MeetingView, MotionView, event_view, motion_view, view_of
from mesh.views.next_moves import has_seat, next_moves
from protocols.errors import NotFound, Refusal
from protocols.limits import Name
from protocols.model import Model
from protocols.motions import Motion
from protocols.state import MeetingState

LONGEST_WAIT = 55
"""MCP clients commonly give up on a call after a minute."""

_FOR_AND_AGAINST = (
    "On a motion that has finders, the first option is a vote for it and the second a vote "
    "against. The reason for a vote against names what would be lost or be wrong."
)

Seq = Annotated[int, Field(ge=0, le=2**31 - 1)]


class InMeeting(Model):
    meeting_id: Name


class Look(InMeeting):
    after: Seq | None = Field(
        default=None, description="The last result's `cursor`. Default: the latest events."
    )
    wait_seconds: float = Field(
        default=0, ge=0, description=f"Wait up to this long, and {LONGEST_WAIT} at most."
    )
    limit: int = Field(default=100, ge=0, le=1_000, description="The most events to return.")


class EventRange(InMeeting):
    after: Seq = 0
    limit: int = Field(default=500, ge=1, le=5_000)


class Events(Model):
    events: tuple[EventView, ...]
    cursor: int = Field(description="Pass it as `after` for the next page.")
    more: bool


class Round(InMeeting):
    motion_id: Name
    round: int | None = Field(default=None, ge=1, description="Default: every round.")


@operation(role="viewer", tool="mesh_get_meeting", route="GET /meetings/{meetingId}")
async def get_meeting(request: Request, arguments: Look) -> MeetingView:
    """See how a meeting stands: its phase, speaker, motions, events and outcome.

    `next` lists what you may do now, the most pressing first. To sit a meeting, call this with
    `waitSeconds` and the last `cursor` as `after`, do what `next` marks `due`, and repeat until
    `outcome` is set. The wait ends when something is due from you, or when the record is closed.
    If you have no seat, it also ends at any event past `after`.
    """
    if arguments.wait_seconds:
        await wait_for_news(request, arguments)
    return await look(request, arguments.meeting_id, arguments.after, arguments.limit)


@operation(role="viewer", route="GET /meetings/{meetingId}/events")
async def get_events(request: Request, arguments: EventRange) -> Events:
    """Read a page of a meeting's events, oldest first."""
    clerk = request.runtime.clerk
    state = await clerk.state(arguments.meeting_id)
    events = await clerk.events(arguments.meeting_id, arguments.after, arguments.limit)
    cursor = events[-1].seq if events else arguments.after
    views = tuple(map(event_view, events))
    return Events(events=views, cursor=cursor, more=cursor < state.seq)


@operation(
    role="viewer",
    tool="mesh_get_ballots",
    route="GET /meetings/{meetingId}/motions/{motionId}/ballots",
)
async def get_ballots(request: Request, arguments: Round) -> MotionView:
    """Read a motion with its ballots. Nobody can read a round until it has closed."""
    state = await request.runtime.clerk.state(arguments.meeting_id)
    if arguments.motion_id not in state.motions:
        raise NotFound(f"motionId: this meeting has no motion {arguments.motion_id!r}.")
    motion = motion_view(state, standing := state.motions[arguments.motion_id])
    if motion.status == "voting" and arguments.round in (None, standing.rounds + 1):
        owing = tuple(ballot.juror for ballot in motion.ballots if ballot.status == "awaited")
        message = f"Round {standing.rounds + 1} of {motion.id} is sealed until it closes"
        raise Refusal("sealed", message, owing)
    ballots = tuple(each for each in motion.ballots if arguments.round in (None, each.round))
    return motion.model_copy(update={"ballots": ballots})


async def look(
    request: Request, meeting_id: str, after: int | None = None, limit: int = 100
) -> MeetingView:
    clerk = request.runtime.clerk
    state = await clerk.state(meeting_id)
    closed = await is_closed(request, meeting_id, state)
    if closed:
        state = await clerk.state(meeting_id)  # It may have closed between the two readings.
    after = max(0, state.seq - limit) if after is None else min(after, state.seq)
    events = await clerk.events(meeting_id, after, min(limit, state.seq - after))
    owed = state.owed_by(request.caller.name or "")
    return view_of(
        meeting_id,
        state,
        you=request.caller.name,
        now=clerk.clock(),
        closed=closed,
        events=events,
        cursor=after + len(events),
        guidance=guidance_on(request, [state.motions[key].motion for key in owed]),
    )


def guidance_on(request: Request, owed: list[Motion]) -> str:
    """What a built-in juror would be told about the motions on which the caller owes a ballot."""
    if not owed:
        return ""
    guidance = Prompts(prompt_folders(request.runtime.settings)).guidance_on(owed)
    if any(motion.finders for motion in owed):
        guidance += f"\n\n{_FOR_AND_AGAINST}"
    return guidance


async def is_closed(request: Request, meeting_id: str, state: MeetingState) -> bool:
    return bool(state.outcome) and not await unclosed(request.runtime.ledger, meeting_id)


async def wait_for_news(request: Request, asked: Look) -> None:
    runtime, name = request.runtime, request.caller.name
    give_up = time.monotonic() + min(asked.wait_seconds, LONGEST_WAIT)
    state = await runtime.clerk.state(asked.meeting_id)

    async def worth_telling(state: MeetingState) -> bool:
        if state.outcome:
            return await is_closed(request, asked.meeting_id, state)
        if has_seat(state, name):
            return any(move.due for move in next_moves(state, name))
        return asked.after is not None and state.seq > asked.after

    while (left := give_up - time.monotonic()) > 0 and not runtime.stopping.is_set():
        if await worth_telling(state):
            return
        # In short spells, so that a server that is stopping can answer first.
        state = await runtime.clerk.wait(asked.meeting_id, state.seq, min(left, 1))
