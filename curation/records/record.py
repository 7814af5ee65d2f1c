"""A meeting's consensus record: its chain of events, arranged to be read.

An export's summary is checked by working it out again. So fields may be added, but none may
change its meaning or hold wording of this module's own.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from curation.decisions.decision import DecisionMade, Ruled, WriteEnded, WriteIntended
from curation.decisions.health import HealthMeasured
from curation.records.report import report_of
from meetings.chain import Event
from meetings.clerk import Clerk
from meetings.driver import RecordClosed
from meetings.mirror import Mirror
from protocols import events as e
from protocols.model import Json
from protocols.state import MeetingState

DECISION_EVENTS = tuple(note.type for note in (DecisionMade, Ruled, WriteIntended, WriteEnded))

_EVIDENCE = ("memory_surveyed", "evidence_fetched", "tool_called")
_SHOWN_ELSEWHERE = {*_EVIDENCE, *DECISION_EVENTS, RecordClosed.type}


async def meeting_record(clerk: Clerk, meeting_id: str) -> Json:
    state = await clerk.state(meeting_id)
    events = await clerk.events(meeting_id, limit=state.seq)
    return await asyncio.to_thread(record_of, state, events)


def summary_of(chain: Json) -> Json:
    """The record of a signed chain, with no ledger. A damaged chain is a MeshError."""
    events = [Event.from_json(document) for document in chain["events"]]
    mirror = Mirror(chain["meetingId"])
    mirror.absorb(events)
    return record_of(mirror.state, events)


def record_of(state: MeetingState, events: Sequence[Event]) -> Json:
    calls = _calls(events)
    report = report_of(state, events).to_json()
    # As recorded, not as parsed: a later release's defaults were never this meeting's.
    changes = {
        event.data["motionId"]: event.data.get("change")
        for event in events
        if event.type in (DecisionMade.type, Ruled.type)
    }
    for decision in report["decisions"]:
        decision["change"] = changes[decision["motionId"]]
    for event in events:
        if event.type == HealthMeasured.type:
            report["health"][event.data["moment"]] = event.data["health"]
    return report | {
        "spec": events[0].data["spec"],
        "convener": state.charter.convener,
        "motions": _motions(state, events),
        "speeches": [_speech(event) for event in events if event.type == e.Speak.type],
        "evidence": [_noted(event) for event in events if event.type in _EVIDENCE],
        "notes": [
            _noted(event)
            for event in events
            if event.type not in _SHOWN_ELSEWHERE and isinstance(event.body, e.Note)
        ],
        "vetoes": [
            _about(event) | {"reason": event.data["note"]}
            for event in events
            if event.type in DECISION_EVENTS and event.data.get("status") == "vetoed"
        ],
        "rulings": [
            _about(event) | {"verdict": event.data["verdict"], "note": event.data["note"]}
            for event in events
            if event.type == Ruled.type
        ],
        "writes": _writes(events),
        "calls": calls,
        "costs": _costs(calls),
    }


def _about(event: Event) -> Json:
    decision_id = f"{event.meeting_id}-{event.data['motionId']}"
    return {"seq": event.seq, "at": event.at, "actor": event.actor, "decisionId": decision_id}


def _motions(state: MeetingState, events: Sequence[Event]) -> list[Json]:
    tallies: dict[str, list[Json]] = defaultdict(list)
    for event in events:
        if event.type in (e.MotionSplit.type, e.MotionDecided.type):
            final = event.type == e.MotionDecided.type
            tallies[event.data["motionId"]].append(event.data["tally"] | {"final": final})
    return [
        {
            "motionId": motion_id,
            "kind": (motion := standing.motion).kind,
            "topic": motion.topic,
            "question": motion.question,
            "options": list(motion.options),
            "proposer": standing.proposer,
            "exhibit": motion.exhibit.get("shown", {}),
            "settled": motion.settled and motion.settled.to_json(),
            "ballots": [ballot.to_json() for ballot in standing.ballots],
            "tallies": tallies[motion_id],
        }
        for motion_id, standing in state.motions.items()
    ]


def _speech(event: Event) -> Json:
    said = {key: event.data[key] for key in ("content", "topic", "motionId", "replyTo")}
    return {"seq": event.seq, "at": event.at, "juror": event.actor, **said}


def _noted(event: Event) -> Json:
    return {"seq": event.seq, "type": event.type, "actor": event.actor, "data": event.data}


def _writes(events: Sequence[Event]) -> list[Json]:
    """Every write that was begun. Its `result` is None while it is unfinished."""
    writes: list[Json] = []
    edits: dict[str, Json] = {}
    unfinished: dict[str, Json] = {}
    for event in events:
        if event.type == WriteIntended.type:
            motion_id, action = event.data["motionId"], event.data["action"]
            edit = edits[motion_id] = event.data["edit"] or edits.get(motion_id, {})
            sides = edit.get("before", []), edit.get("after", [])
            before, after = reversed(sides) if action == "undo" else sides
            write = {"action": action, "before": before, "after": after, "result": None}
            writes.append(_about(event) | write)
            unfinished[motion_id] = writes[-1]
        elif event.type == WriteEnded.type and event.data["motionId"] in unfinished:
            unfinished.pop(event.data["motionId"])["result"] = event.data["status"]
    return writes


def _calls(events: Sequence[Event]) -> list[Json]:
    return [
        {"seq": event.seq, "juror": event.actor, "motionId": event.data.get("motionId"), **call}
        for event in events
        for call in event.data.get("calls", ())
    ]


def _costs(calls: Sequence[Json]) -> list[Json]:
    by_juror: dict[str | None, list[Json]] = defaultdict(list)
    for call in calls:
        by_juror[call["juror"]].append(call)
    return [
        {
            "juror": juror,
            "calls": len(made),
            "tokens": sum(call["tokens"] for call in made),
            "costUsd": round(sum(call["usd"] for call in made), 6),
        }
        for juror, made in by_juror.items()
    ]
