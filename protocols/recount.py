"""Checking that a recorded event is what the rules gave at that point."""

from datetime import datetime

from protocols import events as e
from protocols.admission import admit
from protocols.errors import Refusal
from protocols.state import MeetingState
from protocols.steps import next_step


def objection(state: MeetingState, body: e.Body, actor: str | None, at: datetime) -> str | None:
    """Why this event cannot follow this state, if it cannot."""
    if isinstance(body, e.Note):
        return None
    due = next_step(state, at)
    if isinstance(body, e.Step):
        if due == body:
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
        admitted = admit(state, body, actor, at)
    except Refusal as refusal:
        return f"the rules refuse it: {refusal}"
    return None if admitted == body else f"the rules would not record this {body.type}"
