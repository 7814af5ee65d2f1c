"""The ledger: append-only chains of events, read off the event loop."""

import asyncio
import json
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from sqlalchemy import Connection, Executable, Row, Select, bindparam, func, select
from sqlmodel import Session
from sqlmodel.sql.expression import SelectOfScalar

from meetings.appending import Appender, Entry
from meetings.chain import Event, event_of
from meetings.database import open_engine, reachable
from meetings.register import Register
from meetings.tables import EventRow, MeetingRow, SealedRow, table
from protocols.errors import BadInput, NotFound, Unavailable
from protocols.minutes import READING_ROUND, Envelope, Sealed
from protocols.motions import SealedBallot
from protocols.readings import SealedFindings

T = TypeVar("T")
AnyRow = Row[*tuple[Any, ...]]

EVENTS = table(EventRow)
MEETINGS = table(MeetingRow)
SEALED = table(SealedRow)

_EVENT_COLUMNS = [column for column in EVENTS.c if column.name != "key"]
_ALL = 2**31 - 1
_SLOW_FAILURE_SECONDS = 1
_PAGE = (
    select(*_EVENT_COLUMNS)
    .where(EVENTS.c.meeting_id == bindparam("meeting"), EVENTS.c.seq > bindparam("after"))
    .order_by(EVENTS.c.seq)
    .limit(bindparam("limit"))
)


class Ledger:
    def __init__(self, url: str) -> None:
        self.engine = open_engine(url)
        # A pool of its own, so that slow models and memories never hold up the record.
        self._readers = ThreadPoolExecutor(4, "ledger-read")
        self._appender = Appender(self.engine)
        self.register = Register(self)
        self._outages, self._last_outage = 0, ""

    def close(self) -> None:
        self._appender.close()
        self._readers.shutdown()
        self.engine.dispose()

    async def transact(self, work: Callable[[Connection], T]) -> T:
        """Run `work` in one transaction, in a thread."""

        outages_before = self._outages

        def run() -> T:
            # Each call that queued behind a silent database would otherwise wait its own turn out.
            if self._outages != outages_before:
                raise Unavailable(self._last_outage)
            began = time.monotonic()
            try:
                with reachable(self.engine), self.engine.begin() as connection:
                    return work(connection)
            except Unavailable as outage:
                if time.monotonic() - began > _SLOW_FAILURE_SECONDS:
                    self._outages, self._last_outage = self._outages + 1, str(outage)
                raise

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
        """Add an entry's events, and return once they are durable."""
        await self._appender.append(entry)

    async def events(
        self, meeting_id: str, after: int = 0, limit: int | None = None
    ) -> list[Event]:
        asked = {"meeting": meeting_id, "after": after, "limit": _ALL if limit is None else limit}
        return await self.transact(
            lambda connection: [*map(event_of, connection.execute(_PAGE, asked))]
        )

    async def keyed(self, meeting_id: str, key: str) -> Event | None:
        rows = await self.rows(
            select(*_EVENT_COLUMNS).where(EVENTS.c.meeting_id == meeting_id, EVENTS.c.key == key)
        )
        return event_of(rows[0]) if rows else None

    async def heads(self, meeting_ids: Iterable[str]) -> dict[str, int]:
        last = select(func.max(EVENTS.c.seq)).where(EVENTS.c.meeting_id == MEETINGS.c.id)
        query = select(MEETINGS.c.id, last.scalar_subquery()).where(MEETINGS.c.id.in_(meeting_ids))
        return {row[0]: row[1] or 0 for row in await self.rows(query)}

    async def sealed(self, meeting_id: str) -> dict[Envelope, Sealed]:
        rows = await self.rows(select(SEALED).where(SEALED.c.meeting_id == meeting_id))
        return {(row.motion_id, row.round, row.juror): _sealed(row) for row in rows}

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


def _sealed(row: AnyRow) -> Sealed:
    form = SealedFindings if row.round == READING_ROUND else SealedBallot
    return form.model_validate(json.loads(row.body))
