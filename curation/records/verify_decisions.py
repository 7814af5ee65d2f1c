"""Checks that each decision follows from its vote, and each write from its decision."""

from dataclasses import dataclass

from curation.decisions.decision import DecisionMade, DecisionNote, Ruled, WriteEnded, WriteIntended
from curation.decisions.plan import plan_of
from curation.decisions.relocation import same_but_for_place
from curation.memory.changes import Change, Doubt, as_written
from curation.records import rules_1, rules_2
from curation.records.record import DECISION_EVENTS
from curation.stores.checking import Mismatch
from curation.stores.store import Edit, backend_of
from meetings.chain import Event
from protocols.errors import MeshError
from protocols.state import MeetingState

CHECKS = {1: rules_1.check, 2: rules_2.check}
"""What may follow from a vote, by the first version of the rules that it holds for."""

_ENDINGS = {
    "apply": ("applied", "stale", "carried"),
    "undo": ("undone", "applied"),
    None: ("stale", "vetoed"),
}
"""How a write can end. A carried change can also be given up before one is begun."""


@dataclass
class _Decided:
    status: str
    change: Change | None
    verdict: str | None
    edit: Edit | None = None
    pending: str | None = None
    ruled: bool = False


class DecisionChecker:
    """Follows one chain, and knows at each event which changes may be written."""

    def __init__(self) -> None:
        self._decided: dict[str, _Decided] = {}
        self._survivors = rules_2.Survivors()

    def examine(self, state: MeetingState, event: Event) -> str | None:
        if event.type not in DECISION_EVENTS:
            return None
        note = event.body
        assert isinstance(note, DecisionNote)
        motion_id = note.motion_id
        standing, decided = state.motions.get(motion_id), self._decided.get(motion_id)
        if not state.outcome:
            return f"this {event.type} comes before the meeting's end"
        if not (standing and standing.tally and (decided or isinstance(note, DecisionMade))):
            return f"this {event.type} is about {motion_id}, which the jury never decided"
        try:
            if isinstance(note, WriteIntended | WriteEnded):
                assert decided
                if isinstance(note, WriteEnded):
                    return _end(decided, note)
                return _begin(state, decided, note)
            if decided and isinstance(note, DecisionMade):
                return f"{motion_id} was already decided"
            if isinstance(note, Ruled) and not event.actor:
                return f"the ruling on {motion_id} is under nobody's name"
            if decided and _upholds(note, decided):
                return None
            if decided and (decided.status == "applied" or decided.pending):
                return f"{motion_id} was not open to a ruling"
            self._decided[motion_id] = _Decided(note.status, note.change, note.verdict)
            self._decided[motion_id].ruled = isinstance(note, Ruled)
            check = CHECKS[max(version for version in CHECKS if version <= state.rules)]
            return check(state, standing, note, event.time) or self._survivors.check(standing, note)
        except Mismatch as mismatch:
            return f"this write is not the change that {motion_id} decided: {mismatch}"
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, MeshError):
            # A signed exhibit or image may hold any JSON at all.
            return f"this {event.type} of {motion_id}, or the motion's exhibit, is malformed"


def _upholds(note: DecisionMade | Ruled, decided: _Decided) -> bool:
    """Whether a person agrees with a doubt that is already written, which changes nothing."""
    standing = isinstance(decided.change, Doubt) and decided.status == "applied"
    same = (note.status, note.verdict, note.change) == ("applied", decided.verdict, decided.change)
    return standing and same and not decided.pending


def _begin(state: MeetingState, decided: _Decided, intent: WriteIntended) -> str | None:
    motion_id, plan = intent.motion_id, plan_of(state)
    if decided.pending:
        return f"an earlier write of {motion_id} has not ended"
    decided.pending = intent.action
    if intent.action == "undo":
        if decided.status != "applied":
            return f"this undoes {motion_id}, which was not written"
        same = intent.edit in (None, decided.edit)
        return None if same else f"this undoes something else than what {motion_id} wrote"
    if not (decided.status == "carried" and decided.change and plan):
        return f"this write of {motion_id} has no carried motion or ruling behind it"
    if intent.edit is None:
        return f"this write of {motion_id} does not say what it writes"
    if intent.change:
        if not (decided.ruled and same_but_for_place(decided.change, intent.change)):
            return f"this write is not the change that {motion_id} decided"
        decided.change = intent.change
    decided.edit = intent.edit
    check_edit = backend_of(plan.source, intent.edit).check_edit
    try:
        check_edit(plan.source, as_written(decided.change, decided.verdict), intent.edit)
    except Mismatch:
        if state.rules > 1:
            raise
        # The first release merged a superseded statement into its successor like a repeat.
        check_edit(plan.source, decided.change, intent.edit)
    return None


def _end(decided: _Decided, ended: WriteEnded) -> str | None:
    due = decided.pending or decided.status == "carried"
    if ended.status not in (_ENDINGS[decided.pending] if due else (decided.status,)):
        return f"{ended.motion_id} is called {ended.status} with no write that ends so"
    decided.status, decided.pending = ended.status, None
    return None
