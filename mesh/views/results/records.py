"""Results about meetings in the ledger: their list, their records, and their jurors' conduct."""

from pydantic import Field

from curation.decisions.decision import Action, Status
from curation.records.report import Matter, MeetingHeading, MeetingReport
from meetings.catalogue import When
from meetings.verify import Finding
from mesh.views.results import Page
from protocols.events import ModelCall
from protocols.model import Json, Model
from protocols.motions import Ballot, Settlement, Tally


class ListedMeeting(MeetingHeading):
    jurors: list[str]
    when: When
    created_at: str
    starts_at: str
    ended_at: str | None
    closed: bool
    decisions: dict[str, int] = Field(description="How many there are in each status.")
    phase: str | None
    schedule: str | None = Field(description="The schedule that called it.")
    unheard: int = Field(description="How many of the hung only lacked ballots.")
    unresolved: int = Field(description="Topics and general motions with nothing agreed.")
    excerpt: str | None = Field(description="The topic or resolution that a search found.")


class MeetingPage(Page):
    meetings: list[ListedMeeting]


class RoundTally(Tally):
    final: bool


class RecordedMotion(Matter):
    kind: str
    options: list[str]
    proposer: str | None
    exhibit: Json
    settled: Settlement | None
    ballots: list[Ballot]
    tallies: list[RoundTally]


class RecordedSpeech(Model):
    seq: int
    at: str
    juror: str | None
    content: str
    topic: str | None
    motion_id: str | None
    reply_to: int | None


class RecordedNote(Model):
    seq: int
    type: str
    actor: str | None
    data: Json


class DecisionEvent(Model):
    seq: int
    at: str
    actor: str | None
    decision_id: str


class RecordedVeto(DecisionEvent):
    reason: str


class RecordedRuling(DecisionEvent):
    verdict: str
    note: str


class RecordedWrite(DecisionEvent):
    action: Action
    before: list[str]
    after: list[str]
    result: Status | None = Field(description="Null while it is unfinished.")


class RecordedCall(ModelCall):
    seq: int
    juror: str | None
    motion_id: str | None


class JurorCost(Model):
    juror: str | None
    calls: int
    tokens: int
    cost_usd: float


class MeetingRecord(MeetingReport):
    spec: Json = Field(description="As its first event recorded it, without later defaults.")
    convener: str | None
    motions: list[RecordedMotion]
    speeches: list[RecordedSpeech]
    evidence: list[RecordedNote]
    notes: list[RecordedNote]
    vetoes: list[RecordedVeto]
    rulings: list[RecordedRuling]
    writes: list[RecordedWrite]
    calls: list[RecordedCall]
    costs: list[JurorCost]


class Verification(Finding):
    public_key: str


class JurorConduct(Model):
    name: str
    models: list[str]
    family: str | None
    meetings: int
    ballots: int
    decided: int
    dissented: int
    deliberated: int
    yielded: int
    reviewed: int
    overruled: int
    calls: int
    tokens: int
    verdicts: dict[str, int]
    failed: int
    failures: dict[str, int]
    abstained: int
    cost_usd: float
    mean_seconds: float | None
    slowest_seconds: float | None
    findings: int = Field(default=0, description="Motions found where it read beside others.")
    found_alone: dict[str, int] = Field(
        default={}, description="Those that it alone found, by sort."
    )
    others_would_remove: int = Field(default=0, description="Removals that all the rest voted for.")
    blocked_alone: dict[str, int] = Field(default={}, description="Those that it hung, by sort.")


class JurorPair(Model):
    jurors: list[str]
    shared: int = Field(description="Motions on which both cast a first ballot.")
    agreed: int
    agreement: float


class JurorStatistics(Model):
    meetings: int
    jurors: list[JurorConduct]
    pairs: list[JurorPair]
