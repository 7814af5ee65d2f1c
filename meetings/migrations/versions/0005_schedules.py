"""Schedules and their runs, webhook deliveries, and each meeting's counts of its jurors."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "schedules",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False, unique=True),
        sa.Column("cron", sa.String, nullable=False),
        sa.Column("timezone", sa.String, nullable=False),
        sa.Column("terms", sa.String, nullable=False),
        sa.Column("created_by", sa.String),
        sa.Column("paused", sa.Boolean, nullable=False),
        sa.Column("next_at", sa.String, nullable=False),
        sa.Column("runs", sa.Integer, nullable=False),
    )
    op.create_table(
        "schedule_runs",
        sa.Column("schedule_id", sa.String, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("due_at", sa.String),
        sa.Column("started_at", sa.String, nullable=False),
        sa.Column("meeting_id", sa.String, index=True),
        sa.Column("error", sa.String),
    )
    op.create_table(
        "webhook_deliveries",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("created_at", sa.String, nullable=False),
        sa.Column("body", sa.String, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("next_at", sa.String, index=True),
    )
    op.create_table(
        "juror_counts",
        sa.Column("meeting_id", sa.String, primary_key=True),
        sa.Column("seq", sa.Integer, nullable=False),
        sa.Column("document", sa.String, nullable=False),
    )
