"""Decides which caregivers may be told, and sends a notice once, by the first working channel."""

from datetime import UTC, date, datetime, timedelta

from clinicline.daemon.actions import channels
from clinicline.daemon.practice.interface import Contact, Patient
from clinicline.daemon.runtime.http import TIMEOUT_S, Sent, post_json
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.store.outbox import SENDING, Outbox

_ADULT_AGE = 18
# Another process may still be sending it.
_MAY_BE_SENDING = timedelta(seconds=2 * TIMEOUT_S)


def caution_for(patient: Patient | None, today: date) -> str:
    """Why no notice may be sent about this patient, or "" if one may."""
    if patient and patient.age(today) < _ADULT_AGE:
        return "minor"
    return "confidential" if patient and patient.confidential else ""


def usable(settings: Settings, phone: str, email: str) -> dict[str, str]:
    """Each channel that is set up and has an address, in the order to try them."""
    addresses = {
        "sms": phone if settings.sms.base_url else "",
        "email": email if settings.email.server else "",
        "webhook": "webhook" if settings.notices.webhook_url else "",
    }
    return {name: addresses[name] for name in settings.notices.channels if addresses[name]}


def caregivers(patient: Patient | None, caution: str | None, settings: Settings) -> list[Contact]:
    """Those who may be told. Nobody may until the listeners have found the call safe."""
    if not patient or caution != "" or caution_for(patient, settings.clinic.local_time().date()):
        return []
    return [c for c in patient.contacts if c.may_notify and usable(settings, c.phone, c.email)]


class Notifier:
    def __init__(self, outbox: Outbox, settings: Settings, subject: str) -> None:
        self._outbox = outbox
        self._settings = settings
        self._subject = subject

    def _send(self, key: str, channel: str, address: str, notice: dict[str, str]) -> Sent:
        settings = self._settings
        if channel == "sms":
            return channels.send_sms(settings.sms, key, address, notice["text"])
        if channel == "email":
            return channels.send_email(settings.email, key, address, self._subject, notice["text"])
        to = settings.notices
        return post_json(str(to.webhook_url), to.webhook_secret, key, {"id": key, **notice})

    def _try(self, key: str, channel: str, address: str, notice: dict[str, str]) -> Sent | None:
        """None while it is too soon to tell. A text or an email in doubt is not sent again."""
        again = (Sent.LATER, Sent.UNKNOWN, SENDING) if channel == "webhook" else (Sent.LATER,)
        tries = self._outbox.deliveries(key)
        in_doubt = any(row["state"] in (Sent.UNKNOWN, SENDING) for row in tries)
        if not (earlier := self._outbox.begin_sending(key, channel, again)):
            sent = self._send(key, channel, address, notice)
            if in_doubt and sent is not Sent.ACCEPTED:
                sent = Sent.UNKNOWN
        elif earlier["state"] != SENDING:
            return Sent(earlier["state"])
        elif datetime.now(UTC) - datetime.fromisoformat(earlier["at"]) < _MAY_BE_SENDING:
            return None
        else:
            sent = Sent.UNKNOWN
        self._outbox.note_delivery(key, channel, state=sent.value)
        return sent

    def send(
        self, key: str, addresses: dict[str, str], notice: dict[str, str]
    ) -> tuple[Sent | None, str]:
        """Returns what became of the notice, and the channel that settled it."""
        # One that is settled or in doubt comes first, so that no other channel repeats it.
        tried = {row["channel"]: row["state"] for row in self._outbox.deliveries(key)}
        outcome = Sent.REFUSED
        in_order = sorted(addresses, key=lambda name: tried.get(name, Sent.LATER) == Sent.LATER)
        for channel in in_order:
            sent = self._try(key, channel, addresses[channel], notice)
            if sent not in (Sent.LATER, Sent.REFUSED):
                return sent, channel
            if sent is Sent.LATER:
                outcome = Sent.LATER
        return outcome, ""
