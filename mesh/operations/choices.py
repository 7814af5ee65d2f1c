"""Who the caller is, and what a form for a new meeting can offer. No path or address is told."""

import asyncio
from typing import Literal

from pydantic import Field

from agents.llm.families import family_of
from curation.kinds import KINDS, choose_kinds
from mesh.access.callers import Role
from mesh.access.sessions import able_to_sit
from mesh.jury.selection import is_local, standing_jury
from mesh.operations.registry import Nothing, Request, operation
from mesh.service.curated import curated_memories
from mesh.settings import MeetingDefaults
from protocols.model import Model
from protocols.phases import shipped, shipped_names


class Me(Model):
    name: str | None
    role: Role
    signed_in: bool
    """False for a loopback caller of a server that has no tokens."""


class JurorChoice(Model):
    name: str
    model: str
    family: str
    can_argue: bool
    standing: bool


class ProtocolChoice(Model):
    name: str
    phases: tuple[str, ...]


class KindChoice(Model):
    name: str
    by_default: bool


class Choices(Model):
    jurors: tuple[JurorChoice, ...]
    participants: tuple[str, ...]
    memories: tuple[str, ...]
    default_memory: str | None
    protocols: tuple[ProtocolChoice, ...]
    kinds: tuple[KindChoice, ...]
    defaults: MeetingDefaults
    curated: tuple[str, ...] = Field(
        default=(), description="For an admin: handles of further memories that a meeting can name."
    )
    settings: Literal["same", "changed", "faulty"] = Field(
        default="same", description="The settings file, beside what the server read on starting."
    )


@operation(role="viewer", route="GET /me")
async def get_me(request: Request, arguments: Nothing) -> Me:
    """Tell the caller's name and role."""
    caller = request.caller
    return Me(name=caller.name, role=caller.role, signed_in=bool(caller.token_id))


@operation(role="viewer", tool="mesh_get_choices", route="GET /choices")
async def get_choices(request: Request, arguments: Nothing) -> Choices:
    """List the jurors, participants, memories and protocols that a new meeting can name."""
    settings = request.runtime.settings
    memories, standing = tuple(settings.file.memories), standing_jury(settings)
    usual = choose_kinds(settings.file.meetings.kinds)
    return Choices(
        jurors=tuple(
            JurorChoice(
                name=name,
                model=profile.model,
                family=family_of(profile),
                can_argue=not is_local(profile),
                standing=name in standing,
            )
            for name, profile in (await request.runtime.roster()).items()
        ),
        participants=tuple(sorted(await able_to_sit(request.runtime.ledger))),
        memories=memories,
        default_memory=memories[0] if len(memories) == 1 else settings.file.default_memory,
        protocols=tuple(
            ProtocolChoice(name=name, phases=tuple(phase.name for phase in shipped(name).phases))
            for name in shipped_names()
        ),
        kinds=tuple(KindChoice(name=name, by_default=name in usual) for name in KINDS),
        defaults=settings.file.meetings,
        curated=tuple(await curated_memories(request.runtime, request.caller)),
        settings=await asyncio.to_thread(settings.on_disk),
    )
