"""An outside juror's actions. Each sends the clerk the command that a built-in juror would."""

import asyncio
from collections import Counter
from dataclasses import replace

from pydantic import Field

from meetings.chain import Event
from mesh.operations.following import InMeeting, Seq, look
from mesh.operations.registry import Request, operation
from mesh.views.meeting import MeetingView
from mesh.views.next_moves import Move, next_moves
from protocols.errors import Refusal
from protocols.events import Cast, Join, Leave, Propose, Ready, SealFindings, Speak
from protocols.limits import Name, Text, Title
from protocols.minutes import Command, Findings, Vote
from protocols.model import Model
from protocols.motions import YES_NO, Motion
from protocols.spec import Options

MAX_BALLOTS = 1_000


class Joining(InMeeting):
    model: Name | None = Field(default=None, description="The model that you are, for the record.")
    family: Name = Field(default="unknown", description='Who made it, or "human".')
    reads: bool = Field(
        default=False, description="Offer to read the memory and report what should change."
    )
    takes_turns: bool | None = Field(
        default=None,
        description="Whether a curation waits for your introduction, presentation and closing. "
        "Default: it does, unless you read.",
    )


class Readiness(InMeeting):
    phase: Name | None = Field(
        default=None, description="The phase that you mean. It is refused if another has begun."
    )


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


class Choice(Model):
    motion_id: Name
    verdict: Title = Field(description="One of the motion's options.")
    reason: Text


class Ballot(Choice, InMeeting):
    pass


class Ballots(InMeeting):
    ballots: tuple[Choice, ...] = Field(min_length=1, max_length=MAX_BALLOTS)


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


class RejectedBallot(Model):
    motion_id: str
    rule: str
    cause: str


class BallotsReceipt(Receipt):
    cast: int
    rejected: tuple[RejectedBallot, ...]


@operation(role="juror", tool="mesh_join_meeting", route="POST /meetings/{meetingId}/join")
async def join_meeting(request: Request, arguments: Joining) -> MeetingView:
    """Take your seat in a meeting to which you are invited, then call mesh_ready."""
    turns = not arguments.reads if arguments.takes_turns is None else arguments.takes_turns
    seat = Join(
        model=arguments.model, family=arguments.family, reads=arguments.reads, takes_turns=turns
    )
    await _submit(request, arguments, seat)
    return await look(request, arguments.meeting_id)


@operation(role="juror", tool="mesh_ready", route="POST /meetings/{meetingId}/ready", keyed=True)
async def ready(request: Request, arguments: Readiness) -> MeetingView:
    """Say that you are ready to begin, have no more to add in this phase, or pass your turn."""
    await _submit(request, arguments, Ready(phase=arguments.phase))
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
    return await act(request, arguments, speech)


@operation(
    role="juror", tool="mesh_propose", route="POST /meetings/{meetingId}/motions", keyed=True
)
async def propose(request: Request, arguments: Proposal) -> Receipt:
    """Put a motion to the meeting, at any time before the final ballots. It returns `motionId`."""
    motion = Motion(question=arguments.question, options=arguments.options, topic=arguments.topic)
    return await act(request, arguments, Propose(motion=motion))


@operation(role="juror", tool="mesh_vote", route="POST /meetings/{meetingId}/votes", keyed=True)
async def vote(request: Request, arguments: Ballot) -> Receipt:
    """Cast your ballot on a motion that `next` lists: once a round, and before the deadline.

    It stays sealed from everyone until the round closes.
    """
    cast = Vote(motion_id=arguments.motion_id, verdict=arguments.verdict, reason=arguments.reason)
    return await act(request, arguments, cast)


@operation(
    role="juror", tool="mesh_vote_many", route="POST /meetings/{meetingId}/ballots", keyed=True
)
async def vote_many(request: Request, arguments: Ballots) -> BallotsReceipt:
    """Cast your ballots on any number of the motions that `next` lists. Each is sealed singly.

    `rejected` lists those that were not cast; the others stand. If none can be, the call fails.
    """
    named = Counter(each.motion_id for each in arguments.ballots)
    events: list[Event] = []
    refused: list[tuple[str, Refusal]] = []
    for each in arguments.ballots:
        keyed = replace(request, key=request.key and f"{request.key} {each.motion_id}")
        try:
            if named[each.motion_id] > 1:
                raise Refusal("one-ballot", f"The call holds several ballots on {each.motion_id}")
            if event := await _submit(keyed, arguments, Vote(**dict(each))):
                events.append(event)
        except Refusal as refusal:
            refused.append((each.motion_id, refusal))
    if not events:
        raise refused[0][1]
    rejected = tuple(
        RejectedBallot(motion_id=key, rule=refusal.rule, cause=str(refusal))
        for key, refusal in refused
    )
    receipt = dict(await _receipt(request, events[-1])) | {"motion_id": None}
    return BallotsReceipt(**receipt, cast=len(events), rejected=rejected)


@operation(
    role="juror", tool="mesh_leave_meeting", route="POST /meetings/{meetingId}/leave", keyed=True
)
async def leave_meeting(request: Request, arguments: Leaving) -> Receipt:
    """Give up your seat for good. It still counts, so the meeting may lose its quorum."""
    return await act(request, arguments, Leave(reason=arguments.reason))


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
        case Findings() as asked, SealFindings() as sealed:
            return asked.reading_id == sealed.reading_id
        case Speak() as asked, Speak() as spoken:
            return asked.content == spoken.content
        case Propose() as asked, Propose() as proposed:
            return asked.motion.question == proposed.motion.question
        case asked, recorded:
            return type(asked) is type(recorded)


async def act(request: Request, meeting: InMeeting, command: Command) -> Receipt:
    event = await _submit(request, meeting, command)
    assert event, "only joining and being ready can change nothing"
    return await _receipt(request, event)


async def _receipt(request: Request, event: Event) -> Receipt:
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
