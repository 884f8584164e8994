"""The line process's Prometheus metrics. No label holds anything that a caller sent."""

from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

REGISTRY = CollectorRegistry()
ProcessCollector(namespace="clinicline_line", registry=REGISTRY)
_SECONDS = (0.0005, 0.002, 0.01, 0.05, 0.1, 0.15, 0.25, 0.35, 0.5, 0.8, 1.2, 2, 5, 15, 60)


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(f"clinicline_{name}", meaning, labels, registry=REGISTRY)


def _gauge(name: str, meaning: str, *labels: str) -> Gauge:
    return Gauge(f"clinicline_{name}", meaning, labels, registry=REGISTRY)


CALLS = _counter("calls_total", "Calls that have ended", "outcome")
OUTBOUND = _counter("outbound_calls_total", "Outbound calls that have ended", "outcome")
CARE_CALLS = _counter("care_calls_total", "Calls to patients that have ended", "outcome")
REFUSED = _counter("calls_refused_total", "Calls that were refused", "reason")
EMERGENCIES = _counter("emergencies_total", "Emergencies heard", "rule")
TRANSFERS = _counter("transfers_total", "Transfers that have ended", "purpose", "outcome")
QUESTIONS = _counter("questions_total", "Safety questions that were asked", "answer")
ASSISTANT_EVENTS = _counter("desk_events_total", "What the assistant has done", "event")
CUT_OFF = _counter("turns_cut_off_total", "Replies withdrawn because the caller had only paused")
CLOUD_TOKENS = _counter("cloud_tokens_total", "Tokens used by the cloud model", "direction")
CLOUD_COST = _counter("cloud_cost_total", "Their cost, at the configured prices")
FAULTS = _counter("call_faults_total", "Exceptions raised within calls")
RESTARTS = _counter("worker_restarts_total", "Child processes restarted", "kind")
SPOOL_DROPPED = _counter("spool_dropped_total", "Records lost because the disk stayed unwritable")
PAGES = _counter("pages_total", "Rounds of ringing about an unacknowledged emergency", "outcome")
OVERDUE = _gauge("emergencies_overdue", "Emergencies that staff are being rung about")
ACTIVE = _gauge("calls_active", "Inbound calls now")
WITH_STAFF = _gauge("calls_with_staff", "Those of them that are with staff, or ringing them")
OUTBOUND_ACTIVE = _gauge("outbound_active", "Outbound calls now")
CAPACITY = _gauge("calls_capacity", "The most calls that the assistant serves at once")
ASR_LAG = _gauge("asr_lag_seconds", "The age of the oldest speech that triage has not heard")
WORKERS = _gauge("workers_ready", "Child processes that are ready", "kind")
READY = _gauge("ready", "1 if a call can be taken")
REVIEWED = _gauge("rules_reviewed", "1 if a clinician's review of the running rules is recorded")
SPOOL_WAITING = _gauge("spool_waiting", "Records not yet written to disk")
REGISTERED = _gauge("sip_registered", "0 if there is a registrar and it does not know us")
RELOAD_OK = _gauge("reload_ok", "0 if the latest reload was refused")
VERSION = _gauge("config_version", "The promoted version that callers hear, or 0")
TASKS = _gauge("line_tasks", "The line's asyncio tasks")
DRILL_OK = _gauge("drill_ok", "1 if a person accepted the route's latest drill", "route")
DRILL_AT = _gauge("drill_timestamp_seconds", "When the route's latest drill ended", "route")
STAGE_SECONDS = Histogram(
    "clinicline_stage_seconds", "Time in each stage", ["stage"], buckets=_SECONDS, registry=REGISTRY
)

JOB_SECONDS = Histogram(
    "clinicline_job_seconds",
    "The office's time for a job",
    ["job"],
    buckets=_SECONDS,
    registry=REGISTRY,
)


def count_assistant_event(event: dict[str, Any]) -> None:
    ASSISTANT_EVENTS.labels(event["type"]).inc()
    if event["type"] == "cloud":
        CLOUD_TOKENS.labels("input").inc(max(0, event["input_tokens"]))
        CLOUD_TOKENS.labels("output").inc(max(0, event["output_tokens"]))
        CLOUD_COST.inc(max(0, event["cost"]))
