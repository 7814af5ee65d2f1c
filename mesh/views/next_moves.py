"""What a caller may do next in a meeting, worded so that an agent needs no other manual."""

from pydantic import Field

from agents.threads import briefs_due, defences_due, split_motions
from protocols.admission import may_amend, may_propose, may_speak
from protocols.model import Model
from protocols.state import MeetingState


class Move(Model):
    tool: str
    due: bool = Field(description="The meeting is waiting for this. Other moves are optional.")
    why: str
    motion_ids: tuple[str, ...] = Field(default=(), description="On which motions.")
    topics: tuple[str, ...] = Field(default=(), description="For a draft: on which topics.")


_WAIT = Move(
    tool="mesh_get_meeting",
    due=False,
    why="Nothing is due from you. Pass waitSeconds, and it returns when something is.",
)
_READ = Move(tool="mesh_get_record", due=False, why="The meeting has ended. Read its record.")


def has_seat(state: MeetingState, name: str | None) -> bool:
    """Whether this caller sits in the meeting, or still can."""
    seats = state.spec.invited_participants if state.gathering else state.seats
    return name in seats and name not in state.left and not state.outcome


def next_moves(state: MeetingState, name: str | None) -> tuple[Move, ...]:
    """What this caller may do now, the most pressing first."""
    if state.outcome:
        return (_READ,)
    if name is None or not has_seat(state, name):
        return (_WAIT,)
    if name not in state.joined:
        return (Move(tool="mesh_join_meeting", due=True, why="You are invited. Take your seat."),)
    if state.examining:
        moves = _readings(state, name)
    elif state.balloting:
        moves = _ballots(state, name)
    else:
        moves = _drafts(state, name) + _floor(state, name) + _amendments(state, name)
    if not any(move.due for move in moves):
        moves.insert(0, _WAIT)
    if may_propose(state) and not any(move.tool == "mesh_propose" for move in moves):
        moves.append(Move(tool="mesh_propose", due=False, why="You may add a motion."))
    return tuple(moves)


def _readings(state: MeetingState, name: str) -> list[Move]:
    owed = len(state.readings_owed_by(name))
    why = f"Read the memory, and pass what you find to mesh_submit_findings. Readings due: {owed}."
    return [Move(tool="mesh_get_reading", due=True, why=why)] if owed else []


def _amendments(state: MeetingState, name: str) -> list[Move]:
    own = tuple(key for key in split_motions(state) if may_amend(state, key, name))
    why = "You may turn any of these into a rewrite that keeps what an objector would lose."
    return [Move(tool="mesh_amend", due=False, why=why, motion_ids=own)] if own else []


def _ballots(state: MeetingState, name: str) -> list[Move]:
    owed = tuple(state.owed_by(name))
    why = (
        "Cast one sealed ballot on each of these, with a verdict from the motion's options. "
        "mesh_vote_many takes them all in one call."
    )
    return [Move(tool="mesh_vote", due=True, why=why, motion_ids=owed)] if owed else []


def _drafts(state: MeetingState, name: str) -> list[Move]:
    topics = tuple(brief.topic for brief in briefs_due(state, name))
    if not topics or name in state.ready or not (state.gathering or name in may_speak(state)):
        return []
    why = "Draft a resolution on each of these topics, passing `topic`, for the jury to vote on."
    return [Move(tool="mesh_propose", due=True, why=why, topics=topics)]


def _floor(state: MeetingState, name: str) -> list[Move]:
    may, ready = name in may_speak(state), name in state.ready
    phase = state.phase
    if phase is None or state.gathering:
        return [] if ready else [Move(tool="mesh_ready", due=True, why="Say that you are ready.")]
    if name not in state.awaited():
        return []
    moves = []
    unheard = may and name not in state.spoken
    if may and (own := tuple(each.motion.id for each in defences_due(state, name))):
        why = "You found these, and the jury is split. Answer the objections, passing `motionId`."
        moves.append(Move(tool="mesh_speak", due=unheard and not ready, why=why, motion_ids=own))
    elif may:
        why = f"You have the floor in {phase.name}. {phase.description}".strip()
        # Where being ready ends the phase, a seat that takes no turns need not speak first.
        spared = phase.criteria == "all-ready" and not state.takes_turns(name)
        moves.append(Move(tool="mesh_speak", due=unheard and not spared, why=why))
    if phase.criteria == "all-ready" and not ready and (may or name in state.spoken):
        why = f"Say when you have no more to add; {phase.name} ends once all have."
        moves.append(Move(tool="mesh_ready", due=True, why=why))
    elif unheard:
        moves.append(Move(tool="mesh_ready", due=False, why="Pass, instead of speaking."))
    return sorted(moves, key=lambda move: not move.due)
