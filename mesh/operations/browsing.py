"""Browsing and searching a memory, a page at a time, for the viewer."""

import asyncio
from datetime import datetime
from typing import Literal

from pydantic import Field

from curation.decisions.open_memory import open_memory
from curation.stores import MemorySource
from mesh.operations.paging import Paged
from mesh.operations.registry import Request, operation
from mesh.runtime import Runtime
from mesh.service.curated import picked_memory
from mesh.views.browsing import Browsable, Place, Remembered
from mesh.views.results import Page

PLACES_SHOWN = 50
_KEPT_SECONDS = 300

_last_read: dict[str, Browsable] = {}
"""By source, for a few minutes: a large memory takes seconds to read, and a search should not."""


class Browse(Paged):
    memory: str = Field(description="A memory's name in the settings, or its handle.")
    search: str = Field(default="", max_length=500, description="Words, all of which must occur.")
    under: str | None = Field(default=None, description="Only this file or subject.")
    only: Literal["disputed", "judged"] | None = None
    places_from: int = Field(default=0, ge=0, description="How many places to pass over.")
    read_at: datetime | None = Field(
        default=None, description="An earlier answer's, to reuse that read. Default: read afresh."
    )


class Statements(Page):
    read_at: datetime
    size: int = Field(description="The statements in the whole memory.")
    statements: list[Remembered]
    counts: dict[str, int] = Field(description="What `only` would leave, and `all` without it.")
    by_file: bool = Field(description="Whether places are files, rather than subjects.")
    places: list[Place] = Field(description=f"Up to {PLACES_SHOWN} of those with a match.")
    places_total: int
    skipped: list[str] = Field(description="What the read left out, such as credentials, and why.")


@operation(role="viewer", route="GET /memories/{memory}/statements")
async def list_statements(request: Request, arguments: Browse) -> Statements:
    """List or search a memory's statements, each with its origin, disputes and decisions."""
    source = await picked_memory(request.runtime, request.caller, arguments.memory)
    memory = await _read(request.runtime, source, arguments.read_at)
    return await asyncio.to_thread(_page, memory, arguments)


async def _read(runtime: Runtime, source: MemorySource, read_at: datetime | None) -> Browsable:
    key = source.model_dump_json()
    if (kept := _last_read.get(key)) and kept.read_at == read_at:
        return kept
    async with open_memory(runtime.ledger, source) as memory:
        snapshot, history = await memory.snapshot(), await memory.history()
    now = runtime.clerk.clock()
    _last_read[key] = read = await asyncio.to_thread(Browsable, snapshot, history, now)
    asyncio.get_running_loop().call_later(_KEPT_SECONDS, _forget, key, now)
    return read


def _forget(key: str, read_at: datetime) -> None:
    if key in _last_read and _last_read[key].read_at == read_at:
        del _last_read[key]


def _page(memory: Browsable, asked: Browse) -> Statements:
    matching = memory.search(asked.search)
    here = matching if asked.under is None else memory.within(matching, asked.under)
    counts = {name: len(marked.intersection(here)) for name, marked in memory.marked.items()}
    counts["all"] = len(here)
    if asked.only:
        wanted = memory.marked[asked.only]
        matching, here = ([at for at in each if at in wanted] for each in (matching, here))
    places = memory.places(matching)
    shown = places[asked.places_from : asked.places_from + PLACES_SHOWN]
    return Statements(
        read_at=memory.read_at,
        size=len(memory.statements),
        statements=[memory.entry(at) for at in asked.page(here)],
        counts=counts,
        by_file=memory.by_file,
        places=[Place(name=name, statements=count) for name, count in shown],
        places_total=len(places),
        skipped=memory.skipped,
        **asked.place(len(here)),
    )
