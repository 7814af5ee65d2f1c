"""A memory's health, now and over time."""

import asyncio
from contextlib import closing

from pydantic import Field

from curation.decisions.health import Health, TrendEntry, measure, trend
from curation.kinds.statements import STATEMENTS
from curation.stores import open_store
from mesh.operations.registry import Request, operation
from mesh.service.scanning import TREND_SHOWN
from protocols.model import Model


class HealthQuery(Model):
    memory: str = Field(description="A memory's name in the settings.")
    limit: int = Field(default=TREND_SHOWN, ge=1, le=1000, description="Entries of the trend.")
    now: bool = Field(
        default=True, description="Read the memory afresh, which embeds whatever is new in it."
    )


class MemoryHealth(Model):
    memory: str
    health: Health | None
    trend: list[TrendEntry]


@operation(role="viewer", route="GET /memories/{memory}/health")
async def memory_health(request: Request, arguments: HealthQuery) -> MemoryHealth:
    """A memory's health now, and before and after each meeting, oldest first."""
    runtime = request.runtime
    name, source = runtime.settings.memory(arguments.memory)
    health = None
    if arguments.now:
        survey, history = await runtime.curator.survey(source)
        pairs = await asyncio.to_thread(STATEMENTS.nominate, survey)
        health = await asyncio.to_thread(measure, survey.snapshot, history, pairs)
    with closing(await asyncio.to_thread(open_store, source)) as store:
        entries = await trend(runtime.ledger, store.address, arguments.limit)
    return MemoryHealth(memory=name, health=health, trend=entries)
