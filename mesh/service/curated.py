"""Memories that were curated here by path or URI, which an admin can pick again by a handle.

A caller on the network never gives a path. The handle is looked up among past meetings, and the
source comes from the signed record of the latest one.
"""

import hashlib
from pathlib import Path

from sqlalchemy import select

from curation.decisions.plan import MemoryMoved, present_plan
from curation.stores import MemorySource
from meetings.ledger import EVENTS, MEETINGS, Ledger
from mesh.access.callers import Caller
from mesh.runtime import Runtime
from mesh.service.request import MeetingRequest

_NAME_SHOWN = 40


async def curated_memories(runtime: Runtime, caller: Caller) -> dict[str, str]:
    """For an admin, each handle with its memory's latest meeting, the most recent first."""
    if not caller.has("admin"):
        return {}
    settings, row = runtime.settings, MEETINGS.c
    configured = {settings.memory(name)[1].source for name in settings.file.memories}
    query = select(row.memory, row.id).where(row.closed, row.memory.is_not(None))
    latest: dict[str, str] = {}
    for memory, meeting_id in await runtime.ledger.rows(query.order_by(row.created_at.desc())):
        if _is_place(memory):
            latest.setdefault(memory, meeting_id)
    handles: dict[str, str] = {}
    for memory, meeting_id in latest.items():
        place = await _moved_to(runtime.ledger, meeting_id) or memory
        if place not in configured and ("://" in place or Path(place).exists()):
            handles.setdefault(_handle(place), meeting_id)
    return handles


async def picked_memory(runtime: Runtime, caller: Caller, name: str) -> MemorySource:
    """Where a memory is, given its name in the settings or its handle."""
    return await _by_handle(runtime, caller, name) or runtime.settings.memory(name)[1]


async def located(runtime: Runtime, caller: Caller, request: MeetingRequest) -> MeetingRequest:
    """The request as `mesh curate` would have made it, if its memory is a handle."""
    source = await _by_handle(runtime, caller, request.memory)
    return request.but(memory=source.source, source=source) if source else request


async def _by_handle(runtime: Runtime, caller: Caller, name: str | None) -> MemorySource | None:
    if name is None or name in runtime.settings.file.memories:
        return None
    if not (meeting_id := (await curated_memories(runtime, caller)).get(name)):
        return None
    state, events = await runtime.clerk.verified(meeting_id)
    plan = present_plan(state, events)
    return plan.source if plan and _handle(plan.source.source) == name else None


def _is_place(memory: str) -> bool:
    """False for a name, so that taking a memory out of the settings withdraws it."""
    return "://" in memory or Path(memory).is_absolute()


async def _moved_to(ledger: Ledger, meeting_id: str) -> str | None:
    event = EVENTS.c
    moves = select(event.data).where(event.meeting_id == meeting_id, event.type == MemoryMoved.type)
    rows = await ledger.rows(moves.order_by(event.seq))
    return MemoryMoved.model_validate_json(rows[-1].data).source.source if rows else None


def _handle(memory: str) -> str:
    """Such as "memory.jsonl (3f9a1c2b)", which tells namesakes apart and gives away no folder."""
    name = memory.partition("://")[0] if "://" in memory else Path(memory).name
    printable = "".join(filter(str.isprintable, name)).strip()[:_NAME_SHOWN]
    return f"{printable} ({hashlib.sha256(memory.encode()).hexdigest()[:8]})".strip()
