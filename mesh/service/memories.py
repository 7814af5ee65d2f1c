"""Opening and reading a memory from async code."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from curation.decisions.contributions import attribute
from curation.memory.snapshot import Snapshot
from curation.stores import MemorySource, Store, open_store
from meetings.ledger import Ledger


@asynccontextmanager
async def opened(source: MemorySource) -> AsyncIterator[Store]:
    with closing(await asyncio.to_thread(open_store, source)) as store:
        yield store


async def check_readable(source: MemorySource) -> None:
    """Report a broken memory before there is a meeting, which could only be cancelled."""
    async with opened(source) as store:
        await asyncio.to_thread(store.read)


async def read(ledger: Ledger, store: Store) -> Snapshot:
    """With the authors and times that only the ledger knows."""
    snapshot = await asyncio.to_thread(store.read)
    await attribute(ledger, store.address, snapshot)
    return snapshot
