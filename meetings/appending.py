"""Making events durable. Those that arrive together share one commit."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field

from sqlalchemy import Connection, Engine, Executable, exc

from meetings.chain import Event, canonical
from meetings.database import reachable
from meetings.tables import EventRow, table
from protocols.errors import Unavailable

QUICK_SECONDS = 0.005
"""While SQLite commits within this, it does so on the event loop: waking a thread and being woken
by it takes longer than a fast disk's sync. One slower commit sends the next to a thread."""

Transaction = Callable[[], AbstractContextManager[Connection]]


class Conflict(Exception):
    """Another writer extended the chain first, or took a unique key in the same transaction."""


class _Locked(Exception):
    """Another writer has the SQLite file, and nothing was written."""


@dataclass(slots=True)
class Entry:
    """What one command adds. All of it is committed, or none."""

    events: list[Event]
    keys: dict[int, str] = field(default_factory=dict)
    """Idempotency keys by `seq`."""
    writes: list[Executable] = field(default_factory=list)
    mark: str | None = None
    """For the last event."""


class Appender:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._sqlite = engine.dialect.name == "sqlite"
        # This is the hot path, so it skips SQLAlchemy's work on each row's parameters.
        marks = ["?" if self._sqlite else "%s"] * len(table(EventRow).c)
        self._insert = f"INSERT INTO events VALUES ({', '.join(marks)})"
        self._thread = ThreadPoolExecutor(1, "ledger-write")
        self._no_wait: Connection | None = None
        self._quick = False
        self._queue: list[tuple[Entry, asyncio.Future[None]]] = []
        self._flusher: asyncio.Task[None] | None = None

    def close(self) -> None:
        self._thread.shutdown()
        if self._no_wait:
            self._no_wait.close()

    async def append(self, entry: Entry) -> None:
        done = asyncio.get_running_loop().create_future()
        self._queue.append((entry, done))
        if self._flusher is None or self._flusher.done():
            self._flusher = asyncio.create_task(self._flush())
        await done

    async def _flush(self) -> None:
        while self._queue:
            group, self._queue = self._queue, []
            errors = await self._commit_group([entry for entry, _ in group])
            for (_, done), error in zip(group, errors, strict=True):
                if done.cancelled():
                    continue
                if error:
                    done.set_exception(error)
                else:
                    done.set_result(None)

    async def _commit_group(self, entries: list[Entry]) -> list[Exception | None]:
        error = await self._commit(entries)
        # After an outage it may have been committed, and trying again would pass for a conflict.
        if error and len(entries) > 1 and not isinstance(error, Unavailable):
            return [await self._commit([entry]) for entry in entries]
        return [error] * len(entries)

    async def _commit(self, entries: list[Entry]) -> Exception | None:
        loop = asyncio.get_running_loop()
        try:
            if self._quick:
                with suppress(_Locked):
                    self._write(entries, self._without_waiting)
                    return None
            await loop.run_in_executor(self._thread, self._write, entries, self._engine.begin)
        except Exception as error:
            return Conflict() if isinstance(error, exc.IntegrityError) else error
        return None

    def _write(self, entries: list[Entry], transaction: Transaction) -> None:
        # One order for every writer, so that two groups cannot deadlock in Postgres.
        ordered = sorted(entries, key=lambda entry: entry.events[0].meeting_id)
        rows = [row for entry in ordered for row in _rows(entry)]
        self._quick, began = False, time.monotonic()
        with reachable(self._engine), transaction() as connection:
            connection.exec_driver_sql(self._insert, rows)
            for entry in ordered:
                for write in entry.writes:
                    connection.execute(write)
        self._quick = self._sqlite and time.monotonic() - began < QUICK_SECONDS

    @contextmanager
    def _without_waiting(self) -> Iterator[Connection]:
        try:
            if self._no_wait is None or self._no_wait.invalidated:
                connection = self._engine.connect()
                connection.detach()  # The pool's other users do wait.
                with connection.begin():
                    connection.exec_driver_sql("PRAGMA busy_timeout=0")
                self._no_wait = connection
            with self._no_wait.begin():
                yield self._no_wait
        except exc.OperationalError as error:
            if getattr(error.orig, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY:
                raise _Locked from None
            raise


def _rows(entry: Entry) -> Iterable[tuple[object, ...]]:
    for e in entry.events:
        data, key = canonical(e.data), entry.keys.get(e.seq)
        mark = entry.mark if e is entry.events[-1] else None
        yield e.meeting_id, e.seq, e.type, e.at, e.actor, data, e.prev, e.hash, key, mark
