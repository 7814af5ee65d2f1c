"""What a meeting is to do beyond its spec. It is kept, signed, in the meeting's first event."""

from pydantic import Field

from agents.llm.profile import JurorProfile
from curation.stores import MemorySource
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
    reading_tokens: int = READING_TOKENS
    reading_usd: float = 0.0
    """What the whole jury charges to read a million tokens and report, where prices are known."""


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


def memory_lease(address: str) -> str:
    return f"memory {address}"
