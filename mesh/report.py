"""What came of a meeting, as one JSON document."""

from collections.abc import Sequence

from curation.curator import Surveyed
from curation.decisions import fold_decisions
from meetings.chain import Event, stamp
from meetings.clerk import Clerk
from protocols.model import Json
from protocols.state import MeetingState


async def meeting_report(clerk: Clerk, meeting_id: str) -> Json:
    state = await clerk.state(meeting_id)
    return report_of(state, await clerk.events(meeting_id, limit=state.seq))


def report_of(state: MeetingState, events: Sequence[Event]) -> Json:
    """From the chain alone, so an exported record gives the same report."""
    survey = next((event.data for event in events if event.type == Surveyed.type), {})
    seats = state.seats or tuple(state.joined)
    return {
        "meetingId": events[0].meeting_id,
        "title": state.spec.title,
        "memory": state.spec.memory,
        "outcome": state.outcome,
        "reason": state.reason,
        "createdAt": events[0].at,
        "endedAt": state.ended_at and stamp(state.ended_at),
        "seats": [{"name": name, **state.joined[name].to_json()} for name in seats],
        "families": len(set(state.families(seats).values())),
        "modelCalls": state.spend.calls,
        "tokens": state.spend.tokens,
        "costUsd": round(state.spend.usd, 6),
        "backlog": survey.get("backlog", 0),
        "remembered": survey.get("remembered", 0),
        "decisions": [decision.report() for decision in fold_decisions(state, events)],
    }
