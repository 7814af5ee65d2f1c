"""Where a meeting stands. It holds no sealed ballot or finding, so anyone may see all of it."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from transitions import Machine

from protocols.events import Adjourn, Amend, BallotStage, Convene, FailReading, Join, Outcome
from protocols.motions import Ballot, Brief, Motion, Tally
from protocols.phases import Phase
from protocols.readings import Reading, SealedFindings
from protocols.spec import EVERYONE, MeetingSpec

SCHEDULED = -1
"""The position of a meeting that has not started."""

_READ_PER_MOTION = 2_000
"""The characters of a reading that are given as much time as one motion."""


@dataclass(frozen=True, slots=True)
class Standing:
    """A motion and what has come of it so far."""

    motion: Motion
    proposer: str | None = None
    ballots: tuple[Ballot, ...] = ()
    rounds: int = 0
    """Rounds revealed."""
    split: bool = False
    tally: Tally | None = None
    amendment: Amend | None = None
    """The one amendment that a finder has moved, whether or not it was allowed."""
    original: Motion | None = None
    """If it was amended, the motion on which the first ballots were cast."""

    @property
    def amended(self) -> bool:
        return self.original is not None

    def ballots_in(self, round_: int) -> list[Ballot]:
        return [ballot for ballot in self.ballots if ballot.round == round_]


@dataclass(frozen=True, slots=True)
class Balloting:
    """An open or just closed round. Its keys are (motion id, juror)."""

    stage: BallotStage
    motion_ids: tuple[str, ...]
    """Those not yet counted."""
    deadline: datetime
    owed: frozenset[tuple[str, str]]
    commitments: dict[tuple[str, str], str]
    failures: dict[tuple[str, str], Ballot]
    closed: bool = False
    cut_short: bool = False
    revealed: str | None = None
    """The motion whose ballots were just revealed, which is counted next."""


@dataclass(frozen=True, slots=True)
class Examination:
    """How far the reading of the memory has got. Its keys are (reading id, juror)."""

    readers: tuple[str, ...]
    stage: Literal["called", "open", "closed", "revealed", "done"] = "called"
    """The driver lodges readings while it is `called`, and motions once it is `revealed`."""
    deadline: datetime | None = None
    owed: frozenset[tuple[str, str]] = frozenset()
    commitments: dict[tuple[str, str], str] = field(default_factory=dict)
    failures: dict[tuple[str, str], FailReading] = field(default_factory=dict)


class Waiting(NamedTuple):
    until: datetime
    reason: str


@dataclass(frozen=True, slots=True)
class Spend:
    calls: int = 0
    tokens: int = 0
    usd: float = 0.0


@dataclass
class MeetingState:
    """All that follows from a meeting's events so far. The fold replaces fields and never alters
    one in place, so a shallow copy is a snapshot that will not change."""

    charter: Convene
    phases: tuple[Phase, ...]
    machine: Machine
    created_at: datetime
    time_limit: datetime
    seq: int = 1
    docket_closed: bool = False
    joined: dict[str, Join] = field(default_factory=dict)
    seats: tuple[str, ...] = ()
    """Fixed when the gathering ends, in the order of invitation."""
    left: dict[str, str] = field(default_factory=dict)
    position: int = SCHEDULED
    attempt: int = 1
    phase_deadline: datetime | None = None
    speaker: str | None = None
    turn_deadline: datetime | None = None
    spoken: frozenset[str] = frozenset()
    ready: frozenset[str] = frozenset()
    debate_closed: bool = False
    stages_held: frozenset[BallotStage] = frozenset()
    """The ballots already held in this run of this phase."""
    proposals_closed: bool = False
    gate: str | None = None
    motions: dict[str, Standing] = field(default_factory=dict)
    by_rule: tuple[str, ...] = ()
    """Motions that need no ballots. They are decided as soon as the meeting has a quorum."""
    briefs: dict[str, Brief] = field(default_factory=dict)
    """Topics that still lack a motion."""
    failed_drafts: frozenset[tuple[str, str]] = frozenset()
    """(topic, juror)."""
    threads: dict[tuple[str | None, str | None], int] = field(default_factory=dict)
    """(topic, motion id) to a bit set of speeches by `seq`, which is cheap to copy."""
    balloting: Balloting | None = None
    readable: bool = False
    withdrawn: int = 0
    """How many motions were withdrawn when a seat turned out to read."""
    amending: tuple[str, ...] = ()
    """Motions whose amendment the driver has yet to settle."""
    waiting: dict[str, Waiting] = field(default_factory=dict)
    """Each juror's latest wait, which may be over."""
    examination: Examination | None = None
    """None unless a seat reads."""
    readings: dict[str, Reading] = field(default_factory=dict)
    findings: dict[str, tuple[SealedFindings, ...]] = field(default_factory=dict)
    """Once revealed, by reading: the findings of each juror that read it, even if it found none."""
    spend: Spend = Spend()
    adjourning: Adjourn | None = None
    outcome: Outcome | None = None
    reason: str = ""
    ended_at: datetime | None = None

    def fork(self) -> "MeetingState":
        twin = object.__new__(MeetingState)  # A tenth of the cost of `dataclasses.replace`.
        twin.__dict__ = self.__dict__.copy()
        return twin

    @property
    def spec(self) -> MeetingSpec:
        return self.charter.spec

    @property
    def rules(self) -> int:
        """The version of the rules that this meeting follows."""
        return self.charter.rules

    @property
    def next_motion_id(self) -> str:
        return f"m{len(self.motions) + self.withdrawn + 1}"

    @property
    def phase(self) -> Phase | None:
        return self.phases[self.position] if self.position >= 0 and not self.outcome else None

    @property
    def gathering(self) -> bool:
        """True until the seats are fixed."""
        return self.position <= 0

    @property
    def present(self) -> tuple[str, ...]:
        """The jurors who can still act."""
        names = self.joined if self.gathering else self.seats
        return tuple(name for name in names if name not in self.left) if self.left else tuple(names)

    @property
    def starts_at(self) -> datetime:
        return max(self.spec.starts_at or self.created_at, self.created_at)

    @property
    def examining(self) -> bool:
        """True from the call for readings until the motions made from them are lodged."""
        return self.examination is not None and self.examination.stage != "done"

    @property
    def reading_stage(self) -> str | None:
        return self.examination.stage if self.examination else None

    @property
    def awaits_driver(self) -> bool:
        """Whether nothing can happen until the driver lodges readings, motions or an amendment."""
        due = self.amending or self.reading_stage in ("called", "revealed")
        return bool(due) and not self.outcome

    def takes_turns(self, juror: str) -> bool:
        """Only a curation can spare a juror its turns, since its business needs none."""
        return self.rules < 2 or self.spec.memory is None or self.joined[juror].takes_turns

    def awaited(self) -> tuple[str, ...]:
        """The jurors whose turn or word this phase waits for."""
        speakers = tuple(filter(self.takes_turns, self.present))
        purpose = self.phases[self.position].purpose
        if speakers == self.present or purpose in ("introduce", "conclude"):
            return speakers
        business = self.briefs or (purpose != "present" and self.undecided())
        return self.present if business else speakers

    def ready_to_sit(self) -> tuple[str, ...]:
        invited = self.spec.invited_participants
        return tuple(name for name in invited if name in self.ready and name not in self.left)

    def families(self, names: tuple[str, ...]) -> dict[str, str]:
        return {name: self.joined[name].family for name in names}

    def undecided(self) -> tuple[str, ...]:
        return tuple(key for key, standing in self.motions.items() if standing.tally is None)

    def owed_by(self, juror: str) -> list[str]:
        """The motions on which this juror may vote now."""
        if not self.balloting or self.balloting.closed:
            return []
        return [key for key in self.balloting.motion_ids if (key, juror) in self.balloting.owed]

    def readings_owed_by(self, juror: str) -> list[str]:
        if not self.examination or self.examination.stage != "open":
            return []
        return [key for key in self.readings if (key, juror) in self.examination.owed]

    def drafter(self, topic: str) -> str | None:
        """Who is asked to draft a topic's motion: its speaker, or else each juror in rotation."""
        able = [
            name
            for name in self.present
            if self.joined[name].can_argue and (topic, name) not in self.failed_drafts
        ]
        topics = [item.topic for item in self.spec.agenda]
        if topic not in topics:
            return able[sum(topic.encode()) % len(able)] if able else None
        speaker = self.spec.agenda[topics.index(topic)].speaker
        if speaker != EVERYONE and speaker in able:
            return speaker
        return able[topics.index(topic) % len(able)] if able else None

    def ballot_time(self, motions: int) -> timedelta:
        voting = self.spec.voting
        return timedelta(seconds=voting.ballot_seconds + voting.ballot_seconds_per_motion * motions)

    def reading_time(self) -> timedelta:
        sizes = [len(reading.text) // _READ_PER_MOTION + 1 for reading in self.readings.values()]
        return self.ballot_time(sum(sizes))

    def phase_time(self, position: int) -> timedelta:
        seats = len(self.seats or self.spec.invited_participants)
        return timedelta(seconds=self.phases[position].seconds(seats))

    def deadline(self) -> datetime | None:
        """When the meeting next moves on if nobody acts."""
        if self.outcome:
            return None
        if self.position == SCHEDULED:
            return self.starts_at if self.docket_closed else self.time_limit
        if self.awaits_driver:
            return self.time_limit
        if self.examining and self.examination and self.examination.deadline:
            return min(self.examination.deadline, self.time_limit)
        if self.balloting:
            return min(self.balloting.deadline, self.time_limit)
        return min(at for at in (self.turn_deadline, self.phase_deadline, self.time_limit) if at)
