"""An outside juror's actions. Each sends the clerk the command that a built-in juror would."""

import asyncio

from pydantic import Field

from meetings.chain import Event
from mesh.operations.following import InMeeting, Seq, look
from mesh.operations.registry import Request, operation
from mesh.views.meeting import MeetingView
from mesh.views.next_moves import Move, next_moves
from protocols.errors import Refusal
from protocols.events import Cast, Join, Leave, Propose, Ready, Speak
from protocols.limits import Name, Text, Title
from protocols.minutes import Command, Vote
from protocols.model import Model
from protocols.motions import YES_NO, Motion
from protocols.spec import Options


class Joining(InMeeting):
    model: Name | None = Field(default=None, description="The model that you are, for the record.")
    family: Name = Field(default="unknown", description='Who made it, or "human".')


class Speech(InMeeting):
    content: Text
    topic: Title | None = Field(default=None, description="An agenda item's topic.")
    motion_id: Name | None = None
    original_message_id: Seq | None = Field(
        default=None, description="The speech that you answer: its messageId, or its event's seq."
    )


class Proposal(InMeeting):
    question: Text
    options: Options = YES_NO
    topic: Title | None = Field(default=None, description="The agenda topic that it resolves.")


class Ballot(InMeeting):
    motion_id: Name
    verdict: Title = Field(description="One of the motion's options.")
    reason: Text


class Leaving(InMeeting):
    reason: Text = "No reason was given."


class Receipt(Model):
    meeting_id: str
    seq: int = Field(description="The event that records it.")
    message_id: int | None = Field(description="A speech's id, for originalMessageId.")
    motion_id: str | None
    phase: str | None
    outcome: str | None
    next: tuple[Move, ...]


@operation(role="juror", tool="mesh_join_meeting", route="POST /meetings/{meetingId}/join")
async def join_meeting(request: Request, arguments: Joining) -> MeetingView:
    """Take your seat in a meeting to which you are invited, then call mesh_ready."""
    await _submit(request, arguments, Join(model=arguments.model, family=arguments.family))
    return await look(request, arguments.meeting_id)


@operation(role="juror", tool="mesh_ready", route="POST /meetings/{meetingId}/ready", keyed=True)
async def ready(request: Request, arguments: InMeeting) -> MeetingView:
    """Say that you are ready to begin, have no more to add in this phase, or pass your turn."""
    await _submit(request, arguments, Ready())
    return await look(request, arguments.meeting_id)


@operation(role="juror", tool="mesh_speak", route="POST /meetings/{meetingId}/speeches", keyed=True)
async def speak(request: Request, arguments: Speech) -> Receipt:
    """Speak when `next` allows it: on a topic, on a motion, or in answer to another speech."""
    speech = Speak(
        content=arguments.content,
        topic=arguments.topic,
        motion_id=arguments.motion_id,
        reply_to=arguments.original_message_id,
    )
    return await _act(request, arguments, speech)


@operation(
    role="juror", tool="mesh_propose", route="POST /meetings/{meetingId}/motions", keyed=True
)
async def propose(request: Request, arguments: Proposal) -> Receipt:
    """Put a motion to the meeting, at any time before the final ballots. It returns `motionId`."""
    motion = Motion(question=arguments.question, options=arguments.options, topic=arguments.topic)
    return await _act(request, arguments, Propose(motion=motion))


@operation(role="juror", tool="mesh_vote", route="POST /meetings/{meetingId}/votes", keyed=True)
async def vote(request: Request, arguments: Ballot) -> Receipt:
    """Cast your ballot on a motion that `next` lists: once a round, and before the deadline.

    It stays sealed from everyone until the round closes.
    """
    cast = Vote(motion_id=arguments.motion_id, verdict=arguments.verdict, reason=arguments.reason)
    return await _act(request, arguments, cast)


@operation(
    role="juror", tool="mesh_leave_meeting", route="POST /meetings/{meetingId}/leave", keyed=True
)
async def leave_meeting(request: Request, arguments: Leaving) -> Receipt:
    """Give up your seat for good. It still counts, so the meeting may lose its quorum."""
    return await _act(request, arguments, Leave(reason=arguments.reason))


async def _submit(request: Request, meeting: InMeeting, command: Command) -> Event | None:
    clerk, name = request.runtime.clerk, request.caller.named()
    event = await clerk.submit(meeting.meeting_id, name, command, key=request.key)
    if request.key and event and not _is_record_of(event, command):
        raise Refusal("idempotency", f"That key was used for another call, at event {event.seq}")
    return event


def _is_record_of(event: Event, command: Command) -> bool:
    """Whether the event records this command, and not another sent with the same key."""
    match command, event.body:
        case Vote() as asked, Cast() as cast:  # Its verdict is sealed, and cannot be compared.
            return asked.motion_id == cast.motion_id
        case Speak() as asked, Speak() as spoken:
            return asked.content == spoken.content
        case Propose() as asked, Propose() as proposed:
            return asked.motion.question == proposed.motion.question
        case asked, recorded:
            return type(asked) is type(recorded)


async def _act(request: Request, meeting: InMeeting, command: Command) -> Receipt:
    event = await _submit(request, meeting, command)
    assert event, "only joining and being ready can change nothing"
    await asyncio.sleep(0)  # Those who wait for the event hear of it before its author does.
    state = await request.runtime.clerk.state(event.meeting_id, fresh=False)
    return Receipt(
        meeting_id=event.meeting_id,
        seq=event.seq,
        message_id=event.seq if event.type == Speak.type else None,
        motion_id=event.data.get("motion", {}).get("id") or event.data.get("motionId"),
        phase=state.phase.name if state.phase else None,
        outcome=state.outcome,
        next=next_moves(state, request.caller.name),
    )
