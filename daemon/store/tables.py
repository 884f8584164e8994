"""The tables as they are now. Every change here needs a migration."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Date,
    DateTime,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    false,
)

METADATA = MetaData()

# Times are UTC.
CALLS = Table(
    "calls",
    METADATA,
    Column("id", String(32), primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("caller", Text, nullable=False),
    Column("started_at", DateTime, nullable=False, index=True),
    Column("ended_at", DateTime, index=True),
    Column("outcome", Text),
    Column("transfer", Text),
    Column("rule", Text),
    Column("config_digest", Text, nullable=False),
    Column("events", JSON, nullable=False),
    Column("transcript", JSON, nullable=False),
    Column("state", JSON),
)

# An alert is stored before its call, so call_id is not a foreign key.
ALERTS = Table(
    "alerts",
    METADATA,
    Column("id", String(32), primary_key=True),
    Column("call_id", String(32), nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("raised_at", DateTime, nullable=False),
    Column("caller", Text, nullable=False),
    Column("rule", Text),
    Column("words", Text, nullable=False),
    Column("details", JSON, nullable=False),
    Column("delivered_at", DateTime),
    Column("acknowledged_at", DateTime, index=True),
    Column("acknowledged_by", Text),
)

# A transfer's summary, or a request that stays open until someone acknowledges it.
HANDOFFS = Table(
    "handoffs",
    METADATA,
    Column("id", String(32), primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("call_id", String(32), nullable=False, index=True),
    Column("kind", Text, nullable=False, index=True),
    Column("raised_at", DateTime, nullable=False, index=True),
    Column("summary", JSON, nullable=False),
    Column("delivered_at", DateTime),
    Column("acknowledged_at", DateTime),
    Column("acknowledged_by", Text),
)


def _texts(*names: str) -> list[Column[str]]:
    return [Column(name, Text, nullable=False, server_default="") for name in names]


def _patient_id() -> Column[str]:
    return Column("patient_id", Text, nullable=False, index=True)


PATIENTS = Table(
    "patients",
    METADATA,
    Column("id", Text, primary_key=True),
    Column("birth_date", Date, nullable=False, index=True),
    *_texts("given_name", "family_name", "preferred_name", "phone", "provider"),
    Column("is_new", Boolean, nullable=False, server_default=false()),
    Column("confidential", Boolean, nullable=False, server_default=false()),
)
CONTACTS = Table(
    "contacts", METADATA, _patient_id(), *_texts("given_name", "family_name", "relation")
)
MEDICATIONS = Table(
    "medications", METADATA, _patient_id(), *_texts("name", "strength", "directions")
)

# These times are the clinic's own. An id, and cancelled_by, is the key of the write that made it.
APPOINTMENTS = Table(
    "appointments",
    METADATA,
    Column("id", Text, primary_key=True),
    _patient_id(),
    Column("starts_at", DateTime, nullable=False, index=True),
    Column("ends_at", DateTime, nullable=False),
    *_texts("provider", "visit_type", "reason"),
    Column("cancelled_by", Text),
)
