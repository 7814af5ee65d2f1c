"""The register of signed heads, meetings' digests, tokens' charges, and marks on rows.

A migration has no key, so the first process that has one enters what is here in the register.
"""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    def texts(*names: str) -> list[sa.Column[str]]:
        return [sa.Column(name, sa.String, nullable=False) for name in names]

    op.create_table(
        "register",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        *texts("at", "kind", "data", "prev", "public_key", "signature"),
    )
    op.create_table(
        "digests",
        sa.Column("meeting_id", sa.String, primary_key=True),
        *texts("memory", "checksum", "mark", "body"),
    )
    op.create_table(
        "charges",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("token_id", sa.String, nullable=False, index=True),
        sa.Column("usd", sa.Float, nullable=False),
        sa.Column("meeting_id", sa.String),
    )
    for name in ("events", "meetings", "schedules", "tokens", "sessions", "contributions"):
        op.add_column(name, sa.Column("mark", sa.String))
