"""The report of a meeting and of its decisions, as the commands print it and the API returns it.

Times are text, spelled as in the signed chain, because an export's summary is checked against it.
"""

from collections.abc import Sequence

from pydantic import Field

from curation.decisions.decision import Decision, Status, fold_decisions
from curation.decisions.docket import Surveyed
from curation.decisions.health import Health, HealthMeasured
from curation.memory.changes import Change
from curation.memory.snapshot import Skipped, Sparse
from curation.records.absences import JurorFailure, juror_failures, unheard_motions
from meetings.chain import Event, stamp
from meetings.clerk import Clerk
from protocols.events import FindingDropped, Outcome
from protocols.model import Model
from protocols.motions import Ballot
from protocols.state import MeetingState


class Quoted(Model):
    subject: str
    text: str


class DatedQuote(Quoted):
    time: str | None
    context: Sparse[tuple[str, ...]] = Field((), description="The headings and parents above it.")
    location: Sparse[str] = Field("", description="Its file and line, in Markdown.")


class DecisionReport(Model):
    """A question about the memory, the votes on it, and what was done."""

    id: str
    meeting_id: str
    motion_id: str
    kind: str
    question: str
    options: list[str]
    verdict: str | None
    status: Status
    note: str
    statements: list[DatedQuote]
    entities: list[str]
    terms: list[str]
    ballots: list[Ballot]
    dissent: list[str]
    change: Change | None
    before: list[str] | None = Field(description="The affected lines, once it has been written.")
    after: list[str] | None
    precedent: str | None = Field(description="The earlier decision that settled it, if any.")
    retry: bool = Field(default=False, description="It lacked ballots, and is asked again.")
    action: str | None = Field(default=None, description="What its finders asked for, if found.")
    finders: list[str] = Field(default=[], description="The jurors who found it by reading.")
    overwritten: bool = Field(default=False, description="The memory's owner saved over the write.")
    ruled_by: str | None
    updated_at: str


class Changed(Model):
    """The decisions that an apply or an undo named, as they now stand."""

    decisions: list[DecisionReport]


class ChangeReport(Changed):
    meeting_id: str


class MeetingHeading(Model):
    """What every account of a meeting begins with."""

    meeting_id: str
    title: str
    memory: str | None
    outcome: Outcome | None


class SeatReport(Model):
    name: str
    model: str | None
    family: str
    can_argue: bool


class HealthChange(Model):
    before: Health | None = None
    after: Health | None = None


class Matter(Model):
    """A general motion, or a topic of the agenda that never got one."""

    motion_id: str | None
    topic: str | None
    question: str


class Agreement(Matter):
    verdict: str | None
    counts: dict[str, int]


class Dissent(Matter):
    juror: str
    verdict: str | None
    reason: str


class Unresolved(Matter):
    cause: str = Field(description="hung, failed, undecided or no_motion.")
    counts: dict[str, int] = {}


class MeetingReport(MeetingHeading):
    """What came of a meeting."""

    reason: str
    created_at: str
    ended_at: str | None
    seats: list[SeatReport]
    families: int
    one_family: bool
    model_calls: int
    tokens: int
    cost_usd: float
    backlog: int = Field(description="Nominated, but left for a later meeting.")
    remembered: int = Field(description="Not asked again, having been decided before.")
    readings: int = Field(default=0, description="Parts of the memory that jurors were given.")
    readers: list[str] = Field(default=[], description="The jurors who read any of them.")
    unread: int = Field(default=0, description="Statements that this jury has yet to read.")
    skipped: list[Skipped] = Field(default=[], description="What was not read, and why.")
    dropped: int = Field(default=0, description="Findings that were invalid, or ruled out.")
    failures: list[JurorFailure] = Field(default=[], description="Ballots and readings not given.")
    unheard: int = Field(default=0, description="Motions left undecided by a failed ballot.")
    health: HealthChange
    decisions: list[DecisionReport]
    agreements: list[Agreement]
    dissent: list[Dissent]
    unresolved: list[Unresolved]


def decision_report(decision: Decision) -> DecisionReport:
    case, edit = decision.case, decision.edit
    return DecisionReport(
        id=decision.id,
        meeting_id=decision.meeting_id,
        motion_id=decision.motion_id,
        kind=case.kind,
        question=case.question,
        options=list(case.options),
        verdict=decision.verdict,
        status=decision.status,
        note=decision.note,
        statements=[
            DatedQuote(
                subject=s.subject,
                text=s.text,
                time=stamp(s.time) if s.time else None,
                context=s.context,
                location=s.location,
            )
            for s in case.statements
        ],
        entities=[entity.name for entity in case.entities],
        terms=[term.name for term in case.terms],
        ballots=list(decision.ballots),
        dissent=list(decision.dissent),
        change=decision.change,
        before=list(edit.before) if edit else None,
        after=list(edit.after) if edit else None,
        precedent=case.settled.precedent if case.settled else None,
        retry=decision.retry,
        action=case.found.action if case.found else None,
        finders=list(case.found.finders) if case.found else [],
        overwritten=decision.overwritten,
        ruled_by=decision.ruled_by,
        updated_at=decision.updated_at,
    )


async def meeting_report(clerk: Clerk, meeting_id: str) -> MeetingReport:
    state = await clerk.state(meeting_id)
    return report_of(state, await clerk.events(meeting_id, limit=state.seq))


def report_of(state: MeetingState, events: Sequence[Event]) -> MeetingReport:
    """Report on a meeting from its chain alone, so that an export gives the same report."""
    survey = next((event.data for event in reversed(events) if event.type == Surveyed.type), {})
    health = {e.data["moment"]: e.data["health"] for e in events if e.type == HealthMeasured.type}
    seats = {name: state.joined[name] for name in state.seats or state.joined}
    families = len({seat.family for seat in seats.values()})
    agreements, dissent, unresolved = _general_motions(state)
    return MeetingReport(
        meeting_id=events[0].meeting_id,
        title=state.spec.title,
        memory=state.spec.memory,
        outcome=state.outcome,
        reason=state.reason,
        created_at=events[0].at,
        ended_at=stamp(state.ended_at) if state.ended_at else None,
        seats=[
            SeatReport(name=name, model=seat.model, family=seat.family, can_argue=seat.can_argue)
            for name, seat in seats.items()
        ],
        families=families,
        one_family=families == 1,
        model_calls=state.spend.calls,
        tokens=state.spend.tokens,
        cost_usd=round(state.spend.usd, 6),
        backlog=survey.get("backlog", 0),
        remembered=survey.get("remembered", 0),
        readings=len(state.readings),
        readers=list(dict.fromkeys(one.juror for each in state.findings.values() for one in each)),
        unread=survey.get("unread", 0),
        skipped=[s for e in events if e.type == Surveyed.type for s in e.data.get("skipped", ())],
        dropped=sum(event.type == FindingDropped.type for event in events),
        failures=juror_failures(state),
        unheard=unheard_motions(state),
        health=HealthChange(**health),
        decisions=[decision_report(decision) for decision in fold_decisions(state, events)],
        agreements=agreements,
        dissent=dissent,
        unresolved=unresolved,
    )


def _general_motions(
    state: MeetingState,
) -> tuple[list[Agreement], list[Dissent], list[Unresolved]]:
    """What came of the agenda and of jurors' own motions, whether or not a memory is involved."""
    agreements, dissent, unresolved = [], [], []
    for standing in state.motions.values():
        motion, tally = standing.motion, standing.tally
        if motion.kind != "general":
            continue
        matter = dict(Matter(motion_id=motion.id, topic=motion.topic, question=motion.question))
        if tally is None:
            unresolved.append(Unresolved(**matter, cause="undecided"))
            continue
        if tally.result == "carried":
            agreements.append(Agreement(**matter, verdict=tally.verdict, counts=tally.counts))
        else:
            unresolved.append(Unresolved(**matter, cause=tally.result, counts=tally.counts))
        dissent += [
            Dissent(**matter, juror=ballot.juror, verdict=ballot.verdict, reason=ballot.reason)
            for ballot in standing.ballots_in(standing.rounds)
            if ballot.juror in tally.dissent
        ]
    unresolved += [
        Unresolved(motion_id=None, topic=topic, question=topic, cause="no_motion")
        for topic, brief in state.briefs.items()
        if brief.kind == "general"
    ]
    return agreements, dissent, unresolved
