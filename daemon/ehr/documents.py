"""Builds the FHIR resources for what a nurse has approved: a note, or a refill request."""

import base64
from datetime import UTC, datetime

from clinicline.daemon.ehr.resources import Resource

_TELEPHONE_NOTE = {
    "system": "http://loinc.org",
    "code": "34748-4",
    "display": "Telephone encounter Note",
}
_CATEGORIES = "http://hl7.org/fhir/us/core/CodeSystem/us-core-documentreference-category"


def note(patient_id: str, text: str, by: str) -> Resource:
    data = base64.b64encode(text.encode()).decode()
    return {
        "resourceType": "DocumentReference",
        "status": "current",
        "docStatus": "final",
        "type": {"coding": [_TELEPHONE_NOTE]},
        "category": [{"coding": [{"system": _CATEGORIES, "code": "clinical-note"}]}],
        "subject": {"reference": f"Patient/{patient_id}"},
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "authenticator": {"display": by},
        "content": [{"attachment": {"contentType": "text/plain; charset=utf-8", "data": data}}],
    }


def refill(patient_id: str, text: str, by: str) -> Resource:
    """A task for a prescriber. Clinicline orders no medicine."""
    return {
        "resourceType": "Task",
        "status": "requested",
        "intent": "order",
        "code": {"text": "Refill request"},
        "description": text,
        "for": {"reference": f"Patient/{patient_id}"},
        "authoredOn": datetime.now(UTC).isoformat(timespec="seconds"),
        "requester": {"display": by},
    }


BY_ENTRY = {"note": note, "refill": refill}
