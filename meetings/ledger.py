"""The ledger: append-only chains of events, committed in groups, and read off the event loop."""

import asyncio
import json
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sqlalchemy import Connection, Executable, Row, Select, bindparam, exc, func, select
from sqlmodel import Session
from sqlmodel.sql.expression import SelectOfScalar

from meetings.chain import Event, canonical
from meetings.database import open_engine, reachable
from meetings.tables import EventRow, MeetingRow, SealedRow, table
from protocols.errors import BadInput, NotFound, Unavailable
from protocols.minutes import Envelope
from protocols.motions import SealedBallot

T = TypeVar("T")
AnyRow = Row[*tuple[Any, ...]]

EVENTS = table(EventRow)
MEETINGS = table(MeetingRow)
SEALED = table(SealedRow)

_EVENT_COLUMNS = [column for column in EVENTS.c if column.name != "key"]
_ALL = 2**31 - 1
_PAGE = (
    select(*_EVENT_COLUMNS)
    .where(EVENTS.c.meeting_id == bindparam("meeting"), EVENTS.c.seq > bindparam("after"))
    .order_by(EVENTS.c.seq)
    .limit(bindparam("limit"))
)


class Conflict(Exception):
    """Another writer extended the chain first, or took a unique key in the same transaction."""


@dataclass(slots=True)
class Entry:
    """What one command adds. All of it is committed, or none."""

    events: list[Event]
    keys: dict[int, str] = field(default_factory=dict)
    """Idempotency keys by `seq`."""
    writes: list[Executable] = field(default_factory=list)


class Ledger:
    def __init__(self, url: str) -> None:
        self.engine = open_engine(url)
        # Pools of its own, so that slow models and memories never hold up the record.
        self._readers = ThreadPoolExecutor(4, "ledger-read")
        self._writer = ThreadPoolExecutor(1, "ledger-write")
        # Appending is the hot path, so it skips SQLAlchemy's work on each row's parameters.
        mark = "?" if self.engine.dialect.name == "sqlite" else "%s"
        self._insert = f"INSERT INTO events VALUES ({', '.join([mark] * len(EVENTS.c))})"
        self._queue: list[tuple[Entry, asyncio.Future[None]]] = []
        self._flusher: asyncio.Task[None] | None = None

    def close(self) -> None:
        self._writer.shutdown()
        self._readers.shutdown()
        self.engine.dispose()

    async def transact(self, work: Callable[[Connection], T]) -> T:
        """Run `work` in one transaction, in a thread."""

        def run() -> T:
            with reachable(self.engine), self.engine.begin() as connection:
                return work(connection)

        return await asyncio.get_running_loop().run_in_executor(self._readers, run)

    async def rows(self, query: Select[*tuple[Any, ...]]) -> Sequence[AnyRow]:
        return await self.transact(lambda connection: connection.execute(query).all())

    async def find(self, query: SelectOfScalar[T]) -> list[T]:
        """Run a SQLModel query, and return its objects."""

        def work(connection: Connection) -> list[T]:
            with Session(connection) as session:
                return list(session.exec(query))

        return await self.transact(work)

    async def execute(self, statement: Executable) -> int:
        """Run one write, and return the number of rows that it changed."""
        return await self.transact(lambda connection: connection.execute(statement).rowcount)

    async def append(self, entry: Entry) -> None:
        """Return once the entry is durable. Entries that arrive together share one commit."""
        done = asyncio.get_running_loop().create_future()
        self._queue.append((entry, done))
        if self._flusher is None or self._flusher.done():
            self._flusher = asyncio.create_task(self._flush())
        await done

    async def _flush(self) -> None:
        loop = asyncio.get_running_loop()
        while self._queue:
            group, self._queue = self._queue, []
            entries = [entry for entry, _ in group]
            errors = await loop.run_in_executor(self._writer, self._commit, entries)
            for (_, done), error in zip(group, errors, strict=True):
                if done.cancelled():
                    continue
                if error:
                    done.set_exception(error)
                else:
                    done.set_result(None)

    def _commit(self, entries: list[Entry]) -> list[Exception | None]:
        try:
            with reachable(self.engine), self.engine.begin() as connection:
                # One order for every writer, so that two groups cannot deadlock in Postgres.
                ordered = sorted(entries, key=lambda entry: entry.events[0].meeting_id)
                rows = [row for entry in ordered for row in _rows(entry)]
                connection.exec_driver_sql(self._insert, rows)
                for entry in ordered:
                    for write in entry.writes:
                        connection.execute(write)
        except Exception as error:
            if isinstance(error, Unavailable):
                # It may have been committed, and then trying again would pass for a conflict.
                return [error] * len(entries)
            if len(entries) > 1:
                return [self._commit([entry])[0] for entry in entries]
            return [Conflict() if isinstance(error, exc.IntegrityError) else error]
        return [None] * len(entries)

    async def events(
        self, meeting_id: str, after: int = 0, limit: int | None = None
    ) -> list[Event]:
        asked = {"meeting": meeting_id, "after": after, "limit": _ALL if limit is None else limit}
        return await self.transact(
            lambda connection: [*map(_event, connection.execute(_PAGE, asked))]
        )

    async def keyed(self, meeting_id: str, key: str) -> Event | None:
        rows = await self.rows(
            select(*_EVENT_COLUMNS).where(EVENTS.c.meeting_id == meeting_id, EVENTS.c.key == key)
        )
        return _event(rows[0]) if rows else None

    async def heads(self, meeting_ids: Iterable[str]) -> dict[str, int]:
        last = select(func.max(EVENTS.c.seq)).where(EVENTS.c.meeting_id == MEETINGS.c.id)
        query = select(MEETINGS.c.id, last.scalar_subquery()).where(MEETINGS.c.id.in_(meeting_ids))
        return {row[0]: row[1] or 0 for row in await self.rows(query)}

    async def sealed(self, meeting_id: str) -> dict[Envelope, SealedBallot]:
        rows = await self.rows(select(SEALED).where(SEALED.c.meeting_id == meeting_id))
        return {
            (row.motion_id, row.round, row.juror): SealedBallot.model_validate_json(row.body)
            for row in rows
        }

    async def resolve(self, name: str) -> str:
        """A meeting's id, from itself, an unambiguous start of it, or `latest`."""
        query = select(MEETINGS.c.id).order_by(MEETINGS.c.created_at.desc())
        if name == "latest":
            query = query.limit(1)
        else:
            query = query.where(MEETINGS.c.id.startswith(name, autoescape=True)).limit(2)
        found = await self.rows(query) if name and name.isprintable() else []
        if not found:
            raise NotFound(f"There is no meeting {name!r}. `mesh audit list` shows them all.")
        if len(found) > 1:
            raise BadInput(f"Several meetings start with {name!r}; give more of the id.")
        return str(found[0].id)


def _rows(entry: Entry) -> Iterable[tuple[object, ...]]:
    for e in entry.events:
        data, key = canonical(e.data), entry.keys.get(e.seq)
        yield e.meeting_id, e.seq, e.type, e.at, e.actor, data, e.prev, e.hash, key


def _event(row: AnyRow) -> Event:
    meeting_id, seq, type_, at, actor, data, prev, digest = row
    try:
        parsed = json.loads(data)
    except ValueError:
        # Left for the hash check to report, with its place in the chain.
        parsed = {"unreadable": data}
    return Event(meeting_id, seq, type_, at, actor, parsed, prev, digest)
