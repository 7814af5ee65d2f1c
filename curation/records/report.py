"""What came of a meeting, as one JSON document."""

from collections.abc import Sequence

from curation.curator import Surveyed
from curation.decisions.decision import fold_decisions
from curation.decisions.health import HealthMeasured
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
    health = {e.data["moment"]: e.data["health"] for e in events if e.type == HealthMeasured.type}
    seats = state.seats or tuple(state.joined)
    families = set(state.families(seats).values())
    return {
        "meetingId": events[0].meeting_id,
        "title": state.spec.title,
        "memory": state.spec.memory,
        "outcome": state.outcome,
        "reason": state.reason,
        "createdAt": events[0].at,
        "endedAt": state.ended_at and stamp(state.ended_at),
        "seats": [{"name": name, **state.joined[name].to_json()} for name in seats],
        "families": len(families),
        "oneFamily": len(families) == 1,
        "modelCalls": state.spend.calls,
        "tokens": state.spend.tokens,
        "costUsd": round(state.spend.usd, 6),
        "backlog": survey.get("backlog", 0),
        "remembered": survey.get("remembered", 0),
        "health": {"before": None, "after": None} | health,
        "decisions": [decision.report() for decision in fold_decisions(state, events)],
        **_findings(state),
    }


def _findings(state: MeetingState) -> Json:
    """What came of the agenda and of jurors' own motions, whether or not a memory is involved."""
    agreements, dissent, unresolved = [], [], []
    for standing in state.motions.values():
        motion, tally = standing.motion, standing.tally
        if motion.kind != "general":
            continue
        matter: Json = {"motionId": motion.id, "topic": motion.topic, "question": motion.question}
        if tally and tally.result == "carried":
            agreements.append(matter | {"verdict": tally.verdict, "counts": tally.counts})
        else:
            cause = tally.result if tally else "undecided"
            unresolved.append(matter | {"cause": cause, "counts": tally.counts if tally else {}})
        dissent += [
            matter | {"juror": ballot.juror, "verdict": ballot.verdict, "reason": ballot.reason}
            for ballot in standing.ballots_in(standing.rounds)
            if tally and ballot.juror in tally.dissent
        ]
    unresolved += [
        {"motionId": None, "topic": topic, "question": topic, "cause": "no_motion", "counts": {}}
        for topic, brief in state.briefs.items()
        if brief.kind == "general"
    ]
    return {"agreements": agreements, "dissent": dissent, "unresolved": unresolved}
