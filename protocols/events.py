"""Every type of event in a meeting's record.

An `Act` is a command: once the rules admit it, it is recorded as it is. A `RuleStep` follows by
rule alone. A `Note` does not move the meeting on; higher packages subclass it for their events.
"""

from datetime import datetime
from typing import Any, ClassVar, Literal

from pydantic import Field, JsonValue

from protocols.limits import MAX_REPLACEMENTS, Name, OptionalText, Seconds, Text
from protocols.model import Json, Model
from protocols.motions import Brief, Failure, Motion, SealedBallot, Tally
from protocols.readings import Reading, SealedFindings
from protocols.spec import MeetingSpec

Outcome = Literal["completed", "no_quorum", "budget", "timeout", "cancelled"]
BallotStage = Literal["first", "final", "gate"]

_BODIES: dict[str, type["Body"]] = {}


class Body(Model):
    type: ClassVar[str]
    since: ClassVar[int] = 1
    """The first version of the rules that has this type of event."""

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if "type" in cls.__dict__:
            _BODIES[cls.type] = cls


class Act(Body):
    """A seated or invited juror's command."""


class Order(Act):
    """A command of the clerk or the meeting's driver, which no juror can give."""


class RuleStep(Body):
    pass


class Note(Body):
    pass


def parse_body(type_: str, data: Json) -> Body:
    """A type that nobody has registered is a note, which the rules pass over."""
    body = _BODIES.get(type_)
    return body.model_validate(data) if body else Note()


class ModelCall(Model):
    """One request to a model."""

    model: Name
    prompt_hash: str = Field(default="", max_length=128)
    tokens: int = Field(default=0, ge=0)
    usd: float = Field(default=0, ge=0)
    seconds: float = Field(default=0, ge=0)


class Paid(Model):
    """Carries the model calls behind an event, so that work and its cost are recorded together."""

    calls: tuple[ModelCall, ...] = ()


class Convene(Order):
    type = "meeting_created"
    rules: int = Field(default=1, ge=1, strict=True)
    """The version of the rules. The first release named none, and followed version 1."""
    spec: MeetingSpec
    seed: int
    """Shuffles aliases and statements in prompts."""
    convener: str | None = None
    plan: Json = {}
    """Whatever the driver needs to carry on after a restart. It holds no secret."""


class Join(Act):
    type = "joined"
    model: Name | None = None
    family: Name = "unknown"
    can_argue: bool = True
    reads: bool = False
    """Whether it will read the memory and report findings."""
    takes_turns: bool = True
    """If not, a curation does not wait for it to introduce itself, present or close."""


class InPhase(Model):
    """Names the phase that a command is meant for, so that a late one cannot end the next."""

    phase: Name | None = None
    attempt: int | None = None


class Ready(Act, InPhase):
    type = "ready"


class Leave(Act):
    """A juror leaves. Its seat stays in the count, so that leaving never lowers the bar."""

    type = "left"
    reason: Text


class Speak(Act, Paid):
    type = "spoke"
    content: Text
    topic: str | None = None
    motion_id: str | None = None
    reply_to: int | None = None
    """The `seq` of the speech that this one answers."""


class Propose(Act, Paid):
    type = "motion_proposed"
    motion: Motion


class FailDraft(Act):
    """A juror could not draft a topic's motion, which passes to another."""

    type = "draft_failed"
    since = 2
    topic: str


class Cast(Act, Paid):
    type = "ballot_cast"
    motion_id: str
    round: int
    commitment: str


class FailBallot(Act, Paid):
    """A juror could not vote. This is public at once, so `detail` must not quote its reply."""

    type = "ballot_failed"
    motion_id: str
    round: int = 0
    failure: Failure
    detail: OptionalText = ""


class SealFindings(Act, Paid):
    type = "findings_sealed"
    since = 2
    reading_id: str
    commitment: str


class FailReading(Act, Paid):
    """A juror could not read. This is public at once, so `detail` must not quote its reply."""

    type = "reading_failed"
    since = 2
    reading_id: str
    failure: Failure
    detail: OptionalText = ""


class Amend(Act, Paid):
    """A finder asks that its split motion become a rewrite, with this text as the replacement."""

    type = "amendment_moved"
    since = 2
    motion_id: str
    text: tuple[Text, ...] = Field(min_length=1, max_length=MAX_REPLACEMENTS)
    reason: Text


class Wait(Act):
    """A juror is held up, as by a rate limit. The running deadlines move back by that long."""

    type = "juror_waiting"
    since = 2
    seconds: Seconds
    reason: Text


class LodgeReading(Order):
    type = "reading_lodged"
    since = 2
    reading: Reading


class OpenReadings(Order):
    type = "readings_opened"
    since = 2


class RevealFindings(Order):
    type = "findings_revealed"
    since = 2
    reading_id: str
    findings: tuple[SealedFindings, ...]


class SettleAmendment(Order):
    """The motion as amended, or else the cause for which it stands as it was."""

    type = "amendment_settled"
    since = 2
    motion_id: str
    motion: Motion | None = None
    cause: str = ""


class Lodge(Order):
    type = "motion_lodged"
    motion: Motion


class CloseDocket(Order):
    type = "docket_closed"
    briefs: tuple[Brief, ...] = ()
    readable: bool = False
    """The driver has readings to offer. If a seat reads, it lodges the docket again afterwards."""


class Reveal(Order):
    type = "ballots_revealed"
    motion_id: str
    round: int
    ballots: tuple[SealedBallot, ...]


class CloseDebate(Order, InPhase):
    type = "debate_closed"
    reason: str


class Resume(Order):
    """Restart every running deadline after a crash, so that downtime counts against nobody."""

    type = "meeting_resumed"


class Adjourn(Order):
    type = "meeting_adjourned"
    outcome: Literal["budget", "timeout", "cancelled"]
    reason: str


class PhaseStarted(RuleStep):
    type = "phase_started"
    index: int
    name: str
    attempt: int
    seats: tuple[str, ...]
    deadline: datetime


class FloorGiven(RuleStep):
    type = "floor_given"
    speaker: str
    deadline: datetime


class TurnMissed(RuleStep):
    type = "turn_missed"
    speaker: str


class ReadingsCalled(RuleStep):
    """These seats will read, so motions lodged in case none would are withdrawn."""

    type = "readings_called"
    since = 2
    readers: tuple[str, ...]
    withdrawn: tuple[str, ...]


class ReadingsClosed(RuleStep):
    type = "readings_closed"
    since = 2
    missing: int


class GateRaised(RuleStep):
    type = "gate_raised"
    motion: Motion


class BallotsOpened(RuleStep):
    type = "ballots_opened"
    stage: BallotStage
    motion_ids: tuple[str, ...]
    after_debate: bool
    deadline: datetime


class BallotsClosed(RuleStep):
    type = "ballots_closed"
    missing: int
    cut_short: bool = False
    """The meeting ended before the ballots were due, so no missing one is a juror's fault."""


class MotionSplit(RuleStep):
    type = "motion_split"
    motion_id: str
    tally: Tally


class MotionDecided(RuleStep):
    type = "motion_decided"
    motion_id: str
    tally: Tally


class MeetingEnded(RuleStep):
    type = "meeting_ended"
    outcome: Outcome
    reason: str


class Spent(Note, Paid):
    """Model calls that led to no speech or ballot."""

    type = "calls_spent"
    detail: str = ""


class FindingDropped(Note):
    """A revealed finding that became no motion, because it is invalid or a guard rules it out."""

    type = "finding_dropped"
    reading_id: str
    juror: str
    finding: JsonValue
    cause: str
