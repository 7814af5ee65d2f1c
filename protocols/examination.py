"""The rules for reading a memory: who reads and when, and how findings are sealed and revealed.

    called -> open -> closed -> revealed -> done

The driver lodges the readings that are due, each reader seals its findings in each, the clerk
reveals them all at once, and the driver lodges the motions made from them. Until then the meeting
does nothing else.
"""

from dataclasses import replace
from datetime import datetime

from protocols import events as e
from protocols.errors import Refusal
from protocols.state import Examination, MeetingState


def reading_ahead(state: MeetingState) -> bool:
    """Whether the memory is still to be read, so that the docket may yet be replaced."""
    offered = any(seat.reads for seat in state.joined.values())
    return state.readable and offered and state.examination is None


def call_readings(state: MeetingState) -> e.RuleStep | None:
    """Start the reading in the first phase of business, whatever the protocol calls it."""
    introducing = state.phases[state.position].purpose == "introduce"
    if not reading_ahead(state) or (introducing and state.position < len(state.phases) - 1):
        return None
    lodged = (
        key
        for key, standing in state.motions.items()
        if not (standing.proposer or standing.motion.topic or standing.rounds)
    )
    readers = tuple(name for name in state.present if state.joined[name].reads)
    return e.ReadingsCalled(readers=readers, withdrawn=tuple(lodged))


def close_readings(examination: Examination, now: datetime, *, hurried: bool) -> e.RuleStep | None:
    overdue = examination.deadline is not None and now >= examination.deadline
    if hurried or overdue or not examination.owed:
        return e.ReadingsClosed(missing=len(examination.owed))
    return None


def check_reading_owed(state: MeetingState, reading_id: str, juror: str) -> None:
    if reading_id not in state.readings:
        raise Refusal("reading", f"This meeting has no reading {reading_id!r}")
    examination, key = state.examination, (reading_id, juror)
    assert examination
    if juror not in examination.readers:
        message = f"{juror} did not offer to read when it joined"
        raise Refusal("readers", message, examination.readers)
    if key in examination.commitments or key in examination.failures:
        raise Refusal("one-reading", f"{juror} has already reported on {reading_id}")
    if examination.stage != "open":
        raise Refusal("reading-window", f"{juror} cannot report on {reading_id}: it is not open")


def check_revealed(state: MeetingState, reveal: e.RevealFindings) -> None:
    examination, reading_id = state.examination, reveal.reading_id
    if not examination or examination.stage != "closed" or reading_id != next_to_reveal(state):
        raise Refusal("sealed", f"The findings in {reading_id} are not due to be revealed")
    sealed = [
        (juror, examination.commitments[reading_id, juror])
        for juror in examination.readers
        if (reading_id, juror) in examination.commitments
    ]
    if sealed != [(body.juror, body.commitment(reading_id)) for body in reveal.findings]:
        message = f"The findings revealed in {reading_id} are not the ones that were sealed"
        raise Refusal("commitment", message)


def next_to_reveal(state: MeetingState) -> str | None:
    return next((key for key in state.readings if key not in state.findings), None)


def fold_reading(state: MeetingState, body: e.Body, actor: str | None, at: datetime) -> None:
    """What an event does to a reading that is under way."""
    now = state.examination
    assert now
    match body:
        case e.LodgeReading():
            state.readings = {**state.readings, body.reading.id: body.reading}
        case e.OpenReadings():
            readers = [name for name in now.readers if name in state.present]
            owed = frozenset((key, name) for key in state.readings for name in readers)
            now = replace(now, stage="open", owed=owed, deadline=at + state.reading_time())
        case e.SealFindings() if actor:
            key = (body.reading_id, actor)
            sealed = {**now.commitments, key: body.commitment}
            now = replace(now, owed=now.owed - {key}, commitments=sealed)
        case e.FailReading() if actor:
            key = (body.reading_id, actor)
            now = replace(now, owed=now.owed - {key}, failures={**now.failures, key: body})
        case e.Leave():
            now = replace(now, owed=frozenset(key for key in now.owed if key[1] != actor))
        case e.ReadingsClosed():
            now = replace(now, stage="closed" if state.readings else "revealed")
        case e.RevealFindings():
            state.findings = {**state.findings, body.reading_id: body.findings}
            now = now if next_to_reveal(state) else replace(now, stage="revealed")
        case e.CloseDocket():
            now = replace(now, stage="done")
            # Reading has its own deadline, so the phase starts its clock afterwards.
            state.phase_deadline = at + state.phase_time(state.position)
    state.examination = now
