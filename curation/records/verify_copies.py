"""Checks the ledger's indexes of a meeting, cell by cell, against its verified chain."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, select

from curation.decisions.decision import Decision, fold_decisions
from curation.decisions.health import Health, HealthMeasured, HealthRow
from curation.decisions.plan import present_plan
from meetings.chain import Event, stamp
from meetings.driver import RecordClosed
from meetings.ledger import MEETINGS
from meetings.mirror import Mirror
from meetings.notary import head_message, signed_by
from meetings.tables import DecisionRow, SealRow, table
from protocols.events import MeetingEnded
from protocols.model import Json
from protocols.state import MeetingState

_DECISIONS, _HEALTH, _SEALS = table(DecisionRow), table(HealthRow), table(SealRow)
_TIMES = ("at", "updated_at", "updatedAt", "boundAt", "appliedAt")
_LAG = timedelta(minutes=5)
"""The first release dated a row a moment before its event, so those times are only near."""


@dataclass(frozen=True)
class Copies:
    meeting: Json | None
    decisions: dict[str, Json]
    health: list[Json]
    seals: list[Json]


def read_copies(connection: Connection, meeting_id: str) -> Copies:
    def rows(query: Any) -> list[Json]:
        return [dict(each) for each in connection.execute(query).mappings()]

    meeting = rows(select(MEETINGS).where(MEETINGS.c.id == meeting_id))
    decisions = rows(select(_DECISIONS).where(_DECISIONS.c.meeting_id == meeting_id))
    health = rows(select(_HEALTH).where(_HEALTH.c.meeting_id == meeting_id).order_by(_HEALTH.c.id))
    seals = rows(select(_SEALS).where(_SEALS.c.meeting_id == meeting_id).order_by(_SEALS.c.seq))
    by_id = {row["id"]: row for row in decisions}
    return Copies(meeting[0] if meeting else None, by_id, health, seals)


def faults(copies: Copies, events: Sequence[Event]) -> Iterator[str]:
    mirror = Mirror(events[0].meeting_id)
    mirror.absorb(events)
    state = mirror.state
    yield from _meeting_faults(copies.meeting, state, events)
    recorded = {each.id: each for each in fold_decisions(state, events)}
    for name in sorted(map(str, copies.decisions.keys() | recorded.keys())):
        row, decision = copies.decisions.get(name), recorded.get(name)
        listed, chained = (
            row["status"] if row else "absent",
            decision.status if decision else "absent",
        )
        if not (row and decision) or listed != chained:
            yield (
                f"The ledger lists {name} as {listed}, but the chain has it {chained}: the list "
                f"was edited, or the chain cut off after event {len(events)}."
            )
        else:
            yield from _decision_faults(row, decision)
    yield from _health_faults(copies.health, state, events)
    yield from _seal_faults(copies.seals, events)


def _seal_faults(seals: list[Json], events: Sequence[Event]) -> Iterator[str]:
    """The last seal is the record's head, and is verified with it. These are the earlier heads."""
    hashes = {each.seq: each.hash for each in events}
    for seal in seals[:-1]:
        seq, key = seal["seq"], seals[-1]["public_key"]
        genuine = (seal["hash"], seal["public_key"]) == (hashes.get(seq), key) and signed_by(
            key, seal["signature"], head_message(events[0].meeting_id, seq, seal["hash"])
        )
        if not genuine:
            yield f"The ledger's seal of event {seq} was edited."


def _meeting_faults(
    row: Json | None, state: MeetingState, events: Sequence[Event]
) -> Iterator[str]:
    if row is None:
        yield "It was deleted from the ledger's list of meetings."
        return
    expected = {
        "title": state.spec.title.replace("\0", ""),
        "memory": state.spec.memory,
        "jurors": json.dumps(state.spec.invited_participants, ensure_ascii=False),
        "created_at": events[0].at,
        "starts_at": stamp(state.starts_at),
        "ended_at": next((each.at for each in events if each.type == MeetingEnded.type), None),
        "outcome": state.outcome,
        "closed": any(each.type == RecordClosed.type for each in events),
    }
    yield from _differing("list of meetings", row, expected, state.rules)


def _decision_faults(row: Json, decision: Decision) -> Iterator[str]:
    place = f"copy of {decision.id}"
    columns = decision.row().model_dump(exclude={"document"})
    yield from _differing(place, row, columns, decision.rules)
    try:
        stored = Decision.model_validate_json(row["document"]).to_json()
    except (ValueError, TypeError):
        yield f"The ledger's {place} cannot be read."
        return
    expected = dict.fromkeys(stored) | decision.without_image().to_json()
    yield from _differing(place, stored, expected, decision.rules)


def _health_faults(rows: list[Json], state: MeetingState, events: Sequence[Event]) -> Iterator[str]:
    plan = present_plan(state, events)
    notes = [(e.at, e.body) for e in events if e.type == HealthMeasured.type]
    afters = [(at, n) for at, n in notes if isinstance(n, HealthMeasured) and n.moment == "after"]
    if len(rows) != len(afters):
        yield f"The ledger's trend of health has {len(rows)} entries, and the chain {len(afters)}."
    for row, (at, note) in zip(rows, afters, strict=False):
        expected: Json = {"memory": plan and plan.address, "at": at, "after": note.health}
        if note.before:
            expected["before"] = note.before
        try:
            measured = {key: Health.model_validate_json(row[key]) for key in ("before", "after")}
        except (ValueError, TypeError):
            measured = {}
        yield from _differing("trend of health", row | measured, expected, state.rules)


def _differing(
    place: str, stored: Mapping[str, Any], expected: Mapping[str, Any], rules: int
) -> Iterator[str]:
    for key, value in expected.items():
        found = stored.get(key)
        if found != value and not (rules == 1 and key in _TIMES and _near(found, value)):
            yield (
                f"The ledger's {place} was edited: its {key} is {found!r:.80} where the chain "
                f"gives {value!r:.80}."
            )


def _near(one: Any, other: Any) -> bool:
    try:
        times = [datetime.fromisoformat(each.partition(" ")[0]) for each in (one, other)]
        return abs(times[0] - times[1]) <= _LAG
    except (ValueError, TypeError, AttributeError):
        return False
