"""Writes an approved item to the patient's chart.

It uses FHIR if the server allows that, or else the EHR's screen. If neither works, the action
fails and becomes a task to enter it by hand.
"""

import hashlib
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Final, cast

from clinicline.daemon.ehr import documents
from clinicline.daemon.ehr.screen import writer
from clinicline.daemon.practice.interface import Practice, Write
from clinicline.daemon.records.types import action_key
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.store.outbox import (
    DONE,
    FAILED,
    PENDING,
    SENDING,
    AttemptResult,
    OutboxAction,
)
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store

if TYPE_CHECKING:
    from clinicline.daemon.ehr.practice import FhirPractice

CHART: Final = "chart"  # the kind of action
WHAT = {
    "note": "An approved note",
    "codes": "Approved codes",
    "plan": "An approved care-plan change",
    "refill": "An approved refill request",
}
_REFILL_FIELDS = {
    "pharmacy": "Pharmacy",
    "supply": "Supply",
    "out": "Has run out",
    "controlled": "Controlled",
    "delivery": "Delivery",
}
_SCREEN: Final = "screen"


def _texts(item: Row) -> dict[str, str]:
    """The text of each chart entry that an item gives rise to, by kind of entry."""
    fields = {
        name: "yes" if value is True else str(value).strip()
        for name, value in item["details"].get("fields", {}).items()
        if value
    }
    comment = f"\n\nNurse's comment: {fields['comment']}" if fields.get("comment") else ""
    if item["kind"] == "note":
        texts = {name: fields.get(name, "") for name in ("note", "codes", "plan")}
        if texts["note"]:
            texts["note"] += comment
        return texts
    if item["reason"] == "refill" and fields.get("medication"):
        more = "".join(
            f" {label}: {fields[name].replace('_', ' ')}."
            for name, label in _REFILL_FIELDS.items()
            if name in fields
        )
        if item["details"].get("order"):
            more += " This replaces any earlier request from the same call."
        return {
            "refill": f"The patient asks for a refill of {fields['medication']}.{more}{comment}"
        }
    return {}


def is_filed(item: Row, snapshot: Snapshot) -> bool:
    return any(filings(item, "", snapshot))


def filings(item: Row, by: str, snapshot: Snapshot) -> Iterator[OutboxAction]:
    """The chart writes for an item that is being approved. With no EHR set up, there are none."""
    if not item["patient_id"]:
        return
    settings = snapshot.settings
    entries = snapshot.recipe.entry if snapshot.recipe else {}
    by_fhir = settings.ehr.base_url and settings.ehr.files
    for kind, text in _texts(item).items():
        # A pharmacy that has the refill already must not be asked for it again.
        is_sent = kind == "refill" and settings.pharmacy.webhook_url
        if text and (by_fhir or kind in entries) and not is_sent:
            key = action_key(
                item["call_id"], CHART, f"{item['id'].rpartition('-')[2]}.{item['version']}.{kind}"
            )
            arguments = {
                "entry": kind,
                "patient_id": item["patient_id"],
                "text": text,
                "approved_by": by,
            }
            yield OutboxAction(key, item["call_id"], CHART, arguments)


def reference_of(key: str) -> str:
    """A mark for a chart entry that is short enough for a title, and safe to search for."""
    return f"CL{hashlib.sha256(key.encode()).hexdigest()[:10].upper()}"


class ChartWriter:
    def __init__(self, store: Store, practice: Practice, snapshot: Snapshot) -> None:
        self._store = store
        self._practice = practice
        self._snapshot = snapshot

    def attempt(self, action: Row) -> AttemptResult:
        """Once one way of writing may have worked, the other is never tried."""
        wanted = action["arguments"]
        ehr = self._snapshot.settings.ehr
        tried = {each["channel"] for each in self._store.outbox.deliveries(action["key"])}
        is_fhir = ehr.base_url and ehr.files and _SCREEN not in tried
        if is_fhir and wanted["entry"] in documents.BY_ENTRY and (outcome := self._by_fhir(action)):
            return outcome
        if (recipe := self._snapshot.recipe) and wanted["entry"] in recipe.entry:
            return self._on_the_screen(action)
        return FAILED, {"why": "the EHR does not take it over FHIR, and no recipe enters it"}

    def _by_fhir(self, action: Row) -> AttemptResult | None:
        """None if the server does not allow it, so that the screen may be tried."""
        practice = cast("FhirPractice", self._practice)
        wanted = action["arguments"]
        was_in_doubt = action["result"].get("sent") == "unknown"
        build = documents.BY_ENTRY[wanted["entry"]]
        resource = build(wanted["patient_id"], wanted["text"], wanted["approved_by"])
        result, record_id = practice.add_to_chart(action["key"], resource)
        if result is Write.DONE:
            self._store.chart_writes.add(
                action, "fhir", "saved", {"text": wanted["text"]}, record_id
            )
            return DONE, {"by": "fhir", "record_id": record_id}
        doubt = {"sent": "unknown"} if was_in_doubt or result is Write.UNKNOWN else {}
        if result in (Write.UNKNOWN, Write.UNREACHABLE):
            return PENDING, {"why": "the EHR did not answer"} | doubt
        if result is Write.REFUSED and not doubt:
            return None
        return FAILED, {"why": "the EHR refused it"} | doubt

    def _writing(self, action: Row) -> writer.Writing | None:
        wanted = action["arguments"]
        clinic = self._snapshot.settings.clinic
        if not (patient := self._practice.patient(wanted["patient_id"])):
            return None
        day = clinic.local_time(datetime.fromisoformat(action["created_at"])).date()
        return writer.Writing(
            kind=wanted["entry"],
            patient=patient,
            text=wanted["text"],
            reference=reference_of(action["key"]),
            approved_by=wanted["approved_by"],
            day=day,
        )

    def _on_the_screen(self, action: Row) -> AttemptResult:
        outbox = self._store.outbox
        key = action["key"]
        if not (writing := self._writing(action)):
            return FAILED, {"why": "the patient has no record"}
        assert self._snapshot.recipe

        def before_saving() -> None:
            outbox.begin_sending(key, _SCREEN, (SENDING,))

        written = writer.write(
            writing,
            self._snapshot.recipe,
            self._snapshot.settings.screen,
            before_saving,
            was_tried=bool(outbox.deliveries(key)),
        )
        in_doubt = written.may_be_saved or outbox.deliveries(key)
        result = {"by": _SCREEN, "reference": writing.reference}
        trouble = {"why": written.why}
        if in_doubt:
            trouble["sent"] = "unknown"
        if written.outcome == "unreachable":
            return PENDING, result | trouble
        self._store.chart_writes.add(
            action,
            _SCREEN,
            written.outcome,
            written.values,
            written.record_id,
            written.picture,
            written.why,
        )
        outbox.note_delivery(key, _SCREEN, state=written.outcome, at=datetime.now(UTC))
        if written.outcome == "stopped":
            return FAILED, result | trouble
        return DONE, result | {"record_id": written.record_id}
