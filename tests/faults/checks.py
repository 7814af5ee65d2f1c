"""What must hold after any run of faults, by the ledger, the memory and the clients."""

from collections import Counter
from dataclasses import dataclass, field

from sqlmodel import select

from curation.decisions.decision import decisions_of
from curation.decisions.examined import mark_of
from curation.records.verify_record import check_ledger
from meetings.record import signed_chain
from meetings.schedules import RunRow
from meetings.tables import MeetingRow
from meetings.verify import verify
from tests.faults.jurors import fingerprint
from tests.meeting_kit import JURORS


@dataclass
class Memory:
    """Counts of (subject, text)."""

    written: Counter
    contents: Counter
    stamps: list | None
    """Neo4j's own (decision, status) pairs."""
    decisions: list = field(default_factory=list)


@dataclass
class Evidence:
    public_key: str
    meetings: list
    records: dict
    findings: list
    """What `mesh audit verify` finds in the whole ledger."""
    runs: list
    memories: dict
    talk: str
    seen: dict
    speeches: dict
    feed: list
    messages_sent: list
    messages_kept: list
    readings: list
    """The providers' own list of the readings that they were asked for."""
    slept_through: list
    forgeries: list
    """What went wrong while a row of the ledger was edited."""
    complaints: list
    """What the harness met on the way: a stall, an exit, a traceback or a wrong status."""


async def read_ledger(runtime, memories):
    """Evidence's first fields. Each decision is added to the memory of that name."""
    meetings = await runtime.ledger.find(select(MeetingRow))
    for row in meetings:
        if row.memory:
            memories[row.memory].decisions += await decisions_of(runtime.clerk, row.id)
    return {
        "public_key": runtime.clerk.notary.public_key,
        "meetings": [row.model_dump() for row in meetings],
        "records": {row.id: await signed_chain(runtime.ledger, row.id) for row in meetings},
        "findings": await check_ledger(runtime.ledger, lambda: runtime.clerk.notary.public_key),
        "runs": [row.model_dump() for row in await runtime.ledger.find(select(RunRow))],
        "memories": memories,
    }


def no_acknowledged_event_is_lost(evidence):
    stored = {
        (meeting_id, event["seq"]): event
        for meeting_id, record in evidence.records.items()
        for event in record["events"]
    }
    for key, digest in evidence.seen.items():
        if stored.get(key, {}).get("hash") != digest:
            yield f"Event {key} was shown to a client, and is not in the ledger."
    spoken = {
        seq: event["data"]["content"]
        for (meeting_id, seq), event in stored.items()
        if meeting_id == evidence.talk and event["type"] == "spoke"
    }
    if differing := spoken.items() ^ evidence.speeches.items():
        yield f"Speeches were lost or doubled: {sorted(differing)[:5]}"
    if evidence.messages_kept != evidence.messages_sent:
        yield "Messages were lost, doubled or reordered."
    if evidence.feed != list(range(1, len(evidence.feed) + 1)) or not evidence.feed:
        yield "The viewer's feed has a gap or a repeat."


def _balance(memory):
    """What the memory should hold: all that was written, less what applied decisions retired."""
    expected = Counter(memory.written)
    for decision in memory.decisions:
        if decision.status == "applied":
            expected.subtract((each.subject, each.text) for each in decision.change.retired)
    return expected


def no_outside_write_is_lost(evidence):
    for name, memory in evidence.memories.items():
        for statement, count in (_balance(memory) - memory.contents).items():
            yield f"{name} lacks {count} of {statement}, which no applied decision retired."
        for decision in memory.decisions:
            survivor = decision.status == "applied" and decision.change.survivor
            if survivor and not memory.contents[survivor.subject, survivor.text]:
                yield f"{name} has lost the survivor of {decision.id}."


def no_decision_is_applied_twice_or_in_part(evidence):
    for name, memory in evidence.memories.items():
        for statement, count in (memory.contents - _balance(memory)).items():
            yield f"{name} has {count} too many of {statement}."
        for decision in memory.decisions:
            if decision.pending or decision.status == "carried":
                yield f"{decision.id} was never carried out."
        applied = sorted((d.id, "applied") for d in memory.decisions if d.status == "applied")
        if memory.stamps not in (None, applied):
            yield f"{name} and the ledger disagree: {sorted({*memory.stamps} ^ {*applied})[:5]}"
    endings = Counter(
        (meeting_id, event["data"]["motionId"])
        for meeting_id, record in evidence.records.items()
        for event in record["events"]
        if event["type"] == "write_ended"
    )
    yield from (f"{key} was written {count} times." for key, count in endings.items() if count > 1)


def no_schedule_fires_twice(evidence):
    called = sorted(row["id"] for row in evidence.meetings if row["origin"] == "schedule")
    if called != sorted(run["meeting_id"] for run in evidence.runs if run["meeting_id"]):
        yield "The scheduled meetings are not those of the schedule's runs."
    minutes = Counter(run["started_at"][:16] for run in evidence.runs)
    yield from (f"It fired {count} times at {at}." for at, count in minutes.items() if count > 1)
    if not called:
        yield "The schedule never fired."


def every_meeting_ends_with_a_reason(evidence):
    for row in evidence.meetings:
        events = evidence.records[row["id"]]["events"]
        reasons = [event["data"]["reason"] for event in events if event["type"] == "meeting_ended"]
        if len(reasons) != 1 or not reasons[0] or not row["closed"]:
            yield f"Meeting {row['id']} has the reasons {reasons}, and closed is {row['closed']}."


def every_record_verifies(evidence):
    for record in evidence.records.values():
        if not (finding := verify(record, evidence.public_key)).valid:
            yield f"Meeting {finding.meeting_id}: {finding.problem}"
    yield from (f"Meeting {f.meeting_id}: {f.problem}" for f in evidence.findings if not f.valid)


def no_edit_is_missed_or_built_on(evidence):
    yield from evidence.forgeries


def no_juror_pays_for_a_fault(evidence):
    """Every call is answered and every worker comes back, so nothing may be missing."""
    for meeting_id, record in evidence.records.items():
        types = {event["type"] for event in record["events"]}
        if meeting_id in evidence.slept_through and "meeting_resumed" not in types:
            yield f"Meeting {meeting_id} slept, and its deadlines were not restarted."
        for event in record["events"]:
            closed = event["type"] in ("ballots_closed", "readings_closed")
            failed = event["type"] in ("ballot_failed", "reading_failed", "turn_missed", "left")
            if failed or (closed and event["data"]["missing"]):
                yield f"Meeting {meeting_id} has {event['type']}: {str(event['data'])[:200]}"


def recorded_readings(evidence):
    """(memory, juror, reading, when it was recorded) for each juror's findings."""
    for row in evidence.meetings:
        lodged = {}
        for event in evidence.records[row["id"]]["events"]:
            data = event["data"]
            if event["type"] == "reading_lodged":
                lodged[data["reading"]["id"]] = data["reading"]
            elif event["type"] == "findings_sealed":
                yield row["memory"], event["actor"], lodged[data["readingId"]], event["at"]


def no_recorded_reading_is_paid_for_twice(evidence):
    last_asked = {each[:3]: each[3] for each in sorted(evidence.readings)}
    times_read = Counter()
    for memory, juror, reading, at in recorded_readings(evidence):
        asked = last_asked.get((memory, juror, fingerprint(reading["text"])))
        if asked is None or asked > at:
            yield f"{juror}'s reading of {memory} was recorded at {at}, and last asked at {asked}."
        times_read.update((memory, juror, mark) for mark in {*reading["exhibit"]["marks"].split()})
    # A statement is new again only if its words were retired.
    for name, memory in evidence.memories.items():
        for decision in (each for each in memory.decisions if each.status == "applied"):
            retired = {*map(mark_of, decision.change.retired)}
            times_read.subtract((name, juror, mark) for juror in JURORS for mark in retired)
    yield from (f"{key} was read as new again." for key, n in times_read.items() if n > 1)


def service_returns_by_itself(evidence):
    yield from evidence.complaints


CHECKS = (
    no_acknowledged_event_is_lost,
    no_outside_write_is_lost,
    no_decision_is_applied_twice_or_in_part,
    no_schedule_fires_twice,
    every_meeting_ends_with_a_reason,
    every_record_verifies,
    no_edit_is_missed_or_built_on,
    no_juror_pays_for_a_fault,
    no_recorded_reading_is_paid_for_twice,
    service_returns_by_itself,
)


def violations(evidence):
    return {check.__name__: found for check in CHECKS if (found := list(check(evidence)))}
