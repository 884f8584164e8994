"""Puts an approved item in the chart: by FHIR if it can, else on the screen, else by hand."""

import hashlib
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, cast

from clinicline.daemon.ehr import documents
from clinicline.daemon.ehr.screen import writer
from clinicline.daemon.practice.interface import Practice, Write
from clinicline.daemon.records.types import action_key
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.store.outbox import DONE, FAILED, PENDING, SENDING, OutboxAction
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store

if TYPE_CHECKING:
    from clinicline.daemon.ehr.practice import FhirPractice

CHART = "chart"
WHAT = {
    "note": "An approved note",
    "codes": "Approved codes",
    "plan": "An approved care-plan change",
    "refill": "An approved refill request",
}
_SCREEN = "screen"


def _texts(item: Row) -> dict[str, str]:
    fields = {
        name: str(value).strip()
        for name, value in item["details"].get("fields", {}).items()
        if value
    }
    comment = f"\n\nNurse's comment: {fields['comment']}" if fields.get("comment") else ""
    if item["kind"] == "note":
        texts = {name: fields.get(name, "") for name in ("note", "codes", "plan")}
        return texts | {"note": texts["note"] and texts["note"] + comment}
    if item["reason"] == "refill" and fields.get("medication"):
        more = "".join(
            f" {name.capitalize()}: {fields[name].replace('_', ' ')}."
            for name in ("pharmacy", "delivery")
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
    """For an item that is being approved. With no EHR set up, there are none."""
    settings = snapshot.settings
    entries = snapshot.recipe.entry if snapshot.recipe else {}
    by_fhir = settings.ehr.base_url and settings.ehr.files
    for kind, text in _texts(item).items() if item["patient_id"] else ():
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
    """Short enough for a title, and safe to search for."""
    return f"CL{hashlib.sha256(key.encode()).hexdigest()[:10].upper()}"


class ChartWriter:
    def __init__(self, store: Store, practice: Practice, snapshot: Snapshot) -> None:
        self._store = store
        self._practice = practice
        self._snapshot = snapshot

    def file(self, action: Row) -> tuple[str, Row]:
        """One attempt. Once one way may have worked, the other is never tried."""
        wanted = action["arguments"]
        ehr = self._snapshot.settings.ehr
        tried = {each["channel"] for each in self._store.outbox.deliveries(action["key"])}
        is_fhir = ehr.base_url and ehr.files and _SCREEN not in tried
        if is_fhir and wanted["entry"] in documents.BY_ENTRY and (outcome := self._by_fhir(action)):
            return outcome
        if (recipe := self._snapshot.recipe) and wanted["entry"] in recipe.entry:
            return self._on_the_screen(action)
        return FAILED, {"why": "the EHR does not take it over FHIR, and no recipe enters it"}

    def _by_fhir(self, action: Row) -> tuple[str, Row] | None:
        practice = cast("FhirPractice", self._practice)
        wanted = action["arguments"]
        was_in_doubt = action["result"].get("sent") == "unknown"
        details = wanted["patient_id"], wanted["text"], wanted["approved_by"]
        result, record_id = practice.file(
            action["key"], documents.BY_ENTRY[wanted["entry"]](*details)
        )
        if result is Write.DONE:
            self._store.chart_writes.add(
                action, "fhir", "saved", {"text": wanted["text"]}, record_id
            )
            return DONE, {"by": "fhir", "record_id": record_id}
        doubt = {"sent": "unknown"} if was_in_doubt or result is Write.UNKNOWN else {}
        if result in (Write.UNKNOWN, Write.UNREACHABLE):
            return PENDING, {"why": "the EHR did not answer"} | doubt
        return (
            None
            if result is Write.REFUSED and not doubt
            else (FAILED, {"why": "the EHR refused it"} | doubt)
        )

    def writing(self, action: Row) -> writer.Writing | None:
        wanted = action["arguments"]
        clinic = self._snapshot.settings.clinic
        if not (patient := self._practice.patient(wanted["patient_id"])):
            return None
        day = clinic.local_time(datetime.fromisoformat(action["created_at"])).date()
        details = wanted["text"], reference_of(action["key"]), wanted["approved_by"], day
        return writer.Writing(wanted["entry"], patient, *details)

    def _on_the_screen(self, action: Row) -> tuple[str, Row]:
        outbox = self._store.outbox
        key = action["key"]
        if not (writing := self.writing(action)):
            return FAILED, {"why": "the patient has no record"}
        assert self._snapshot.recipe

        def before_saving() -> None:
            outbox.begin_sending(key, _SCREEN, (SENDING,))

        setup = self._snapshot.recipe, self._snapshot.settings.screen
        written = writer.write(
            writing, *setup, before_saving, was_tried=bool(outbox.deliveries(key))
        )
        in_doubt = written.may_be_saved or outbox.deliveries(key)
        result = {"by": _SCREEN, "reference": writing.reference}
        trouble = {"why": written.why} | ({"sent": "unknown"} if in_doubt else {})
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
        return (
            (FAILED, result | trouble)
            if written.outcome == "stopped"
            else (DONE, result | {"record_id": written.record_id})
        )
