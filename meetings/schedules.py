"""Schedules and their runs, as the ledger keeps them."""

import secrets
from datetime import datetime

from pydantic import field_validator
from sqlalchemy import Connection, Executable, delete, exc, insert, update
from sqlmodel import Field, SQLModel, col, select

from meetings.appending import Conflict
from meetings.chain import canonical, stamp
from meetings.cron import Cron, Zone, next_due
from meetings.ledger import MEETINGS, Ledger
from meetings.tables import table
from protocols.errors import BadInput, NotFound
from protocols.limits import Name
from protocols.model import Json, Model


class Timing(Model):
    name: Name
    cron: Cron
    timezone: Zone

    @field_validator("name")
    @classmethod
    def _fits_a_path(cls, name: str) -> str:
        if "/" in name or not name.strip("."):
            raise ValueError("it is part of a web address, so it cannot be dots or hold a slash")
        return name


class ScheduleRow(SQLModel, table=True):
    __tablename__ = "schedules"

    id: str = Field(primary_key=True)
    name: str = Field(unique=True)
    cron: str
    timezone: str
    terms: str
    """JSON: the meeting to call each time."""
    created_by: str | None
    paused: bool = False
    next_at: str
    runs: int = 0
    mark: str | None = None


class RunRow(SQLModel, table=True):
    """One run of a schedule. Servers that race for it insert the same key, so one wins."""

    __tablename__ = "schedule_runs"

    schedule_id: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    due_at: str | None
    """None for a run asked for by hand."""
    started_at: str
    meeting_id: str | None = Field(default=None, index=True)
    error: str | None = None
    """Why no meeting could be called."""


_SCHEDULES = table(ScheduleRow)
_RUNS = table(RunRow)


class Schedules:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    async def add(
        self, when: Timing, terms: Json, creator: str | None, now: datetime
    ) -> ScheduleRow:
        row = ScheduleRow(
            id=secrets.token_hex(6),
            **when.model_dump(),
            terms=canonical(terms),
            created_by=creator,
            next_at=stamp(next_due(when.cron, when.timezone, now)),
        )
        row.mark = await self._ledger.register.mark("schedules", row.model_dump())
        try:
            await self._ledger.execute(insert(_SCHEDULES).values(row.model_dump()))
        except exc.IntegrityError:
            raise BadInput(f"name: there is already a schedule named {when.name!r}.") from None
        return row

    async def all(self) -> list[ScheduleRow]:
        return await self._ledger.find(select(ScheduleRow).order_by(ScheduleRow.name))

    async def due(self, now: datetime) -> list[ScheduleRow]:
        active = select(ScheduleRow).where(col(ScheduleRow.paused).is_(False))
        return await self._ledger.find(active.where(ScheduleRow.next_at <= stamp(now)))

    async def named(self, name: str) -> ScheduleRow:
        for row in await self.all():
            if row.name == name.strip():
                return row
        raise NotFound(f"There is no schedule {name!r}. `mesh schedule list` shows them all.")

    async def pause(self, name: str) -> ScheduleRow:
        row = await self.named(name)
        await self._ledger.execute(_changed(row, paused=True))
        return await self.named(name)

    async def resume(self, name: str, now: datetime) -> ScheduleRow:
        """Resume from now on. Runs missed during the pause are not made up."""
        row = await self.named(name)
        if row.paused:
            next_at = stamp(next_due(row.cron, row.timezone, now))
            await self._ledger.execute(_changed(row, paused=False, next_at=next_at))
        return await self.named(name)

    async def remove(self, name: str) -> ScheduleRow:
        """Delete a schedule. Its meetings stay, and one that is under way carries on."""
        row = await self.named(name)
        await self._ledger.execute(delete(_SCHEDULES).where(_SCHEDULES.c.id == row.id))
        return row

    async def runs(self, schedule: ScheduleRow, limit: int) -> list[Json]:
        """A schedule's runs, newest first."""
        query = (
            _RUNS.outerjoin(MEETINGS, MEETINGS.c.id == _RUNS.c.meeting_id)
            .select()
            .where(_RUNS.c.schedule_id == schedule.id)
            .order_by(_RUNS.c.number.desc())
        )
        return [
            {
                "dueAt": run.due_at,
                "startedAt": run.started_at,
                "meetingId": run.meeting_id,
                "outcome": "failed" if run.error else run.outcome if run.closed else None,
                "error": run.error,
            }
            for run in await self._ledger.rows(query.limit(limit))
        ]

    async def under_way(self, schedule: ScheduleRow) -> str | None:
        """The meeting of its last run, if that has not closed."""
        last = await self.runs(schedule, 1)
        return str(last[0]["meetingId"]) if last and last[0]["outcome"] is None else None

    async def commit(self, writes: list[Executable]) -> None:
        """Commit the claim of a run that created no meeting. A lost race is a Conflict."""

        def work(connection: Connection) -> None:
            for write in writes:
                connection.execute(write)

        try:
            await self._ledger.transact(work)
        except exc.IntegrityError:
            raise Conflict from None


def next_run(schedule: ScheduleRow, now: datetime, *, by_hand: bool) -> RunRow:
    return RunRow(
        schedule_id=schedule.id,
        number=schedule.runs + 1,
        due_at=None if by_hand else schedule.next_at,
        started_at=stamp(now),
    )


def claim(schedule: ScheduleRow, run: RunRow) -> list[Executable]:
    """The writes that make a run this process's own."""
    values: Json = {"runs": run.number}
    if run.due_at:
        # Counted from now, so that however many times were missed, one run stands for them all.
        now = datetime.fromisoformat(run.started_at)
        values["next_at"] = stamp(next_due(schedule.cron, schedule.timezone, now))
    return [insert(_RUNS).values(run.model_dump()), _changed(schedule, **values)]


def _changed(schedule: ScheduleRow, **values: object) -> Executable:
    return update(_SCHEDULES).where(_SCHEDULES.c.id == schedule.id).values(values)
