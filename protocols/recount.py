"""Checking that a recorded event is what the rules gave at that point."""

from datetime import datetime

from protocols import events as e
from protocols.errors import Refusal
from protocols.model import Model
from protocols.rules import RULES, Rules
from protocols.state import MeetingState


def objection(state: MeetingState, body: e.Body, actor: str | None, at: datetime) -> str | None:
    """Why this event cannot follow this state, if it cannot."""
    if isinstance(body, e.Note):
        return None
    rules = RULES[state.rules]
    due = rules.next_step(state, at, rules.count)
    if isinstance(body, e.RuleStep):
        if _same(rules, due, body):
            return None
        if isinstance(body, e.MotionDecided) and isinstance(due, e.MotionDecided | e.MotionSplit):
            return (
                f"the tally of {body.motion_id} does not match its ballots: recorded "
                f"{body.tally.to_json()}, recounted {due.tally.to_json()}"
            )
        return f"the rules give {due.type if due else 'no step'} here, not this {body.type}"
    # Resuming comes ahead of overdue steps, because it is what keeps them from firing.
    if due and not isinstance(body, e.Resume):
        return f"the rules give {due.type} here, not {body.type}"
    assert isinstance(body, e.Act)
    try:
        admitted = rules.admit(state, body, actor, at)
    except Refusal as refusal:
        return f"the rules refuse it: {refusal}"
    return None if _same(rules, admitted, body) else f"the rules would not record this {body.type}"


def _same(rules: Rules, due: object, recorded: object) -> bool:
    """Compare field by field, passing over those added to a model since the record was made."""
    if due == recorded:
        return True
    if not isinstance(recorded, Model) or type(due) is not type(recorded):
        return False
    fields = recorded.model_fields_set.union(rules.computed.get(type(recorded), ()))
    return all(_same(rules, getattr(due, name), getattr(recorded, name)) for name in fields)
