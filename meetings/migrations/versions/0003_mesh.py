"""Participants' presence, their messages and read marks, and a quick way to pending writes."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "participants",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("session_id", sa.String, nullable=False, unique=True),
        sa.Column("subscription", sa.String, nullable=False),
        sa.Column("seen_at", sa.String, nullable=False),
        sa.Column("online_until", sa.String, nullable=False, index=True),
        sa.Column("worker_until", sa.String, nullable=False),
        sa.Column("since", sa.BigInteger, nullable=False),
        sa.Column("read_through", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "messages",
        sa.Column("seq", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("thread_id", sa.String, nullable=False),
        sa.Column("reply_to", sa.String),
        sa.Column("depth", sa.Integer, nullable=False),
        sa.Column("sender", sa.String, nullable=False),
        sa.Column("from_session", sa.String, nullable=False),
        sa.Column("to_session", sa.String, nullable=False),
        sa.Column("type", sa.String, nullable=False),
        sa.Column("priority", sa.String, nullable=False),
        sa.Column("requires_response", sa.Boolean, nullable=False),
        sa.Column("content", sa.String),
        sa.Column("at", sa.String, nullable=False),
    )
    op.create_index("ix_messages_inbox", "messages", ["to_session", "seq"])
    op.create_index("ix_messages_thread", "messages", ["thread_id", "seq"])
    op.create_table(
        "read_marks",
        sa.Column("session_id", sa.String, primary_key=True),
        sa.Column("message_id", sa.String, primary_key=True),
    )
    op.create_index("ix_decisions_pending", "decisions", ["pending"])
