"""Which decisions and rulings follow from a vote, under version 2 of the rules.

It adds to version 1 what holds for a motion that jurors found. Like version 1 it repeats a little
of `curation.decisions` on purpose, and is never edited once it is released.
"""

from collections.abc import Iterator
from datetime import datetime

from curation.decisions.decision import DecisionMade, Ruled
from curation.kinds.case import Case
from curation.memory.changes import Change, Retire
from curation.memory.effects import statements_in
from curation.records import rules_1
from protocols.state import MeetingState, Standing

_SIDES = {"a_supersedes_b": (0, -1), "b_supersedes_a": (-1, 0)}
"""A person may settle a conflict that jurors found: the places of the true and the false side."""


def check(
    state: MeetingState, standing: Standing, note: DecisionMade | Ruled, at: datetime
) -> str | None:
    """Say why a decision or ruling, recorded at this time, does not follow from its motion."""
    motion = standing.motion
    if not (motion.finders or motion.exhibit.get("found")):
        return rules_1.check(state, standing, note, at)
    case = Case.model_validate(motion.exhibit)
    found = case.found
    if not found or (found.finders, found.objections) != (motion.finders, motion.objections):
        return f"{motion.id} was put with other finders or objections than its exhibit has"
    if isinstance(note, DecisionMade) and note.status == "stale" and note.verdict in case.flags:
        # A conflict lapses when the meeting retires one side of it.
        note = note.model_copy(update={"status": "flagged"})
    if isinstance(note, Ruled) and found.action == "conflict" and note.verdict in _SIDES:
        fault = _check_side(case, note)
    else:
        fault = rules_1.check(state, standing, note, at)
    if fault:
        return fault
    if note.change and not _was_shown(case, note.change):
        return f"the change in {motion.id} has a statement that its jurors were not shown"
    if isinstance(note, DecisionMade) and note.change and found.objections and not case.ruled:
        assert standing.tally
        seats = [state.joined[name] for name in state.seats]
        families = {seat.family for seat in seats if seat.can_argue or seat.reads}
        if len(families) < 2 or standing.tally.dissent:
            return f"{motion.id} overrules an objection without a unanimous jury of two families"
    return None


def _check_side(case: Case, note: Ruled) -> str | None:
    true, false = (case.statements[place] for place in _SIDES[note.verdict])
    meant = Retire(retired=(false,), survivor=true, supersedes=True)
    if (note.status, note.change) == ("carried", meant):
        return None
    return f"the change in the ruling on {note.motion_id} is not what {note.verdict} means"


class Survivors:
    """Follows one meeting's decisions, and holds each to what the findings before it rely on."""

    def __init__(self) -> None:
        self._relied_on: dict[str, str] = {}

    def check(self, standing: Standing, note: DecisionMade | Ruled) -> str | None:
        if not (isinstance(note, DecisionMade) and note.status == "carried" and note.change):
            return None
        effects = note.change.effects
        if earlier := [self._relied_on[s.id] for s in effects.retired if s.id in self._relied_on]:
            return f"{note.motion_id} retires a statement that {earlier[0]} relies on"
        if standing.motion.finders:
            self._relied_on |= {each.id: note.motion_id for each in effects.needed}
        return None


def _was_shown(case: Case, change: Change) -> bool:
    effects, shown = change.effects, list(_texts(case.shown))
    # Copies are shown once, and they may differ in spacing, so the first one speaks for them.
    copies = effects.retired[1:] if case.found and case.found.action != "rewrite" else []
    texts = {each.text for each in (*effects.needed, *statements_in(effects.added))}
    return all(any(text in each for each in shown) for text in texts - {c.text for c in copies})


def _texts(shown: object) -> Iterator[str]:
    if isinstance(shown, str):
        yield shown
    elif isinstance(shown, dict | list):
        for inner in shown.values() if isinstance(shown, dict) else shown:
            yield from _texts(inner)
