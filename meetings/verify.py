"""Checking a record: its chain, its signatures, and a recount of every event through the rules."""

from collections.abc import Callable

from pydantic import ValidationError

from meetings.chain import GENESIS, Event
from meetings.notary import event_message, head_message, signed_by
from meetings.record import FORMAT
from protocols.errors import BadInput
from protocols.events import Convene
from protocols.fold import begin, fold
from protocols.model import Json, Model
from protocols.recount import objection
from protocols.state import MeetingState

Examiner = Callable[[MeetingState, Event], str | None]
"""A further check of each event, given the state after it. It returns what is wrong, or None."""


class Finding(Model):
    meeting_id: str
    valid: bool
    under_way: bool = False
    """It has not closed, so there is no signed record to check yet."""
    written_off: bool = False
    """It was found faulty or unfinished when the ledger was accepted, and counts for nothing."""
    events: int
    first_bad_event: int | None = None
    problem: str | None = None


class _Fault(Exception):
    pass


def verify(record: Json, public_key: str, examine: Examiner | None = None) -> Finding:
    """Check a record against the caller's `public_key`; the key inside it proves nothing."""
    if not isinstance(record.get("events"), list) or not isinstance(record.get("format"), int):
        raise BadInput("This is not a Jury Mesh record: it has no `format` and `events`")
    if record["format"] > FORMAT:
        raise BadInput(f"This record has format {record['format']}; upgrade Jury Mesh to check it")
    meeting_id, events, head = str(record.get("meetingId")), record["events"], record.get("head")
    state, prev, seq = None, GENESIS, 1
    try:
        for seq, document in enumerate(events, 1):
            event = _check_link(document, meeting_id, seq, prev)
            _check_signature(document, event, head, public_key)
            state = _recount(state, event)
            if examine and (problem := examine(state, event)):
                raise _Fault(problem)
            prev = event.hash
        seq = len(events) + 1
        _check_head(head, meeting_id, len(events), prev, public_key)
    except _Fault as fault:
        return Finding(
            meeting_id=meeting_id,
            valid=False,
            events=len(events),
            first_bad_event=seq,
            problem=f"Event {seq}: {fault}.",
        )
    return Finding(meeting_id=meeting_id, valid=True, events=len(events))


def _check_link(document: Json, meeting_id: str, seq: int, prev: str) -> Event:
    try:
        event = Event.from_json(document)
        intact = event.intact()
    except (KeyError, TypeError, ValueError, RecursionError):
        raise _Fault("it is not a whole event") from None
    if event.seq != seq:
        raise _Fault(f"it is missing or out of order; event {event.seq} stands in its place")
    if not intact:
        raise _Fault(f"this {event.type} was edited; its content does not match its hash")
    if added := document.keys() - {*event.to_json(), "signature"}:
        raise _Fault(f"{min(added)!r} was added to this {event.type}")
    if event.meeting_id != meeting_id:
        raise _Fault(f"it belongs to meeting {event.meeting_id}")
    if event.prev != prev:
        raise _Fault("it does not follow from the event before it")
    return event


def _check_signature(document: Json, event: Event, head: object, public_key: str) -> None:
    if signed_by(public_key, document.get("signature"), event_message(event.hash)):
        return
    if not isinstance(head, dict):
        raise _Fault("the record is not signed; a meeting is signed when it closes")
    if head.get("publicKey") != public_key:
        raise _Fault(f"it is not signed by the key given; the record names {head.get('publicKey')}")
    raise _Fault(f"this {event.type} is not what was signed; the chain was rebuilt from here")


def _recount(state: MeetingState | None, event: Event) -> MeetingState:
    try:
        body, at = event.body, event.time
    except (ValidationError, ValueError, TypeError):
        raise _Fault(f"it is not a valid {event.type}") from None
    if state is None:
        if not isinstance(body, Convene):
            raise _Fault("a record must begin with the meeting's creation")
        return begin(body, at)
    if problem := objection(state, body, event.actor, at):
        raise _Fault(problem)
    fold(state, body, event.actor, at)
    return state


def _check_head(head: object, meeting_id: str, length: int, last: str, public_key: str) -> None:
    if not isinstance(head, dict):
        raise _Fault("the signed head is missing, so the record may have been cut off here")
    if not signed_by(public_key, head.get("signature"), head_message(meeting_id, length, last)):
        raise _Fault(f"the record is cut off here; the signed head is not event {length}")
    signed = {"seq": length, "hash": last, "publicKey": public_key, "signature": head["signature"]}
    if head != signed:
        raise _Fault(f"the head was edited; it does not describe event {length} and the key given")
