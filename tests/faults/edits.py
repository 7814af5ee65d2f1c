"""The ledger as someone with no key has it: any row can be read, changed and put back."""

import json
from contextlib import contextmanager
from datetime import datetime

from sqlalchemy import create_engine, delete, insert, select, update

from curation.decisions.health import HealthRow
from meetings.tables import DecisionRow, EventRow, MeetingRow, SealRow, table

MEETINGS, EVENTS, DECISIONS = map(table, (MeetingRow, EventRow, DecisionRow))
RECORD = (MEETINGS, EVENTS, table(SealRow), DECISIONS, table(HealthRow))
PROGRESS = ("spoke", "findings_sealed", "ballot_cast", "write_ended")
IDLE = {"events.key", "events.mark", "health.id"}
"""Nothing reads these once a meeting has closed, so `verify` has nothing to say of them."""


def garbled(value, chance):
    """A cell's value with one small change."""
    if isinstance(value, int):
        return not value if isinstance(value, bool) else value + 1_000_000
    if not value:
        return "x"
    at = chance.choice([at for at, letter in enumerate(value) if letter.isalnum()] or [0])
    other = ("01" if value[at].isdigit() else "ab").replace(value[at], "")[0]
    return value[:at] + other + value[at + 1 :]


def _events_under_way(memory):
    meetings = select(MEETINGS.c.id).where(~MEETINGS.c.closed, MEETINGS.c.memory == memory)
    return select(EVENTS).where(EVENTS.c.meeting_id.in_(meetings))


class Database:
    def __init__(self, url):
        url = url.replace("postgresql:", "postgresql+psycopg:")
        patience = {"timeout": 60} if url.startswith("sqlite") else {}
        self._engine = create_engine(url, pool_pre_ping=True, connect_args=patience)

    def close(self):
        self._engine.dispose()

    def closed_meetings(self):
        """Those that changed a memory."""
        written = select(DECISIONS.c.meeting_id).where(DECISIONS.c.status == "applied")
        closed = select(MEETINGS.c.id).where(MEETINGS.c.closed, MEETINGS.c.id.in_(written))
        return [row["id"] for row in self._rows(closed.order_by(MEETINGS.c.created_at))]

    def record(self, meeting_id):
        """Every row that a meeting has, by table."""
        return {
            each: self._rows(
                select(each)
                .where(each.c.get("meeting_id", MEETINGS.c.id) == meeting_id)
                .order_by(*each.primary_key)
            )
            for each in RECORD
        }

    def ballots_due(self, memory):
        """The meeting that is voting on a memory, and the deadline that its round opened with."""
        opened = _events_under_way(memory).where(EVENTS.c.type == "ballots_opened")
        row = self._rows(opened.order_by(EVENTS.c.at.desc()).limit(1))[0]
        return row["meeting_id"], datetime.fromisoformat(json.loads(row["data"])["deadline"])

    def has_moved_on(self, memory, since):
        """Whether a curation has gained a speech, findings, a ballot or a write."""
        later = _events_under_way(memory).where(EVENTS.c.type.in_(PROGRESS), EVENTS.c.at > since)
        return bool(self._rows(later.limit(1)))

    def is_closed(self, meeting_id):
        return self._rows(select(MEETINGS).where(MEETINGS.c.id == meeting_id))[0]["closed"]

    @contextmanager
    def spoiled(self, record, chance):
        """Edit one cell of a record, or delete one row, for the block. Yields where."""
        rows = chance.choice(RECORD)
        row = chance.choice(record[rows])
        cells = [name for name in row if f"{rows.name}.{name}" not in IDLE]
        cell = chance.choice(cells) if chance.random() > 0.15 else None
        forged = row | {cell: garbled(row[cell], chance)} if cell else row

        def at(row):
            return [column == row[column.name] for column in rows.primary_key]

        change = update(rows).values({cell: forged[cell]}) if cell else delete(rows)
        self._execute(change.where(*at(row)))
        try:
            yield rows, cell
        finally:
            self._execute(delete(rows).where(*at(forged)), insert(rows).values(row))

    def _rows(self, query):
        with self._engine.connect() as connection:
            return [dict(each) for each in connection.execute(query).mappings()]

    def _execute(self, *statements):
        with self._engine.begin() as connection:
            for statement in statements:
                connection.execute(statement)
