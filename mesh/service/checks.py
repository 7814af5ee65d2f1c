"""Measured checks of the services and memories that this installation depends on."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial

from curation.recall.schema import size
from curation.stores import MemorySource, open_store
from meetings.driver import unclosed
from mesh.runtime import Runtime
from protocols.errors import MeshError
from protocols.model import Model


class Check(Model):
    part: str
    ok: bool
    detail: str
    milliseconds: float


async def measure(part: str, probe: Callable[[], Awaitable[str]]) -> Check:
    started = time.perf_counter()
    try:
        ok, detail = True, await probe()
    except MeshError as error:
        ok, detail = False, str(error)
    elapsed = round((time.perf_counter() - started) * 1000, 1)
    return Check(part=part, ok=ok, detail=detail, milliseconds=elapsed)


async def check_services(runtime: Runtime) -> list[Check]:
    async def ledger() -> str:
        open_ = await unclosed(runtime.ledger)
        return f"{runtime.ledger.engine.dialect.name}, {len(open_)} meeting(s) open"

    async def bus() -> str:
        if runtime.redis is None:
            return "in this process; MESH_REDIS_URL is not set"
        await runtime.redis.ping()
        return "Redis answers"

    return [await measure("ledger", ledger), await measure("bus", bus)]


async def check_memories(memories: dict[str, MemorySource]) -> list[Check]:
    async def probe(source: MemorySource) -> str:
        with closing(await asyncio.to_thread(open_store, source)) as store:
            counts = size(await asyncio.to_thread(store.read))
            return f"{store.layout}: " + ", ".join(f"{n} {what}" for what, n in counts.items())

    checks = (measure(f"memory {name}", partial(probe, each)) for name, each in memories.items())
    return list(await asyncio.gather(*checks))
