"""Makes one attempt at an action in the outbox. Any attempt is safe to repeat after a crash."""

from collections.abc import Callable
from typing import assert_never

from pydantic import TypeAdapter

from clinicline.daemon.actions import notify, routing, texts
from clinicline.daemon.ehr.chart_writer import CHART, WHAT, ChartWriter
from clinicline.daemon.lang.templates import fill
from clinicline.daemon.practice.interface import Appointment, Practice, Search, Slot, Write
from clinicline.daemon.runtime.http import Sent, post_json
from clinicline.daemon.settings.notifications import WebhookSettings
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.store.items import Urgency, item_id
from clinicline.daemon.store.outbox import (
    DONE,
    DROPPED,
    FAILED,
    PENDING,
    ActionKind,
    AttemptResult,
)
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store

BOOKING = TypeAdapter(tuple[Search, Slot, str])
CANCELLING = TypeAdapter(tuple[Appointment])
WRITES = ("book", "cancel")
STAYS_ON_THE_BOX = (*WRITES, "note")
_MAX_ATTEMPTS_BY_KIND = {"notify": 4}
_MAX_ATTEMPTS = 8
# What a task for staff calls each kind of action that has failed.
_UNSENT = {
    "notify": "A notice to {to}",
    "escalate": "An escalation to {to}",
    "pharmacy": "An approved refill",
    "text": "A text to {to}",
    "route": "Word of a request to {to}",
    CHART: "{entry}",
}
_FOR_THE_DESK = ("text", "route")


class ActionExecutor:
    def __init__(self, store: Store, practice: Callable[[], Practice], snapshot: Snapshot) -> None:
        self._store = store
        self._practice = practice
        self._settings = snapshot.settings
        self._snapshot = snapshot
        subject = fill(snapshot.notices.subject, clinic=snapshot.settings.clinic.name)
        self._notifier = notify.Notifier(store.outbox, snapshot.settings, subject)

    def attempt(self, key: str, number: int = 1) -> bool:
        """True if there is no more to do."""
        outbox = self._store.outbox
        if not (action := outbox.action(key)) or action["state"] != PENDING:
            return True
        if action["after"] and (outbox.action(action["after"]) or {}).get("state") != DONE:
            outbox.finish(action, DROPPED, {"why": "what it waited for did not happen"})
            return True
        kind: ActionKind = action["kind"]
        match kind:
            case "note":
                outbox.finish(action, DONE, {}, action["arguments"])
                return True
            case "book":
                state, result = self._book(action)
            case "cancel":
                state, result = self._cancel(action)
            case "chart":
                state, result = self._chart(action)
            case "notify":
                state, result = self._notify(action)
            case "escalate":
                state, result = self._escalate(action)
            case "pharmacy":
                state, result = self._pharmacy(action)
            case "text":
                state, result = self._text(action)
            case "route":
                state, result = self._route(action)
            case _:
                assert_never(kind)
        is_last = number >= _MAX_ATTEMPTS_BY_KIND.get(kind, _MAX_ATTEMPTS)
        if state == PENDING and not result:
            # It was too soon to try, so this attempt does not count as the last.
            return False
        if state == PENDING and is_last:
            state = FAILED
        task = self._task(action, result) if state == FAILED else None
        outbox.finish(action, state, result, task)
        return state != PENDING

    def give_up(self, key: str) -> None:
        if action := self._store.outbox.action(key):
            self._store.outbox.finish(action, FAILED, {"why": "fault"}, self._task(action, {}))

    def _task(self, action: Row, result: Row) -> Row | None:
        """The task for staff that a failed action leaves.

        A failed booking leaves none here: the caller is told, or it is in the queue already.
        """
        if action["kind"] not in _UNSENT:
            return None
        arguments = action["arguments"]
        kind = action["kind"]
        what = fill(
            _UNSENT[kind],
            to=arguments.get("to", ""),
            entry=WHAT.get(arguments.get("entry", ""), ""),
        )
        doubt = "may not have been" if result.get("sent") == Sent.UNKNOWN else "could not be"
        patient = self._practice().patient(arguments.get("patient_id") or "")
        about = {"Medication": arguments.get("medication"), "Notice": arguments.get("text")}
        about["Route"] = arguments.get("route")
        if kind == CHART:
            step = "Look in the chart, and enter it by hand if it is not there."
            about = {
                "next_step": step,
                "why": result.get("why"),
                "entry": arguments["text"],
                "reference": result.get("reference"),
            }
        is_for_the_desk = kind in _FOR_THE_DESK or (kind == "notify" and action["after"])
        return {
            "id": item_id(action["call_id"], action["key"]),
            "call_id": action["call_id"],
            "kind": "task",
            "reason": kind,
            "title": f"{what} {doubt} {'put in the chart' if kind == CHART else 'sent'}",
            "urgency": Urgency.today,
            "for_nurse": not is_for_the_desk,
            "patient_id": patient.id if patient else None,
            "patient": patient.name if patient else None,
            "details": {"fields": {name: text for name, text in about.items() if text}},
        }

    @staticmethod
    def _written(action: Row, write: Write) -> AttemptResult:
        """A write that surely did not happen is left to staff, and is not retried."""
        if write is Write.UNREACHABLE and action["result"].get("write") == Write.UNKNOWN:
            write = Write.UNKNOWN
        result = {"write": write.value}
        if write in (Write.DONE, Write.BOTH_STAND):
            return DONE, result
        if write in (Write.PENDING, Write.UNKNOWN):
            return PENDING, result
        return FAILED, result

    def _book(self, action: Row) -> AttemptResult:
        search, slot, reason = BOOKING.validate_python(action["arguments"])
        return self._written(action, self._practice().book(action["key"], search, slot, reason))

    def _cancel(self, action: Row) -> AttemptResult:
        (visit,) = CANCELLING.validate_python(action["arguments"])
        return self._written(action, self._practice().cancel(action["key"], visit))

    def _chart(self, action: Row) -> AttemptResult:
        return ChartWriter(self._store, self._practice(), self._snapshot).attempt(action)

    @staticmethod
    def _sent(sent: Sent | None, channel: str) -> AttemptResult:
        if sent is None:
            return PENDING, {}
        result = {"sent": sent.value, "channel": channel}
        if sent is Sent.ACCEPTED:
            return DONE, result
        # Only a webhook's receiver can tell a repeat by its key, so only that is retried in doubt.
        if sent is Sent.LATER or (sent is Sent.UNKNOWN and channel == "webhook"):
            return PENDING, result
        return FAILED, result

    def _notify(self, action: Row) -> AttemptResult:
        """Consent and safety are checked at the moment of sending."""
        arguments = action["arguments"]
        patient = self._practice().patient(arguments["patient_id"])
        entry = self._store.index.entry(action["call_id"]) or {}
        if entry.get("unread"):
            return PENDING, {}
        caution = entry.get("caution")
        for contact in notify.caregivers(patient, caution, self._settings):
            if contact.name == arguments["to"]:
                addresses = notify.usable(self._settings, contact.phone, contact.email)
                notice = {
                    "kind": "notice",
                    "phone": contact.phone,
                    "email": contact.email,
                    "to": contact.name,
                    "text": arguments["text"],
                }
                sent, channel = self._notifier.send(action["key"], addresses, notice)
                return self._sent(sent, channel)
        return DROPPED, {"why": "no consent, or it may be unsafe"}

    def _escalate(self, action: Row) -> AttemptResult:
        arguments = action["arguments"]
        notice = {"kind": "escalation", "item": arguments["item"], "text": arguments["text"]}
        addresses = {arguments["channel"]: arguments["to"]}
        sent, channel = self._notifier.send(action["key"], addresses, notice)
        return self._sent(sent, channel)

    def _text(self, action: Row) -> AttemptResult:
        arguments = action["arguments"]
        patient = self._practice().patient(arguments["patient_id"])
        if why := texts.why_dropped(self._store, self._settings, patient, action):
            return DROPPED, {"why": why}
        if not self._settings.sms.base_url:
            return FAILED, {"why": "sms.base_url is no longer set"}
        notice = {"text": arguments["text"]}
        return self._sent(*self._notifier.send(action["key"], {"sms": arguments["to"]}, notice))

    def _route(self, action: Row) -> AttemptResult:
        arguments = action["arguments"]
        channel = arguments["channel"]
        route = self._settings.routes.get(arguments["route"])
        recipients = routing.recipients_of(route, self._settings) if route else []
        if not route or (channel, arguments["to"]) not in recipients:
            return DROPPED, {"why": "the route no longer has that recipient"}
        if channel != "webhook":
            addresses = {channel: arguments["to"]}
            notice = {"text": arguments["text"]}
            return self._sent(*self._notifier.send(action["key"], addresses, notice))
        request = self._store.handoff(arguments["request"])
        if not request or request["revision"] != arguments["revision"]:
            return DROPPED, {"why": "a later revision has replaced it"}
        return self._post(action, route, routing.webhook_body(request))

    def _pharmacy(self, action: Row) -> AttemptResult:
        if not self._settings.pharmacy.webhook_url:
            return FAILED, {"why": "pharmacy.webhook_url is no longer set"}
        order = {"id": action["key"], "kind": "refill", **action["arguments"]}
        return self._post(action, self._settings.pharmacy, order)

    def _post(self, action: Row, to: WebhookSettings, body: Row) -> AttemptResult:
        sent = post_json(str(to.webhook_url), to.webhook_secret, action["key"], body)
        in_doubt = action["result"].get("sent") == Sent.UNKNOWN and sent is not Sent.ACCEPTED
        return self._sent(Sent.UNKNOWN if in_doubt else sent, "webhook")
