"""What the pharmacy's webhook is sent when a nurse approves a refill."""

import re

from clinicline.daemon.practice.interface import Patient
from clinicline.daemon.store.queries import Row

_BETWEEN = r"\s*[;\n]\s*|,?\s+and\s+"


def drugs_in(medication: str, patient: Patient) -> list[str]:
    """Splits "a and b". A product on the patient's list whose name has an "and" stays whole."""
    whole = [re.escape(each.name) for each in patient.medications if " and " in each.name]
    drugs = []
    start = 0
    for found in re.finditer("|".join([*whole, f"({_BETWEEN})"]), medication, re.IGNORECASE):
        if found[1]:
            drugs.append(medication[start : found.start()])
            start = found.end()
    return [drug for drug in (*drugs, medication[start:]) if drug]


def _answer(value: object) -> object:
    """A yes or a no is true or false, also after a nurse has typed it."""
    answers = {"yes": True, "true": True, "no": False, "false": False, "": None}
    return answers.get(value.lower(), value) if isinstance(value, str) else value


def order_of(item: Row, patient: Patient, approved_by: str) -> Row:
    fields = item["details"]["fields"]
    return {
        "patient_id": patient.id,
        "patient": patient.name,
        "birth_date": patient.birth_date.isoformat(),
        "medication": fields["medication"],
        "medications": drugs_in(fields["medication"], patient),
        "pharmacy": fields.get("pharmacy") or patient.pharmacy,
        "supply": fields.get("supply") or None,
        "out": _answer(fields.get("out")),
        "controlled": _answer(fields.get("controlled")),
        "delivery": fields.get("delivery") or None,
        "comment": fields.get("comment") or None,
        "approved_by": approved_by,
        "replaces": item["details"].get("order"),
    }
