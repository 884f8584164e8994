"""Patients, the schedule, and what is handed to staff."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _texts(*names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, sa.Text, nullable=False, server_default="") for name in names]


def _patient_id() -> sa.Column[Any]:
    return sa.Column("patient_id", sa.Text, nullable=False, index=True)


def upgrade() -> None:
    op.add_column("calls", sa.Column("state", sa.JSON))
    op.create_table(
        "handoffs",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("call_id", sa.String(32), nullable=False, index=True),
        sa.Column("kind", sa.Text, nullable=False, index=True),
        sa.Column("raised_at", sa.DateTime, nullable=False, index=True),
        sa.Column("summary", sa.JSON, nullable=False),
        sa.Column("delivered_at", sa.DateTime),
        sa.Column("acknowledged_at", sa.DateTime),
        sa.Column("acknowledged_by", sa.Text),
    )
    op.create_table(
        "patients",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("birth_date", sa.Date, nullable=False, index=True),
        *_texts("given_name", "family_name", "preferred_name", "phone", "provider"),
        sa.Column("is_new", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("confidential", sa.Boolean, nullable=False, server_default=sa.false()),
    )
    op.create_table("contacts", _patient_id(), *_texts("given_name", "family_name", "relation"))
    op.create_table("medications", _patient_id(), *_texts("name", "strength", "directions"))
    op.create_table(
        "appointments",
        sa.Column("id", sa.Text, primary_key=True),
        _patient_id(),
        sa.Column("starts_at", sa.DateTime, nullable=False, index=True),
        sa.Column("ends_at", sa.DateTime, nullable=False),
        *_texts("provider", "visit_type", "reason"),
        sa.Column("cancelled_by", sa.Text),
    )
