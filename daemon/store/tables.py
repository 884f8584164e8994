"""The tables as they are now. Every change here needs a migration."""

from sqlalchemy import JSON, Column, DateTime, Integer, MetaData, String, Table, Text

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
