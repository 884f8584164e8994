"""Queues a call to a vendor when a patient reports a missed home visit or a late delivery."""

import hashlib
from collections.abc import Iterator

from clinicline.daemon.dialogue.listener_events import EventPriority, ListenerEvent
from clinicline.daemon.lang.templates import fill
from clinicline.daemon.listeners.transcript import Episode, Observation
from clinicline.daemon.outbound import details
from clinicline.daemon.outbound.orders import Order, Orders
from clinicline.daemon.settings.outbound import DialError, Vendor
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.store.dials import Dials
from clinicline.daemon.store.queries import Row
from clinicline.daemon.triage.words import plain

SIGNALS = ("missed_visit", "late_delivery")
TASK = "vendor"
_WHEN = "expected"


def _named(heard: Observation, vendors: tuple[Vendor, ...]) -> list[Vendor]:
    """The vendors that the patient named, or else those that supply what the patient named."""
    said = f" {plain(' '.join(each.text for each in heard.said))} "
    by_name = [vendor for vendor in vendors if f" {plain(vendor.name)} " in said]
    return by_name or [v for v in vendors if any(f" {plain(word)} " in said for word in v.words)]


def ring_vendor(orders: Orders, call: Row, episode: Episode, heard: Observation) -> str:
    """Queue the task once per call, patient and vendor. If staff must ring instead, returns why."""
    vendors = _named(heard, orders.settings.outbound.vendors) if heard.signal in SIGNALS else []
    if not vendors:
        return ""
    if len(vendors) > 1:
        return f"It could be {' or '.join(vendor.name for vendor in vendors)}."
    if not episode.patient:
        return f"The caller was not verified, so {vendors[0].name} was not called."
    subject = repr((call["id"], episode.patient.id, vendors[0].to)).encode()
    if orders.dials.get(dial_id := hashlib.sha256(subject).hexdigest()[:12]):
        return ""
    order = Order(task=TASK, to=vendors[0].to, office=vendors[0].name, patient=episode.patient.id)
    try:
        dial = orders.row(order, "the service listener")
    except DialError as error:
        return f"{vendors[0].name} was not called. {error}"
    dial["inputs"]["episode"] = episode.number
    orders.dials.add([dial | {"id": dial_id, "for_call": call["id"]}])
    return ""


def vendor_events(dials: Dials, call_id: str, snapshot: Snapshot) -> Iterator[ListenerEvent]:
    """The dates to tell the patient. A date is passed on only once the vendor has confirmed it."""
    for dial in dials.for_call(call_id):
        item = snapshot.outbound.tasks.item.get(_WHEN)
        if item and (day := (dial["result"] or {}).get("confirmed", {}).get(_WHEN)):
            words = snapshot.script.flows.say["vendor_result"]
            say = fill(words, vendor=dial["inputs"]["office"], when=details.spoken(item, day))
            episode = dial["inputs"]["episode"]
            yield ListenerEvent(
                dial["id"], EventPriority.QUEUED, TASK, day, say, episode, is_private=True
            )
