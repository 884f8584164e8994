"""The wait-list with its offers, and the named queue that an item is in."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False, server_default="") for name in names]


def upgrade() -> None:
    op.add_column("items", sa.Column("queue", sa.Text, nullable=False, server_default=""))
    op.create_table(
        "waitlist",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("patient_id", sa.Text, nullable=False, index=True),
        sa.Column("joined_in", sa.String(32), nullable=False, index=True),
        *_texts("visit_type", "reason", "by", "number", "ended_because"),
        sa.Column("search", sa.JSON, nullable=False),
        sa.Column("last_day", sa.Date, nullable=False),
        sa.Column("known_visits", sa.JSON, nullable=False),
        sa.Column("joined_at", sa.DateTime, nullable=False),
        sa.Column("looked_at", sa.DateTime),
        sa.Column("ended_at", sa.DateTime, index=True),
    )
    op.create_table(
        "waitlist_offers",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("entry_id", sa.String(32), nullable=False, index=True),
        sa.Column("patient_id", sa.Text, nullable=False, index=True),
        sa.Column("way", sa.Text, nullable=False),
        sa.Column("slot", sa.JSON, nullable=False),
        sa.Column("offered_at", sa.DateTime, nullable=False),
        sa.Column("open_until", sa.DateTime, nullable=False),
        sa.Column("result", sa.Text, index=True),
    )
