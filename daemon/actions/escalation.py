"""Tells staff, by every channel, of an item that nobody has acknowledged in time."""

from datetime import datetime, timedelta

from clinicline.daemon.lang.templates import fill
from clinicline.daemon.records.types import action_key
from clinicline.daemon.settings.notifications import EscalationSettings
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.store import audit
from clinicline.daemon.store.items import Urgency, item_id
from clinicline.daemon.store.outbox import OutboxAction, add_action
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.queue import Held, Queue

_MAX_ESCALATIONS = 3


def due_at(item: Row, settings: EscalationSettings) -> datetime | None:
    call_back = settings.call_back_minutes if item.get("kind") == "call_back" else None
    minutes = {
        Urgency.emergency: settings.emergency_minutes,
        Urgency.urgent: settings.urgent_minutes,
    }
    if not (allowed := minutes.get(item["urgency"], call_back)):
        return None
    return datetime.fromisoformat(item["waiting_since"]) + timedelta(minutes=allowed)


def recipients_of(settings: Settings) -> list[tuple[str, str]]:
    """Each recipient as a channel and an address."""
    staff = settings.escalation
    recipients = [("sms", phone) for phone in staff.phones if settings.sms.base_url]
    recipients += [("email", email) for email in staff.emails if settings.email.server]
    if settings.notices.webhook_url:
        recipients.append(("webhook", "the webhook"))
    return recipients


def escalate(held: Held, snapshot: Snapshot, now: datetime) -> None:
    item = held.item
    settings = snapshot.settings
    if not (recipients := recipients_of(settings)):
        return
    urgency = Urgency(min(item["urgency"], Urgency.urgent))
    text = fill(
        snapshot.notices.escalation,
        clinic=settings.clinic.name,
        urgency=urgency.name,
        link=settings.http.url,
    )
    for channel, to in recipients:
        subject = item_id("of", item["id"], now, channel, to)
        key = action_key(item["call_id"], "escalate", subject)
        arguments = {"item": item["id"], "channel": channel, "to": to, "text": text}
        add_action(held.connection, OutboxAction(key, item["call_id"], "escalate", arguments))
    held.change(escalations=item["escalations"] + 1, escalated_at=now)


def escalate_overdue(queue: Queue, snapshot: Snapshot, now: datetime) -> None:
    """Escalates an item at its deadline, and again each time that as long has passed."""
    if not recipients_of(snapshot.settings):
        return
    for item in queue.unacknowledged(_MAX_ESCALATIONS):
        since = max(item["waiting_since"], item["escalated_at"] or "")
        due = due_at(item | {"waiting_since": since}, snapshot.settings.escalation)
        if due and now >= due:
            with queue.holding(item["id"]) as held:
                # Another node may have got there first.
                if not held or held.item["escalated_at"] != item["escalated_at"]:
                    continue
                if not (held.item["claimed_by"] or held.item["closed_at"]):
                    escalate(held, snapshot, now)
                    audit.record(held.connection, "clinicline", "escalated", item["id"])
