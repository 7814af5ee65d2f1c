"""What a juror is: something that can vote on a motion, and perhaps read, argue and draft."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from agents.citations import ToolCalled
from agents.llm.budget import RemainingBudget
from meetings.chain import Event
from protocols.events import Amend, FailBallot, FailReading, Join, Note, Propose, Speak, Wait
from protocols.minutes import Findings, Vote
from protocols.motions import Brief
from protocols.readings import Reading
from protocols.state import MeetingState, Standing


@dataclass(frozen=True, slots=True)
class Scene:
    """All that a juror knows of a meeting, which is only what any viewer may see."""

    meeting_id: str
    state: MeetingState
    speeches: tuple[Event, ...]
    topic: str | None = None
    """The agenda item to speak on, when it is not the whole agenda."""
    scratch: tuple[ToolCalled, ...] = ()
    """Every juror's tool calls in this meeting."""
    budget: RemainingBudget = field(default_factory=RemainingBudget)
    note: Callable[[Note], None] = lambda note: None
    """Puts a note on the record, without waiting for it."""
    ask_for_time: Callable[[Wait], None] = lambda wait: None
    """Likewise tells the clerk that the juror is held up."""


class Juror(Protocol):
    """Anything that votes. If it cannot serve at all, it raises a MeshError and so leaves."""

    @property
    def name(self) -> str: ...

    @property
    def seat(self) -> Join:
        """What it declares on joining. With `can_argue`, it is an `Advocate` as well, and
        with `reads`, a `Reader`."""

    async def ballot(self, scene: Scene, standing: Standing) -> Vote | FailBallot:
        """Vote on a motion. A round's motions are all asked at once, so limit concurrency."""


class Advocate(Juror, Protocol):
    async def argue(self, scene: Scene, standing: Standing | None) -> Speak | None:
        """A speech in a split motion's thread, or on the agenda if there is no motion."""

    async def draft(self, scene: Scene, brief: Brief) -> Propose | None: ...


class Reader(Juror, Protocol):
    async def read(self, scene: Scene, reading: Reading) -> Findings | FailReading: ...

    async def defend(self, scene: Scene, standings: Sequence[Standing]) -> list[Speak | Amend]:
        """Answer the objections to its own findings: a speech or an amendment on each motion."""


class BatchVoter(Protocol):
    def batches(self, scene: Scene, standings: Sequence[Standing]) -> list[list[Standing]]:
        """The groups of motions on which it would vote together. Any other is asked singly."""

    async def ballots(self, scene: Scene, standings: Sequence[Standing]) -> list[Vote]:
        """Vote on one group. A motion that it leaves out is asked singly afterwards."""


class Researcher(Protocol):
    async def prepare(self, scene: Scene, standing: Standing | None) -> None:
        """Fetch evidence for the coming `argue`, while another juror has the floor."""
