"""Turning a request to curate a memory into a meeting's spec and plan."""

from pathlib import Path

from pydantic import Field, ValidationError

from curation.decisions.plan import Plan
from curation.kinds import choose_kinds
from curation.panel.juror import JUDGED_KINDS
from curation.stores import MemorySource
from mesh.jury.selection import Jury, is_local, jury_fingerprint
from mesh.service.memories import opened
from mesh.settings import Settings
from mesh.validation import describe
from protocols.errors import BadInput
from protocols.model import Model
from protocols.spec import MeetingSpec


class CurationRequest(Model):
    """The choices that `mesh curate` offers. What is left out comes from the settings."""

    apply: bool = False
    kinds: tuple[str, ...] | None = None
    max_motions: int | None = Field(default=None, ge=0, le=5_000)
    max_changes: int | None = Field(default=None, ge=0)
    budget: float | None = Field(default=None, ge=0)


async def make_plan(
    settings: Settings,
    source: MemorySource,
    invited: tuple[str, ...],
    profiles: Jury,
    request: CurationRequest,
) -> Plan:
    """Opens the memory, so that a wrong path or password is reported before any meeting."""
    kinds = choose_kinds(request.kinds)
    if request.kinds is None and any(is_local(profiles[n]) for n in invited if n in profiles):
        # It would only abstain, and without its vote no other kind has a quorum.
        kinds = JUDGED_KINDS

    async with opened(source) as store:
        address = store.address

    defaults = settings.file.meetings
    return Plan(
        source=source,
        address=address,
        jury=jury_fingerprint(invited, profiles),
        kinds=kinds,
        max_motions=defaults.max_motions if request.max_motions is None else request.max_motions,
        max_changes=defaults.max_changes if request.max_changes is None else request.max_changes,
    )


def curation_spec(
    settings: Settings, memory: str, invited: tuple[str, ...], request: CurationRequest
) -> MeetingSpec:
    defaults = settings.file.meetings
    budget = defaults.budget
    if request.budget is not None:
        budget = budget.model_copy(update={"usd": request.budget})
    try:
        return MeetingSpec(
            title=f"Curation of {memory if '://' in memory else Path(memory).name}"[:200],
            purpose="Find what is repeated, outdated or out of place, and lose no true fact.",
            agenda=(),
            protocol=defaults.protocol(),
            invited_participants=invited,
            required_for_quorum=defaults.quorum,
            memory=memory,
            apply=request.apply,
            voting=defaults.voting,
            budget=budget,
        )
    except ValidationError as error:
        raise BadInput(f"This jury cannot sit: {describe(error)}") from None


def curation_request(
    apply: bool,
    kinds: str | None,
    max_motions: int | None,
    max_changes: int | None,
    budget: float | None,
) -> CurationRequest:
    """From the command line's flags."""
    try:
        return CurationRequest(
            apply=apply,
            kinds=None if kinds is None else choose_kinds(kinds.split(",")),
            max_motions=max_motions,
            max_changes=max_changes,
            budget=budget,
        )
    except ValidationError as error:
        raise BadInput(describe(error)) from None
