"""Calls and alerts."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "calls",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("caller", sa.Text, nullable=False),
        sa.Column("started_at", sa.DateTime, nullable=False, index=True),
        sa.Column("ended_at", sa.DateTime, index=True),
        sa.Column("outcome", sa.Text),
        sa.Column("transfer", sa.Text),
        sa.Column("rule", sa.Text),
        sa.Column("config_digest", sa.Text, nullable=False),
        sa.Column("events", sa.JSON, nullable=False),
        sa.Column("transcript", sa.JSON, nullable=False),
    )
    op.create_table(
        "alerts",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("call_id", sa.String(32), nullable=False, index=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("raised_at", sa.DateTime, nullable=False),
        sa.Column("caller", sa.Text, nullable=False),
        sa.Column("rule", sa.Text),
        sa.Column("words", sa.Text, nullable=False),
        sa.Column("details", sa.JSON, nullable=False),
        sa.Column("delivered_at", sa.DateTime),
        sa.Column("acknowledged_at", sa.DateTime, index=True),
        sa.Column("acknowledged_by", sa.Text),
    )
