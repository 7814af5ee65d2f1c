"""Who wrote to a memory directly, and when."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "contributions",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("memory", sa.String, nullable=False, index=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("author", sa.String, nullable=False),
        sa.Column("at", sa.String, nullable=False),
        sa.Column("document", sa.String, nullable=False),
        sa.Column("result", sa.String),
    )
