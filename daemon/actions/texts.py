"""Texts that a patient has agreed to: of a booking, or of a time that has come free."""

import re
from datetime import UTC, datetime, timedelta

from clinicline.daemon.practice.interface import Patient
from clinicline.daemon.settings.outbound import number_of
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.store.outbox import OutboxAction
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store

# An offer that an outage has held up for longer would come at any hour, with old news.
_STALE_AFTER = timedelta(minutes=30)


def why_no_contact(store: Store, settings: Settings, patient: Patient | None, number: str) -> str:
    """Why that number must not be rung or texted about the patient, or "" if it may be."""
    number = number_of(number)
    if not patient:
        return "the patient has no record"
    if patient.confidential:
        return "the patient's record is marked confidential"
    if not number:
        return "there is no number"
    if number in settings.outbound.do_not_call or store.dials.number(number)["blocked_by"]:
        return "the number is on the do-not-call list"
    if store.consents.has_opted_out(patient.id, number):
        return "the number has opted out"
    return ""


def can_text(settings: Settings, number: str) -> bool:
    """An extension or a SIP address takes no text."""
    is_mobile = re.fullmatch(r"\d{3}-\d{3}-\d{4}|011\d{7,15}", number_of(number))
    return bool(settings.sms.base_url and is_mobile)


def text_action(
    key: str, call_id: str, patient: Patient, number: str, text: str, offer_id: str = ""
) -> OutboxAction:
    number = re.sub(r"^011", "+", number_of(number))
    arguments = {"patient_id": patient.id, "to": number, "text": text, "offer": offer_id}
    return OutboxAction(key, call_id, "text", arguments)


def why_dropped(store: Store, settings: Settings, patient: Patient | None, action: Row) -> str:
    """Asked at the moment of sending, because an opt-out may have come since."""
    arguments = action["arguments"]
    if arguments["offer"] and not store.waitlist.open_offer(arguments["offer"]):
        return "the offer is over"
    age = datetime.now(UTC) - datetime.fromisoformat(action["created_at"])
    if arguments["offer"] and age > _STALE_AFTER:
        return "it is too late"
    return why_no_contact(store, settings, patient, arguments["to"])
