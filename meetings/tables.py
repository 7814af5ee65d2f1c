"""The ledger's tables. Times are text from `chain.stamp`, the same in SQLite and Postgres."""

from sqlalchemy import Index, Table, text
from sqlmodel import Field, SQLModel


def table(row: type[SQLModel]) -> Table:
    """The Core table behind a model, for the paths where the ORM costs too much."""
    return SQLModel.metadata.tables[str(row.__tablename__)]


class MeetingRow(SQLModel, table=True):
    """An index of meetings. Everything in it can be read from their events."""

    __tablename__ = "meetings"

    id: str = Field(primary_key=True)
    title: str
    memory: str | None
    jurors: str
    """A JSON list of the invited."""
    origin: str
    """`cli` meetings are resumed by the command that began them, others by any server."""
    created_at: str = Field(index=True)
    starts_at: str
    ended_at: str | None = None
    outcome: str | None = None
    closed: bool = Field(default=False, index=True)
    """Its closing action is done and its record signed, so it needs no driver."""
    mark: str | None = None


class EventRow(SQLModel, table=True):
    __tablename__ = "events"
    __table_args__ = (
        Index(
            "ix_events_key",
            "meeting_id",
            "key",
            unique=True,
            sqlite_where=text("key IS NOT NULL"),
            postgresql_where=text("key IS NOT NULL"),
        ),
        {"sqlite_with_rowid": False},
    )

    meeting_id: str = Field(primary_key=True)
    seq: int = Field(primary_key=True)
    type: str
    at: str
    actor: str | None
    data: str
    prev: str
    hash: str
    key: str | None
    """The idempotency key of the command behind the event."""
    mark: str | None


class SealedRow(SQLModel, table=True):
    __tablename__ = "sealed_ballots"

    meeting_id: str = Field(primary_key=True)
    motion_id: str = Field(primary_key=True)
    round: int = Field(primary_key=True)
    juror: str = Field(primary_key=True)
    body: str


class SealRow(SQLModel, table=True):
    """A signed head, with a signature for each event since the head before it."""

    __tablename__ = "seals"

    meeting_id: str = Field(primary_key=True)
    seq: int = Field(primary_key=True)
    hash: str
    public_key: str
    signature: str
    event_signatures: str


class RegisterRow(SQLModel, table=True):
    """An entry in the one chain of all meetings' signed heads."""

    __tablename__ = "register"

    number: int = Field(primary_key=True)
    at: str
    kind: str
    data: str
    prev: str
    public_key: str
    signature: str


class LeaseRow(SQLModel, table=True):
    __tablename__ = "leases"

    name: str = Field(primary_key=True)
    holder: str
    machine: str
    pid: int
    started: float
    expires_at: str


class DecisionRow(SQLModel, table=True):
    """The latest state of each decision on a memory, written with the event that changed it."""

    __tablename__ = "decisions"
    __table_args__ = (Index("ix_decisions_memory", "memory", "fingerprint"),)

    id: str = Field(primary_key=True)
    meeting_id: str = Field(index=True)
    memory: str
    fingerprint: str
    status: str = Field(index=True)
    pending: bool = Field(index=True)
    """A write was intended and is not known to have finished."""
    updated_at: str
    document: str
