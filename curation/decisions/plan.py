"""What a meeting is to do with a memory. It is kept in the meeting's first event."""

from pydantic import Field

from curation.stores import MemorySource
from protocols.model import Model
from protocols.state import MeetingState


class Plan(Model):
    source: MemorySource
    address: str
    """The store's own name for the memory, under which verdicts are remembered."""
    jury: str
    """A fingerprint of the jurors' models and personas."""
    kinds: tuple[str, ...] = ()
    max_motions: int = Field(default=200, ge=0, le=5_000)
    max_changes: int = Field(default=50, ge=0)


def plan_of(state: MeetingState) -> Plan | None:
    """None for a meeting that touches no memory."""
    stored = state.charter.plan.get("curation")
    return Plan.model_validate(stored) if stored else None


def memory_lease(address: str) -> str:
    return f"memory {address}"
