"""Which decisions and rulings follow from a vote, under version 1 of the rules.

This repeats a little of `curation.kinds` and `curation.decisions` on purpose. They may change, and
signed records cannot, so never edit it: a change of wording or outcome needs a new version.
Guards are not run again. They improve between releases, and only ever hold a change back.
"""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from curation.decisions.decision import DecisionMade, Ruled
from curation.kinds.case import Case
from curation.memory.changes import Add, Change
from curation.memory.snapshot import Statement
from protocols.motions import Motion
from protocols.state import MeetingState, Standing

_CLOCK_SKEW = timedelta(minutes=5)
_TONE = re.compile(
    r"\W*(?:tone\W+)?(curious|excited|concerned|neutral|reflective)"
    r"""[*_"]*(?:[\])][:\s]|\s*[:\n–—]|\.\s|\s-)[\s*_]*""",
    re.IGNORECASE,
)


def check(
    state: MeetingState, standing: Standing, note: DecisionMade | Ruled, at: datetime
) -> str | None:
    """Say why a decision or ruling, recorded at this time, does not follow from its motion."""
    motion_id, case = note.motion_id, _case(state, standing.motion)
    if isinstance(note, Ruled):
        verdict, backing = note.verdict, {note.verdict}
        if verdict not in case.options or case.advisory:
            return f"the ruling on {motion_id} is none that the motion offers"
        keys = case.choices(verdict)
        wrong = f"the change in the ruling on {motion_id} is not what {verdict} means"
    else:
        tally = standing.tally
        assert tally
        if tally.verdict is None:
            return _check_split(case, standing, note)
        if note.verdict != (verdict := tally.verdict):
            return f"{motion_id} is called {note.verdict}, but its tally gives {verdict}"
        last = standing.ballots_in(standing.rounds)
        backing = {b.verdict for b in last if b.verdict and b.juror not in tally.dissent}
        keys = (tally.removes,) if case.settled and tally.removes else case.choices(verdict)
        wrong = f"the change in {motion_id} is not the one that its jurors voted for"
        if note.change and verdict in case.removals and tally.removes is None:
            return f"{motion_id} removes something, but was not counted as a removal"
    offered = [case.changes[key] for key in keys if all(key in case.choices(v) for v in backing)]
    if note.change and _as_offered(state, case, note, at) not in offered:
        return wrong
    if case.advisory:
        statuses = {"kept"}
    elif not offered:
        statuses = {"flagged" if verdict in case.flags else "kept"}
    elif isinstance(note, Ruled):
        statuses = {"carried"} if note.change else set()
    else:
        statuses = {"carried", "stale"} if note.change else {"vetoed"}
    if note.status not in statuses:
        return f"{motion_id} is called {note.status}, which does not follow from {verdict}"
    return None


def _check_split(case: Case, standing: Standing, made: DecisionMade) -> str | None:
    tally = standing.tally
    assert tally
    status, flag = "hung", None
    if (
        tally.result == "hung"
        and case.kind != "general"
        and not case.removals.keys() & tally.counts
    ):
        flag = next((each for each in case.flags if each in tally.counts), None)
        status = "flagged" if flag else "kept"
    if (made.status, made.verdict, made.change) != (
        "kept" if case.advisory else status,
        flag,
        None,
    ):
        return f"{made.motion_id} is called {made.status}, but its tally is {tally.result}"
    return None


def _case(state: MeetingState, motion: Motion) -> Case:
    """The change that each answer makes: from the exhibit, or from the words of the motion."""
    if motion.kind in ("general", "gate"):
        day, question = state.starts_at.date().isoformat(), motion.question
        texts = {each: f"Decided on {day}: {question} — {each}" for each in motion.options}
        if motion.kind == "gate" or not state.spec.protocol.record_decisions:
            texts = {}
        elif motion.options == ("yes", "no"):
            texts = {"yes": f"Resolved on {day}: {question}"}
        blank = Statement("", state.spec.title, "", time=state.ended_at, source="Jury Mesh")
        return Case(
            kind="general",
            fingerprint="",
            question=question,
            options=motion.options,
            shown={},
            changes={
                option: Add(statement=replace(blank, text=text), type="Decision")
                for option, text in texts.items()
            },
        )
    case = Case.model_validate(motion.exhibit)
    if motion.kind != "insights":
        counted = (motion.options, motion.removals, motion.unanimous, motion.settled)
        if (case.options, case.removals, case.unanimous, case.settled) != counted:
            raise ValueError("it was counted as another question")
        return case
    toned, about = _TONE.match(motion.question), case.entities[0]
    text = motion.question[toned.end() if toned else 0 :].strip()
    insight = Add(
        statement=Statement("", f"Insights on {about.name}", text, about.tenant, None, "Jury Mesh"),
        type="Insight",
        sources=case.statements,
        properties={"tone": toned[1].lower() if toned else "neutral"},
    )
    return case.model_copy(update={"changes": {"yes": insight}})


def _as_offered(
    state: MeetingState, case: Case, note: DecisionMade | Ruled, at: datetime
) -> Change | None:
    """A change less what is added after the vote, or None if that is not as it must be.

    A new statement is dated when it is ruled on, and an insight also when it is carried. Only
    an insight from two important notes may then be highlighted.
    """
    change = note.change
    carried = case.kind == "insights" and isinstance(note, DecisionMade)
    dated = carried or (case.kind != "general" and isinstance(note, Ruled))
    if not (isinstance(change, Add) and dated):
        return change
    time, properties = change.statement.time, dict(change.properties)
    earliest = state.ended_at if carried and state.ended_at else at
    if not (time and earliest - _CLOCK_SKEW <= time <= at + _CLOCK_SKEW):
        return None
    if carried:
        weighty = sum((each.importance or 0) > 0.7 for each in change.sources) > 1
        highlighted = properties.pop("highlighted", None)
        if not (highlighted is False or (highlighted is True and weighty)):
            return None
    undated = replace(change.statement, time=None)
    return change.model_copy(update={"statement": undated, "properties": properties})
