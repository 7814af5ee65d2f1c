"""Checking that each decision follows from its tally, and each write from a decision or ruling.

Guards are not run again. They may improve between versions, and they only ever hold a change back.
"""

from pydantic import ValidationError

from curation.decisions.decision import DecisionMade, DecisionNote, Ruled, WriteEnded, WriteIntended
from curation.kinds import case_of
from curation.kinds.case import Case
from curation.memory.changes import Add, Change
from curation.records.record import DECISION_EVENTS
from meetings.chain import Event
from protocols.state import MeetingState, Standing

_UNWRITTEN = ("carried", "kept", "flagged", "hung", "vetoed", "stale")


class DecisionChecker:
    """Follows one chain, and knows at each event which changes may be written."""

    def __init__(self) -> None:
        self._decided: set[str] = set()
        self._mandated: set[str] = set()
        self._written: set[str] = set()
        self._pending: dict[str, str] = {}

    def examine(self, state: MeetingState, event: Event) -> str | None:
        if event.type not in DECISION_EVENTS:
            return None
        note = event.body
        assert isinstance(note, DecisionNote)
        standing = state.motions.get(note.motion_id)
        if not state.outcome:
            return f"this {event.type} comes before the meeting's end"
        if standing is None or standing.tally is None:
            return f"this {event.type} is about {note.motion_id}, which the jury never decided"
        if isinstance(note, WriteIntended):
            return self._intended(note)
        if isinstance(note, WriteEnded):
            return self._ended(note)
        try:
            case = case_of(state, standing.motion)
        except ValidationError:
            return f"the exhibit of {note.motion_id} cannot be read"
        if isinstance(note, DecisionMade):
            problem = self._made(note, standing, case)
        else:
            problem = self._ruled(note, event.actor, case)
        self._decided.add(note.motion_id)
        self._mandated.discard(note.motion_id)
        if note.status == "carried" and note.change and not case.advisory:
            self._mandated.add(note.motion_id)
        return problem

    def _made(self, made: DecisionMade, standing: Standing, case: Case) -> str | None:
        tally, motion_id = standing.tally, made.motion_id
        assert tally
        if motion_id in self._decided:
            return f"{motion_id} was already decided"
        if made.status not in _UNWRITTEN:
            return f"{motion_id} is called {made.status} with no write"
        if tally.verdict is None:
            flagged = made.verdict in case.flags and made.verdict in tally.counts
            if made.change or made.status == "carried" or (made.verdict and not flagged):
                return f"{motion_id} is called {made.verdict}, but its tally is {tally.result}"
            return None
        if made.verdict != tally.verdict:
            return f"{motion_id} is called {made.verdict}, but its tally gives {tally.verdict}"
        backing = {tally.verdict} | {
            ballot.verdict
            for ballot in standing.ballots_in(standing.rounds)
            if ballot.verdict and ballot.juror not in tally.dissent
        }
        if made.change and not all(_accepts(case, each, made.change) for each in backing):
            return f"the change in {motion_id} is not the one that its jurors voted for"
        if made.change and tally.verdict in case.removals and tally.removes is None:
            return f"{motion_id} removes something, but was not counted as a removal"
        return None

    def _ruled(self, ruling: Ruled, person: str | None, case: Case) -> str | None:
        motion_id = ruling.motion_id
        if not person:
            return f"the ruling on {motion_id} is under nobody's name"
        if motion_id not in self._decided or motion_id in self._written | self._pending.keys():
            return f"{motion_id} was not open to a ruling"
        if ruling.verdict not in case.options or ruling.status not in _UNWRITTEN:
            return f"the ruling on {motion_id} is none that the motion offers"
        if ruling.change and not _accepts(case, ruling.verdict, ruling.change):
            return f"the change in the ruling on {motion_id} is not what {ruling.verdict} means"
        return None

    def _intended(self, intent: WriteIntended) -> str | None:
        motion_id = intent.motion_id
        self._pending[motion_id] = intent.action
        if intent.action == "apply" and motion_id not in self._mandated:
            return f"this write of {motion_id} has no carried motion or ruling behind it"
        if intent.action == "undo" and motion_id not in self._written:
            return f"this undoes {motion_id}, which was not written"
        return None

    def _ended(self, ended: WriteEnded) -> str | None:
        motion_id, status = ended.motion_id, ended.status
        action = self._pending.pop(motion_id, None)
        if motion_id not in self._decided or (status == "undone" and action != "undo"):
            return f"{motion_id} is called {status} with no such write"
        if status == "applied" and not (action or motion_id in self._written):
            return f"{motion_id} is called applied with no write"
        if status == "carried" and motion_id not in self._mandated:
            return f"{motion_id} is called carried with no carried motion or ruling behind it"
        if status == "applied":
            self._written.add(motion_id)
        else:
            self._written.discard(motion_id)
        if status in ("undone", "vetoed"):
            self._mandated.discard(motion_id)
        return None


def _accepts(case: Case, verdict: str, change: Change) -> bool:
    offered = [case.changes[key] for key in case.choices(verdict)]
    if isinstance(change, Add) and any(isinstance(each, Add) for each in offered):
        # Its date and the words that frame it are in no exhibit, and may differ between versions.
        text = change.statement.text
        return case.question in text or text in case.question
    return change in offered
