"""A meeting as it stands, for agents and the viewer. It never holds a sealed ballot."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import Field

from curation.records.report import MeetingHeading
from meetings.chain import Event
from mesh.views.next_moves import Move, next_moves
from protocols.admission import may_speak
from protocols.events import BallotStage
from protocols.model import Json, Model
from protocols.motions import Brief, Failure, Tally
from protocols.spec import AgendaItem, Budget, Voting
from protocols.state import MeetingState, Standing


class PhaseView(Model):
    name: str
    description: str
    speaking_order: str
    completion_criteria: str
    status: Literal["done", "current", "upcoming", "skipped"]


class SeatView(Model):
    name: str
    status: Literal["invited", "joined", "seated", "absent", "left"]
    model: str | None
    family: str | None
    can_argue: bool
    ready: bool
    spoken: bool
    reason: str | None = Field(description="Why it left.")
    reads: bool = False
    readings_due: int = 0
    waiting: str | None = Field(default=None, description="Why it is held up, while it is.")


class BallotView(Model):
    juror: str
    round: int
    status: Literal["awaited", "sealed", "revealed", "failed"]
    verdict: str | None = None
    reason: str | None = None
    failure: Failure | None = None


class MotionView(Model):
    id: str
    question: str
    options: tuple[str, ...]
    kind: str
    topic: str | None
    exhibit: Json
    proposer: str | None
    status: Literal["open", "voting", "split", "carried", "hung", "failed"]
    ballots: tuple[BallotView, ...]
    tally: Tally | None
    basis: str | None = Field(description="Why it needed no ballots, if it was settled by rule.")
    reading_id: str | None = None
    reference: str = Field(default="", description="The motion in one line, by its reading's ids.")
    finders: tuple[str, ...] = Field(default=(), description="If any, the first option carries it.")
    objections: tuple[str, ...] = Field(
        default=(), description="What guards hold against it. Overruling them takes every seat."
    )
    amended: bool = False


class QuorumView(Model):
    required: int
    present: int
    families_required: int
    families: int


class SpendView(Model):
    calls: int
    tokens: int
    usd: float


class EventView(Model):
    meeting_id: str
    seq: int
    type: str
    at: str
    actor: str | None
    data: Json
    prev: str
    hash: str


class MeetingView(MeetingHeading):
    purpose: str
    agenda: tuple[AgendaItem, ...]
    apply: bool
    convener: str | None
    status: Literal["upcoming", "live", "ended"]
    closed: bool = Field(description="Its writes are done and its record is signed.")
    seq: int = Field(description="The latest event that this view reflects.")
    now: datetime = Field(description="The server's clock, for a countdown.")
    created_at: datetime
    starts_at: datetime
    ended_at: datetime | None
    phase: str | None
    phases: tuple[PhaseView, ...]
    deadline: datetime | None = Field(description="When it moves on if nobody acts.")
    speaker: str | None
    may_speak: tuple[str, ...]
    balloting: BallotStage | None
    reading: str | None = Field(
        default=None,
        description="If a seat reads the memory: called, open, closed, revealed or done.",
    )
    readings: int = 0
    seats: tuple[SeatView, ...]
    quorum: QuorumView
    motions: tuple[MotionView, ...]
    briefs: tuple[Brief, ...] = Field(description="Topics that still lack a motion.")
    voting: Voting
    spend: SpendView
    budget: Budget
    reason: str
    you: str | None
    next: tuple[Move, ...] = Field(description="What you may do now, the most pressing first.")
    guidance: str = Field(default="", description="How to judge the motions that you must vote on.")
    events: tuple[EventView, ...]
    cursor: int = Field(description="Pass it as `after` to get the events that follow.")


def view_of(
    meeting_id: str,
    state: MeetingState,
    *,
    you: str | None,
    now: datetime,
    closed: bool,
    events: Sequence[Event] = (),
    cursor: int,
    guidance: str = "",
) -> MeetingView:
    spec = state.spec
    return MeetingView(
        meeting_id=meeting_id,
        title=spec.title,
        purpose=spec.purpose,
        agenda=spec.agenda,
        memory=spec.memory,
        apply=spec.apply,
        convener=state.charter.convener,
        status="ended" if state.outcome else "live" if now >= state.starts_at else "upcoming",
        closed=closed,
        seq=state.seq,
        now=now,
        created_at=state.created_at,
        starts_at=state.starts_at,
        ended_at=state.ended_at,
        phase=state.phase.name if state.phase else None,
        phases=tuple(_phase(state, position) for position in range(len(state.phases))),
        deadline=state.deadline(),
        speaker=state.speaker,
        may_speak=may_speak(state),
        balloting=state.balloting.stage if state.balloting else None,
        reading=state.reading_stage,
        readings=len(state.readings),
        seats=tuple(_seat(state, name, now) for name in spec.invited_participants),
        quorum=QuorumView(
            required=spec.quorum,
            present=len(state.present),
            families_required=spec.voting.families,
            families=len(set(state.families(state.present).values())),
        ),
        motions=tuple(motion_view(state, standing) for standing in state.motions.values()),
        briefs=tuple(state.briefs.values()),
        voting=spec.voting,
        spend=SpendView(calls=state.spend.calls, tokens=state.spend.tokens, usd=state.spend.usd),
        budget=spec.budget,
        outcome=state.outcome,
        reason=state.reason,
        you=you,
        next=next_moves(state, you),
        guidance=guidance,
        events=tuple(map(event_view, events)),
        cursor=cursor,
    )


def event_view(event: Event) -> EventView:
    return EventView.model_validate(event.to_json())


def motion_view(state: MeetingState, standing: Standing) -> MotionView:
    motion = standing.motion
    unopened = _open_round(state, standing)
    revealed = [
        BallotView(status="failed" if each.failure else "revealed", **each.model_dump())
        for each in standing.ballots
    ]
    undecided: Literal["voting", "split", "open"]
    undecided = "voting" if unopened else "split" if standing.split else "open"
    return MotionView(
        id=motion.id,
        question=motion.question,
        options=motion.options,
        kind=motion.kind,
        topic=motion.topic,
        exhibit=motion.exhibit,
        proposer=standing.proposer,
        status=standing.tally.result if standing.tally else undecided,
        ballots=(*revealed, *unopened),
        tally=standing.tally,
        basis=motion.settled.basis if motion.settled else None,
        reading_id=motion.reading,
        reference=motion.reference,
        finders=motion.finders,
        objections=motion.objections,
        amended=standing.amended,
    )


def _open_round(state: MeetingState, standing: Standing) -> list[BallotView]:
    balloting, round_ = state.balloting, standing.rounds + 1
    if balloting is None or standing.tally:
        return []
    ballots = []
    for juror in state.seats:
        key = (standing.motion.id, juror)
        if failed := balloting.failures.get(key):
            ballots.append(BallotView(status="failed", **failed.model_dump()))
        elif key in balloting.commitments:
            ballots.append(BallotView(juror=juror, round=round_, status="sealed"))
        elif key in balloting.owed:
            ballots.append(BallotView(juror=juror, round=round_, status="awaited"))
    return ballots


def _phase(state: MeetingState, position: int) -> PhaseView:
    phase = state.phases[position]
    status: Literal["done", "current", "upcoming", "skipped"]
    if position > state.position:
        status = "skipped" if state.outcome else "upcoming"
    else:
        status = "current" if position == state.position and not state.outcome else "done"
    return PhaseView(
        name=phase.name,
        description=phase.description,
        speaking_order=phase.speaking_order,
        completion_criteria=phase.criteria,
        status=status,
    )


def _seat(state: MeetingState, name: str, now: datetime) -> SeatView:
    joined, wait = state.joined.get(name), state.waiting.get(name)
    status: Literal["invited", "joined", "seated", "absent", "left"]
    if name in state.left:
        status = "left"
    elif name in state.seats:
        status = "seated"
    elif state.gathering and joined:
        status = "joined"
    else:
        status = "invited" if state.gathering and not state.outcome else "absent"
    return SeatView(
        name=name,
        status=status,
        model=joined.model if joined else None,
        family=joined.family if joined else None,
        can_argue=joined.can_argue if joined else True,
        ready=name in state.ready,
        spoken=name in state.spoken,
        reason=state.left.get(name),
        reads=bool(joined and joined.reads),
        readings_due=len(state.readings_owed_by(name)),
        waiting=wait.reason if wait and wait.until > now and not state.outcome else None,
    )
