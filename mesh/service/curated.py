"""Memories that were curated here by path or URI, which an admin can pick again by a handle.

A caller on the network never gives a path. The handle is looked up among past meetings, and the
source comes from the signed record of the latest one.
"""

import hashlib
from pathlib import Path

from sqlalchemy import select

from curation.decisions.plan import present_plan
from curation.stores import MemorySource
from meetings.ledger import MEETINGS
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
        latest.setdefault(memory, meeting_id)
    return {
        _handle(memory): meeting_id
        for memory, meeting_id in latest.items()
        if memory not in configured and _is_there(memory)
    }


async def picked_memory(runtime: Runtime, caller: Caller, name: str) -> MemorySource:
    """Where a memory is, given its name in the settings or its handle."""
    curated = await _by_handle(runtime, caller, name)
    return curated[1] if curated else runtime.settings.memory(name)[1]


async def located(runtime: Runtime, caller: Caller, request: MeetingRequest) -> MeetingRequest:
    """The request as `mesh curate` would have made it, if its memory is a handle."""
    curated = await _by_handle(runtime, caller, request.memory)
    return request.but(memory=curated[0], source=curated[1]) if curated else request


async def _by_handle(
    runtime: Runtime, caller: Caller, name: str | None
) -> tuple[str, MemorySource] | None:
    if name is None or name in runtime.settings.file.memories:
        return None
    if not (meeting_id := (await curated_memories(runtime, caller)).get(name)):
        return None
    state, events = await runtime.clerk.verified(meeting_id)
    plan, memory = present_plan(state, events), state.spec.memory
    return (memory, plan.source) if plan and memory and _handle(memory) == name else None


def _is_there(memory: str) -> bool:
    """False for a name too, so that taking a memory out of the settings withdraws it."""
    return "://" in memory or (Path(memory).is_absolute() and Path(memory).exists())


def _handle(memory: str) -> str:
    """Such as "memory.jsonl (3f9a1c2b)", which tells namesakes apart and gives away no folder."""
    name = memory.partition("://")[0] if "://" in memory else Path(memory).name
    printable = "".join(filter(str.isprintable, name)).strip()[:_NAME_SHOWN]
    return f"{printable} ({hashlib.sha256(memory.encode()).hexdigest()[:8]})".strip()
