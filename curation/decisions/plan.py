"""What a meeting is to do beyond its spec. It is kept, signed, in the meeting's first event."""

from collections.abc import Iterable

from pydantic import Field

from agents.llm.profile import JurorProfile
from curation.memory.snapshot import Sparse
from curation.stores import MemorySource
from meetings.chain import Event
from protocols.events import Note
from protocols.model import Json, Model
from protocols.state import MeetingState

READING_TOKENS = 8_000


class Plan(Model):
    """What to do with a memory. Whether to write to it is for the spec's `apply` alone."""

    source: MemorySource
    address: str
    """The store's own name for the memory, under which verdicts are remembered."""
    jury: str
    """A fingerprint of the jurors' models and personas."""
    kinds: tuple[str, ...] = ()
    max_motions: int = Field(default=200, ge=0, le=5_000)
    max_changes: int = Field(default=50, ge=0)
    unofficial: Sparse[bool] = False
    """No admin chose its jury, so its verdicts bind nobody."""
    reading_tokens: int = READING_TOKENS
    reading_usd: float = 0.0
    """What the whole jury charges to read a million tokens and report, where prices are known."""


class MemoryMoved(Note):
    """The meeting's memory has a new address, to which its decisions now belong."""

    type = "memory_moved"
    source: MemorySource
    address: str


class MeetingPlan(Model):
    curation: Plan | None = None
    jurors: dict[str, JurorProfile] = {}
    """The models behind invited names that a server's settings may not know."""
    schedule: str | None = None
    """The schedule that called the meeting."""

    def stored(self) -> Json:
        return {key: value for key, value in self.to_json().items() if value}


def meeting_plan(state: MeetingState) -> MeetingPlan:
    return MeetingPlan.model_validate(state.charter.plan)


def plan_of(state: MeetingState) -> Plan | None:
    """What the meeting is to do with its memory, or None if it touches none."""
    stored = state.charter.plan.get("curation")
    return Plan.model_validate(stored) if stored else None


def present_plan(state: MeetingState, events: Iterable[Event]) -> Plan | None:
    """The meeting's plan, with its memory where that has since been moved."""
    plan = plan_of(state)
    moves = [each.body for each in events if each.type == MemoryMoved.type]
    return plan.model_copy(update=dict(moves[-1])) if plan and moves else plan


def memory_lease(address: str) -> str:
    return f"memory {address}"


def decision_lease(decision_id: str) -> str:
    return f"decision {decision_id}"


def sitting_lease(plan: Plan, *, writes: bool) -> str:
    """What a meeting holds while it sits. Dry runs take turns too, but only with their like."""
    if writes:
        return memory_lease(plan.address)
    return f"{'unofficial ' if plan.unofficial else ''}dry run on {plan.address}"


def jury_in_words(state: MeetingState) -> str:
    """Whose verdicts a meeting holds, for a person who is about to write them."""
    plan, convener = plan_of(state), state.charter.convener
    words = f"the verdicts of {', '.join(state.seats or state.spec.invited_participants)}"
    if plan and plan.unofficial:
        return f"{words}, a jury chosen by {convener}, who is no admin"
    return f"{words}, called by {convener}" if convener else words
