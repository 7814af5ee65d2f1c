"""Participants and their messages. They are kept in the ledger, so Redis holds nothing to lose."""

from sqlalchemy import BigInteger, Index
from sqlmodel import Field, SQLModel


class ParticipantRow(SQLModel, table=True):
    """One for each name that has ever been on the mesh."""

    __tablename__ = "participants"

    name: str = Field(primary_key=True)
    session_id: str = Field(unique=True)
    """Its public address, to which its direct messages and read marks belong."""
    subscription: str
    seen_at: str
    online_until: str = Field(index=True)
    worker_until: str
    """Until when a `mesh juror` process answers for this name."""
    since: int = Field(sa_type=BigInteger)
    """The last message sent before it arrived."""
    read_through: int = Field(sa_type=BigInteger)
    """No message up to this `seq` is unread, so a poll starts here."""


class MessageRow(SQLModel, table=True):
    __tablename__ = "messages"
    __table_args__ = (
        Index("ix_messages_inbox", "to_session", "seq"),
        Index("ix_messages_thread", "thread_id", "seq"),
    )

    seq: int = Field(primary_key=True, sa_type=BigInteger)
    """One more than the last, never from a sequence: messages must commit in this order."""
    id: str = Field(unique=True)
    thread_id: str
    reply_to: str | None
    depth: int
    sender: str
    from_session: str
    to_session: str
    type: str
    priority: str
    requires_response: bool
    content: str | None
    """A JSON string, since Postgres text cannot hold every character. None once deleted."""
    at: str


class ReadMarkRow(SQLModel, table=True):
    """A message past its reader's `read_through`, or an invitation, that has been read."""

    __tablename__ = "read_marks"

    session_id: str = Field(primary_key=True)
    message_id: str = Field(primary_key=True)
