"""One memory in use: its store, what it holds, and what has been decided about it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from curation.decisions.contributions import attribute
from curation.decisions.decision import Decision
from curation.decisions.disputes import mark_disputes
from curation.decisions.history import History
from curation.decisions.positions import forget_moved_positions
from curation.memory.limits import leave_out_oversized
from curation.memory.snapshot import Snapshot
from curation.memory.withholding import withhold_credentials
from curation.stores import MemorySource, Store, open_store
from meetings.ledger import Ledger


class OpenMemory:
    """Loads each part when it is first asked for, and keeps it for everyone who asks later.

    Even the store waits, so that a meeting can be closed after its memory has gone.
    """

    def __init__(
        self, ledger: Ledger, source: MemorySource, address: str, store: Store | None = None
    ) -> None:
        self.ledger = ledger
        self.address = address
        self.source = source
        self._store = store
        self._snapshot: Snapshot | None = None
        self._history: History | None = None
        self._amended: dict[str, Decision] = {}
        self._opening, self._reading, self._loading = asyncio.Lock(), asyncio.Lock(), asyncio.Lock()

    async def store(self) -> Store:
        async with self._opening:
            self._store = self._store or await asyncio.to_thread(open_store, self.source)
            return self._store

    async def snapshot(self, *, fresh: bool = False) -> Snapshot:
        """What the memory holds, less what no juror may see, with what the ledger knows of it."""
        async with self._reading:
            if fresh or self._snapshot is None:
                snapshot = await asyncio.to_thread((await self.store()).read)
                leave_out_oversized(snapshot)
                await attribute(self.ledger, self.address, snapshot)
                applied = (await self.history()).applied()
                await asyncio.to_thread(mark_disputes, snapshot, applied)
                forget_moved_positions(snapshot, applied)
                await asyncio.to_thread(withhold_credentials, snapshot)
                self._snapshot = snapshot
            return self._snapshot

    async def history(self, *, fresh: bool = False) -> History:
        """The decisions on this memory. Ask for them `fresh` where a person may have ruled."""
        async with self._loading:
            if fresh or self._history is None:
                self._amended = {}
                self._history = await History.load(self.ledger, self.address)
            if self._amended:
                self._history, self._amended = self._history.but(self._amended), {}
            return self._history

    def recorded(self, *decisions: Decision) -> None:
        """Bring the history level with decisions that the caller has just put in the ledger."""
        self._amended |= {each.id: each for each in decisions}

    def close(self) -> None:
        if self._store:
            self._store.close()


@asynccontextmanager
async def open_memory(ledger: Ledger, source: MemorySource) -> AsyncIterator[OpenMemory]:
    """Open a memory for the block, or say why it cannot be. Nothing is read yet."""
    store = await asyncio.to_thread(open_store, source)
    with closing(OpenMemory(ledger, source, store.address, store)) as memory:
        yield memory
