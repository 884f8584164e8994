"""The tables as they are now. Every change here needs a migration."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Date,
    DateTime,
    Integer,
    LargeBinary,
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
    Column("config_version", Integer),
    # On a call that we placed, `caller` is the number that was dialled.
    Column("direction", Text, nullable=False, server_default="in"),
)

# A narrow row for each call, to search and to list.
CALL_INDEX = Table(
    "call_index",
    METADATA,
    Column("call_id", String(32), primary_key=True),
    Column("started_at", DateTime, nullable=False, index=True),
    # How often the call has changed since it was last followed up.
    Column("unread", Integer, nullable=False, index=True),
    Column("patient_id", Text, index=True),
    Column("patient", Text),
    # Why a message or voicemail may be unsafe. Null until the listeners have read the call.
    Column("caution", Text),
    Column("words", Text, nullable=False),
    # The daemon that took the call.
    Column("node", Text),
)

# Each daemon that shares a PostgreSQL database, by that database's clock.
NODES = Table(
    "nodes",
    METADATA,
    Column("name", Text, primary_key=True),
    Column("seen_at", DateTime, nullable=False),
)

# So that no late record brings a call back, and every node deletes its audio.
ERASED = Table("erased", METADATA, Column("call_id", String(32), primary_key=True))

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
    Column("revision", Integer, nullable=False, server_default="0"),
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
    *_texts("allergies", "conditions", "pharmacy", "record_number"),
)
CONTACTS = Table(
    "contacts",
    METADATA,
    _patient_id(),
    *_texts("given_name", "family_name", "relation", "phone", "email"),
    Column("may_notify", Boolean, nullable=False, server_default=false()),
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

OBSERVATIONS = Table(
    "observations",
    METADATA,
    Column("id", String(32), primary_key=True),
    Column("call_id", String(32), nullable=False, index=True),
    Column("patient_id", Text, index=True),
    *_texts("listener", "signal", "value", "priority"),
    Column("time", DateTime, nullable=False),
    Column("evidence", JSON, nullable=False),
    Column("amount", Integer),
    Column("status", Text, nullable=False, server_default="reported"),
    # Who last reviewed it and when, their note, and what was heard before any correction.
    Column("review", JSON(none_as_null=True)),
)

# The queue. An item that stands for an alert or a request has its id.
ITEMS = Table(
    "items",
    METADATA,
    Column("id", String(64), primary_key=True),
    Column("call_id", String(32), nullable=False, index=True),
    *_texts("kind", "reason", "title", "caller"),
    Column("urgency", Integer, nullable=False),
    Column("for_nurse", Boolean, nullable=False),
    Column("patient_id", Text, index=True),
    Column("patient", Text),
    Column("raised_at", DateTime, nullable=False, index=True),
    Column("waiting_since", DateTime, nullable=False),
    Column("escalations", Integer, nullable=False, server_default="0"),
    Column("escalated_at", DateTime),
    # It rises when what a nurse would approve changes.
    Column("version", Integer, nullable=False, server_default="1"),
    Column("changed_at", DateTime, nullable=False, index=True),
    Column("claimed_by", Text),
    Column("closed_at", DateTime, index=True),
    Column("closed_by", Text),
    Column("resolution", Text),
    Column("evidence", JSON, nullable=False),
    Column("details", JSON, nullable=False),
    # A name that the clinic chose. If empty, it is "nurse" or "staff", as `for_nurse` says.
    *_texts("queue"),
)

ACTIONS = Table(
    "actions",
    METADATA,
    Column("key", Text, primary_key=True),
    Column("call_id", String(32), nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("after", Text),
    Column("state", Text, nullable=False, index=True),
    Column("created_at", DateTime, nullable=False),
    Column("finished_at", DateTime),
    Column("arguments", JSON, nullable=False),
    Column("result", JSON, nullable=False),
)
DELIVERIES = Table(
    "deliveries",
    METADATA,
    Column("key", Text, primary_key=True),
    Column("channel", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("at", DateTime, nullable=False),
    Column("answered_at", DateTime),
)

# The rubric's verdict on a real call. It is never changed.
GRADES = Table(
    "grades",
    METADATA,
    Column("call_id", String(32), primary_key=True),
    Column("version", Integer, index=True),
    Column("rubric", Text, nullable=False),
    Column("graded_at", DateTime, nullable=False, index=True),
    Column("verdicts", JSON, nullable=False),
    Column("slowest", JSON, nullable=False),
)
# A person's verdict on one criterion. A later one counts, and the earlier stays.
CORRECTIONS = Table(
    "corrections",
    METADATA,
    Column("id", String(32), primary_key=True),
    Column("call_id", String(32), nullable=False, index=True),
    Column("at", DateTime, nullable=False),
    Column("passed", Boolean, nullable=False),
    *_texts("code", "who", "note"),
)

# A task for an outbound call, which may take several calls.
DIALS = Table(
    "dials",
    METADATA,
    Column("id", String(32), primary_key=True),
    Column("patient_id", Text, index=True),
    *_texts("task", "to", "number", "requested_by"),
    Column("inputs", JSON, nullable=False),
    # The patient's call that gave rise to it.
    Column("for_call", String(32), index=True),
    Column("state", Text, nullable=False, index=True),
    Column("created_at", DateTime, nullable=False, index=True),
    Column("changed_at", DateTime, nullable=False, index=True),
    # While it is calling: when it was claimed.
    Column("due_at", DateTime, nullable=False),
    Column("current_call", String(32)),
    Column("calls", JSON, nullable=False),
    Column("result", JSON),
)
NUMBERS = Table(
    "numbers",
    METADATA,
    Column("number", Text, primary_key=True),
    Column("memory", JSON, nullable=False),
    Column("blocked_by", Text),
)

ENROLMENTS = Table(
    "enrolments",
    METADATA,
    Column("patient_id", Text, primary_key=True),
    *_texts("status", "why", "number", "template", "practitioner", "changed_by"),
    Column("every_days", Integer, nullable=False),
    # Those that are expected to last 12 months.
    Column("conditions", JSON, nullable=False),
    Column("enrolled_on", Date, nullable=False),
    *(Column(name, Date) for name in ("ended_on", "consent_on", "care_plan_on")),
)

VOICE_CONSENTS = Table(
    "voice_consents",
    METADATA,
    Column("patient_id", Text, primary_key=True),
    Column("number", Text, primary_key=True, index=True),
    *_texts("to", "timezone", "recorded_by", "withdrawn_by"),
    Column("given_on", Date, nullable=False),
    Column("withdrawn_on", Date),
    # The calls in which that was asked.
    Column("withdrawn_in", JSON, nullable=False),
)

# One try each. Its id is its call's, and it outlives that call, because the caps count it.
CARE_CALLS = Table(
    "care_calls",
    METADATA,
    Column("id", String(32), primary_key=True),
    _patient_id(),
    # `visit` is the start of the one to remind them of, or to offer.
    *_texts("purpose", "visit", "asked_by", "opening", "result"),
    Column("number", Text, nullable=False, index=True),
    Column("state", Text, nullable=False, index=True),
    Column("attempt", Integer, nullable=False),
    Column("due_at", DateTime, nullable=False),
    Column("placed_at", DateTime, index=True),
    Column("seconds", Integer, nullable=False, server_default="0"),
)

# An entry belongs to its patient, so its call is not named `call_id`.
WAITLIST = Table(
    "waitlist",
    METADATA,
    Column("id", String(32), primary_key=True),
    _patient_id(),
    Column("joined_in", String(32), nullable=False, index=True),
    *_texts("visit_type", "reason", "by", "number", "ended_because"),
    Column("search", JSON, nullable=False),
    Column("last_day", Date, nullable=False),
    # The ids of the visits that the patient had on joining.
    Column("known_visits", JSON, nullable=False),
    Column("joined_at", DateTime, nullable=False),
    Column("looked_at", DateTime),
    Column("ended_at", DateTime, index=True),
)
# An offer's care call, or its item for staff, has its id. It is open until it has a result.
WAITLIST_OFFERS = Table(
    "waitlist_offers",
    METADATA,
    Column("id", String(32), primary_key=True),
    Column("entry_id", String(32), nullable=False, index=True),
    _patient_id(),
    Column("way", Text, nullable=False),
    Column("slot", JSON, nullable=False),
    Column("offered_at", DateTime, nullable=False),
    Column("open_until", DateTime, nullable=False),
    Column("result", Text, index=True),
)

STAFF_TIME = Table(
    "staff_time",
    METADATA,
    Column("id", String(32), primary_key=True),
    _patient_id(),
    Column("day", Date, nullable=False, index=True),
    Column("minutes", Integer, nullable=False),
    *_texts("activity", "who", "voided_by"),
    Column("attested_at", DateTime),
)

COMPLEX_MONTHS = Table(
    "complex_months",
    METADATA,
    Column("patient_id", Text, primary_key=True),
    Column("month", Date, primary_key=True),
    *_texts("practitioner", "marked_by"),
)

FACTS = Table(
    "facts",
    METADATA,
    Column("id", String(64), primary_key=True),
    Column("call_id", String(32), nullable=False, index=True),
    _patient_id(),
    # These differ only for a call that was typed with a clock of its own.
    Column("time", DateTime, nullable=False),
    Column("heard_at", DateTime, nullable=False),
    *_texts("text", "terms", "told_by", "retracted_by"),
    Column("is_private", Boolean, nullable=False),
    Column("evidence", JSON, nullable=False),
    # MiniLM's and then E5's, as signed bytes.
    Column("vector", LargeBinary, nullable=False),
)

# From a fact to a node, or with a `source` between two nodes, as that fact has it.
LINKS = Table(
    "links",
    METADATA,
    Column("call_id", String(32), nullable=False, index=True),
    _patient_id(),
    *_texts("fact", "source", "relation", "target"),
)

CHART_WRITES = Table(
    "chart_writes",
    METADATA,
    Column("id", String(32), primary_key=True),
    Column("call_id", String(32), nullable=False, index=True),
    _patient_id(),
    Column("at", DateTime, nullable=False),
    *_texts("entry", "way", "outcome", "why", "record_id", "approved_by"),
    Column("fields", JSON, nullable=False),
    Column("picture", LargeBinary),
)

USERS = Table(
    "users",
    METADATA,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("password_hash", Text),
    Column("created_at", DateTime, nullable=False),
)
# Logins, API tokens and one-time links, each by its SHA-256.
CREDENTIALS = Table(
    "credentials",
    METADATA,
    Column("digest", String(64), primary_key=True),
    Column("user", Text, nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("used_at", DateTime, nullable=False),
)
# Triggers refuse every update and delete.
AUDIT = Table(
    "audit",
    METADATA,
    Column("id", Integer, primary_key=True),
    Column("at", DateTime, nullable=False),
    *_texts("who", "did", "subject", "detail"),
)
