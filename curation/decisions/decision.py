"""Decisions on a memory: the events that make and change them, and the fold of those events."""

from collections.abc import Sequence
from typing import Literal

from sqlalchemy import Executable, delete, insert

from curation.decisions.plan import Plan, present_plan
from curation.kinds import case_of
from curation.kinds.case import Case
from curation.memory.changes import Change, Doubt
from curation.memory.snapshot import Sparse
from curation.stores.store import Edit
from meetings.chain import Event, canonical
from meetings.clerk import Clerk
from meetings.tables import DecisionRow, table
from protocols.events import Note
from protocols.model import Json, Model
from protocols.motions import Ballot
from protocols.state import MeetingState

Status = Literal["carried", "applied", "kept", "flagged", "hung", "vetoed", "stale", "undone"]
Action = Literal["apply", "undo"]

WAITING: tuple[Status, ...] = ("hung", "vetoed", "flagged")

_ROWS_AT_ONCE = 100


class DecisionMade(Note):
    """What a motion came to once the guards had seen it."""

    type = "decision_made"
    motion_id: str
    status: Status
    verdict: str | None = None
    note: str = ""
    change: Change | None = None
    vouches_for: tuple[str, ...] = ()
    """What the retired statement had absorbed, and was itself judged against the survivor."""
    retry: bool = False
    """It lacked valid ballots, so the next meeting tries it again."""
    deferred: bool = False
    """It is past the meeting's cap on changes."""


class Ruled(Note):
    """A person's ruling, which binds every jury."""

    type = "ruled"
    motion_id: str
    status: Status
    verdict: str
    note: str = ""
    change: Change | None = None
    queued: Sparse[bool] = False
    """Its memory was in use, and a server is to write the change as soon as that is free."""


class WriteIntended(Note):
    type = "write_intended"
    motion_id: str
    action: Action
    edit: Edit | None = None
    change: Sparse[Change | None] = None
    """A ruling's change as it is written, if its entity has since been merged into another."""


class WriteEnded(Note):
    type = "write_ended"
    motion_id: str
    status: Status
    note: str = ""
    turn: Sparse[int] = 0
    """Its place among the writes that ended together, and so share one time."""
    overwritten: Sparse[bool] = False
    """It was written, and the memory's owner then saved an older copy over it."""


DecisionNote = DecisionMade | Ruled | WriteIntended | WriteEnded
_TYPES = {note.type for note in (DecisionMade, Ruled, WriteIntended, WriteEnded)}


class Decision(Model):
    meeting_id: str
    motion_id: str
    memory: str
    jury: str
    case: Case
    ballots: tuple[Ballot, ...]
    dissent: tuple[str, ...]
    status: Status
    verdict: str | None = None
    note: str = ""
    change: Change | None = None
    vouches_for: tuple[str, ...] = ()
    retry: bool = False
    rules: int = 1
    """The version of its meeting's rules."""
    deferred: bool = False
    ruled_by: str | None = None
    bound_at: str | None = None
    """When a person last ruled on it or undid it."""
    pending: Action | None = None
    edit: Edit | None = None
    updated_at: str
    applied_at: str | None = None
    """The time and then any turn, so that it sorts in the order of writing."""
    overwritten: Sparse[bool] = False
    unofficial: Sparse[bool] = False
    """No admin chose its jury."""
    queued: Sparse[bool] = False
    """It is a ruling that a server is to write as soon as the memory is free."""

    @property
    def counts(self) -> bool:
        """Whether later meetings heed it: a jury of an admin's made it, or an admin took it up."""
        return not self.unofficial or self.binding or bool(self.pending or self.applied_at)

    @property
    def id(self) -> str:
        return f"{self.meeting_id}-{self.motion_id}"

    @property
    def binding(self) -> bool:
        """Whether a person has ruled on it or undone it, which binds later juries."""
        return self.bound_at is not None

    @property
    def marks_a_doubt(self) -> bool:
        """Whether it stands in the memory as a disputed mark, which a person lifts or upholds."""
        return self.status == "applied" and isinstance(self.change, Doubt)

    @property
    def left_to_next_jury(self) -> bool:
        """Whether it only lacked ballots. Under version 1, such a motion was a person's too."""
        return self.retry and self.rules > 1

    def after(self, note: DecisionNote, actor: str | None, at: str) -> "Decision":
        update: Json = {"updated_at": at, "overwritten": False, "queued": False}
        if isinstance(note, WriteIntended):
            update |= {"pending": note.action, "edit": note.edit or self.edit}
            update["change"] = note.change or self.change
        elif isinstance(note, WriteEnded):
            update |= {"pending": None, "status": note.status, "note": note.note}
            update["overwritten"] = note.overwritten
            if note.status == "applied" and self.pending == "apply":
                update["applied_at"] = f"{at} {note.turn:06}" if note.turn else at
            elif note.status == "undone":
                update["bound_at"] = at
        elif isinstance(note, Ruled):
            update |= {"status": note.status, "verdict": note.verdict, "change": note.change}
            update |= {"note": note.note, "ruled_by": actor, "retry": False, "deferred": False}
            update |= {"edit": self.edit if note.status == "applied" else None, "bound_at": at}
            update["queued"] = note.queued
        return self.model_copy(update=update)

    def without_image(self) -> "Decision":
        """A copy for an index. Before-images stay in the chain alone."""
        edit = self.edit and self.edit.model_copy(update={"image": {}})
        return self.model_copy(update={"edit": edit})

    def row(self) -> DecisionRow:
        return DecisionRow(
            id=self.id,
            meeting_id=self.meeting_id,
            memory=self.memory,
            fingerprint=self.case.fingerprint,
            status=self.status,
            pending=self.pending is not None or self.queued,
            updated_at=self.updated_at,
            document=canonical(self.without_image().to_json()),
        )

    def index(self) -> list[Executable]:
        return index_of([self])


def index_of(decisions: Sequence[Decision]) -> list[Executable]:
    """The SQL that brings these decisions' rows up to date."""
    rows, writes = table(DecisionRow), list[Executable]()
    for start in range(0, len(decisions), _ROWS_AT_ONCE):
        some = decisions[start : start + _ROWS_AT_ONCE]
        writes.append(delete(rows).where(rows.c.id.in_([each.id for each in some])))
        writes.append(insert(rows).values([each.row().model_dump() for each in some]))
    return writes


def opened(
    meeting_id: str, state: MeetingState, plan: Plan, case: Case, made: DecisionMade, at: str
) -> Decision:
    standing = state.motions[made.motion_id]
    return Decision(
        meeting_id=meeting_id,
        memory=plan.address,
        jury=plan.jury,
        unofficial=plan.unofficial,
        rules=state.rules,
        case=case,
        ballots=standing.ballots,
        dissent=standing.tally.dissent if standing.tally else (),
        updated_at=at,
        **dict(made),
    )


def fold_decisions(state: MeetingState, events: Sequence[Event]) -> list[Decision]:
    """A meeting's decisions from its chain alone, in the order in which they are applied."""
    plan = present_plan(state, events)
    decisions: dict[str, Decision] = {}
    for event in events:
        if plan is None or event.type not in _TYPES:
            continue
        note = event.body
        assert isinstance(note, DecisionNote)
        if isinstance(note, DecisionMade):
            case = case_of(state, state.motions[note.motion_id].motion)
            decisions[note.motion_id] = opened(event.meeting_id, state, plan, case, note, event.at)
        else:
            decisions[note.motion_id] = decisions[note.motion_id].after(note, event.actor, event.at)
    return list(decisions.values())


async def decisions_of(clerk: Clerk, meeting_id: str) -> list[Decision]:
    return fold_decisions(*await clerk.verified(meeting_id))


async def amend(
    clerk: Clerk, decision: Decision, note: DecisionNote, actor: str | None
) -> Decision:
    """Record a change to a decision, signed, and return the decision as it then stands."""
    return (await amend_all(clerk, [(decision, note)], actor))[0]


async def amend_all(
    clerk: Clerk, changes: Sequence[tuple[Decision, DecisionNote]], actor: str | None
) -> list[Decision]:
    """The same for several decisions of one meeting, under one signature and in one commit."""
    amended: list[Decision] = []

    def index(at: str) -> list[Executable]:
        amended[:] = (decision.after(note, actor, at) for decision, note in changes)
        return index_of(amended)

    if changes:
        await clerk.extend(changes[0][0].meeting_id, actor, *(n for _, n in changes), writes=index)
    return amended


def split_id(name: str) -> tuple[str, str | None]:
    """A meeting's id and, if the name is a decision's, its motion's id."""
    meeting, _, motion = name.strip().partition("-")
    return meeting, motion or None
