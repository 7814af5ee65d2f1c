"""Turning a request into a meeting: `draw_up` checks and completes it, and `convene` records it."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Executable

from agents.llm.prices import estimate
from curation.decisions.due import REPLY_SHARE
from curation.decisions.open_memory import open_memory
from curation.decisions.plan import MeetingPlan, Plan
from curation.kinds import choose_kinds
from curation.panel.juror import JUDGED_KINDS
from mesh.access.sessions import known_names
from mesh.jury.selection import Jury, is_local, jury_fingerprint, standing_jury
from mesh.network.invitations import CLI_ORIGIN
from mesh.runtime import Runtime
from mesh.service.request import MeetingRequest, given
from mesh.settings import Settings
from mesh.validation import checked
from protocols.errors import BadInput, NotFound
from protocols.spec import MeetingSpec

_NAMES_SHOWN = 30
_VOTES = ("families", "removal_votes", "other_votes")


@dataclass(frozen=True)
class Draft:
    """A meeting that has passed every check, and is not yet in the ledger."""

    request: MeetingRequest
    spec: MeetingSpec
    plan: Plan | None
    jury: Jury
    """The invited jurors that this process could run. The others join from outside."""
    lowered: tuple[str, ...]
    """A sentence for each figure of the settings that was lowered to fit the jury."""


async def draw_up(
    runtime: Runtime, request: MeetingRequest, present: Collection[str] = ()
) -> Draft:
    """Complete a request from the settings, and refuse one that could not end in a signed record.

    `present` names jurors that the caller will seat itself.
    """
    spec = spec_for(runtime.settings, request)
    known = await runtime.roster() | request.jurors
    awaited = [name for name in spec.invited_participants if name not in present]
    jury = {name: known[name] for name in awaited if name in known}
    if outsiders := [name for name in awaited if name not in known]:
        _check_known(outsiders, [*known, *sorted(await known_names(runtime.ledger))])
    if spec.memory is None and (local := [name for name in jury if is_local(jury[name])]):
        raise BadInput(
            f"invitedParticipants: the local panel ({', '.join(local)}) judges statements and "
            "cannot discuss. Give a `memory` to curate, or invite jurors that can."
        )
    plan = await plan_for(runtime, request, spec, jury)
    runtime.clerk.notary.check()
    return Draft(
        request, spec, plan, jury, _lowered(runtime.settings, len(spec.invited_participants))
    )


async def convene(
    runtime: Runtime,
    draft: Draft,
    *,
    origin: str = "service",
    convener: str | None = None,
    schedule: str | None = None,
    meeting_id: str | None = None,
    writes: Sequence[Executable] = (),
) -> str:
    """Record the meeting, with `writes` in the same transaction, and return its id."""
    # A command seats its own jurors, so no other process needs to know their models.
    jurors = {} if origin == CLI_ORIGIN else draft.request.jurors
    plan = MeetingPlan(curation=draft.plan, jurors=jurors, schedule=schedule).stored()
    return await runtime.clerk.convene(
        draft.spec,
        convener=convener,
        plan=plan,
        origin=origin,
        meeting_id=meeting_id,
        writes=writes,
    )


def spec_for(settings: Settings, request: MeetingRequest) -> MeetingSpec:
    """The settings' quorum and votes shrink to fit a smaller jury. The request's own do not."""
    defaults, memory = settings.file.meetings, request.memory or ""
    invited = request.invited_participants or tuple(standing_jury(settings))
    voting = {
        field: min(votes, len(invited))
        for field in _VOTES
        if (votes := getattr(defaults.voting, field))
    }
    return checked(
        MeetingSpec,
        title=request.title
        or f"Curation of {memory if '://' in memory else Path(memory).name}"[:200],
        purpose=request.purpose,
        agenda=request.agenda,
        protocol=request.protocol or defaults.protocol(),
        invited_participants=invited,
        required_for_quorum=request.required_for_quorum
        or (defaults.quorum and min(defaults.quorum, len(invited))),
        starts_at=request.starts_at,
        estimated_duration_minutes=request.estimated_duration_minutes,
        memory=request.memory,
        apply=request.apply,
        voting=defaults.voting.model_copy(update=voting | given(request.voting)),
        budget=defaults.budget.model_copy(update=given(request.budget)),
    )


async def plan_for(
    runtime: Runtime, request: MeetingRequest, spec: MeetingSpec, jury: Jury
) -> Plan | None:
    """What to do with the memory, if there is one. It is opened, to report a wrong path early."""
    settings = runtime.settings
    if spec.memory is None:
        if (request.kinds, request.max_motions, request.max_changes) != (None, None, None):
            raise BadInput("kinds, maxMotions and maxChanges need a memory to curate.")
        if not spec.protocol.record_decisions:
            return None
    try:
        source = request.source or settings.memory(spec.memory)[1]
    except NotFound as error:
        if spec.memory is None:
            return None
        raise BadInput(str(error)) from None
    defaults = settings.file.meetings
    kinds = choose_kinds(defaults.kinds if request.kinds is None else request.kinds)
    if request.kinds is None and any(map(is_local, jury.values())):
        # The local panel would abstain from the other kinds, and leave them without a quorum.
        kinds = JUDGED_KINDS
    async with open_memory(runtime.ledger, source) as memory:
        address = memory.address
        if spec.apply and spec.memory:
            await asyncio.to_thread((await memory.store()).check_writable)
    replies = round(1e6 * REPLY_SHARE)
    prices = [
        estimate(each, 1_000_000, replies) or 0 for each in jury.values() if not is_local(each)
    ]
    return Plan(
        source=source,
        address=address,
        jury=jury_fingerprint(spec.invited_participants, jury),
        kinds=kinds,
        max_motions=defaults.max_motions if request.max_motions is None else request.max_motions,
        max_changes=defaults.max_changes if request.max_changes is None else request.max_changes,
        reading_tokens=defaults.reading_tokens,
        reading_usd=round(sum(prices), 4),
    )


def _lowered(settings: Settings, seats: int) -> tuple[str, ...]:
    defaults = settings.file.meetings
    wanted = {"quorum": defaults.quorum} | {each: getattr(defaults.voting, each) for each in _VOTES}
    return tuple(
        f"The settings' {name} of {count} is lowered to fit a jury of {seats}."
        for name, count in wanted.items()
        if count and count > seats
    )


def _check_known(names: list[str], known: list[str]) -> None:
    if unknown := [name for name in names if name not in known]:
        raise BadInput(
            f"invitedParticipants: {unknown[0]!r} is not configured, holds no token and has never "
            f"subscribed. Known: {', '.join(known[:_NAMES_SHOWN])}."
        )
